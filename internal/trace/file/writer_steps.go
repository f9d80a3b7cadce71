package file

import "slices"

// Step is an entry with no flags or, if Site is 0, a return.
type Step struct {
	Time uint64
	Site SiteID
	Used uint32
}

// Write is Enter or Exit for each step, and much faster.
func (s *StackWriter) Write(steps []Step) {
	if s.w.MinTime != 0 {
		s.writeSlow(steps)
		return
	}
	for len(steps) > 0 {
		if s.w.Watch == nil {
			steps = steps[s.writePlain(steps):]
			if len(steps) == 0 {
				return
			}
		}
		if step := steps[0]; step.Site == 0 {
			s.Exit(step.Time, Return)
		} else {
			s.Enter(step.Site, step.Time, uint64(step.Used), 0)
		}
		steps = steps[1:]
	}
}

// writePlain takes steps for as long as each needs one byte and no more, and returns how many it took.
// Its state is few enough words to stay in registers.
func (s *StackWriter) writePlain(steps []Step) (taken int) {
	// The event at which a check is due is left to Enter or Exit.
	steps = steps[:min(len(steps), checkEvery-1-s.events%checkEvery)]
	s.data, s.open = slices.Grow(s.data, len(steps)), slices.Grow(s.open, len(steps))
	data, open, next := s.data[len(s.data):][:len(steps)], s.open[:cap(s.open)], &s.w.next
	now, slot, depth := s.place.end, s.slot, len(s.open)
	floor := max(int(s.place.floor), s.shared) // a return below either must lower it, which Exit does
	for ; taken < len(steps); taken++ {
		step := &steps[taken]
		delay := step.Time - now
		if delay >= longDelay { // or time has gone backwards
			break
		}
		if step.Site == 0 {
			if depth <= floor {
				break
			}
			depth--
			data[taken], slot = opReturn+byte(delay), afterExit(open[depth].Site)
		} else {
			if step.Used > s.most || next[slot%slots] != s.tag|prediction(step.Site) {
				break
			}
			data[taken], open[depth], slot = opPredicted+byte(delay), Frame{step.Site, step.Used}, afterEntry(step.Site)
			depth++
		}
		now += delay
	}
	s.data, s.open, s.place.end, s.slot = s.data[:len(s.data)+taken], open[:depth], now, slot
	s.events += taken
	return taken
}

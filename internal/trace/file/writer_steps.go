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
	for len(steps) > 0 {
		if s.w.Watch == nil {
			if steps = steps[s.writePlain(steps):]; len(steps) == 0 {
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

// writePlain takes steps until one needs more than its bytes written, and returns how many it took.
// It keeps the writer's state in registers, as loads that wait for stores are most of an event's cost.
func (s *StackWriter) writePlain(steps []Step) (taken int) {
	steps = steps[:min(len(steps), checkEvery-1-s.events%checkEvery)]
	data, open, next := slices.Grow(s.data, len(steps)), s.open, &s.w.next
	now, slot, lowest := s.place.end, s.slot, len(s.open)
	for ; taken < len(steps); taken++ {
		step := &steps[taken]
		delay := max(step.Time, now) - now
		if step.Site == 0 {
			depth := len(open) - 1
			if uint64(depth) < s.place.floor {
				break
			}
			data = appendDelay(data, opReturn, delay)
			open, slot, lowest = open[:depth], afterExit(open[depth].Site), min(lowest, depth)
		} else {
			if step.Used > s.most {
				break
			}
			if predicted := s.tag | prediction(step.Site); next[slot%slots] == predicted {
				data = appendDelay(data, opPredicted, delay)
			} else {
				data, next[slot%slots] = appendEvent(data, Enter, 0, delay, step.Site, false), predicted
			}
			open, slot = append(open, Frame{step.Site, step.Used}), afterEntry(step.Site)
		}
		now += delay
	}
	s.data, s.open, s.place.end, s.slot, s.shared = data, open, now, slot, min(s.shared, lowest)
	s.events += taken
	return taken
}

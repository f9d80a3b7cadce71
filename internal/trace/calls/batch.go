package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
)

// Event is a call of a hook.
type Event struct {
	Site     *Site
	Time, SP uint64
	IsExit   bool
}

// BatchSize is how many events are best taken at once: few enough to stay in the nearest cache.
const BatchSize = 256

// Take is Enter or Exit for each event, and much faster. Due is the time up to which the other threads of the
// process have had their events. It stops at a later event that may depend on those, and returns how many it took.
func (t *Thread) Take(events []Event, due uint64) (taken int) {
	if len(events) > 0 {
		t.endGap(events[0].Time)
	}
	for ; taken < len(events); taken++ {
		if t.leap.exit == nil && t.arguments == nil {
			run := events[taken:min(len(events), taken+BatchSize)]
			level := len(t.current.calls) - 1
			if known := t.takeKnown(run[:t.unbroken(run, due)]); known > 0 {
				if t.b.options.Prune {
					t.weighKnown(run[:known], level)
				}
				taken, t.last = taken+known, run[known-1].Time
			}
			if taken == len(events) {
				break
			}
		}
		e := &events[taken]
		if e.Time > due && !t.isOnOwnStack(e.SP) {
			break
		}
		switch {
		case t.b.hasHookless && t.b.isHookless(e.Site):
		case t.b.options.Prune:
			t.takeAndWeigh(e)
		case e.IsExit:
			t.Exit(e.Site, e.Time, e.SP)
		default:
			t.Enter(e.Site, e.Time, e.SP)
		}
		t.last = e.Time
	}
	return taken
}

// TakeWith is Take for one entry, which has arguments.
func (t *Thread) TakeWith(entry Event, arguments file.Arguments, due uint64) (taken int) {
	t.b.locate(entry.Site)
	t.arguments, entry.Site.function.hasArguments = arguments, true
	defer func() { t.arguments = nil }()
	return t.Take([]Event{entry}, due)
}

// takeKnown takes events for as long as their sites' memos fit, and returns how many it took.
// It keeps the stack in registers, as loads that wait for stores are most of an event's cost.
func (t *Thread) takeKnown(events []Event) (taken int) {
	on, steps := t.current, &t.b.steps
	calls, room := on.calls[:cap(on.calls)], t.depth-on.out.Depth()
	top, count := len(on.calls)-1, 0
	for ; taken < len(events); taken++ {
		e, call := &events[taken], &calls[top]
		site := e.Site
		if e.IsExit {
			if call.site != site.exit.entry || call.sp-e.SP != site.exit.distance || call.site == nil || call.key&uncertain != 0 {
				break
			}
			top--
			call.settle(&calls[top])
			if call.isWritten {
				steps[count] = file.Step{Time: e.Time}
				count, room = count+1, room+1
			}
			continue
		}
		memo := &site.entry
		if call.key != memo.parent || call.sp-e.SP != memo.distance || memo.flags != 0 || top+1 == len(calls) {
			break
		}
		top++
		calls[top].skipped = call.skipped
		call = &calls[top]
		call.site, call.sp, call.lowest, call.cfa, call.key, call.isInlined = site, e.SP, e.SP, e.SP+memo.offset, memo.key, memo.isInlined
		call.isWritten = site.id != 0 && room > 0
		if call.isWritten {
			steps[count] = file.Step{Time: e.Time, Site: site.id, Used: uint32(min(on.usedAt(call), math.MaxUint32))}
			count, room = count+1, room-1
		}
	}
	on.calls = calls[:top+1]
	on.out.Write(steps[:count])
	return taken
}

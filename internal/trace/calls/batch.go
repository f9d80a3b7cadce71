package calls

import (
	"math"

	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/raw"
)

// Event is a call of a hook.
type Event struct {
	Site     *Site
	Time, SP uint64
	IsExit   bool
}

// Batch is some slots of one chunk. Its events end at the first slot that is empty, a mark, or of a site that is not known.
type Batch struct {
	Slots []raw.Slot
	Clock raw.Clock
	Sites []*Site // by their numbers
}

// Event reports false if the batch's events end at an index.
func (b *Batch) Event(i int) (Event, bool) {
	if i == len(b.Slots) {
		return Event{}, false
	}
	e, filled := b.Slots[i].Event()
	site := b.siteOf(e)
	return Event{site, b.Clock.Time(e), e.SP(), e.IsExit()}, filled && site != nil
}

func (b *Batch) siteOf(e raw.Event) *Site {
	if n := int(e.Site()); n < len(b.Sites) {
		return b.Sites[n]
	}
	return nil
}

// Take is Enter or Exit for each event of a batch, and much faster. It returns how many it took. Due is the time up to
// which the other threads of the process have had their events. It must wait at a later event that may depend on those.
func (t *Thread) Take(batch *Batch, due uint64) (taken int, mustWait bool) {
	if first, found := batch.Event(0); found {
		t.endGap(first.Time)
	}
	for ; ; taken++ {
		if t.leap.exit == nil && t.arguments == nil {
			taken = t.takeKnown(batch, taken, due)
		}
		e, found := batch.Event(taken)
		if !found || (e.Time > due && !t.isOnOwnStack(e.SP)) {
			return taken, found
		}
		t.checkCurrent(e.Time, e.SP)
		switch {
		case t.b.hasHookless && t.b.isHookless(e.Site):
		case t.b.options.Prune:
			t.takeAndWeigh(&e)
		case e.IsExit:
			t.Exit(e.Site, e.Time, e.SP)
		default:
			t.Enter(e.Site, e.Time, e.SP)
		}
		t.last = e.Time
	}
}

// TakeWith is Take for a batch of one entry, which has arguments. It reports false if that must wait.
func (t *Thread) TakeWith(batch *Batch, arguments file.Arguments, due uint64) bool {
	entry, _ := batch.Event(0)
	t.b.locate(entry.Site)
	t.arguments, entry.Site.function.hasArguments = arguments, true
	defer func() { t.arguments = nil }()
	taken, _ := t.Take(batch, due)
	return taken > 0
}

// takeKnown takes events from an index on, for as long as their sites' memos fit, and returns the index of the next.
// It reads, nests and encodes in one loop, which calls nothing for a plain event.
func (t *Thread) takeKnown(batch *Batch, i int, due uint64) int {
	on, out := t.current, t.current.out
	switch root := on.root(); {
	case on == t.own:
		due = math.MaxUint64
	case root != t.own && t.process.mayRunUnseen(t, t.last, 0):
		due = 0
	default:
		due = min(due, t.process.blindFrom)
	}
	allowsPlain, prunes := out.AllowsPlain(), t.b.options.Prune
	calls, top := on.calls[:cap(on.calls)], len(on.calls)-1
	for ; i < len(batch.Slots); i++ {
		e, filled := batch.Slots[i].Event()
		site := batch.siteOf(e)
		if site == nil || !filled {
			break
		}
		call, time, sp := &calls[top], batch.Clock.Time(e), e.SP()
		if time > due && t.mayHaveBeenAway(time, call.sp, sp) {
			break
		}
		if e.IsExit() {
			if call.site != site.exit.entry || call.sp-sp != site.exit.distance || call.site == nil || call.key&(uncertain|confusable) != 0 {
				break
			}
			top--
			call.settle(&calls[top])
			t.last = time
			switch {
			case !call.isWritten:
			case allowsPlain && out.IsPlainReturn(time):
				out.ReturnPlain(time)
			default:
				out.Exit(time, file.Return)
			}
			if prunes {
				t.b.weigh(site.function, call.start, time)
			}
			continue
		}
		memo := &site.entry
		if call.key != memo.parent || call.sp-sp != memo.distance || memo.flags != 0 || top+1 == len(calls) {
			break
		}
		top++
		calls[top].skipped, calls[top].hasCaught = call.skipped, false
		call = &calls[top]
		call.site, call.sp, call.lowest, call.cfa, call.key, call.isInlined = site, sp, sp, sp+memo.offset, memo.key, memo.isInlined
		call.start, t.last = time, time
		call.isWritten = site.id != 0 && out.Depth() < t.depth
		switch used := on.usedAt(call); {
		case !call.isWritten:
		case allowsPlain && out.IsPlainEntry(site.id, time, used):
			out.EnterPlain(site.id, time, used)
		default:
			out.Enter(site.id, time, used, 0)
		}
	}
	on.calls = calls[:top+1]
	return i
}

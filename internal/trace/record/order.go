package record

import (
	"container/heap"
	"math"

	"github.com/innards-dev/innards/internal/trace/raw"
)

// The threads of a process share its coroutines, so the events on those are packed in order of time.
// First each track is packed up to its first such event. Then the track whose event is the earliest goes
// on, as far as the event of the next. Events are compared by their ticks, since two chunks may
// turn the same tick into times that are microseconds apart.
//
// A track that has run dry may get more events meanwhile. So only those that happened before the poll
// began have their turn: all that led up to them was written by then.

const (
	noLimit = math.MaxUint64
	// clockSlack is how many nanoseconds the time of an event may be off.
	clockSlack = 1e6
)

// turn says how far a track may go with events that another thread may have a part in.
type turn struct {
	limit uint64 // a time
	rival *track // if not nil, the one that comes next
}

// due returns the time of the last event that may be packed, by a clock. First is the next event of the track.
func (t turn) due(clock *raw.Clock, first raw.Event) uint64 {
	if t.rival == nil {
		return t.limit
	}
	due := clock.Time(t.rival.next)
	// A clock gives one time to all ticks from before its chunk began, as are those of the chunk's first event.
	if due == clock.Start() && t.rival.next.IsBefore(first) {
		due = max(due, 1) - 1
	}
	return min(t.limit, due)
}

// settledTime returns a time before which all events have been written.
func (p *packer) settledTime() uint64 {
	if p.final || p.now == nil || p.isInStep {
		return noLimit
	}
	return max(p.now(), clockSlack) - clockSlack
}

// tracksByProcess has each parent before its children.
func (p *packer) tracksByProcess() (groups [][]*track) {
	index := map[*process]int{}
	for _, t := range p.tracks {
		if t.process == nil {
			continue
		}
		if _, isKnown := index[t.process]; !isKnown {
			index[t.process], groups = len(groups), append(groups, nil)
		}
		groups[index[t.process]] = append(groups[index[t.process]], t)
	}
	return groups
}

// pollProcess packs the tracks of one process.
func (p *packer) pollProcess(tracks []*track, limit uint64) {
	isOver := p.final || tracks[0].process.gone
	if isOver {
		limit = noLimit
	}
	advance := func(t *track, turn turn) (isWaiting bool) {
		state := p.drain(t, turn, isOver || t.hasEnded)
		t.done, t.hasBacklog = state == drained, state == behind || state == waiting
		if t.done && t.hasEnded {
			p.end(t)
		}
		if state == behind {
			limit = min(limit, t.last)
		}
		return state == waiting
	}
	var queue trackQueue
	for _, t := range tracks {
		if !p.begin(t) {
			limit = 0
			continue
		}
		// Whether it has ended is asked first, so that all that it wrote is then seen.
		end, endsProcess := t.stream.End()
		t.process.last = max(t.process.last, p.folder.Since(end))
		t.hasEnded = end != 0 && !endsProcess && (p.isRunning == nil || !p.isRunning(t))
		if advance(t, turn{}) {
			queue = append(queue, t)
		}
	}
	heap.Init(&queue)
	enough := p.events + slotsPerTurn*uint64(len(tracks))
	for len(queue) > 0 && queue[0].cursor.Clock.Time(queue[0].next) <= limit {
		if !isOver && p.events > enough {
			p.isBehind = true
			return
		}
		if advance(queue[0], turn{limit, queue.second()}) {
			heap.Fix(&queue, 0)
		} else {
			heap.Pop(&queue)
		}
	}
}

// trackQueue is a heap of waiting tracks, with the earliest event first.
type trackQueue []*track

func (q trackQueue) Len() int           { return len(q) }
func (q trackQueue) Less(i, j int) bool { return q[i].next.IsBefore(q[j].next) }
func (q trackQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *trackQueue) Push(t any)        { *q = append(*q, t.(*track)) }

func (q *trackQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (q trackQueue) second() *track {
	switch {
	case len(q) > 2 && q.Less(2, 1):
		return q[2]
	case len(q) > 1:
		return q[1]
	}
	return nil
}

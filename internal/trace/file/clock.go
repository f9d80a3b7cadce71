package file

import (
	"cmp"
	"iter"
	"math"
	"sort"
)

// Each stack has a clock of its own, which stands still while the tracer is at work in its thread. Events are read on
// that clock, so no duration holds any of the tracer's time. If the tracer works from 20 to 50:
//
//	            enter f   exit f
//	wall time   10        60
//	net time    10        30
//
// A thread's waits are put on the same clock, so the tracer's own sleep is in none of them. A coroutine
// goes by the clock of the thread that last ran it, and counts as blocked while it is suspended.
//
// A switch of stacks lies somewhere between the last event on one and the first on the other. If the thread
// computes for long in between, that time is Unknown on both. If it is blocked, so are both.

// LongestSwitch is how many nanoseconds of computing between two such events are given to the earlier stack.
const LongestSwitch = 100_000

// timeline is where the time of one thread went.
type timeline struct {
	work    spans          // in wall time
	states  [Tracing]spans // in net time; Running is the rest
	summed  spans          // in wall time
	changes []Change
	horizon uint64
	isReady bool

	original *timeline // if this one is a stand-in
}

// addWork leaves the first nanosecond in, so that the events before and after keep different times.
func (l *timeline) addWork(from, to uint64) { l.work.add(from+1, to) }

func (l *timeline) net(wall uint64) uint64 { return wall - l.work.upTo(wall) }

// stretches gives the thread's states in wall time, from the one that holds at a time.
func (l *timeline) stretches(from uint64) iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		next := sort.Search(len(l.changes), func(i int) bool { return l.changes[i].Time > from })
		state := Unknown
		if next > 0 {
			state = l.changes[next-1].State
		}
		for ; from < l.horizon; next++ {
			end := Change{l.horizon, Unknown}
			if next < len(l.changes) && l.changes[next].Time < l.horizon {
				end = l.changes[next]
			}
			if end.Time > from && !yield(Stretch{From: from, To: end.Time, State: state}) {
				return
			}
			from, state = max(from, end.Time), end.State
		}
		yield(Stretch{From: from, To: math.MaxUint64, State: Unknown})
	}
}

func (l *timeline) splitUpTo(net uint64) Split {
	s := Split{Blocked: l.states[Blocked].upTo(net), Preempted: l.states[Preempted].upTo(net), Unknown: l.states[Unknown].upTo(net)}
	s.CPU = net - s.Blocked - s.Preempted - s.Unknown
	return s
}

// Split is a length of time, by the state that the thread was in.
type Split struct{ CPU, Blocked, Preempted, Unknown uint64 }

// Plus adds two splits.
func (s Split) Plus(t Split) Split {
	return Split{s.CPU + t.CPU, s.Blocked + t.Blocked, s.Preempted + t.Preempted, s.Unknown + t.Unknown}
}

// Minus takes a part of a split away.
func (s Split) Minus(t Split) Split {
	return Split{s.CPU - t.CPU, s.Blocked - t.Blocked, s.Preempted - t.Preempted, s.Unknown - t.Unknown}
}

// turn is a time in which a stack stays with one thread, and is either run or suspended.
type turn struct {
	wall, net   uint64 // its start
	tid         int
	isSuspended bool
	guess       Guess  // 0 if it is known which
	sum         *Split // of the turns that this one stands for, if any

	thread *timeline
	offset uint64 // from the thread's net time to the stack's, modulo 2^64
	before Split  // of the earlier turns
}

func (t *turn) splitUpTo(net uint64) Split {
	if t.isSuspended {
		return t.before.Plus(Split{Blocked: net - t.net})
	}
	s := t.threadsSplit(net)
	if t.guess == NoGuess {
		s = Split{Unknown: net - t.net}
	} else if t.guess != 0 {
		s = Split{Blocked: s.Blocked, Unknown: net - t.net - s.Blocked}
	}
	return t.before.Plus(s)
}

func (t *turn) threadsSplit(net uint64) Split {
	return t.thread.splitUpTo(net - t.offset).Minus(t.thread.splitUpTo(t.net - t.offset))
}

// settle makes the guess for a turn stand, if little depends on it.
func (t *turn) settle(end uint64) {
	if t.guess != StillRunning && t.guess != StillSuspended {
		return
	}
	if s := t.threadsSplit(end); s.CPU+s.Unknown <= LongestSwitch {
		t.isSuspended, t.guess = t.guess == StillSuspended, 0
	}
}

// clock is the clock of a stack.
type clock struct {
	turns   []turn   // the first starts at 0
	cutSums []cutSum // in order

	// Most questions are about a time near the last. So the answers are kept, with how far they go on in a straight line.
	lag      uint64
	lagged   span
	split    Split
	computed span
}

func (s span) holds(time uint64) bool { return s.from <= time && time < s.to }

// setClocks follows the reading of all records.
func (t *Trace) setClocks() {
	for _, s := range t.Stacks {
		s.turns = append([]turn{{tid: s.TID}}, s.turns...)
		s.set(func(tid int) *timeline { return t.readyTimeline(threadKey{s.Process, tid}) })
	}
}

// set works out where each turn starts on the stack's clock. The first is a plain one.
func (c *clock) set(threadOf func(tid int) *timeline) {
	thread := threadOf(c.turns[0].tid)
	c.turns[0].thread, c.turns[0].net = thread, thread.net(c.turns[0].wall)
	for i := 1; i < len(c.turns); i++ {
		last, next := &c.turns[i-1], &c.turns[i]
		if !next.isSuspended {
			thread = threadOf(next.tid)
		}
		next.wall, next.thread = max(next.wall, last.wall), thread
		if next.sum != nil && i+1 < len(c.turns) {
			next.thread = thread.standIn(next.wall, max(next.wall, c.turns[i+1].wall), *next.sum)
		}
		next.net = last.thread.net(next.wall) + last.offset
		last.settle(next.net)
		next.offset, next.before = next.net-next.thread.net(next.wall), last.splitUpTo(next.net)
	}
}

// standIn makes up a thread that spends the time between two wall times as a sum says. The rest is the tracer's.
func (l *timeline) standIn(from, to uint64, sum Split) *timeline {
	made, at := &timeline{original: l, horizon: l.horizon}, from
	for state, ns := range [...]uint64{Unknown: sum.Unknown, Running: sum.CPU, Blocked: sum.Blocked, Preempted: sum.Preempted} {
		made.changes = append(made.changes, Change{at, State(state)})
		at += min(ns, to-at)
	}
	made.work.add(at, to)
	made.summed.add(from, to)
	made.sortOutStates()
	return made
}

func (t *Trace) readyTimeline(key threadKey) *timeline {
	l := t.timeline(key)
	if l.isReady {
		return l
	}
	l.isReady, l.summed = true, t.summed[key.tid]
	if t.HasSplit() && t.watched[key.process] {
		l.changes, l.horizon = t.changes[key.tid], t.horizon
	}
	l.sortOutStates()
	return l
}

func (l *timeline) sortOutStates() {
	for s := range l.stretches(0) {
		if s.State != Running {
			l.states[s.State].add(l.net(s.From), l.net(s.To))
		}
	}
}

func (c *clock) turnAtWall(wall uint64) int {
	return sort.Search(len(c.turns)-1, func(i int) bool { return c.turns[i+1].wall > wall })
}

// turnAtNet also returns how long the turn goes on from there.
func (c *clock) turnAtNet(net uint64) (t *turn, left uint64) {
	i := sort.Search(len(c.turns)-1, func(i int) bool { return c.turns[i+1].net > net })
	if i+1 < len(c.turns) {
		return &c.turns[i], c.turns[i+1].net - net
	}
	return &c.turns[i], math.MaxUint64 - net
}

// Net turns the time since the recording began into the time on the stack's clock, which leaves out the tracer's own.
func (c *clock) Net(wall uint64) uint64 {
	t := &c.turns[c.turnAtWall(wall)]
	return t.thread.net(wall) + t.offset
}

// Wall undoes Net. Only wall times can be compared between stacks.
func (c *clock) Wall(net uint64) uint64 {
	if !c.lagged.holds(net) {
		t, left := c.turnAtNet(net)
		wall := t.thread.work.skip(net - t.offset)
		c.lag, c.lagged = wall-net, span{from: net, to: net + min(left, t.thread.work.freeFrom(wall))}
	}
	return net + c.lag
}

// Split divides the time between two net times. It is all Unknown in a trace that has no context switches.
func (c *clock) Split(from, to uint64) Split {
	start := c.SplitUpTo(from)
	return c.SplitUpTo(to).Minus(start)
}

// storedSplitUpTo is SplitUpTo with no regard to a window.
func (c *clock) storedSplitUpTo(net uint64) Split {
	if !c.computed.holds(net) {
		t, left := c.turnAtNet(net)
		if t.isSuspended || t.guess != 0 {
			return t.splitUpTo(net)
		}
		for _, waits := range t.thread.states {
			left = min(left, waits.freeFrom(net-t.offset))
		}
		c.split, c.computed = t.splitUpTo(net), span{from: net, to: net + left}
	}
	return c.split.Plus(Split{CPU: net - c.computed.from})
}

// leaveOutTracer is Net for events in order of time. It searches only once for each run that the tracer did not interrupt.
func (c *clock) leaveOutTracer(events []Event) {
	for i := 0; i < len(events); {
		wall := events[i].Time
		index := c.turnAtWall(wall)
		work, until := c.turns[index].thread.work, uint64(math.MaxUint64)
		if index+1 < len(c.turns) {
			until = c.turns[index+1].wall
		}
		next := work.after(wall)
		if next > 0 && wall < work[next-1].to {
			until = wall
		} else if next < len(work) {
			until = min(until, work[next].from)
		}
		lag := wall - c.Net(wall)
		events[i].Time -= lag
		for i++; i < len(events) && events[i].Time < until; i++ {
			events[i].Time -= lag
		}
	}
}

// Stretch is a part of a thread's wall time.
type Stretch struct {
	From, To uint64
	State    State
	IsSum    bool // it stands for many shorter ones near it
}

// storedPauses is Pauses with no regard to a window. It reports whether yield wants more.
func (c *clock) storedPauses(from, to uint64, yield func(Stretch) bool) bool {
	for i := c.turnAtWall(from); i < len(c.turns) && c.turns[i].wall < to; i++ {
		t, end := &c.turns[i], to
		if i+1 < len(c.turns) {
			end = min(end, c.turns[i+1].wall)
		}
		if !t.isSuspended && !t.thread.pauses(max(from, t.wall), end, yield) {
			return false
		}
	}
	return true
}

func (l *timeline) pauses(from, to uint64, yield func(Stretch) bool) bool {
	give := func(s Stretch) bool {
		isPause := s.State != Running && (s.State != Unknown || l.horizon > 0)
		s.IsSum = l.summed.upTo(s.To) > l.summed.upTo(s.From)
		return s.From >= s.To || !isPause || yield(s)
	}
	work := l.work[max(l.work.after(from)-1, 0):]
	for s := range l.stretches(from) {
		s.From, s.To = max(s.From, from), min(s.To, to)
		for ; len(work) > 0 && work[0].from < s.To; work = work[1:] {
			before := Stretch{From: s.From, To: work[0].from, State: s.State}
			if !give(before) || !give(Stretch{From: max(s.From, work[0].from), To: min(work[0].to, to), State: Tracing}) {
				return false
			}
			s.From = max(s.From, work[0].to)
		}
		if !give(s) {
			return false
		}
		from = s.From
		if s.To == to {
			break
		}
	}
	return true
}

// TracerTime returns how long the tracer was at work or waiting, in all the threads that ran some stacks.
func TracerTime(stacks []*StackRecord) (ns uint64) {
	seen := map[*timeline]bool{}
	for _, s := range stacks {
		for i := range s.turns {
			if thread := cmp.Or(s.turns[i].thread.original, s.turns[i].thread); !seen[thread] {
				seen[thread] = true
				ns += thread.work.upTo(math.MaxUint64)
			}
		}
	}
	return ns
}

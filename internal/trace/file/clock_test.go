package file

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// painted is a thread whose state is known for each nanosecond.
type painted struct {
	states []State
	calls  [][2]uint64 // in order of entry
}

// paint writes a thread that makes short and long calls under one outermost, while its state changes at random.
func paint(w *Writer, random *rand.Rand, length uint64) (p painted) {
	const tid = 7
	process := w.AddProcess(Process{PID: tid})
	site := w.AddSite(Site{Function: w.AddFunction(Function{Name: "f"})})
	s := w.AddStack(Stack{Process: process, TID: tid})
	w.AddWatched(process)
	var changes []Change
	for uint64(len(p.states)) < length {
		state := State(random.IntN(int(Tracing)))
		changes = append(changes, Change{uint64(len(p.states)), state})
		p.states = append(p.states, slices.Repeat([]State{state}, 1+random.IntN(20))...)
	}
	w.AddChanges(tid, changes)
	w.AddHorizon(length)
	pass := func(now, ns uint64) uint64 {
		for end := now + ns; now < end; now += uint64(random.IntN(9)) {
			if took := uint64(2 + random.IntN(30)); random.IntN(4) == 0 {
				w.AddWork(process, tid, now, now+took)
				for i := now + 1; i < now+took; i++ {
					p.states[i] = Tracing
				}
				now += took
			}
		}
		return now
	}
	now := uint64(5)
	s.Enter(site, now, 0, 0)
	p.calls = [][2]uint64{{now, 0}}
	for now < length-5000 {
		start := pass(now, 5)
		s.Enter(site, start, 0, 0)
		now = pass(start, []uint64{3000, 10}[min(random.IntN(200), 1)])
		if random.IntN(300) == 0 {
			w.Settle(start + (now-start)/2)
		}
		s.Exit(now, Return)
		if s := p.split(start, now); s.CPU+s.Blocked+s.Preempted+s.Unknown >= w.MinTime {
			p.calls = append(p.calls, [2]uint64{start, now})
		}
	}
	s.Exit(now, Return)
	p.calls[0][1] = now
	return p
}

func (p painted) split(from, to uint64) Split {
	var ns [Tracing + 1]uint64
	for _, state := range p.states[from:to] {
		ns[state]++
	}
	return Split{ns[Running], ns[Blocked], ns[Preempted], ns[Unknown]}
}

func TestClockAgreesWithAPaintedThread(t *testing.T) {
	for seed := range uint64(12) {
		var out bytes.Buffer
		w := NewWriter(&out)
		if seed%2 == 1 {
			w.MinTime = 1000
			w.HoldTiming()
		}
		p := paint(w, rand.New(rand.NewPCG(seed, 0)), 200_000)
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if w.MinTime > 0 && out.Len() > 15_000 {
			t.Errorf("seed %d: %d slow calls take %d bytes", seed, len(p.calls), out.Len())
		}
		trace, err := Read(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err != nil {
			t.Fatal(err)
		}
		stack, calls := trace.Stacks[0], p.calls
		err = trace.NewCursor(true).Walk(stack, func(b Batch) error {
			for i, e := range b.Events {
				if e.Kind != Enter {
					continue
				}
				wall := [2]uint64{stack.Wall(e.Time), stack.Wall(b.Ends[i].Time)}
				got, want := stack.Split(e.Time, b.Ends[i].Time), p.split(calls[0][0], calls[0][1])
				if wall != calls[0] || got != want {
					t.Fatalf("seed %d: a call at %v has %+v, want %v and %+v", seed, wall, got, calls[0], want)
				}
				calls = calls[1:]
			}
			return nil
		})
		if err != nil || len(calls) > 0 {
			t.Errorf("seed %d: %d calls are missing; %v", seed, len(calls), err)
		}
		for s := range stack.Pauses(p.calls[0][0], p.calls[0][1]) {
			if !s.IsSum && slices.ContainsFunc(p.states[s.From:s.To], func(state State) bool { return state != s.State }) {
				t.Fatalf("seed %d: %+v is %v", seed, s, p.states[s.From:s.To])
			}
		}
	}
}

func TestCoroutineGoesByTheThreadThatRunsIt(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	process := w.AddProcess(Process{PID: 1})
	w.AddWatched(process)
	w.AddChanges(1, []Change{{0, Running}, {300, Preempted}})
	w.AddChanges(2, []Change{{0, Running}, {450, Preempted}, {470, Running}})
	w.AddHorizon(600)
	w.AddWork(process, 1, 110, 121)
	w.AddWork(process, 1, 410, 500) // by when it has moved
	w.AddWork(process, 2, 500, 531)
	s := w.AddStack(Stack{Process: process, TID: 1, Number: 1})
	s.Enter(0, 100, 0, 0)
	s.Suspend(200)
	s.Resume(2, 400)
	s.Exit(650, Return)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	trace, err := Read(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	c := trace.Stacks[0]
	if got, want := c.Split(c.Net(100), c.Net(650)), (Split{CPU: 90 + 150, Blocked: 200, Preempted: 20, Unknown: 50}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLongSwitchIsNotSplit(t *testing.T) {
	const long = LongestSwitch + 1
	for _, test := range []struct {
		guess     Guess
		computing uint64 // and then the thread is blocked for 50
		want      Split
	}{
		{StillRunning, 10, Split{CPU: 10, Blocked: 50}},
		{StillSuspended, 10, Split{Blocked: 60}},
		{StillRunning, long, Split{Unknown: long, Blocked: 50}},
		{StillSuspended, long, Split{Unknown: long, Blocked: 50}},
		{NoGuess, 10, Split{Unknown: 60}},
	} {
		var out bytes.Buffer
		w, end := NewWriter(&out), test.computing+50
		process := w.AddProcess(Process{PID: 1})
		w.AddWatched(process)
		w.AddChanges(1, []Change{{0, Running}, {test.computing, Blocked}})
		w.AddHorizon(end)
		s := w.AddStack(Stack{Process: process, TID: 1, Number: 1})
		s.Enter(0, 0, 0, 0)
		s.Blur(1, 0, test.guess)
		s.Resume(1, end)
		s.Exit(end, Return)
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		trace, err := Read(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err != nil {
			t.Fatal(err)
		}
		if got := trace.Stacks[0].Split(0, end); got != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

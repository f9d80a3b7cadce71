package file

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// switching returns the trace of two threads that take turns at some coroutines, each of which is inside one long call.
func switching(minTime uint64, isHeld bool, slowOneIn int) []byte {
	const threads, coroutines, switches = 2, 5, 40_000
	var out bytes.Buffer
	w, random := NewWriter(&out), rand.New(rand.NewPCG(3, 4))
	w.MinTime = minTime
	if isHeld {
		w.HoldTiming()
	}
	process := w.AddProcess(Process{PID: 1})
	site := w.AddSite(Site{Function: w.AddFunction(Function{Name: "f"})})
	w.AddWatched(process)
	var stacks []*StackWriter
	for i := range coroutines {
		stacks = append(stacks, w.AddStack(Stack{Process: process, TID: 1, Number: 1 + i}))
		stacks[i].Enter(site, 1, 0, 0)
		stacks[i].Suspend(2)
	}
	now := uint64(2)
	pass := func(tid int) uint64 {
		w.AddChanges(tid, []Change{{now + 1, State(random.IntN(int(Tracing)))}})
		now += 2 + random.Uint64N(50)
		if random.IntN(4) == 0 {
			w.AddWork(process, tid, now, now+9)
			now += 10
		}
		return now
	}
	for i := range switches {
		s, tid := stacks[random.IntN(coroutines)], 1+random.IntN(threads)
		if random.IntN(9) == 0 {
			s.Blur(tid, pass(tid), Guess(1+random.IntN(3)))
		}
		s.Resume(tid, pass(tid))
		if s.Depth() > 1 {
			s.Exit(pass(tid), Return)
		}
		s.Enter(site, pass(tid), 0, 0)
		if random.IntN(slowOneIn) > 0 {
			s.Exit(pass(tid), Return)
		}
		s.Suspend(pass(tid))
		if i%2000 == 0 {
			w.AddHorizon(now)
			w.Settle(now - min(now, random.Uint64N(3000)))
		}
	}
	w.AddHorizon(now + 1)
	for _, s := range stacks {
		s.Close(now)
	}
	_ = w.Close()
	return out.Bytes()
}

func TestSummedTurnsKeepTheSplitOfEachCall(t *testing.T) {
	splits := func(data []byte) (all []Split) {
		trace, _ := readAll(t, data)
		for _, s := range trace.Stacks {
			events, _ := eventsOf(t, trace.NewCursor(true), s)
			for _, e := range events {
				all = append(all, s.Split(events[0].Time, e.Time))
			}
		}
		return all
	}
	for _, slowOneIn := range []int{7, 500} {
		got, want := splits(switching(200, true, slowOneIn)), splits(switching(200, false, slowOneIn))
		if len(want) < 100 || !slices.Equal(got, want) {
			t.Errorf("with one slow call in %d, the %d splits differ from the %d that are not summed", slowOneIn, len(got), len(want))
		}
	}
}

func TestMinTimeDoesNotWriteEachSwitch(t *testing.T) {
	if held, all := len(switching(1e6, true, 7)), len(switching(1e6, false, 7)); held > all/50 {
		t.Errorf("the trace has %d bytes, and %d with each switch", held, all)
	}
}

package file

import (
	"bytes"
	"testing"
)

func TestWindowSplitsNoSumThatItCuts(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	process := w.AddProcess(Process{PID: 1})
	w.AddWatched(process)
	// Three sums of 100 each, of which the last has one state, and then waits as they happened.
	w.AddChanges(1, []Change{{0, Running}, {60, Blocked}, {100, Running}, {130, Blocked}, {300, Running}, {350, Blocked}})
	for from := uint64(0); from < 300; from += 100 {
		w.record(summedRecord, nil, 1, from, 100)
	}
	w.AddHorizon(400)
	s := w.AddStack(Stack{Process: process, TID: 1})
	s.Enter(0, 0, 0, 0)
	s.Exit(400, Return)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	trace, err := Read(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for window, want := range map[[2]uint64]Split{
		{10, 30}:   {Unknown: 20},
		{70, 120}:  {Unknown: 50},
		{50, 250}:  {Unknown: 50, CPU: 30, Blocked: 120},
		{0, 110}:   {CPU: 60, Blocked: 40, Unknown: 10},
		{100, 200}: {CPU: 30, Blocked: 70},
		{250, 360}: {CPU: 50, Blocked: 60},
	} {
		from, to := window[0], window[1]
		stack := trace.Stacks[0].CutAt(from, to)
		var paused [Tracing + 1]uint64
		for pause := range stack.Pauses(from, to) {
			paused[pause.State] += pause.To - pause.From
		}
		if got := stack.Split(from, to); got != want || paused[Blocked] != want.Blocked || paused[Unknown] != want.Unknown {
			t.Errorf("%v: got %+v and the pauses %v, want %+v", window, got, paused, want)
		}
	}
}

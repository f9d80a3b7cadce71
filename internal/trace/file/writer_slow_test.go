package file

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// playRandom writes the same calls for the same seed, and calls midway once they are half written.
func playRandom(w *Writer, seed uint64, midway func()) {
	const events = 300_000
	random := rand.New(rand.NewPCG(seed, 1))
	for range 5 {
		w.AddSite(Site{Function: w.AddFunction(Function{Name: "f"})})
	}
	stacks := []*StackWriter{w.AddStack(Stack{TID: 1}), w.AddStack(Stack{TID: 2})}
	now := uint64(10)
	for i := range events {
		if i == events/2 {
			midway()
		}
		now += random.Uint64N(1 << random.IntN(9))
		s, time, site := stacks[random.IntN(2)], now-random.Uint64N(10), SiteID(1+random.IntN(5))
		isEntry, used := s.Depth() == 0 || random.IntN(100) < 48, uint32(16*s.Depth()+random.IntN(16))
		switch isUsual := random.IntN(10) > 0; {
		case isEntry && isUsual:
			s.Enter(site, time, uint64(used), 0)
		case isEntry:
			s.Enter(site, time, uint64(used), Inferred)
		case isUsual:
			s.Exit(time, Return)
		default:
			s.Exit(time, Unwound)
		}
	}
	stacks[1].Doubt(3)
	for _, s := range stacks {
		s.Close(now)
	}
	_ = w.Close()
}

func played(seed, minTime uint64, midway func(*Writer, *bytes.Buffer)) []byte {
	var out bytes.Buffer
	w := NewWriter(&out)
	w.MinTime = minTime
	playRandom(w, seed, func() { midway(w, &out) })
	return out.Bytes()
}

func withoutShortCalls(events []Event, minTime uint64) (kept []Event) {
	var entries []int
	for _, e := range events {
		kept = append(kept, e)
		if e.Kind == Enter {
			entries = append(entries, len(kept)-1)
			continue
		}
		entry := entries[len(entries)-1]
		entries = entries[:len(entries)-1]
		if e.Time-kept[entry].Time < minTime {
			kept = kept[:entry]
		}
	}
	return kept
}

func TestMinTimeKeepsJustTheSlowCalls(t *testing.T) {
	flush := func(w *Writer, _ *bytes.Buffer) { w.Flush() }
	whole, all := readAll(t, played(1, 0, flush))
	for _, minTime := range []uint64{1, 40, 3000} {
		trace, slow := readAll(t, played(1, minTime, flush))
		for i, s := range trace.Stacks {
			if want := withoutShortCalls(all[s.TID], minTime); !slices.Equal(slow[s.TID], want) {
				t.Errorf("with a MinTime of %d, stack %d has %d events, want %d", minTime, i, len(slow[s.TID]), len(want))
			}
			if !reflect.DeepEqual(s.Deepest, whole.Stacks[i].Deepest) {
				t.Errorf("with a MinTime of %d, stack %d has another deepest path", minTime, i)
			}
		}
	}
}

func TestMinTimeWritesNothingOfQuickThreads(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	w.MinTime = 100
	w.HoldTiming()
	for i := range uint64(10_000) {
		tid, now := 1+int(i), i*1e6
		s := w.AddStack(Stack{TID: tid})
		s.Enter(0, now, 64, 0)
		s.Doubt(0)
		w.AddWork(0, tid, now+10, now+500) // which does not make it slow
		s.Close(now + 550)
		w.AddChanges(tid, []Change{{now, Running}, {now + 600, Blocked}})
		if i%100 == 0 {
			w.Settle(now)
			w.Flush()
		}
	}
	if len(w.stacks) > 100 || len(w.timing) > 1100 {
		t.Errorf("the writer remembers %d stacks and %d threads", len(w.stacks), len(w.timing))
	}
	_ = w.Close()
	if out.Len() != fileHead+blockHead {
		t.Errorf("the trace has %d bytes", out.Len())
	}
}

func TestBranchEndsACopy(t *testing.T) {
	const end = 1 << 40
	for _, minTime := range []uint64{0, 40} {
		var branched []byte
		_, after := readAll(t, played(2, minTime, func(w *Writer, out *bytes.Buffer) {
			var tail bytes.Buffer
			_ = w.Branch(&tail, func(Stack) uint64 { return end }).Close()
			branched = slices.Concat(out.Bytes(), tail.Bytes())
		}))
		if _, want := readAll(t, played(2, minTime, func(*Writer, *bytes.Buffer) {})); !equalStacks(after, want) {
			t.Errorf("with a MinTime of %d, a branch changes the trace", minTime)
		}
		trace, early := readAll(t, branched)
		for tid, events := range early {
			last := len(events) - 1
			for events[last].Kind != Return {
				last--
			}
			sameCall := func(a, b Event) bool { return a.Time == b.Time && a.Site == b.Site && a.Kind == b.Kind }
			if trace.Truncated || last < 10_000 || !slices.EqualFunc(events[:last], after[tid][:last], sameCall) {
				t.Errorf("with a MinTime of %d, the %d events of a branch do not start the trace", minTime, last)
			}
		}
	}
}

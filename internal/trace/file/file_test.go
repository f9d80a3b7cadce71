package file

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// writeRandom writes calls to several stacks in turn, and returns the events of each by its TID.
func writeRandom(out io.Writer, seed uint64, stacks, events int) map[int][]Event {
	random := rand.New(rand.NewPCG(seed, 0))
	w := NewWriter(out)
	written := map[int][]Event{}
	process := w.AddProcess(Process{PID: 7, Command: []string{"prog"}})
	var writers []*StackWriter
	for tid := range stacks {
		writers = append(writers, w.AddStack(Stack{Process: process, TID: tid}))
	}
	open := make([][]SiteID, stacks)
	now := uint64(0)
	for i := range events {
		tid := random.IntN(stacks)
		now += random.Uint64N(1 << random.IntN(16))
		if i%100 == 0 {
			w.AddSite(Site{Function: w.AddFunction(Function{Name: "f"})})
		}
		// The depth drifts up and down, so that calls span several blocks.
		rising := i/(blockEvents+5000)%3 != 2
		e := Event{Time: now}
		if depth := len(open[tid]); depth == 0 || random.IntN(100) < 48 || (rising && random.IntN(15) == 0) {
			e.Site = SiteID(1 + random.IntN(1+random.IntN(2)*(len(w.Names.Sites)-2)))
			if random.IntN(20) == 0 {
				e.Flags = Flags(random.IntN(4))
			}
			open[tid] = append(open[tid], e.Site)
			writers[tid].Enter(e.Site, now, 0, e.Flags)
		} else {
			e.Site, e.Kind, open[tid] = open[tid][depth-1], Return+Kind(random.IntN(20)/19), open[tid][:depth-1]
			writers[tid].Exit(now, e.Kind)
		}
		written[tid] = append(written[tid], e)
	}
	for tid, s := range writers {
		s.Close(now)
		for _, site := range slices.Backward(open[tid]) {
			written[tid] = append(written[tid], Event{Time: now, Site: site, Kind: Open})
		}
	}
	_ = w.Close()
	return written
}

func readBytes(data []byte) (*Trace, error) { return Read(bytes.NewReader(data), int64(len(data))) }

// eventsOf reads a stack, and checks that its calls nest and that each entry was given its own end.
func eventsOf(t *testing.T, c *Cursor, s *StackRecord) (events []Event, err error) {
	var promised []Event
	err = c.Walk(s, func(batch Batch) error {
		for i, e := range batch.Events {
			_ = c.t.Callee(e.Site)
			if e.Kind == Enter {
				promised = append(promised, batch.Ends[i])
				continue
			}
			if want := promised[len(promised)-1]; e.Time != want.Time || e.Site != want.Site || e.Kind != want.Kind {
				t.Fatalf("a call ends with %v, but its entry said %v", e, want)
			}
			promised = promised[:len(promised)-1]
		}
		events = append(events, batch.Events...)
		return nil
	})
	if err == nil && len(promised) > 0 {
		t.Fatalf("%d calls never end", len(promised))
	}
	return events, err
}

func readAll(t *testing.T, data []byte) (*Trace, map[int][]Event) {
	t.Helper()
	trace, err := readBytes(data)
	if err != nil {
		t.Fatal(err)
	}
	read, cursor := map[int][]Event{}, trace.NewCursor(true)
	for _, s := range trace.Stacks {
		read[s.TID], err = eventsOf(t, cursor, s)
		if err != nil {
			t.Fatal(err)
		}
	}
	return trace, read
}

func equalStacks(a, b map[int][]Event) bool { return maps.EqualFunc(a, b, slices.Equal) }

func TestRoundTrip(t *testing.T) {
	for seed, size := range [][2]int{{1, 1}, {1, 100}, {1, 400_000}, {3, 400_000}, {3000, 50_000}} {
		var out bytes.Buffer
		written := writeRandom(&out, uint64(seed), size[0], size[1])
		trace, read := readAll(t, out.Bytes())
		if !equalStacks(read, written) || trace.Truncated || trace.Damaged != nil {
			t.Errorf("%d stacks with %d events read back differently", size[0], size[1])
		}
	}
}

func TestManyStacksShareBoundedMemory(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	const stacks, calls = 300, 2100
	for tid := range stacks {
		s := w.AddStack(Stack{TID: tid})
		s.Enter(0, 0, 0, 0)
		for i := range uint64(calls) {
			s.Enter(0, i<<40, 0, 0)
			s.Exit(i<<40+1<<39, Unwound)
		}
		if w.held > mostHeld {
			t.Fatalf("%d stacks hold %d bytes", tid, w.held)
		}
	}
	_ = w.Close()
	_, read := readAll(t, out.Bytes())
	for tid := range stacks {
		if len(read[tid]) != 2*calls+2 {
			t.Fatalf("stack %d has %d events", tid, len(read[tid]))
		}
	}
}

func TestTruncatedGivesAPrefix(t *testing.T) {
	var out bytes.Buffer
	written := writeRandom(&out, 1, 1, 100_000)[0]
	most := 0
	for size := out.Len() - 1; size > fileHead; size -= out.Len() / 12 {
		trace, read := readAll(t, out.Bytes()[:size])
		kept := slices.DeleteFunc(read[0], func(e Event) bool { return e.Kind == Open })
		if !trace.Truncated || trace.Damaged != nil || !slices.Equal(kept, written[:len(kept)]) {
			t.Errorf("cut to %d bytes, the trace does not give a prefix of its events and say so", size)
		}
		if least := size*len(written)/out.Len() - blockEvents - 1000; len(kept) < least {
			t.Errorf("cut to %d bytes, the trace gives %d events, want %d or more", size, len(kept), least)
		}
		most = max(most, len(kept))
	}
	if most != 100_000 {
		t.Errorf("without its last byte, the trace gives %d events", most)
	}
}

func TestDamageCostsOneBlock(t *testing.T) {
	var out bytes.Buffer
	written := writeRandom(&out, 2, 1, 5*blockEvents)[0]
	whole, _ := readAll(t, out.Bytes())
	for i, block := range whole.Stacks[0].blocks[:4] {
		data := bytes.Clone(out.Bytes())
		data[block.Offset+block.Size/2] ^= 1
		trace, read := readAll(t, data)
		if len(trace.Damaged) != 1 || trace.Damaged[0].Offset+trace.Damaged[0].Size != block.Offset+block.Size || trace.Truncated {
			t.Errorf("block %d: the damage is said to be at %v", i, trace.Damaged)
		}
		notKnownEntry := func(e Event) bool { return e.Kind != Enter || e.Site == 0 }
		want := slices.DeleteFunc(slices.Concat(written[:i*blockEvents], written[(i+1)*blockEvents:]), notKnownEntry)
		if got := slices.DeleteFunc(read[0], notKnownEntry); !slices.Equal(got, want) {
			t.Errorf("block %d: got %d calls, want %d", i, len(got), len(want))
		}
	}
}

func TestLostNamesAreUnknown(t *testing.T) {
	var out bytes.Buffer
	written := writeRandom(&out, 3, 1, 2*blockEvents)[0]
	out.Bytes()[fileHead+blockHead] ^= 1
	trace, read := readAll(t, out.Bytes())
	first, last := trace.Callee(1).Name, trace.Callee(SiteID(len(trace.Sites)-1)).Name
	if first != "?" || last != "f" || !slices.Equal(read[0], written) || len(trace.Damaged) != 1 {
		t.Errorf("the first and last functions are %q and %q, with damage at %v", first, last, trace.Damaged)
	}
}

func TestNotATrace(t *testing.T) {
	for data, cause := range map[string]string{
		"": "empty", "\x7fELF": "not a trace", magic[:5]: "truncated", magic + "\x03\x00\x00\x00": "version 3",
	} {
		if _, err := readBytes([]byte(data)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want %q", data, err, cause)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteErrorIsKept(t *testing.T) {
	if err := NewWriter(fullDisk{}).Close(); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("Close gives %v", err)
	}
}

// The stored file is of version 1, and must never be written again.
func TestStoredVersion1(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.trace")
	if err != nil {
		t.Fatal(err)
	}
	trace, read := readAll(t, data)
	for _, pair := range [][2]any{
		{trace.Processes[1:], []Process{{40, 39, []string{"./prog", "an argument"}}}},
		{trace.Functions[1:], []Function{{"main", "/bin/prog", 0x1100, "a.c", 9, ""}, {"f(int)", "/bin/prog", 0x1200, "b.cc", 2, ""}}},
		{trace.Sites[1:], []Site{{1, "_start", 0x1020, "", 0, NoTailCall}, {2, "main", 0x1130, "a.c", 11, NoTailCall}}},
		{trace.Losses, []Loss{{12, "the disk was full"}}},
		{[]Stack{trace.Stacks[0].Stack, trace.Stacks[1].Stack}, []Stack{{1, 40, 0}, {1, 41, 2}}},
		{trace.Stacks[0].Deepest, []Frame{{1, 32}, {2, 200}}},
		{read[40], []Event{
			{5, 1, Enter, 0, 0}, {10, 2, Enter, 0, 0}, {30, 2, Return, 0, 0}, {40, 2, Enter, 0, 0}, {5000, 2, Return, 0, 0},
			{5010, 2, Enter, 0, 0}, {5020, 2, Unwound, 0, 0}, {9000, 1, Open, 0, 0},
		}},
		{read[41], []Event{{100, 2, Enter, Inferred | Inherited, 0}, {100, 2, Return, 0, 0}}},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
}

// FuzzRead mends the checksums, which would otherwise turn away every mutation.
func FuzzRead(f *testing.F) {
	stored, _ := os.ReadFile("testdata/v1.trace")
	f.Add(stored)
	var out bytes.Buffer
	w := NewWriter(&out)
	s := w.AddStack(Stack{})
	for i := range uint64(12) {
		if i < 7 {
			s.Enter(SiteID(i), 50*i, 0, 0)
		} else {
			s.Exit(50*i, Return)
		}
		if i%3 == 2 {
			s.flush()
		}
	}
	f.Add(out.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		for rest := data[min(len(data), fileHead):]; len(rest) >= blockHead; {
			size := min(blockHead+int(rest[lengthAt]), len(rest))
			sealBlock(rest[:size])
			rest = rest[size:]
		}
		trace, err := readBytes(data)
		if err != nil {
			return
		}
		for _, s := range trace.Stacks {
			_ = trace.Processes[s.Process]
			_, _ = eventsOf(t, trace.NewCursor(true), s)
		}
	})
}

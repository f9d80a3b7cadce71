package calls

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/trace/file"
)

// rawEvent is a line that testdata/events.c prints.
type rawEvent struct {
	isEntry bool
	triple  [3]uint64 // function, caller, hook
	sp      uint64
	path    []int // the indexes of the entries that are then truly open, its own last
}

type recording struct {
	program string
	events  []rawEvent
}

func record(t testing.TB) recording {
	d := testkit.NewDir(t)
	source, _ := filepath.Abs("testdata/events.c")
	d.Run("gcc", "-O2", "-g", "-static", "-finstrument-functions", "-o", "events", source)
	r := recording{program: d.Path("events")}
	var path []int
	for line := range strings.Lines(d.Run(r.program)) {
		e, depth := rawEvent{isEntry: line[0] == '>'}, 0
		if _, err := fmt.Sscan(line[1:], &e.triple[0], &e.triple[1], &e.triple[2], &e.sp, &depth); err != nil {
			t.Fatal(err)
		}
		if e.isEntry {
			path = append(slices.Clone(path[:depth]), len(r.events))
		}
		e.path = path
		r.events = append(r.events, e)
	}
	return r
}

// player feeds events to a thread, each with its index for a time.
type player struct {
	recording
	out    *file.Writer
	thread *Thread
	sites  []*Site // of each event
}

func (r recording) player(t testing.TB, o Options, hasFile bool) *player {
	p := &player{recording: r, out: file.NewWriter(io.Discard)}
	b := NewBuilder(p.out, o)
	t.Cleanup(b.Close)
	var f *elffile.File
	if hasFile {
		var err error
		f, err = elffile.Open(r.program)
		if err != nil {
			t.Fatal(err)
		}
	}
	m, sites := b.Module(r.program, f), map[[3]uint64]*Site{}
	for _, e := range r.events {
		if sites[e.triple] == nil {
			sites[e.triple] = b.Site(Place{Module: m, Address: e.triple[0]}, Place{Module: m, Address: e.triple[1]}, Place{Module: m, Address: e.triple[2]})
		}
		p.sites = append(p.sites, sites[e.triple])
	}
	p.thread = b.Thread(p.out.AddProcess(file.Process{PID: 1}), 1)
	return p
}

func (p *player) play(from, to int) {
	for i := from; i < to; i++ {
		if e := &p.events[i]; e.isEntry {
			p.thread.Enter(p.sites[i], uint64(i), e.sp)
		} else {
			p.thread.Exit(p.sites[i], uint64(i), e.sp)
		}
	}
}

type tally struct{ sure, inferred, deepest int }

// check fails the test if a call that is not inferred has another parent than the nearest true caller that is kept.
func (p *player) check(t *testing.T, isKept func(entry int) bool) *tally {
	path, n := []int{-1}, &tally{}
	p.out.Watch = func(s file.Stack, e file.Event) {
		if e.Kind != file.Enter {
			path = path[:len(path)-1]
			return
		}
		truth := slices.DeleteFunc(slices.Clone(p.events[e.Time].path), func(i int) bool { return !isKept(i) })
		if e.Flags&file.Inferred != 0 {
			n.inferred++
		} else {
			n.sure++
			if s.Number != 0 || append([]int{-1}, truth...)[len(truth)-1] != path[len(path)-1] {
				t.Fatalf("entry %d is under %v, but its path is %v", e.Time, path[1:], truth)
			}
		}
		n.deepest, path = max(n.deepest, len(path)), append(path, int(e.Time))
	}
	return n
}

func all(int) bool { return true }

func TestFilters(t *testing.T) {
	r := record(t)
	entries := 0
	for _, e := range r.events {
		if e.isEntry {
			entries++
		}
	}
	t.Run("none", func(t *testing.T) {
		p := r.player(t, Options{}, true)
		n := p.check(t, all)
		p.play(0, len(r.events))
		if *n != (tally{entries, 0, 9}) {
			t.Errorf("got %+v of %d calls", *n, entries)
		}
	})
	t.Run("depth", func(t *testing.T) {
		p := r.player(t, Options{Depth: 3}, true)
		n := p.check(t, all)
		p.play(0, len(r.events))
		if n.inferred != 0 || n.deepest != 3 {
			t.Errorf("got %+v", *n)
		}
	})
	t.Run("name", func(t *testing.T) {
		p := r.player(t, Options{Keep: func(f *file.Function) bool { return f.Name != "descend" }}, true)
		descend := r.events[1].triple[0]
		n := p.check(t, func(i int) bool { return r.events[i].triple[0] != descend })
		p.play(0, len(r.events))
		if n.inferred != 0 || n.deepest != 4 {
			t.Errorf("got %+v", *n)
		}
	})
	t.Run("no file", func(t *testing.T) {
		p := r.player(t, Options{}, false)
		n := p.check(t, all)
		p.play(0, len(r.events))
		if n.sure+n.inferred != entries {
			t.Errorf("got %+v of %d calls", *n, entries)
		}
	})
}

func TestGapsNeverGiveASureWrongParent(t *testing.T) {
	r := record(t)
	for seed := range uint64(40) {
		random, p := rand.New(rand.NewPCG(seed, 0)), r.player(t, Options{}, true)
		n, at := p.check(t, all), 0
		if seed%2 == 0 { // as in a ring
			at = 1 + random.IntN(100)
			p.thread.Gap()
		}
		for at < len(r.events) {
			end := min(at+1+random.IntN(200), len(r.events))
			p.play(at, end)
			p.thread.Gap()
			at = end + random.IntN(60)
		}
		if n.inferred == 0 || n.sure < 2*n.inferred {
			t.Errorf("seed %d: got %+v", seed, *n)
		}
	}
}

// A program may overwrite its own events, so any site may come with any stack pointer.
func TestNonsenseStillNests(t *testing.T) {
	r := record(t)
	for seed := range uint64(20) {
		random, p := rand.New(rand.NewPCG(seed, 0)), r.player(t, Options{}, seed%4 != 0)
		b, open := p.thread.b, 0
		p.out.Watch = func(_ file.Stack, e file.Event) {
			open--
			if e.Kind == file.Enter {
				open += 2
			}
		}
		for range 40 {
			s := p.sites[random.IntN(len(p.sites))].places
			s.caller.Address += random.Uint64N(3)
			if random.IntN(2) == 0 {
				s.caller.Module = nil
			}
			s.hook.Address += random.Uint64N(2) << random.IntN(64)
			p.sites[random.IntN(len(p.sites))] = b.Site(s.entered, s.caller, s.hook)
		}
		for i := range uint64(20000) {
			site := p.sites[random.IntN(len(p.sites))]
			sp := r.events[random.IntN(len(r.events))].sp + random.Uint64N(8)/7<<random.IntN(64)
			switch n := random.IntN(2000); {
			case n == 0:
				p.thread.Close(i, file.Open)
				p.thread = b.Thread(1, 1)
			case n < 3:
				p.thread.Gap()
				p.thread.Fork(2, 2, i).Close(i, file.Unwound)
			case n%2 == 0:
				p.thread.Enter(site, i, sp)
			default:
				p.thread.Exit(site, i, sp)
			}
		}
		p.thread.Close(0, file.Open)
		if open != 0 {
			t.Errorf("seed %d: %d calls never end", seed, open)
		}
	}
}

func TestKnownSitesAllocateNothing(t *testing.T) {
	p := record(t).player(t, Options{Keep: func(*file.Function) bool { return false }}, true)
	if n := testing.AllocsPerRun(3, func() { p.play(0, len(p.events)) }); n != 0 {
		t.Errorf("%v allocations for %d events", n, len(p.events))
	}
}

func BenchmarkEvents(b *testing.B) {
	r := record(b)
	for name, isWritten := range map[string]bool{"nested": false, "written": true} {
		b.Run(name, func(b *testing.B) {
			p := r.player(b, Options{Keep: func(*file.Function) bool { return isWritten }}, true)
			for b.Loop() {
				p.play(0, len(p.events))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(p.events)), "ns/event")
		})
	}
}

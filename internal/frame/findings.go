package frame

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/format/insn"
)

// findings is what one walk has seen so far.
type findings struct {
	result     Result
	calls      []seen[Call]
	sites      []seen[Site]
	references []uint64
	formed     formed
	effort     int
	names      uint32 // given to values

	deepest     int64 // offset of the stack pointer, or of a write below it
	lowestNamed int64 // offset in the red zone
	isLeaf      bool
	lastCaller  int32       // the block that last made a call
	copied      insn.RegSet // stored or moved, and so perhaps saved

	returned       []Table
	returnsUnknown bool
	deadEnds       []uint64 // instructions through which the function may only seem to run on
	mayBeNoReturn  bool     // there was trouble of a kind that follows a call which never returns

	uncheckedTables []Range // as far as they were read
	lostJump        bool    // nothing at all is known of where some jump goes
	exposesFrame    bool    // by putting a stack address in an ordinary register, or indexing one
	forgotPointer   bool    // to constant memory, as it was kept in the frame

	atJump, atCall snapshot // the deepest jump that could not be followed, and the deepest call
}

// seen is something found in one walk of a block. A later walk of the block knows better.
type seen[T any] struct {
	what        T
	block, walk int32
}

func (f *findings) reset(entry int64) {
	*f = findings{
		calls: f.calls[:0], sites: f.sites[:0], references: f.references[:0], returned: f.returned[:0],
		deepest: entry, lowestNamed: entry, isLeaf: true,
		atJump: snapshot{state: state{slots: f.atJump.slots}}, atCall: snapshot{state: state{slots: f.atCall.slots}},
	}
}

// position is the current instruction, or the call through which the function came to it.
func (w *Walker) position(s *state) uint64 {
	at := w.edge.at
	for i := s.inlined; i != 0; i = w.inlinings[i].outer {
		at = w.inlinings[i].at
	}
	return at
}

func (w *Walker) addCall(s *state, target uint64, depth int64, tail bool) {
	call := Call{At: w.position(s), Target: target, Depth: depth, Tail: tail}
	w.calls = append(w.calls, seen[Call]{call, w.edge.block, w.blocks[w.edge.block].walks})
	w.returnsUnknown = w.returnsUnknown || tail
}

func (w *Walker) addSite(s *state, to value, depth int64, tail bool) {
	site := Site{At: w.position(s), Depth: depth, Tail: tail}
	if to.kind() == choice && !slices.ContainsFunc(w.choices[to.lo], func(t Table) bool { return t.doubtful }) {
		for _, t := range w.choices[to.lo] {
			if t.isConstant() {
				site.Targets = append(site.Targets, t.add)
			} else {
				site.Tables = append(site.Tables, t)
			}
		}
	} else {
		w.result.Doubtful = true
	}
	w.sites = append(w.sites, seen[Site]{site, w.edge.block, w.blocks[w.edge.block].walks})
}

func (w *Walker) trouble(s *state, kind TroubleKind, detail string) {
	if kind == Unbalanced {
		if s.guessed {
			return // so the guess was wrong
		}
		w.mayBeNoReturn = true
	}
	w.result.Returns, w.result.Doubtful, w.returnsUnknown = true, true, true
	if !w.result.Has(kind) {
		w.result.Troubles = append(w.result.Troubles, Trouble{Kind: kind, At: w.position(s), Detail: detail})
	}
}

func (w *Walker) undecodable(s *state, p *part, at uint64) {
	code := p.Code[at-p.Start:]
	detail := fmt.Sprintf("bytes % x", code[:min(len(code), 4)])
	if p.has(at, data) {
		detail = "it runs into data, or into another instruction set"
	}
	w.trouble(s, Undecodable, detail)
}

func (w *Walker) conclude() Result {
	r := w.result
	r.Swept = w.atJump.isSet
	if r.Frame = -w.deepest; w.isLeaf {
		r.Frame = max(r.Frame, -w.lowestNamed)
	}
	r.Calls = latest(w, w.calls)
	slices.SortFunc(r.Calls, func(a, b Call) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(b.Depth, a.Depth))
	})
	r.Calls = slices.CompactFunc(r.Calls, func(a, b Call) bool { return a.At == b.At && a.Target == b.Target })
	r.Sites = latest(w, w.sites)
	slices.SortStableFunc(r.Sites, func(a, b Site) int { return cmp.Compare(a.At, b.At) })
	slices.Sort(w.references)
	r.References = slices.Clone(slices.Compact(w.references))
	r.Spoils = r.Writes & w.Preserved &^ w.copied &^ (1 << w.GlobalPointer)
	if !w.returnsUnknown && !slices.ContainsFunc(w.returned, func(t Table) bool { return !t.isConstant() }) {
		for _, t := range w.returned {
			r.Returned = append(r.Returned, t.add)
		}
	}
	return r
}

func latest[T any](w *Walker, all []seen[T]) (kept []T) {
	for i := range all {
		if s := &all[i]; s.walk == w.blocks[s.block].walks {
			if kept == nil {
				kept = make([]T, 0, len(all)-i)
			}
			kept = append(kept, s.what)
		}
	}
	return kept
}

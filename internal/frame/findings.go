package frame

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// findings is what one walk has seen so far.
type findings struct {
	result Result
	calls  []seen[Call]
	sites  []seen[Site]
	leaves []Call // the returns from exceptions, which have no Target
	stores []Store
	reads  []uint64
	effort int
	names  uint32 // given to values

	references      []uint64
	formed          formed
	halves          []firstStep
	heldHalves      [insn.RegCount]firstStep // the last of those that each register was given
	loneSecondSteps []uint64                 // what was added to, or put above, a first step that is not known
	hasLabels       bool                     // the address of some place inside is taken

	deepest     int64 // offset of the stack pointer, or of an access below it
	lowestSP    int64
	lowestNamed int64 // offset in the red zone
	lastAccess  stackAccess
	shifted     shiftedLeft
	probes      []uint64 // the instructions that reached below the red zone
	isLeaf      bool
	lastCaller  int32 // the block that last made a call
	saves       []savedRegister

	returned       []Table
	returnsUnknown bool
	deadEnds       []uint64 // instructions through which the function may only seem to run on
	afterStops     []uint64 // instructions that follow a trap, at which its handler may resume
	deadStarts     []uint64 // instructions that a branch or a call is known not to go on to
	mayBeNoReturn  bool     // there was trouble of a kind that follows a call which never returns

	uncheckedTables []Range // as far as they were read
	lastLimit       uint64  // the constant that a range was last compared with
	rereadsIndex    bool    // what a comparison showed of memory was taken to hold for a second load

	exposesFrame         bool // by putting a stack address in an ordinary register, or indexing one
	losesFrameAddress    bool // to memory, or to an operation that is not followed
	mergesFrameAddress   bool // with something else, where paths meet
	storesThroughPointer bool // of which nothing is known
	forgotPointer        bool // to constant memory, or the limit of an index, as it was kept in the frame

	lostJumps        []*state // at the jumps that could not be followed, one for each depth
	isBranching      bool     // to one of the targets of a jump table
	lostJumpsChanged bool
	jumpsByValue     bool // to a place inside, so that the addresses of labels may serve only for that
	mayEndInCall     bool // one of the deadEnds is a call
	lostJump         bool // nothing at all is known of where one of them goes
	landsAnywhere    bool // so no value is sure to last from one instruction to the next
	atPause          snapshot
}

// seen is something found in one walk of a block. A later walk of the block knows better.
type seen[T any] struct {
	what        T
	block, walk int32
	byValue     bool // its target is a value that earlier instructions left
}

func (f *findings) reset(entry int64) {
	*f = findings{
		calls: f.calls[:0], sites: f.sites[:0], stores: f.stores[:0], reads: f.reads[:0], references: f.references[:0],
		halves: f.halves[:0], saves: f.saves[:0], returned: f.returned[:0], deadStarts: f.deadStarts[:0], lostJumps: f.lostJumps[:0],
		deepest: entry, lowestSP: entry, lowestNamed: entry, isLeaf: true, atPause: snapshot{state: state{slots: f.atPause.slots}},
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
	w.calls = append(w.calls, seen[Call]{call, w.edge.block, w.blocks[w.edge.block].walks, w.goesByValue()})
	w.returnsUnknown = w.returnsUnknown || tail
	if w.watchedCallee.isSet && target == w.watchedCallee.entry {
		w.observeArguments(s)
	}
}

// goesByValue reports whether the current instruction takes its target from a register that is set elsewhere.
// A call through the GOT does not, nor the second half of a far call.
func (w *Walker) goesByValue() bool {
	in := w.inst
	if in.Flow == insn.Next || in.Via == insn.None || w.isBranching {
		return false
	}
	if len(in.Ops) != 1 {
		return true
	}
	first := &w.heldHalves[in.Ops[0].A]
	return in.Ops[0].A != insn.None && (first.part == nil || first.at+4 != w.edge.at)
}

func (w *Walker) addSite(s *state, to value, depth int64, tail bool) *Site {
	site := Site{At: w.position(s), Depth: depth, Tail: tail, Foreign: to.has(foreign), NonSecure: w.inst.Secure}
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
	w.sites = append(w.sites, seen[Site]{site, w.edge.block, w.blocks[w.edge.block].walks, true})
	return &w.sites[len(w.sites)-1].what
}

func (w *Walker) trouble(s *state, kind TroubleKind, detail string) {
	if kind == Unbalanced {
		if s.guessed {
			return // so the guess was wrong
		}
		w.mayBeNoReturn = true
	}
	if kind == Undecodable {
		w.pause(s) // so that the code after it is still read for calls and addresses
	}
	w.result.Returns, w.result.Doubtful, w.returnsUnknown = true, true, true
	w.note(s, kind, detail)
}

func (w *Walker) note(s *state, kind TroubleKind, detail string) {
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
	w.referToUnreadData()
	w.pairHalves()
	slices.Sort(w.references)
	w.references = slices.Compact(w.references)
	r := w.result
	r.Frame, r.TrustsSlots = w.frameSize(), w.hindsight.isPrivate
	r.Calls = append(latest(w, w.calls), w.callsByLeaving()...)
	slices.SortFunc(r.Calls, func(a, b Call) int {
		if a.At != b.At {
			return cmp.Compare(a.At, b.At)
		}
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(b.Depth, a.Depth))
	})
	r.Calls = slices.CompactFunc(r.Calls, func(a, b Call) bool { return a.At == b.At && a.Target == b.Target })
	r.Sites = latest(w, w.sites)
	if w.landsAnywhere {
		r.Sites, w.returnsUnknown = slices.Concat(r.Sites, w.doubtedTargets()), true
	}
	slices.SortStableFunc(r.Sites, func(a, b Site) int { return cmp.Compare(a.At, b.At) })
	slices.Sort(w.reads)
	r.References, r.Reads, r.Stores = slices.Clone(w.references), slices.Clone(slices.Compact(w.reads)), slices.Clone(w.stores)
	r.Offsets = w.offsetTables()
	for start := range w.jumpedBy {
		r.JumpTables = append(r.JumpTables, start)
	}
	if !w.returnsUnknown && !slices.ContainsFunc(w.returned, func(t Table) bool { return !t.isConstant() }) {
		for _, t := range w.returned {
			r.Returned = append(r.Returned, t.add)
		}
	}
	return r
}

// frameSize counts the whole red zone if a pointer of which nothing is known may lead into it.
func (w *Walker) frameSize() int64 {
	if !w.isLeaf {
		return -w.deepest
	}
	lowest := min(w.deepest, w.lowestNamed)
	if (w.losesFrameAddress || w.mergesFrameAddress) && w.storesThroughPointer {
		lowest = min(lowest, w.lowestSP-w.RedZone)
	}
	return -lowest
}

// callsByLeaving allows for start-up code that enters a function by returning from an exception to it.
func (w *Walker) callsByLeaving() (calls []Call) {
	for _, call := range w.leaves {
		for _, target := range w.references {
			call.Target = target &^ w.CodeBit
			if callee := w.program.Callee(call.Target); callee.Listed && callee.Entry && call.Target != w.function.Entry {
				calls = append(calls, call)
			}
		}
	}
	return calls
}

// doubtedTargets returns a site with no known targets for each call whose target came from the value of a register.
func (w *Walker) doubtedTargets() (sites []Site) {
	for _, call := range w.calls {
		if call.byValue {
			sites = append(sites, Site{At: call.what.At, Depth: call.what.Depth, Tail: call.what.Tail})
		}
	}
	for _, site := range w.sites {
		if s := &site.what; len(s.Targets)+len(s.Tables) > 0 {
			sites = append(sites, Site{At: s.At, Depth: s.Depth, Tail: s.Tail})
		}
	}
	return sites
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

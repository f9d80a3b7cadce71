package merge

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// matcher works out which object's symbol each symbol of the linked file is.
//
// Names alone do not tell: files in different folders share a name, weak
// definitions lose to others, and the objects need not be given in the order of
// the link. So it first finds anchors, the globals that only one object defines.
// An anchor shows where its whole section went, and so where each other symbol
// of that section must be:
//
//	a/util.o  .data+0: table (global), .data+8: count (static)
//	b/util.o  .data+0: count (static)
//	linked    0x4000: count, 0x4010: table, 0x4018: count
//
// The anchor table puts the .data of a/util.o at 0x4010, so the count at 0x4018 is
// that object's. The other count is left for b/util.o.
type matcher struct {
	*merger
	merged  *dedup.Result
	symbols *ctfelf.Symbols

	keepsCodeSize bool // the linker never shortens instructions

	outputs  []outputSymbol // the objects, then the functions
	byKey    map[symbolKey][]*outputSymbol
	globals  map[symbolKey][]*inputSymbol
	shift    map[inputSection]uint64    // from offsets in the object to addresses
	isPlaced map[inputSection]bool      // by an anchor that has its address to itself
	isSplit  map[inputSection]bool      // its anchors are tied on where it went
	crowds   map[uint64][]*outputSymbol // by address, where there are several
	place    [][families]uint64         // by input: an address in each family, or 0
	position []int                      // by input: the index of its file in the output, or 0
}

type inputSection struct {
	input   int
	section uint32
}

type outputSymbol struct {
	*ctfelf.Symbol
	symbolKey
	address uint64
	sources []*inputSymbol // what it may have come from; its type is known if they agree
}

func newMatcher(m *merger, merged *dedup.Result, symbols *ctfelf.Symbols) *matcher {
	count := len(symbols.Objects) + len(symbols.Functions)
	x := &matcher{
		keepsCodeSize: arch.Of(m.linked).Linking.KeepsCodeSize,
		merger:        m, merged: merged, symbols: symbols, outputs: make([]outputSymbol, 0, count),
		byKey: make(map[symbolKey][]*outputSymbol, count), globals: map[symbolKey][]*inputSymbol{},
		shift: map[inputSection]uint64{}, place: make([][families]uint64, len(m.inputs)), position: make([]int, len(m.inputs)),
	}
	for _, list := range [][]ctfelf.Symbol{symbols.Objects, symbols.Functions} {
		for i := range list {
			out := outputSymbol{Symbol: &list[i], symbolKey: keyOf(m.set, &list[i])}
			out.address, _ = m.linked.Address(&list[i].Symbol)
			x.outputs = append(x.outputs, out)
			x.byKey[out.symbolKey] = append(x.byKey[out.symbolKey], &x.outputs[len(x.outputs)-1])
		}
	}
	for i := range m.inputs {
		for j := range m.inputs[i].symbols {
			if s := &m.inputs[i].symbols[j]; s.strength != local {
				x.globals[s.symbolKey] = append(x.globals[s.symbolKey], s)
			}
		}
	}
	return x
}

// match fills in the types that info lacks, and returns the names of those in doubt.
func (x *matcher) match(info *typeinfo.Info) (unsure []string) {
	x.findAnchors()
	x.matchStatics()
	x.matchUnfiledByAddress()
	x.matchGlobals()
	x.matchUnfiledByName()
	x.doubtRedirected()
	x.matchWeakAliases()
	for i, out := range x.outputs {
		function := i - len(info.Objects) // negative for an object
		var typedAlready bool
		if function < 0 {
			typedAlready = info.Objects[i] != ctype.None
		} else {
			typedAlready = info.Functions[function].Kind == ctype.Function
		}
		if len(out.sources) == 0 || typedAlready {
			continue
		}
		first := x.typeOf(out.sources[0])
		differs := func(s *inputSymbol) bool {
			t := x.typeOf(s)
			return t.Kind != first.Kind || t.Ref != first.Ref || t.Variadic != first.Variadic || !slices.Equal(t.Params, first.Params)
		}
		switch {
		case slices.ContainsFunc(out.sources[1:], differs):
			unsure = append(unsure, out.Name)
		case function < 0:
			info.Objects[i] = first.Ref
		default:
			info.Functions[function] = first
		}
	}
	return unsure
}

// typeOf returns a prototype, or for a variable a type whose Ref is the variable's.
func (x *matcher) typeOf(s *inputSymbol) ctype.Type {
	if !s.known {
		return ctype.Type{}
	}
	t := ctype.Type{Kind: ctype.Function, Ref: x.merged.ID(s.input, dedup.Ref(s.typ)), Variadic: s.variadic}
	for _, id := range s.params {
		t.Params = append(t.Params, x.merged.ID(s.input, dedup.Ref(id)))
	}
	return t
}

func (x *matcher) expectedAddress(s *inputSymbol) (uint64, bool) {
	shift, known := x.shift[inputSection{s.input, s.section}]
	return s.offset + shift, known
}

func (x *matcher) sizeFits(s *inputSymbol, out *outputSymbol) bool {
	return s.size == out.Size || (s.function && s.size > out.Size && out.Size > 0 && !x.keepsCodeSize)
}

// couldBe reports whether nothing speaks against s having become out.
func (x *matcher) couldBe(s *inputSymbol, out *outputSymbol) bool {
	address, known := x.expectedAddress(s)
	return x.sizeFits(s, out) && (!known || address == out.address) && !x.isSplit[inputSection{s.input, s.section}]
}

// matchGlobals also finds the globals that the linker made local.
func (x *matcher) matchGlobals() {
	for key, namesakes := range x.byKey {
		definitions := x.globals[key]
		if len(definitions) == 0 {
			continue
		}
		hasGlobal := slices.ContainsFunc(namesakes, func(out *outputSymbol) bool { return !out.Local() })
		var demoted []*outputSymbol
		for _, out := range namesakes {
			if !out.Local() {
				out.sources = x.winners(definitions, out)
			} else if !hasGlobal && out.sources == nil && len(x.winners(definitions, out)) > 0 {
				demoted = append(demoted, out)
			}
		}
		// Any but one are statics of objects that were not given. GNU ld lists
		// the right one under a file with no name, and lld under its own.
		for _, out := range demoted {
			winners := x.winners(definitions, out)
			file := x.symbols.Files[out.File]
			isUnderNamelessFile := out.File != 0 && file == ""
			if len(demoted) == 1 || isUnderNamelessFile || slices.Contains(x.inputs[winners[0].input].files, x.set.Name(file)) {
				out.sources = winners
			}
		}
	}
}

// winners returns the definitions that a linker may have chosen for out.
func (x *matcher) winners(definitions []*inputSymbol, out *outputSymbol) []*inputSymbol {
	var best []*inputSymbol
	for _, s := range definitions {
		mayBeGrownByCommon := !s.function && s.strength == strong && s.size < out.Size && len(definitions) > 1
		fits := x.couldBe(s, out) || mayBeGrownByCommon
		switch {
		case !fits, s.strength == weak && out.Bind() == elf.STB_GLOBAL:
		case len(best) == 0 || s.strength > best[0].strength:
			best = append(best[:0], s)
		case s.strength == best[0].strength:
			best = append(best, s)
		}
	}
	// A member of an archive that left no trace in the output was not linked.
	untraced := func(s *inputSymbol) bool {
		return x.inputs[s.input].member && x.position[s.input] == 0 && x.place[s.input] == [families]uint64{}
	}
	if slices.ContainsFunc(best, func(s *inputSymbol) bool { return !untraced(s) }) {
		best = slices.DeleteFunc(best, untraced)
	}
	// Among equals the first in the link wins.
	if len(best) > 1 && sortInLinkOrder(x, best, func(s *inputSymbol) int { return s.input }) {
		return best[:1]
	}
	return best
}

// matchWeakAliases serves objects whose converter left weak aliases without a type.
func (x *matcher) matchWeakAliases() {
	type place struct {
		address, size uint64
		function      bool
	}
	untyped := map[place][]*outputSymbol{}
	for i := range x.outputs {
		if out := &x.outputs[i]; out.Bind() == elf.STB_WEAK && len(out.sources) == 1 && !out.sources[0].known {
			at := place{out.address, out.Size, out.function}
			untyped[at] = append(untyped[at], out)
		}
	}
	for _, out := range x.outputs {
		if out.Bind() == elf.STB_WEAK || len(out.sources) != 1 {
			continue
		}
		for _, alias := range untyped[place{out.address, out.Size, out.function}] {
			if own, lent := alias.sources[0], out.sources[0]; own.input == lent.input && own.offset == lent.offset && !own.known {
				alias.sources = out.sources
			}
		}
	}
}

// sortInLinkOrder reports false, and sorts nothing, if the order cannot be told.
func sortInLinkOrder[T any](x *matcher, items []T, inputOf func(T) int) bool {
	for f := noFamily; f < families; f++ {
		rank := func(item T) uint64 {
			if f == noFamily {
				return uint64(x.position[inputOf(item)])
			}
			return x.place[inputOf(item)][f]
		}
		byRank := func(a, b T) int { return cmp.Compare(rank(a), rank(b)) }
		allRanked := !slices.ContainsFunc(items, func(item T) bool { return rank(item) == 0 })
		// Addresses that may have been sorted count only if the inputs were given in the same order.
		if allRanked && (f < sortableText || slices.IsSortedFunc(items, byRank)) {
			slices.SortStableFunc(items, byRank)
			return true
		}
	}
	return false
}

// seemsUnlinked reports whether an object has strong globals, and the output none of them.
func (x *matcher) seemsUnlinked(in *input) bool {
	hasGlobals := false
	for i := range in.symbols {
		if s := &in.symbols[i]; s.strength == strong {
			hasGlobals = true
			if x.byKey[s.symbolKey] != nil {
				return false
			}
		}
	}
	return hasGlobals
}

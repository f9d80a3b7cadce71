package pointers

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// The vtables of C++ and Rust are known with no debug information, by their symbols or by their first words:
//
//	C++    offset to top, type information, | first, second, ...
//	Rust   | drop, size, alignment, first, second, ...
//
// Objects point only to the "|". So a function that is nowhere but in vtables is reached only by a load at its own
// offset from there. That holds however lost the object is. The call may still be through a struct of the same shape,
// as in C's "device->ops->read(device)", so all other functions stay among its targets.

// slotIndex knows where the file has the addresses of functions.
type slotIndex struct {
	*layout
	isRust bool
	taken  []graph.ID
	// places are the words of data that have each function.
	places map[graph.ID][]uint64
	// isElsewhere says that code, or data that is no vtable, has it too.
	isElsewhere map[graph.ID]bool
	// isPointedTo has the addresses in the vtables of C++ that code or data has.
	isPointedTo map[uint64]bool
	byOffset    map[int64]map[graph.ID]bool
}

// rustHeader is how many words come before the methods.
const rustHeader = 3

func isRustName(name string) bool {
	const hash = len("17h0123456789abcdefE")
	name, _, _ = strings.Cut(name, ".llvm.")
	return strings.HasPrefix(name, "_RN") || strings.HasPrefix(name, "_RI") || (strings.HasPrefix(name, "_ZN") && len(name) > hash && strings.HasPrefix(name[len(name)-hash:], "17h"))
}

func (s *solver) slots() *slotIndex {
	if s.slotIndex != nil {
		return s.slotIndex
	}
	x := &slotIndex{
		layout: s.layout, places: map[graph.ID][]uint64{}, isElsewhere: map[graph.ID]bool{}, isPointedTo: map[uint64]bool{},
		byOffset: map[int64]map[graph.ID]bool{},
	}
	s.slotIndex, x.isRust = x, slices.ContainsFunc(s.Functions, func(f Function) bool { return isRustName(f.Names[0]) })
	note := func(n uint64) {
		if id, isFunction := s.FunctionAt(n); isFunction {
			x.isElsewhere[id] = true
		} else if isVTable(s.areaAt(n)) {
			x.isPointedTo[n] = true
		}
	}
	for _, at := range s.pointers {
		n, _ := x.wordOf(at)
		if id, isFunction := s.FunctionAt(n); isFunction && x.isInVTable(at) {
			x.places[id] = append(x.places[id], at)
		} else {
			note(n)
		}
	}
	for id, f := range s.Functions {
		if f.IsTaken {
			x.taken = append(x.taken, graph.ID(id))
		}
		if f.Code != nil {
			f.Code.EachTerm(func(t *lift.Term) {
				if t.From == lift.Constant && t.Offset != 0 {
					note(s.Unsigned(t.Offset))
				}
			})
		}
	}
	for _, n := range s.Shared {
		note(n)
	}
	for _, id := range s.Hidden {
		x.isElsewhere[id] = true
	}
	return x
}

func (l *layout) wordOf(at uint64) (n uint64, isKnown bool) {
	if a := l.areaAt(at); a != nil && a.section != nil {
		n, _, isKnown = l.wordAt(a.section, at)
	}
	return n, isKnown
}

func (x *slotIndex) isInVTable(at uint64) bool {
	const mostMethods = 256
	a := x.areaAt(at)
	if isVTable(a) {
		return true
	}
	for i := uint64(0); x.isRust && i < mostMethods && !x.canChange(a); i++ {
		start := at - i*uint64(x.word)
		if x.startsRustVTable(start) {
			return i == 0 || i >= rustHeader
		}
		n, isKnown := x.wordOf(start)
		if !isKnown || (i >= rustHeader && !x.isFunctionOrNull(n) && !x.isInRustHeader(start)) {
			break
		}
	}
	return false
}

func (x *slotIndex) isInRustHeader(at uint64) bool {
	return x.startsRustVTable(at-uint64(x.word)) || x.startsRustVTable(at-2*uint64(x.word))
}

func (x *slotIndex) isFunctionOrNull(n uint64) bool {
	_, isFunction := x.FunctionAt(n)
	return isFunction || n == 0
}

func (x *slotIndex) startsRustVTable(at uint64) bool {
	const largestAlignment = 1 << 29
	var header [rustHeader]uint64
	for i := range header {
		n, isKnown := x.wordOf(at + uint64(int64(i)*x.word))
		if !isKnown {
			return false
		}
		header[i] = n
	}
	drop, size, alignment := header[0], header[1], header[2]
	return x.isFunctionOrNull(drop) && bits.OnesCount64(alignment) == 1 && alignment <= largestAlignment && size%alignment == 0
}

// mayBeSlot reports whether a word of a vtable may be at an offset from where objects point.
func (x *slotIndex) mayBeSlot(at uint64, offset int64) bool {
	a, point := x.areaAt(at), at-uint64(offset)
	if !isVTable(a) {
		return x.startsRustVTable(point)
	}
	information, _ := x.wordOf(point - uint64(x.word))
	_, followsFunction := x.FunctionAt(information)
	return point >= a.Start+2*uint64(x.word) && !followsFunction
}

// inSlot returns the functions that any vtable has at an offset.
func (x *slotIndex) inSlot(offset int64) map[graph.ID]bool {
	if x.byOffset[offset] == nil {
		x.byOffset[offset] = map[graph.ID]bool{}
		for id, places := range x.places {
			if slices.ContainsFunc(places, func(at uint64) bool { return x.mayBeSlot(at, offset) }) {
				x.byOffset[offset][id] = true
			}
		}
	}
	return x.byOffset[offset]
}

// inRustSlot returns the functions that a load at an offset from one of Rust's vtables may give.
func (x *slotIndex) inRustSlot(offset int64) (targets []graph.ID) {
	for _, at := range x.pointers {
		n, _ := x.wordOf(at)
		if id, isFunction := x.FunctionAt(n); isFunction && x.startsRustVTable(at-uint64(offset)) {
			targets = append(targets, id)
		}
	}
	return targets
}

// withoutOtherSlots takes out of a guess the functions that vtables have only at other offsets than the call loads from.
func (s *solver) withoutOtherSlots(c *call, a answer) answer {
	f := c.caller.function
	if !a.rule.IsGuess() || f.Code.IsPartial || !f.isOfKind(c.Pointer, lift.Load) || !c.Pointer.IsPlain() {
		return a
	}
	slot := f.Code.Vars[c.Pointer.From].Address
	isFromTable := f.isOfKind(slot, lift.Load) || (slot.From >= lift.FirstVar && isRustName(f.Names[0]))
	if !isFromTable || slot.Offset < 0 || slot != (lift.Term{From: slot.From, Offset: slot.Offset}) {
		return a
	}
	x := s.slots()
	if len(x.places) == 0 {
		return a
	}
	inSlot := x.inSlot(slot.Offset)
	isInOther := func(id graph.ID) bool { return x.places[id] != nil && !x.isElsewhere[id] && !inSlot[id] }
	all := a.targets
	if a.rule == graph.Unresolved {
		all = x.taken
	}
	if kept := slices.DeleteFunc(slices.Clone(all), isInOther); len(kept) > 0 && len(kept) < len(all) {
		a.rule, a.targets, a.likely = graph.ByAddressTaken, kept, slices.DeleteFunc(slices.Clone(a.likely), isInOther)
	}
	return a
}

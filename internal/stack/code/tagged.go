package code

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// A program may keep a tag in the low bits of a pointer to a function, and take it out before the call.
// The linker adds the tag, so the file need not have the function's own address anywhere:
//
//	uintptr_t hook = (uintptr_t)poll + 2;        .word poll+2
//	((F)(hook & ~3))();
//
// Where flash starts at 0, many a small number is that near to a function. Those among other constants
// and in immediates are doubtful: they count only if some call is seen to take out a tag.

// tags has, for each address that may be a function's plus or minus a tag, those functions.
type tags map[uint64][]graph.ID

// mostSubtracted is the largest tag below an address. Above it, a tag has the bits that aligning a word clears.
const mostSubtracted = 3

func (all tags) functions() []graph.ID { return slices.Concat(slices.Collect(maps.Values(all))...) }

func (b *builder) findTagged() {
	b.tagged, b.doubtfulTags = tags{}, tags{}
	isSmall := func(n uint64) bool { return n < 1<<16 && !b.IsMovable }
	var jumpTables []program.Range
	for _, r := range b.routines {
		for _, start := range r.result.JumpTables {
			jumpTables = append(jumpTables, program.Range{Start: start, End: b.endOfTable(start, b.referenced)})
		}
		for _, pointer := range r.result.References {
			// A routine's return addresses, labels and literals are in the routine itself.
			isOwn := pointer > r.entry+mostSubtracted+b.codeBit && pointer+mostSubtracted < r.end
			if near := b.functionsNear(pointer); near != nil && !isOwn && !b.banks.isOwnReference(r, pointer) {
				b.addTagged(pointer, near, isSmall(pointer) && !b.hasLiteralNear(r, pointer))
			}
		}
	}
	labels, isTable := program.Merge(jumpTables), map[*program.Symbol]bool{}
	for _, found := range b.pointers {
		near := b.functionsNear(found.to)
		if near == nil || labels.Holds(found.at) || b.vectors.holds(found.at) || b.banks.holds(found.at) {
			continue
		}
		isDoubtful := found.at%uint64(b.word) != 0 && !b.IsMovable
		if !isDoubtful && isSmall(found.to) && b.isConstant(found.at) {
			object := b.objects.Around(found.at)
			if _, isKnown := isTable[object]; !isKnown {
				isTable[object] = object != nil && b.holdsOnlyFunctions(object)
			}
			isDoubtful = !isTable[object]
		}
		b.addTagged(found.to, near, isDoubtful)
	}
}

func (b *builder) addTagged(pointer uint64, near []graph.ID, isDoubtful bool) {
	if isDoubtful {
		b.doubtfulTags[pointer] = near
	} else {
		b.tagged[pointer] = near
	}
}

// hasLiteralNear reports whether a routine loads a pointer from its literal pool, or one that is a tag away.
func (b *builder) hasLiteralNear(r *routine, pointer uint64) bool {
	return slices.ContainsFunc(r.result.Reads, func(at uint64) bool {
		n, isKnown := b.Constant(at, b.word, false)
		return isKnown && b.isInCodeSection(at) && b.objects.Around(at) == nil && max(n, pointer)-min(n, pointer) < uint64(b.word)
	})
}

// functionsNear returns the functions from which a tag leads to a pointer, unless that is itself one to a function or a constant.
func (b *builder) functionsNear(pointer uint64) (near []graph.ID) {
	if !b.isInCodeSection(pointer) || b.isSureFunction(pointer) || b.objects.Around(pointer) != nil {
		return nil
	}
	for plain := pointer - uint64(b.word-1); plain != pointer+mostSubtracted+1; plain++ {
		if b.isSureFunction(plain) {
			id, _ := b.functionAt(plain)
			near = append(near, id)
		}
	}
	return near
}

// isSureFunction reports whether a pointer leads to a function that more than a pointer shows to be one.
func (b *builder) isSureFunction(pointer uint64) bool {
	address := pointer &^ b.codeBit
	if r := b.byEntry[address]; (r == nil && b.throughStub(address) == address) || (r != nil && r.isSpeculative) {
		return false
	}
	_, isFunction := b.functionAt(pointer)
	return isFunction
}

// holdsOnlyFunctions reports whether each of an object's words is zero, or at or near a function.
func (b *builder) holdsOnlyFunctions(object *program.Symbol) bool {
	s, word := b.SectionAt(object.Address), uint64(b.word)
	if s == nil || object.Size%word != 0 {
		return false
	}
	for at := object.Address; at < min(object.End(), s.End); at += word {
		if n, _ := b.Initial(s, at, b.word); n != 0 && !b.isSureFunction(n) && b.functionsNear(n) == nil {
			return false
		}
	}
	return true
}

// admitDoubtfulTags takes those addresses too, if the lifted code calls a pointer after it has taken out a tag.
func (b *builder) admitDoubtfulTags(code []*lift.Function) {
	var isUntagged func(f *lift.Function, t lift.Term, depth int) bool
	isUntagged = func(f *lift.Function, t lift.Term, depth int) bool {
		if t.From < lift.FirstVar || depth == 0 {
			return false
		}
		d := &f.Vars[t.From]
		if t.Align != 0 || (t.Offset != 0 && t.Stride == 0 && max(t.Offset, -t.Offset) < int64(b.word)) {
			return true
		}
		if d.Kind == lift.Result && f.Calls[d.Index].Kind == lift.Direct {
			r := b.byEntry[f.Calls[d.Index].Target]
			return r != nil && r.id >= 0 && code[r.id] != nil && isUntagged(code[r.id], code[r.id].Results[0], depth-1)
		}
		return slices.ContainsFunc(d.Terms, func(inner lift.Term) bool { return isUntagged(f, inner, depth-1) })
	}
	const deepest = 4
	untags := func(f *lift.Function) bool {
		return f != nil && slices.ContainsFunc(f.Calls, func(c lift.Call) bool { return c.Kind == lift.Indirect && isUntagged(f, c.Pointer, deepest) })
	}
	if len(b.doubtfulTags) > 0 && slices.ContainsFunc(code, untags) {
		maps.Copy(b.tagged, b.doubtfulTags)
		b.taken = slices.Compact(slices.Sorted(slices.Values(append(b.taken, b.doubtfulTags.functions()...))))
	}
}

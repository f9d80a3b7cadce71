package pointers

import (
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// A compiler folds the constant part of an index into the address, which may then lie anywhere. It does so in up to
// three steps, and each sum on the way may be the one that is in the array:
//
//	ldr  r3, =anchor         table[id - 97].run()
//	subs r0, #97
//	add  r3, r3, r0, lsl #3     anchor                      is the array, unless it serves several variables
//	ldr  r3, [r3, #1756]        anchor + 1756               is then the array
//	                            anchor + 1756 - 97*8        is the array if the 97 was the distance to it
//
// So an indexed address is meant for the variable at each of these, however far apart they are. If there is none that
// has room for a second element, it is meant for every array of the right shape that the index can reach. The linker
// may also have been left to add the constant, so that the code shows only the last sum. Nothing then tells it from
// an address in the variable where it happens to lie, so the arrays nearby count too. In a small program all later
// arrays do, unless the sum is in the first element of one.

// farthestFold is how many elements from an array an address is taken to be no number, and not that of a device.
const farthestFold = 256

// eachArea visits the areas that a constant, and any multiple that is added to it, may be meant for.
// Compilers fold a part of an index into the address, which may so lie before the array.
func (s *solver) eachArea(n uint64, t lift.Term, visit func(*area)) {
	i, stride := s.search(n), uint64(t.Stride)
	isInside := i < len(s.areas) && s.areas[i].Start <= n
	isPastEnd := i > 0 && s.areas[i-1].End == n && (!s.areas[i-1].isGap || !s.Symbols.Table.IsFull())
	// An index with no limit may lead from one constant table to the next, as it may by the rule for tables.
	isNeighbour := func(a *area) bool {
		isOpen := stride != 0 && t.Span == 0 && t.Flags&lift.Indexed != 0
		return isOpen && isInside && !s.areas[s.search(n)].isWritable && !a.isWritable && s.isArray(a, stride)
	}
	mayDescend := isPastEnd && t.Flags&lift.Indexed != 0 && t.Span == 0 && stride != 0 && s.isArray(&s.areas[i-1], stride)
	if isPastEnd && (t.Flags&lift.Down != 0 || mayDescend || isNeighbour(&s.areas[i-1]) || !isInside || (stride == 0 && !s.areas[i-1].isCode && s.isInert(&s.areas[i], n))) {
		visit(&s.areas[i-1])
	}
	if isInside {
		visit(&s.areas[i])
	}
	if t.Flags&lift.Up == 0 || stride == 0 {
		return
	}
	s.eachFoldedArray(n, t, visit)
	// An address that no array can start at must be meant for a later one.
	isBefore := !isInside || s.areas[i].isCode || (s.areas[i].isGap && s.Symbols.Table.IsFull()) || n+2*stride > s.areas[i].End
	reach := farthestFold * stride
	if t.Flags&lift.Indexed != 0 && t.Span == 0 && (!isInside || s.areas[i].isGap) { // or for an earlier one, with a negative index
		for j := i - 1; j >= 0 && n-s.areas[j].End <= reach; j-- {
			if a := &s.areas[j]; a.isWritable && s.isArray(a, stride) {
				visit(a)
			}
		}
	}
	if t.Span != 0 {
		reach = uint64(t.Span)
	}
	// One that is near the start of an array of the right shape is not taken to be meant for another section.
	var own *area
	if isInside {
		if !s.areas[i].isGap && s.isArray(&s.areas[i], stride) {
			own = &s.areas[i]
		}
		i++
	}
	for first := i; i < len(s.areas) && s.areas[i].Start-n <= reach; i++ {
		a := &s.areas[i]
		if own != nil && a.section != own.section && (n-own.Start)/stride <= 1 && a.Start-n > stride {
			break
		}
		isNext := a.Start-n <= stride && (t.Flags&lift.Indexed == 0 || isBefore)
		isOrphan := t.Flags&lift.Indexed != 0 && int64(stride) >= s.word && !a.isReferenced && s.mayBeSwitchTable(a)
		if isNext || isOrphan || (i == first && isNeighbour(a)) || (s.isArray(a, stride) && (!a.isReferenced || (isBefore && t.Flags&lift.Indexed != 0))) {
			visit(a)
		}
	}
}

// eachFoldedArray visits the arrays that an indexed address may be meant for, besides the variable that it lies in.
func (s *solver) eachFoldedArray(n uint64, t lift.Term, visit func(*area)) {
	if !t.HasIndex() {
		return
	}
	stride, own := uint64(t.Stride), s.areaAt(n)
	start := s.Unsigned(int64(n) - int64(t.Folded))
	displaced := s.Unsigned(int64(start) + int64(t.Late))
	if a := s.areaAt(start); a != nil && a != own {
		isWhole := (a.Start == start || a.isGap) && s.isArray(a, max(stride, uint64(s.word)))
		// Bytes that lie after an array are mostly another variable's, unless they count back from its end.
		if (isWhole && (int64(stride) >= s.word || t.Folded < 0 || a.End == n)) || (t.Folded < 0 && s.hasRoom(start, stride)) {
			visit(a)
		}
	}
	if a := s.areaAt(displaced); t.Late != 0 && a != own && s.hasRoom(displaced, stride) {
		visit(a)
	}
	isPlaced := s.hasRoom(n, stride) || s.hasRoom(start, stride) || s.hasRoom(displaced, stride)
	switch {
	case t.Span != 0 && own != nil && n+uint64(t.Span) < own.End:
	case t.Span != 0 && !s.startsArray(start, stride) && !s.startsArray(displaced, stride) && !s.startsArray(n, stride):
		s.eachArrayFrom(n, t, uint64(t.Span), visit)
	case t.Span != 0:
	case !isPlaced && t.Flags&lift.Mangled == 0:
		s.eachArrayFrom(n, t, largestIndex*stride, visit)
		s.eachArrayNear(n, t, visit)
	case own != nil && t.Folded == 0 && s.showsOnlySum(t) && !s.startsArray(n, stride) && s.size <= largestFine:
		s.eachArrayFrom(n, t, largestIndex*stride, func(a *area) {
			if a.isWritable == own.isWritable {
				visit(a)
			}
		})
		fallthrough
	default:
		s.eachArrayNear(n, t, visit)
	}
}

// largestIndex tells an address that was folded out of the image from that of a device.
const largestIndex = 1 << 16

// showsOnlySum reports whether the linker may have added a constant to a term's address.
func (l *layout) showsOnlySum(t lift.Term) bool {
	return l.Program.Processor.HasWideDisplacements && (!l.Image.IsMovable || t.Flags&lift.FromGOT != 0)
}

// hasRoom reports whether an address may be in an element of an array that has a further one.
func (l *layout) hasRoom(address, stride uint64) bool {
	a := l.areaAt(address)
	if a == nil || a.isCode || address+stride >= a.End {
		return false
	}
	return !a.isGap || !l.Symbols.Table.IsFull() || a.isWritable || !isString(a.section.From(address)) || l.mayBeSwitchTable(a)
}

// startsArray reports whether an address is in the first element of an array.
func (l *layout) startsArray(address, stride uint64) bool {
	a := l.areaAt(address)
	return a != nil && address-a.Start < stride && l.isArray(a, stride)
}

// eachArrayFrom visits the arrays of a term's shape that start within some bytes after its address, unless that may be only a number.
func (s *solver) eachArrayFrom(n uint64, t lift.Term, reach uint64, visit func(*area)) {
	const smallest = 1 << 16
	if int64(t.Stride) < s.word || (n < smallest && t.Flags&lift.IsAddress == 0) {
		return
	}
	for i := s.search(n); i < len(s.areas) && s.areas[i].Start <= n+reach; i++ {
		if a := &s.areas[i]; a.Start > n && s.isArray(a, uint64(t.Stride)) {
			visit(a)
		}
	}
}

// eachArrayNear is for an address that may hide a constant. Most processors show the address before the constant part
// of the index was added. x86-64 has only the sum, and an address that serves several variables says as little.
func (s *solver) eachArrayNear(n uint64, t lift.Term, visit func(*area)) {
	const farthest = 64 // elements
	stride, own, start := uint64(t.Stride), s.areaAt(n), n-uint64(t.Folded)
	processor := s.Program.Processor
	// An anchor that nothing else uses looks like the start of an array, of which the index skips some elements.
	mayBeAnchor := !processor.HasWideDisplacements && int64(t.Folded) >= int64(stride)
	servesSeveral := s.areaAt(start) != own || s.anchors[start] || mayBeAnchor
	isOnlySum := s.showsOnlySum(t) || servesSeveral
	if int64(stride) < s.word {
		return
	}
	at := s.search(n)
	if !isOnlySum {
		// The fold may cancel an array's distance from the anchor. A use of its address would have shown the anchor.
		for i := at + 1; own != nil && own.isWritable && i < len(s.areas) && s.areas[i].Start <= n+farthest*stride; i++ {
			if a := &s.areas[i]; a.section == own.section && !a.isGap && !a.isAddressed && s.isArray(a, stride) {
				visit(a)
			}
		}
		return
	}
	isInArray := own != nil && !own.isGap && s.isArray(own, stride)
	// A constant with pointers, but none in its first element, is more likely a struct than the array that was meant.
	isStruct := isInArray && !own.isWritable && len(s.pointersIn(own.Start, own.Start+stride)) == 0 && len(s.pointersIn(own.Start, own.End)) > 0
	isLikely := isInArray && n-own.Start < stride && !isStruct
	for i := s.search(n - min(n, farthest*stride)); i < len(s.areas) && s.areas[i].Start <= n+farthest*stride; i++ {
		a := &s.areas[i]
		if isInArray && a.section != own.section && ((isLikely && i > at) || !a.isWritable || !own.isWritable) {
			continue
		}
		if isInArray && a.isList { // which code goes through from the symbol at its start
			continue
		}
		isOtherArray := a != own && s.isArray(a, stride) && (!isLikely || a.isWritable || !a.isReferenced)
		// The first case of a switch is mostly folded into the address only where an int is as wide as a pointer.
		if isOtherArray || (a.Start > n && s.word == 4 && s.mayBeSwitchTable(a)) {
			visit(a)
		}
	}
}

// mayBeSwitchTable reports whether an area may have the nameless table of pointers that a compiler makes of a switch.
func (l *layout) mayBeSwitchTable(a *area) bool {
	return a.isGap && !a.isCode && !a.isWritable && a.section != nil && !a.section.IsGOT() && len(l.pointersIn(a.Start, a.End)) > 0
}

// isArray reports whether an area may be several elements of a size that has room for a pointer.
func (l *layout) isArray(a *area, stride uint64) bool {
	if a.isCode || int64(stride) < l.word {
		return false
	}
	if a.isGap {
		return !l.Symbols.Table.IsFull()
	}
	return (a.End-a.Start)%stride == 0 && a.End-a.Start > stride
}

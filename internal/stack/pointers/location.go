package pointers

import (
	"math"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// position is where in an object a pointer may point: at offset, plus some multiple of stride that is no more than span.
// The offsets of a global are its addresses.
type position struct {
	object *object
	offset int64
	stride uint32 // 0 if there is no multiple
	span   uint32 // 0 if it has no limit but the object's
	// isIndexed says that the multiple comes from an index, which might be negative.
	isIndexed bool
}

// location is a position that is an element.
type location struct {
	position
	// It was first made from the location parent, by a term. These show when a loop keeps moving a pointer.
	parent element
	by     lift.Term
	moves  uint8
}

const (
	// mostMoves is the longest chain of locations, each made from the last, before the next is taken to be anywhere.
	mostMoves = 8
	// mostPositions is how many are told apart in one object.
	mostPositions = 64
	// headerSize is how far before the start of a block from an allocator a pointer to it may point.
	headerSize = 64
	// savedArguments is how far below a pointer AArch64's va_arg may read.
	savedArguments = 64
	// largestBlock is past the last offset that is told from others in a block of unknown size.
	largestBlock = 1 << 20
)

func (s *solver) locationOf(e element) *location { return &s.locations[(e-s.firstLocation)/2] }

func (s *solver) intern(p position) element { return s.internFrom(location{position: p}) }

func (s *solver) internFrom(l location) element {
	l.position = s.rounded(l.position)
	e, isKnown := s.elements[l.position]
	if isKnown {
		return e
	}
	o := l.object
	if anywhere := s.rounded(position{object: o, offset: o.floor(), stride: 1}); len(o.locations) >= mostPositions && l.position != anywhere && (o.direct == nil || l.stride != 0) {
		return s.intern(anywhere)
	}
	e = s.firstLocation + 2*element(len(s.locations))
	s.elements[l.position], s.locations, o.locations = e, append(s.locations, l), append(o.locations, e)
	s.work += 8
	if l.isLost() {
		s.lost.add(e)
	} else if o.isReadOnly {
		s.readOnly.add(e)
	}
	return e
}

// rounded makes one position of the cursors that start in one word.
func (s *solver) rounded(p position) position {
	if p.stride == 0 || int64(p.stride)%s.word == 0 {
		return p
	}
	if p.span != 0 {
		p.span = uint32((int64(p.span) + p.offset&(s.word-1)) | (s.word - 1))
	}
	p.offset, p.stride = max(p.offset&^(s.word-1), p.object.start), 1
	return p
}

func (p position) isLost() bool { return p.object.isLost && !p.object.isReadOnly }

// floor returns the offset at which an object's contents start.
func (o *object) floor() int64 {
	if o.area != nil {
		return o.start
	}
	return -o.depth
}

// endingAt returns the global that a position is just past the end of, or nil.
func (s *solver) endingAt(p position) *object {
	if p.object.area == nil || p.offset != p.object.start || p.stride != 0 {
		return nil
	}
	if before := s.areaAt(uint64(p.offset) - 1); before != nil && !before.isCode && (!before.isGap || !s.Symbols.Table.IsFull()) {
		return s.global(before)
	}
	return nil
}

// movedAcross is moved for a position that is meant as the end of the global before it,
// or as the place before an array whose indexes start at 1.
func (s *solver) movedAcross(p position, t lift.Term) (position, bool) {
	o, stride := p.object, int64(t.Stride)
	if o.area != nil && p.stride == 0 && t.Flags&lift.Up != 0 && p.offset > o.start && p.offset+stride >= o.end {
		if next := s.areaAt(uint64(p.offset + stride)); next != nil && next.Start == uint64(p.offset+stride) && s.isArray(next, uint64(stride)) {
			p.object = s.global(next)
			return s.moved(p, t)
		}
	}
	if t.Offset >= 0 && t.Flags&lift.Down == 0 {
		return p, false
	}
	p.object = s.endingAt(p)
	if p.object == nil {
		return p, false
	}
	return s.moved(p, t)
}

// moved returns where a term takes a position, and whether that is inside the object.
func (s *solver) moved(p position, t lift.Term) (position, bool) {
	if t.Align != 0 {
		return s.aligned(p, 1<<t.Align), true
	}
	wasLoose := p.stride != 0 && p.span == 0
	if rest := t.Offset << (65 - 8*s.word) >> (65 - 8*s.word); max(rest, -rest) < largestBlock { // the top bit may be a tag
		t.Offset = rest
	}
	// A cursor stays in its array, so a step tells nothing new.
	if !wasLoose || p.stride != 1 {
		p.offset += t.Offset
	} else if t.Offset <= -s.word { // unless it is to the struct around the array
		p.isIndexed = true
	}
	if t.Stride != 0 {
		p = s.spread(p, t, wasLoose)
	}
	return p.clipped()
}

// spread adds a term's multiple to a position.
func (s *solver) spread(p position, t lift.Term, wasLoose bool) position {
	if wasLoose || t.Span == 0 {
		p.span = 0
	} else {
		p.span += t.Span
	}
	p.stride, p.isIndexed = frame.GCD(p.stride, t.Stride), p.isIndexed || t.Flags&lift.Indexed != 0 || (wasLoose && t.Flags&lift.Down != 0)
	var below int64
	switch {
	case t.Flags&lift.Down != 0 && !wasLoose:
		below = p.offset - p.object.floor()
	case t.Flags&lift.Signed != 0 && p.object.direct != nil && !wasLoose:
		below = savedArguments
	}
	below -= below % int64(p.stride)
	if below > 0 {
		p.offset -= below
		if t.Flags&lift.Up == 0 && below < math.MaxInt32 {
			p.span = uint32(below)
		}
	}
	return p
}

func (p position) clipped() (position, bool) {
	o := p.object
	if short := o.start - p.offset; short > 0 && p.stride != 0 {
		short += (int64(p.stride) - short%int64(p.stride)) % int64(p.stride)
		if p.span != 0 && short > int64(p.span) {
			return p, false
		}
		p.offset += short
		if p.span != 0 {
			p.span -= uint32(short)
			if p.span == 0 {
				p.stride = 0
			}
		}
	}
	if p.span != 0 && int64(p.span) >= o.end-p.offset {
		p.span = 0
	}
	p.isIndexed = p.isIndexed && p.span == 0 && p.stride != 0
	return p, p.offset >= o.start && (p.offset <= o.end || p.isIndexed)
}

// aligned clears the low bits of a position. The start of a block is taken to be aligned for any type, and no more.
func (s *solver) aligned(p position, size int64) position {
	if p.object.area == nil && size > 2*s.word {
		p.offset, p.stride, p.span = max(p.offset-size, min(p.offset, p.object.floor()))&^(s.word-1), uint32(s.word), 0
		return p
	}
	p.offset = max(p.offset&^(size-1), p.object.start)
	if p.stride != 0 && int64(p.stride)%size != 0 {
		p.stride, p.span = uint32(min(size, s.word)), 0
	}
	return p
}

// movedElement is moved for a location. It widens one that the same term has had a part in making.
// One that leaves its object is kept, since it may be moved back.
func (s *solver) movedElement(e element, t lift.Term) element {
	from := *s.locationOf(e)
	p, _ := s.moved(from.position, t)
	if known, isKnown := s.elements[s.rounded(p)]; isKnown {
		return known
	}
	for earlier := &from; earlier.parent != 0; earlier = s.locationOf(earlier.parent) {
		if earlier.by == t || from.moves >= mostMoves {
			p = s.widened(s.locationOf(earlier.parent).position, p)
			break
		}
	}
	return s.internFrom(location{p, e.plain(), t, min(from.moves+1, mostMoves)})
}

// widened returns a position that takes in a first one, a later one, and those that would follow.
func (s *solver) widened(first, later position) position {
	step := later.offset - first.offset
	t := lift.Term{Stride: frame.GCD(first.stride, later.stride), Flags: lift.Up}
	t.Stride = max(uint32(frame.GCD(int64(t.Stride), max(step, -step)&math.MaxInt32)), 1)
	if step < 0 {
		t.Flags |= lift.Down
	}
	first.isIndexed = first.isIndexed || later.isIndexed
	if p, isInside := s.spread(first, t, false).clipped(); isInside {
		return p
	}
	return position{object: first.object, offset: first.object.floor(), stride: t.Stride, isIndexed: true}
}

// constant calls visit for each position that a constant term may stand for, and returns its other elements.
func (s *solver) constant(t lift.Term, visit func(position)) (function element, tokens uint64) {
	n, isAddress := s.Unsigned(t.Offset), t.Flags&lift.IsAddress != 0
	tokens = s.number(t)
	if !s.mayBeAddress(n, isAddress) || s.copies.Holds(n) {
		if s.copies.Holds(n) {
			tokens = 0
		}
		return 0, tokens
	}
	if id, isFunction := s.FunctionAt(n); isFunction {
		if t.Stride != 0 {
			tokens |= 1<<computed | 1<<computedCode
		}
		return s.functionElement(id), tokens &^ s.largeNumber(n)
	}
	isFound := false
	s.eachArea(n, t, func(a *area) {
		isFound = true
		if a.isCode || (t.Stride != 0 && !a.isWritable) {
			tokens |= 1 << computed
		}
		if a.isCode && t.Stride == 1 && t.Span == 0 && isAddress && a.Start <= n {
			tokens |= 1 << computedCode
		}
		if s.isInert(a, min(max(n, a.Start), a.End-1)) {
			tokens |= 1 << inert
			return
		}
		p := position{object: s.global(a), offset: int64(n)}
		if by := t; t.Stride != 0 {
			if n >= a.End {
				by.Flags |= lift.Down
			}
			p = s.spread(p, by, false)
		}
		if p, isInside := p.clipped(); isInside {
			visit(p)
		}
	})
	const smallest = 1 << 16
	switch {
	case isFound:
		tokens &^= s.largeNumber(n)
	case n >= smallest && s.Unsigned(-t.Offset) >= smallest:
		tokens |= 1 << device
	}
	return 0, tokens
}

// largeNumber returns the bits of the numbers that an address in the image is surely not meant as.
func (s *solver) largeNumber(n uint64) uint64 {
	if n > 0xffff {
		return numberBits
	}
	return 0
}

// number returns the token for a constant as the size of a copy.
func (s *solver) number(t lift.Term) uint64 {
	words := (t.Offset + int64(t.Span) + s.word - 1) / s.word
	switch {
	case t.Offset == 0 && t.Stride == 0:
		return 0
	case t.Offset < 0 || (t.Stride != 0 && t.Span == 0) || words > int64(firstFunction-oneWord)/2 || words <= 0:
		return 1 << anyNumber
	}
	return 1 << (oneWord + 2*element(words-1))
}

// eachArea visits the areas that a constant, and any multiple that is added to it, may be meant for.
// Compilers fold a part of an index into the address, which may so lie before the array.
func (s *solver) eachArea(n uint64, t lift.Term, visit func(*area)) {
	const farthestFold = 256 // elements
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
	if t.Flags&lift.Indexed != 0 && t.Span == 0 {
		s.eachFoldedArray(n, t, visit)
	}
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

// eachFoldedArray visits the arrays that an indexed address may be meant for, although it lies in another variable.
// Most processors show the address before the constant part of the index was added. x86-64 has only the sum,
// and an address that serves several variables says as little.
func (s *solver) eachFoldedArray(n uint64, t lift.Term, visit func(*area)) {
	const farthest = 64 // elements
	stride, own := uint64(t.Stride), s.areaAt(n)
	start := n - uint64(t.Folded)
	if a := s.areaAt(start); a != nil && a != own && (a.Start == start || a.isGap) && s.isArray(a, max(stride, uint64(s.word))) {
		// Bytes that lie after an array are mostly another variable's, unless they count back from its end.
		if int64(stride) >= s.word || t.Folded < 0 || a.End == n {
			visit(a)
		}
	}
	processor := s.Program.Processor
	// An anchor that nothing else uses looks like the start of an array, of which the index skips some elements.
	mayBeAnchor := !processor.HasWideDisplacements && int64(t.Folded) >= int64(stride)
	servesSeveral := s.areaAt(start) != own || s.anchors[start] || mayBeAnchor
	isOnlySum := (processor.HasWideDisplacements && (!s.Image.IsMovable || t.Flags&lift.FromGOT != 0)) || servesSeveral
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
		isOtherArray := a != own && s.isArray(a, stride) && (!isLikely || a.isWritable)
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

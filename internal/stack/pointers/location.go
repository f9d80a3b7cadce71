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
	if !s.mayBeAddress(n, isAddress) && (t.Folded == 0 || !s.mayBeAddress(s.Unsigned(t.Offset-int64(t.Folded)), isAddress)) {
		if s.mayBeFixedAddress(t) {
			tokens |= 1 << device
		}
		return 0, tokens
	}
	isFound := false
	visitArea := func(a *area) {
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
	}
	id, isFunction := s.FunctionAt(n)
	switch {
	case s.copies.Holds(n):
		tokens = 0
		s.eachFoldedArray(n, t, visitArea)
		return 0, tokens
	case isFunction:
		if t.Stride != 0 {
			tokens |= 1<<computed | 1<<computedCode
		}
		s.eachFoldedArray(n, t, visitArea)
		return s.functionElement(id), tokens &^ s.largeNumber(n)
	}
	s.eachArea(n, t, visitArea)
	// An address that is far from any variable may as well be a device's.
	if t.HasIndex() && t.Folded == 0 && len(s.Image.Allocated.Overlapping(n-min(n, farthestFold*uint64(t.Stride)), n+farthestFold*uint64(t.Stride))) == 0 {
		isFound = false
	}
	const smallest = 1 << 16
	switch {
	case isFound:
		tokens &^= s.largeNumber(n)
		if s.isAfterVariables(n) && (t.Folded == 0 || s.isAfterVariables(n-uint64(t.Folded))) {
			tokens |= 1 << outside
		}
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

package pointers

import (
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// object is a global, a frame, or the blocks that one call gets from an allocator. Its words are nodes.
//
// A word that is accessed at a known offset is one node. An access with an index has a node for its whole region, which
// is linked with the regions that it overlaps: a write with those that are read, and a read with those that are written.
type object struct {
	start, end int64 // of its offsets
	// depth is how far below offset 0 its contents reach.
	depth int64
	area  *area // of a global
	// direct has what a function stores in its own frame. Pointers can read that, but its own loads need not.
	direct *object
	owner  *instance // of a frame or a block
	at     uint64    // the call that makes a block

	isReadOnly, isLost bool
	locations          []element
	// fill gives it its first values, when it is first read.
	fill func()

	words, writes, reads []cell
	copiers              []func(cell)
}

// region is the words from start up to end, in steps of stride. That is 0 for a single word.
type region struct {
	start, end int64
	stride     uint32
}

type cell struct {
	region
	*node
}

type cellKey struct {
	object *object
	region
	isRead bool
}

func (r region) overlaps(other region) bool {
	if r.start >= other.end || other.start >= r.end {
		return false
	}
	step := int64(frame.GCD(r.stride, other.stride))
	return step == 0 || (r.start-other.start)%step == 0
}

// regionOf returns the words that an access of some bytes at a position may touch. It fails if there are none.
func (s *solver) regionOf(p position, size int64) (region, bool) {
	end := p.offset + int64(p.span) + size
	if p.stride != 0 && p.span == 0 {
		end = p.object.end
	}
	r := region{p.offset &^ (s.word - 1), (min(end, p.object.end) + s.word - 1) &^ (s.word - 1), p.stride}
	if r.stride == 0 || int64(r.stride)%s.word != 0 || p.offset+size > r.start+s.word {
		r.stride = uint32(s.word)
	}
	if r.end-r.start <= int64(r.stride) {
		r.end, r.stride = min(r.end, r.start+s.word), 0
	}
	return r, p.offset < p.object.end && end > p.object.start
}

func (s *solver) whole(o *object) region {
	r, _ := s.regionOf(position{object: o, offset: o.start, stride: 1}, 1)
	return r
}

func (s *solver) global(a *area) *object {
	if a.object == nil {
		o := &object{start: int64(a.Start), end: int64(a.End), area: a, isReadOnly: !s.canChange(a)}
		o.fill = func() { s.fillGlobal(o) }
		a.object = o
	}
	return a.object
}

func newBlock(owner *instance, at uint64) *object {
	return &object{start: -headerSize, end: largestBlock, owner: owner, at: at}
}

// fillGlobal stores what the file has. The numbers of a large object are not told apart.
func (s *solver) fillGlobal(o *object) {
	const small = 32 // words
	a := o.area
	if s.IsUnread(a.Range) {
		s.put(s.cell(o, s.whole(o), false), device)
	}
	if a.section == nil {
		return
	}
	places := s.pointersIn(a.Start, a.End)
	if o.end-o.start > small*s.word {
		s.put(s.cell(o, s.whole(o), false), anyNumber)
	} else {
		places = places[:len(places):len(places)]
		for at := a.Start &^ uint64(s.word-1); at < a.End; at += uint64(s.word) {
			places = append(places, max(at, a.section.Start))
		}
	}
	for _, at := range places {
		n, isAddress, isKnown := s.wordAt(a.section, at)
		r, _ := s.regionOf(position{object: o, offset: int64(at)}, s.word)
		t := lift.Term{Offset: int64(n)}
		if isAddress {
			t.Flags = lift.IsAddress
		}
		switch {
		case !isKnown && s.Image.RelocationAt(at, int(s.word)) != nil:
			s.put(s.cell(o, r, false), outside)
		case !isKnown:
			s.put(s.cell(o, r, false), anyNumber)
		case n != 0:
			s.putConstant(t, s.cell(o, r, false), origin{data: at})
		}
	}
}

// cell returns the node of a region, to read from or to write to.
func (s *solver) cell(o *object, r region, isRead bool) *node {
	if isRead {
		o.prepare()
	}
	key := cellKey{o, r, isRead && r.stride != 0}
	if n := s.cells[key]; n != nil {
		return n
	}
	c := cell{r, s.newNode()}
	s.cells[key] = c.node
	if int64(r.stride) == s.word && s.isExact {
		s.smears = append(s.smears, func() { s.connect(o, c, key.isRead) })
	} else {
		s.connect(o, c, key.isRead)
	}
	return c.node
}

func (o *object) prepare() {
	if fill := o.fill; fill != nil {
		o.fill = nil
		fill()
	}
}

func (s *solver) connect(o *object, c cell, isRead bool) {
	feed := func(from []cell) {
		s.work += int64(len(from) / 4)
		for _, other := range from {
			if other.overlaps(c.region) {
				s.link(other.node, c.node)
			}
		}
	}
	drain := func(to []cell) {
		s.work += int64(len(to) / 4)
		for _, other := range to {
			if other.overlaps(c.region) {
				s.link(c.node, other.node)
			}
		}
	}
	switch {
	case isRead:
		feed(o.words)
		feed(o.writes)
		o.reads = append(o.reads, c)
		return
	case c.stride == 0:
		feed(o.writes)
		o.words = append(o.words, c)
	default:
		drain(o.words)
		o.writes = append(o.writes, c)
	}
	drain(o.reads)
	for _, copier := range o.copiers {
		s.onceFilled(c, copier)
	}
}

func (s *solver) onceFilled(c cell, do func(cell)) {
	isDone := false
	s.watch(c.node, func(set) {
		if !isDone {
			isDone = true
			do(c)
		}
	})
}

// eachWritten visits the cells of an object as they get their first element.
func (s *solver) eachWritten(o *object, visit func(cell)) {
	if o.direct != nil {
		s.eachWritten(o.direct, visit)
	}
	o.prepare()
	o.copiers = append(o.copiers, visit)
	for _, cells := range [][]cell{o.words, o.writes} {
		for _, c := range cells {
			s.onceFilled(c, visit)
		}
	}
}

// withBelow adds to an indexed position the words before it, which a negative index would reach.
func (p position) withBelow() position {
	if p.isIndexed && p.offset > p.object.floor() {
		p.offset -= (p.offset - p.object.floor()) / int64(p.stride) * int64(p.stride)
	}
	return p
}

// read has a node take what is at a position.
func (s *solver) read(p position, size int64, to *node) {
	f := unchanged
	if p.isLost() && to != s.escaped {
		f = functionsOnly // which are kept as the likely targets
		s.put(to, outside)
	}
	r, isInside := s.regionOf(p.withBelow(), size)
	for o := p.object; o != nil && isInside; o = o.direct {
		s.filterInto(s.cell(o, r, true), to, f)
	}
}

// write puts what a node has at a position. Pieces of a pointer that are stored one by one make it whole again.
func (s *solver) write(p position, size int64, from *node) {
	r, isInside := s.regionOf(p.withBelow(), size)
	if !isInside || p.object.isReadOnly {
		return
	}
	if p.isLost() {
		s.link(from, s.escaped)
		if size == s.word {
			s.filterInto(from, s.cell(p.object, r, false), functionsOnly)
		}
		return
	}
	if size < s.word {
		s.filterInto(from, s.cell(p.object, r, false), unmangle)
		return
	}
	s.link(from, s.cell(p.object, r, false))
}

package exact

import (
	"math"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
)

// cell is some bytes whose value a path knows.
type cell struct {
	span
	Value Value
}

// span is the bytes of a space from start up to end.
type span struct {
	space      space
	start, end int64
}

func (s span) overlaps(other span) bool {
	return s.space == other.space && s.start < other.end && other.start < s.end
}

func (s span) isBelow(other span) bool {
	return s.space < other.space || (s.space == other.space && s.end <= other.start)
}

func (s span) holds(other span) bool {
	return s.space == other.space && s.start <= other.start && other.end <= s.end
}

func spanAt(address Value, size int64) span { return span{address.space, address.n, address.n + size} }

// mostCells keeps paths cheap to copy. Further stores are forgotten.
const mostCells = 1024

// cellsIn returns the range of the cells that overlap a span.
func (p *Path) cellsIn(s span) (first, end int) {
	first = sort.Search(len(p.cells), func(i int) bool { return !p.cells[i].isBelow(s) })
	for end = first; end < len(p.cells) && p.cells[end].overlaps(s); {
		end++
	}
	return first, end
}

func (p *Path) ownCells() {
	if p.isShared {
		p.cells, p.isShared = append(make([]cell, 0, len(p.cells)+4), p.cells...), false
	}
}

// put replaces what is in a span.
func (p *Path) put(s span, v Value) {
	first, end := p.cellsIn(s)
	switch {
	case v.kind != unknown && (first < end || len(p.cells) < mostCells):
		p.ownCells()
		p.cells = slices.Replace(p.cells, first, end, cell{s, v})
	case first < end:
		p.ownCells()
		p.cells = slices.Delete(p.cells, first, end)
	default:
		p.escape(v)
	}
}

// forget is for a span that may have been written, or else may still hold its pointers.
func (p *Path) forget(s span) {
	first, end := p.cellsIn(s)
	if first == end {
		return
	}
	lost := slices.Clone(p.cells[first:end])
	p.put(s, Value{})
	for _, c := range lost {
		p.escape(c.Value)
	}
}

// frameOf returns the stack of the function whose frame a pointer is in, and of its caller if an object may lie in both.
func (p *Path) frameOf(v Value) span {
	s := span{onStack, math.MinInt32, math.MaxInt32}
	for a := p.active; a != nil; a = a.caller {
		if v.n >= a.base {
			s.start = a.base
		} else if !a.joinsArguments {
			s.end = a.base
			break
		}
	}
	return s
}

// reachOf returns all that can be reached by moving a pointer up or down. The code does not tell where an object on the
// stack starts or ends, so that is the whole frame. A pointer between two frames may be one past the end of the lower.
func (p *Path) reachOf(v Value) span {
	if v.space == onStack {
		return span{onStack, p.frameOf(v.Plus(-1)).start, p.frameOf(v).end}
	}
	return span{v.space, math.MinInt64, math.MaxInt64}
}

// escape notes that code which is not followed may have a pointer.
func (p *Path) escape(v Value) {
	if v.IsLocal() {
		p.expose(p.reachOf(v))
	} else if m := p.machine; m.Lose != nil {
		if address, isVariable := m.Near(v); isVariable {
			m.Lose(address)
		}
	}
}

func (p *Path) expose(s span) {
	if !slices.ContainsFunc(p.escaped, func(other span) bool { return other.holds(s) }) {
		p.escaped = append(slices.Clip(p.escaped), s)
	}
}

// handOver is escape for an argument. That is a pointer of the source program, which stays within its variable.
// Any other may be one that the compiler has moved out of it.
func (p *Path) handOver(v Value) {
	if owner, offset, isInFrame := p.OwnerOf(v); isInFrame && p.machine.Bounds != nil && p.reachOf(v) == p.frameOf(v) && p.frameOf(v).end == v.n-offset {
		if start, end, isKnown := p.machine.Bounds(owner, offset); isKnown {
			s, base := p.reachOf(v), v.n-offset
			p.expose(span{onStack, max(s.start, base+start), min(s.end, base+end)})
			return
		}
	}
	p.escape(v)
}

// Share is for a pointer that is handed to another task, which may write through it at once or later.
func (p *Path) Share(pointer Value) {
	if pointer.IsLocal() {
		p.handOver(pointer)
		p.forget(spanAt(pointer, int64(p.machine.WordSize)))
	}
}

// forgetEscaped is for a write that is not followed. What is forgotten may let more escape.
func (p *Path) forgetEscaped() {
	for i := 0; i < len(p.escaped); i++ {
		p.forget(p.escaped[i])
	}
}

// forgetAll is for a call that returns again, as setjmp does. Any later code may have run by then, and may have given
// away the address of anything in the frame.
func (p *Path) forgetAll() {
	p.escape(Value{n: p.active.base - 1, space: onStack, kind: around})
	p.put(span{inFile, math.MinInt64, math.MaxInt64}, Value{})
	for len(p.cells) > 0 {
		p.forget(p.cells[len(p.cells)-1].span)
	}
}

// Load returns the bytes at an address, extended with zeros.
func (p *Path) Load(address Value, size int) Value {
	m := p.machine
	if address.kind != known {
		if address.IsLocal() {
			p.loseWithin(p.reachOf(address))
		} else if m.LoadsNear != nil && size >= m.WordSize {
			m.LoadsNear(address)
		}
		return Value{}
	}
	s := spanAt(address, int64(size))
	if first, end := p.cellsIn(s); first < end {
		return p.assemble(s, p.cells[first:end])
	}
	if address.space == inFile {
		if n, isConstant := m.Program.Constant(m.Unsigned(address.n), size); isConstant {
			return m.Number(n).OrZero(address.orZero)
		}
	}
	if m.Load != nil {
		return m.Load(p, address.OrZero(false), size)
	}
	return Value{}
}

func (p *Path) loseWithin(s span) {
	first, end := p.cellsIn(s)
	for _, c := range p.cells[first:end] {
		p.escape(c.Value)
	}
}

// assemble reads a span out of the cells that overlap it.
func (p *Path) assemble(s span, cells []cell) Value {
	if cells[0].span == s {
		return cells[0].Value
	}
	var bytes [8]byte
	order, filled := p.machine.Order, int64(0)
	for _, c := range cells {
		if !c.Value.isNumber() || c.Value.orZero {
			p.loseWithin(s)
			return Value{}
		}
		for at := max(c.start, s.start); at < min(c.end, s.end); at++ {
			place := at - c.start
			if order == binio.Big {
				place = c.end - 1 - at
			}
			bytes[at-s.start] = byte(c.Value.n >> (8 * place))
			filled++
		}
	}
	if filled < s.end-s.start {
		return Value{}
	}
	return p.machine.Number(order.Uint(bytes[:filled]))
}

// Store writes a value of up to a word, or any number of unknown bytes.
func (p *Path) Store(address, v Value, size int) {
	m := p.machine
	v = p.narrow(v, size, false)
	if m.Store != nil {
		m.Store(p, address.OrZero(false), v, size)
	}
	_, isVariable := m.Near(address)
	if address.kind != known || address.space == inFile || (address.space >= firstBlock && !v.IsLocal()) {
		p.escape(v)
	}
	switch {
	case address.kind == unknown:
		p.forgetEscaped()
		p.forgetVariables()
	case address.kind != known:
		p.forget(p.reachOf(address))
	case address.space != inFile || (isVariable && m.Keeps != nil):
		if isVariable && m.Races(p, m.Unsigned(address.n), v, size) {
			v = Value{}
		}
		p.split(spanAt(address, int64(size)))
		p.put(spanAt(address, int64(size)), v)
	}
}

// split breaks up a number of which only a part is about to be replaced, as in a string that was copied by words.
func (p *Path) split(s span) {
	first, end := p.cellsIn(s)
	if end != first+1 || s.holds(p.cells[first].span) || !p.cells[first].Value.isNumber() {
		return
	}
	whole := []cell{p.cells[first]}
	for at := whole[0].start; at < whole[0].end; at++ {
		one := span{s.space, at, at + 1}
		p.put(one, p.assemble(one, whole))
	}
}

func (p *Path) forgetVariables() {
	m := p.machine
	if len(p.cells) == 0 || p.cells[0].space != inFile {
		return
	}
	p.ownCells()
	p.cells = slices.DeleteFunc(p.cells, func(c cell) bool {
		return c.space == inFile && !m.Keeps(p, m.Unsigned(c.start))
	})
}

// longestCopy is the most bytes that Copy and Fill follow.
const longestCopy = 2048

// Copy is memmove.
func (p *Path) Copy(to, from, size Value) {
	m := p.machine
	bytes, isKnown := m.Uint(size)
	if !isKnown || size.orZero || bytes > longestCopy {
		p.Load(m.blur(from, above), m.WordSize)
		p.Spoil(to, size)
		return
	}
	var values []Value
	eachPiece(int(bytes), m.WordSize, func(at, size int) { values = append(values, p.Load(from.Plus(int64(at)), size)) })
	eachPiece(int(bytes), m.WordSize, func(at, size int) {
		p.Store(to.Plus(int64(at)), values[0], size)
		values = values[1:]
	})
}

// Fill is memset.
func (p *Path) Fill(to, with, size Value) {
	m := p.machine
	bytes, isKnown := m.Uint(size)
	if !isKnown || size.orZero || bytes > longestCopy || with != m.Number(0) {
		p.Spoil(to, size)
		return
	}
	eachPiece(int(bytes), m.WordSize, func(at, size int) { p.Store(to.Plus(int64(at)), with, size) })
}

// Spoil writes unknown bytes. If their number is unknown too, they stay within the object, and above the pointer.
func (p *Path) Spoil(to, size Value) {
	if bytes, isKnown := p.machine.Uint(size); isKnown && bytes <= math.MaxInt32 {
		if bytes > 0 {
			p.Store(to, Value{}, int(bytes))
		}
		return
	}
	if !to.IsLocal() || to.kind != known {
		p.Store(p.machine.blur(to, above), Value{}, 1)
		return
	}
	s := p.reachOf(to)
	if owner, offset, isInFrame := p.OwnerOf(to); isInFrame && p.machine.Bounds != nil {
		if _, end, isKnown := p.machine.Bounds(owner, offset); isKnown {
			s.end = to.n + end - offset
		}
	}
	s.start = to.n
	p.forget(s)
}

func eachPiece(bytes, word int, visit func(at, size int)) {
	for at := 0; at < bytes; at += word {
		for at+word > bytes {
			word /= 2
		}
		visit(at, word)
	}
}

// blockKey tells apart the blocks of one run: by the calls that led to the allocator, and by how often the path has been there.
type blockKey struct {
	calls uint64
	turn  int
}

// Allocate returns a new block.
func (c *Call) Allocate(size Value) Value {
	m, key := c.machine, blockKey{calls: c.At}
	for a := c.active; a != nil; a = a.caller {
		const prime = 1099511628211
		key.calls = key.calls*prime ^ a.calledAt
	}
	key.turn = c.Note(key)
	if m.blocks[key] == 0 {
		if m.blocks == nil {
			m.blocks = map[blockKey]space{}
		}
		m.blocks[key], m.sizes = firstBlock+space(len(m.sizes)), append(m.sizes, size)
	}
	block := Value{space: m.blocks[key], kind: known}
	if m.sizes[block.space-firstBlock] != size {
		m.sizes[block.space-firstBlock] = Value{}
	}
	c.forget(c.reachOf(block))
	return block
}

// BlockOf returns the start and the size of the block that a pointer is in, or unknown values.
func (m *Machine) BlockOf(v Value) (start, size Value) {
	if v.kind == unknown || v.space < firstBlock {
		return Value{}, Value{}
	}
	return Value{space: v.space, kind: known}, m.sizes[v.space-firstBlock]
}

package exact

import (
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Path is what is known at one point, on some of the ways that lead there.
type Path struct {
	machine *Machine
	active  *activation

	regs     [insn.FirstLane]Value
	flags    comparison
	cells    []cell // sorted
	isShared bool   // another path has the same cells
	escaped  []span
	events   *event
	course   course
}

// activation is one call of a function that is being run.
type activation struct {
	id       graph.ID
	code     *Code
	caller   *activation
	calledAt uint64
	depth    int
	base     int64 // the stack pointer before the call
	// isCaught says that a caller goes on after an exception out of it.
	isCaught bool
	// returnsPair says that the caller uses the second register of its result.
	returnsPair bool
	// joinsArguments says that it has stored its last register just below its arguments on the stack, to make one object of both.
	joinsArguments bool
}

// event is a list that paths share, the latest first.
type event struct {
	what    any
	earlier *event
	count   int // of the list
}

func (e *event) length() int {
	if e == nil {
		return 0
	}
	return e.count
}

// Note adds an event to the path, and returns how many like it the path already had.
func (p *Path) Note(what any) (earlier int) {
	for e := p.events; e != nil; e = e.earlier {
		if e.what == what {
			earlier++
		}
	}
	p.events = &event{what, p.events, p.events.length() + 1}
	return earlier
}

// Events yields those that were noted, the latest first.
func (p *Path) Events() iter.Seq[any] {
	return func(yield func(any) bool) {
		for e := p.events; e != nil && yield(e.what); {
			e = e.earlier
		}
	}
}

// Function returns the one that is running.
func (p *Path) Function() graph.ID { return p.active.id }

// Depth returns how many calls led to it.
func (p *Path) Depth() int { return p.active.depth }

// Callers yields those calls, the innermost first.
func (p *Path) Callers() iter.Seq2[graph.ID, uint64] {
	return func(yield func(graph.ID, uint64) bool) {
		for a := p.active; a.caller != nil && yield(a.caller.id, a.calledAt); {
			a = a.caller
		}
	}
}

// Register returns the value of a general register.
func (p *Path) Register(r insn.Reg) Value { return p.read(r) }

// Base returns the stack pointer before the call to the running function.
func (p *Path) Base() Value { return Value{n: p.active.base, space: onStack, kind: known} }

// OwnerOf returns the running function whose frame a pointer is in, and its offset from the stack pointer before the call to that.
func (p *Path) OwnerOf(v Value) (owner graph.ID, offset int64, isInFrame bool) {
	for a := p.active; a != nil && v.kind == known && v.space == onStack; a = a.caller {
		if v.n < a.base {
			return a.id, v.n - a.base, true
		}
	}
	return graph.NoFunction, 0, false
}

func (p *Path) general() []Value { return p.regs[:p.machine.Registers+1] }

func (p *Path) fork() *Path {
	p.isShared = true
	return new(*p)
}

// keepOnly forgets the other registers.
func (p *Path) keepOnly(live insn.RegSet) {
	for r := range p.general() {
		if !live.Has(insn.Reg(r)) {
			p.regs[r] = Value{}
		}
	}
}

// keepPointers forgets the registers that may get an answer: all but those that point at data, a function or the GOT.
func (p *Path) keepPointers() {
	m := p.machine
	for r, v := range p.general() {
		address, isVariable := m.Near(v)
		_, isFunction := m.Program.FunctionAt(address)
		if !isVariable && !v.IsLocal() && (address == 0 || (!isFunction && address != m.GOT)) {
			p.regs[r] = Value{}
		}
	}
}

// valueIn returns what the path has in just the bytes of a span.
func (p *Path) valueIn(s span) Value {
	if first, end := p.cellsIn(s); first < end && p.cells[first].span == s {
		return p.cells[first].Value
	}
	return Value{}
}

// differences yields each cell of p that another path does not have, with what that has in just its bytes.
func (p *Path) differences(other *Path) iter.Seq2[cell, Value] {
	return func(yield func(cell, Value) bool) {
		own, theirs := p.cells, other.cells
		if len(own) == 0 || (len(own) == len(theirs) && &own[0] == &theirs[0]) {
			return
		}
		for i := range own {
			for len(theirs) > 0 && theirs[0].isBelow(own[i].span) {
				theirs = theirs[1:]
			}
			var v Value
			if len(theirs) > 0 && theirs[0].span == own[i].span {
				v = theirs[0].Value
			}
			if v != own[i].Value && !yield(own[i], v) {
				return
			}
		}
	}
}

// conflictsWith reports whether two paths have different constants in one place, other than a variable.
func (p *Path) conflictsWith(other *Path) bool {
	if p.course != other.course {
		return true
	}
	for r, v := range p.general() {
		if v.conflictsWith(other.regs[r]) {
			return true
		}
	}
	for c, theirs := range p.differences(other) {
		if c.space != inFile && c.Value.conflictsWith(theirs) {
			return true
		}
	}
	return false
}

// covers reports whether all that can follow from another path also follows from p.
func (p *Path) covers(other *Path) bool {
	isCovered := func(s span) bool {
		return slices.ContainsFunc(p.escaped, func(own span) bool { return own.holds(s) }) || (s.space != onStack && !p.knowsOf(s.space))
	}
	covers := func(own, theirs Value) bool {
		if own.kind == around && own != theirs && !p.isOneObject(own, theirs) {
			return false
		}
		return own.covers(theirs) && (own.kind != unknown || !theirs.IsLocal() || isCovered(p.reachOf(theirs)))
	}
	for r, v := range p.general() {
		if !covers(v, other.regs[r]) {
			return false
		}
	}
	for c, theirs := range p.differences(other) {
		if !covers(c.Value, theirs) {
			return false
		}
	}
	for c, own := range other.differences(p) {
		if !covers(own, c.Value) {
			return false
		}
	}
	return (p.flags == other.flags || p.flags == comparison{}) && (p.course == other.course || p.course == course{}) &&
		!slices.ContainsFunc(p.otherEscapes(other), func(s span) bool { return !isCovered(s) })
}

// otherEscapes returns those of another path, but for the first ones if p has them too.
func (p *Path) otherEscapes(other *Path) []span {
	same := 0
	for same < min(len(p.escaped), len(other.escaped)) && p.escaped[same] == other.escaped[same] {
		same++
	}
	return other.escaped[same:]
}

// knowsOf reports whether the path has a pointer into a block, or any of its bytes.
func (p *Path) knowsOf(block space) bool {
	return slices.ContainsFunc(p.general(), func(v Value) bool { return v.space == block }) ||
		slices.ContainsFunc(p.cells, func(c cell) bool { return c.space == block || c.Value.space == block })
}

// absorb makes p cover another path.
func (p *Path) absorb(other *Path) {
	for r, v := range p.general() {
		if v != other.regs[r] {
			p.regs[r] = p.join(v, other.regs[r])
		}
	}
	if p.flags != other.flags {
		p.flags = comparison{}
	}
	if p.course != other.course {
		p.course = course{}
	}
	var changed []cell
	for c, theirs := range p.differences(other) {
		changed = append(changed, cell{c.span, p.join(c.Value, theirs)})
	}
	for c, own := range other.differences(p) {
		if own.kind == unknown {
			p.escape(c.Value)
		}
	}
	for _, c := range slices.Backward(changed) {
		p.put(c.span, c.Value)
	}
	for _, s := range p.otherEscapes(other) {
		if !slices.Contains(p.escaped, s) {
			p.escaped = append(slices.Clip(p.escaped), s)
		}
	}
	if other.events.length() > p.events.length() {
		p.events = other.events
	}
}

// mostPaths is how many are kept apart at one point.
const mostPaths = 12

// gather adds a path to those at a point.
func gather(paths []*Path, p *Path) []*Path {
	if i := slices.IndexFunc(paths, func(other *Path) bool { return !other.conflictsWith(p) }); i >= 0 {
		paths[i].absorb(p)
		return paths
	}
	if len(paths) < mostPaths {
		return append(paths, p)
	}
	for _, other := range paths {
		p.absorb(other)
	}
	return append(paths[:0], p)
}

package exact

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Call is a path that has come to a call or a tail call.
type Call struct {
	*Path
	At         uint64
	Callee     graph.ID // graph.NoFunction if the pointer is not known
	IsIndirect bool

	sp      Value // where the arguments on the stack start
	summary frame.Callee
	after   []*Path
	// thrown are the paths on which an exception leaves the callee. They are kept only if isCaught.
	thrown   []*Path
	isCaught bool
	// takesPair reports whether the caller uses the second register of the result.
	takesPair func() bool
}

// deepest is the most calls that are run inside one another.
const deepest = 24

func (r *runner) call(p *Path, n *node) *Call {
	c := &Call{Path: p, At: n.At, Callee: graph.NoFunction, IsIndirect: n.IsIndirect, sp: r.stackPointer(&n.Step)}
	c.isCaught = r.isCaught || r.landsAt(n) != nil
	c.takesPair = func() bool { return r.takesPair(n) }
	if n.Kind == frame.TailCall {
		c.sp.n += r.Pushed()
	}
	if !n.IsIndirect {
		c.Callee, c.summary = r.Program.Callee(n.Target)
	} else if pointer, isKnown := r.Uint(p.read(n.Via)); isKnown && n.Via != insn.None {
		if id, isFunction := r.Program.FunctionAt(pointer); isFunction {
			c.Callee = id
		}
	}
	c.regs[0] = p.read(n.Via) // where Pointer finds it
	r.Call(c)
	return c
}

// Pointer returns what an indirect call goes through.
func (c *Call) Pointer() Value { return c.regs[0] }

// Argument returns the one of a number, counted from 1, if all those before it take one word.
func (c *Call) Argument(number int) Value {
	m := c.machine
	registers := m.registersOf(c.Callee)
	if number <= len(registers) {
		return c.regs[registers[number-1]]
	}
	return c.Load(c.sp.Plus(m.Header+int64((number-1-len(registers))*m.WordSize)), m.WordSize)
}

// registersOf returns those in which a function takes its first arguments.
func (m *Machine) registersOf(id graph.ID) []insn.Reg {
	if m.OtherArguments == nil || id == graph.NoFunction || m.Program.Code(id) == nil {
		return m.Arguments
	}
	return m.Program.Code(id).passing.Registers
}

// Stack returns the stack pointer before the call.
func (c *Call) Stack() Value { return c.sp }

// Return lets the path go on after the call with a result. The callee has done nothing else.
func (c *Call) Return(result Value) { c.resume(c.fork(), result) }

func (c *Call) resume(p *Path, result Value) {
	m := c.machine
	p.active, p.regs, p.flags, p.course = c.active, c.regs, comparison{}, course{}
	kept := m.Preserved | c.summary.Preserves
	p.keepOnly(kept)
	p.put(span{inLanes, 0, 1 << 16}, Value{})
	if !kept.Has(m.Result) {
		p.regs[m.Result] = result
	}
	if c.summary.ReturnsTwice {
		p.forgetAll()
	}
	c.after = append(c.after, p)
}

// Skip takes the callee to do anything with the pointers that it is given, and with those that have escaped.
func (c *Call) Skip() {
	own := *c
	own.Path = c.fork()
	own.Clobber()
	c.throw(own.Path)
	c.resume(own.Path, Value{})
}

// Throw lets an exception leave the callee, which has done nothing else.
func (c *Call) Throw() { c.throw(c.Path) }

func (c *Call) throw(p *Path) {
	if !c.isCaught {
		return
	}
	p = p.fork()
	p.active, p.regs, p.flags, p.course = c.active, c.regs, comparison{}, course{}
	p.keepOnly(c.machine.Preserved)
	p.put(span{inLanes, 0, 1 << 16}, Value{})
	c.thrown = append(c.thrown, p)
}

// Clobber does to the path what Skip does, and leaves the rest of the call to be said.
func (c *Call) Clobber() {
	chain := c.chain()
	for r, v := range c.general() {
		if r != 0 && chain.Has(insn.Reg(r)) && v.IsLocal() { // which may stand for several variables
			c.escape(v)
		}
	}
	for v := range c.Passed() {
		c.lend(v, c.Callee)
	}
	c.forgetEscaped()
	c.forgetVariables()
}

func (p *Path) lend(v Value, callee graph.ID) {
	p.handOver(v)
	if p.machine.Lend != nil {
		p.machine.Lend(v, callee)
	}
}

// Enter runs a function as the callee. If some of its paths cannot be followed, it does nothing and returns false.
func (c *Call) Enter(id graph.ID) bool {
	m, code := c.machine, c.machine.Program.Code(id)
	if code == nil || c.active.depth == deepest {
		return false
	}
	p := c.fork()
	p.active = &activation{id: id, code: code, caller: c.active, calledAt: c.At, depth: c.active.depth + 1, base: c.sp.n, isCaught: c.isCaught}
	p.escaped = slices.Clone(p.escaped)
	for i, s := range p.escaped { // no earlier pointer leads into the new frame
		if s.space == onStack && s.end > c.sp.n {
			p.escaped[i].start = max(s.start, c.sp.n)
		}
	}
	returnsPair := c.takesPair()
	p.active.returnsPair = returnsPair
	p.flags, p.course = comparison{}, course{}
	p.keepOnly(^m.Preserved)
	exits, thrown, isWhole := m.run(p)
	for i := 0; isWhole && i < len(thrown); i++ {
		c.throw(thrown[i])
	}
	for i := 0; isWhole && i < len(exits); i++ {
		second := exits[i].regs[m.SecondResult]
		c.resume(exits[i], exits[i].regs[m.Result])
		if returnsPair {
			exits[i].regs[m.SecondResult] = second
		}
	}
	// A function that jumps away, as longjmp and a context switch do, may still come back.
	if isWhole && len(exits) == 0 {
		c.Skip()
	}
	return isWhole
}

// Try is Enter with a limit on the steps. It fails for a function such as setjmp, whose code shows only its first return.
func (c *Call) Try(id graph.ID, steps int) bool {
	if c.summary.ReturnsTwice {
		return false
	}
	m := c.machine
	reserve := max(m.Fuel-steps, m.Fuel/2)
	m.Fuel -= reserve
	defer func() { m.Fuel += reserve }()
	return c.Enter(id)
}

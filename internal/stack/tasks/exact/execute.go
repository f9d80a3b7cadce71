package exact

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// course is where the last instruction leads. The steps hold every way, and the path ends on those that it rules out.
// An address of 0 is none.
type course struct {
	avoids, goesTo uint64
	follows        uint64 // the next instruction, which is passed over only if it has a guard
	isNotTaken     bool   // its call or return is not made
}

// mayRun reports whether an instruction can be the next to run.
func (p *Path) mayRun(step *frame.Step) bool {
	c := p.course
	if (c.avoids == step.At && c.avoids != 0) || (c.goesTo != step.At && c.goesTo != 0) {
		return false
	}
	if skipped, isGuarded := p.active.code.guards[c.follows]; isGuarded && c.follows != step.At {
		if holds, isDecided := p.flags.decide(skipped.when); isDecided && holds {
			return false
		}
	}
	holds, isDecided := p.flags.decide(step.Inst.Guard)
	return holds || !isDecided
}

// farBelow is where a frame that has grown by an unknown amount is taken to go on.
const farBelow = 1 << 20

func (r *runner) stackPointer(step *frame.Step) Value {
	sp := Value{n: r.base + step.SP, space: onStack, kind: known}
	if !step.IsExact {
		sp.n, sp.kind = sp.n-farBelow, around
	}
	return sp
}

// execute reports whether the path goes on.
func (r *runner) execute(p *Path, n *node) bool {
	if !p.mayRun(&n.Step) {
		return false
	}
	p.regs[r.SP] = r.stackPointer(&n.Step)
	if r.Reach != nil && r.Wants(r.id, n.At) {
		r.Reach(p, n.At)
	}
	if n.Inst.Trap {
		for argument := range r.TrapArguments.All() {
			p.lend(p.regs[argument], graph.NoFunction)
		}
		for argument := range (r.TrapArguments | r.ArgumentSet()).All() {
			if r.Trap != nil {
				r.Trap(p.regs[argument])
			}
		}
		(&Call{Path: p, Callee: graph.NoFunction, sp: p.regs[r.SP]}).Clobber()
	}
	var local *comparison
	for i := range n.ops {
		switch op := &n.ops[i]; op.Kind {
		case insn.Compare:
			c := comparison{p.read(op.A), p.second(op), r.sizeOf(op), op.Field}
			if c.size == 1 {
				c.left = p.narrow(c.left, 1, false)
			}
			if !c.left.IsKnown() || !c.right.IsKnown() || !r.canCompare(c.left, c.right) {
				c = comparison{}
			}
			if op.Local {
				local = new(c)
			} else {
				p.flags = c
			}
		case insn.ClobberFlags:
			if p.flags.field.Number == op.Field.Number {
				p.flags = comparison{}
			}
		default:
			p.apply(op)
		}
	}
	if n.Inst.Trap {
		p.keepOnly(r.Preserved)
	}
	if n.Inst.Intercepted || (n.Inst.Trap && !n.Inst.Debugger) {
		p.keepPointers()
	}
	if local == nil {
		local = &p.flags
	}
	p.course = r.courseOf(p, n, local)
	return true
}

func (r *runner) courseOf(p *Path, n *node, compared *comparison) course {
	in, next := n.Inst, n.At+uint64(n.Inst.Len)
	if in.Flow == insn.Next {
		if in.NextMode == 0 {
			return course{}
		}
		return course{follows: next}
	}
	isDirect := in.Via == insn.None
	switch holds, isDecided := compared.decide(compared.field.Relation(in)); {
	case !isDecided:
		r.isGuessed[n.loop] = true
	case in.Flow == insn.Call || (isDirect && in.Target == next):
	case !holds && isDirect:
		return course{avoids: in.Target, isNotTaken: !r.code.starts[in.Target]}
	case !holds:
		return course{isNotTaken: true}
	case in.When != insn.Always:
		return course{avoids: next}
	case !isDirect:
		if to, isKnown := r.Uint(p.read(in.Via)); isKnown && !p.read(in.Via).orZero && r.code.starts[to&^r.CodeBit] {
			return course{goesTo: to &^ r.CodeBit}
		}
	}
	return course{}
}

func (m *Machine) sizeOf(op *insn.Op) int {
	if op.Size == 0 {
		return m.WordSize
	}
	return int(op.Size)
}

func laneOf(r insn.Reg) span { return span{inLanes, int64(r), int64(r) + 1} }

func (p *Path) read(r insn.Reg) Value {
	switch {
	case r == insn.None:
		return Value{kind: known}
	case r < insn.FirstLane:
		return p.regs[r]
	}
	return p.valueIn(laneOf(r))
}

// second returns X.
func (p *Path) second(op *insn.Op) Value {
	m, b := p.machine, p.read(op.B)
	if op.Shift != 0 {
		b = p.combine(insn.Mul, b, m.Number(1<<op.Shift))
	}
	return p.add(b, m.Number(uint64(op.Imm)))
}

func (p *Path) apply(op *insn.Op) {
	m, a := p.machine, p.read(op.A)
	var v Value
	switch op.Kind {
	case insn.Store:
		p.applyStore(op)
		return
	case insn.Copy:
		size := m.Number(uint64(op.Imm))
		if op.Imm == 0 {
			size = p.combine(insn.Mul, p.stored(op), m.Number(uint64(op.Size)))
		}
		p.Copy(a, p.read(op.B), size)
		return
	case insn.Deposit, insn.SwitchStack, insn.SwitchThreadStack:
		p.escape(a)
		return
	case insn.Load:
		if m.sizeOf(op) <= m.WordSize && op.Dst != insn.None {
			address := p.add(a, p.second(op))
			v = p.Load(address, m.sizeOf(op))
			if _, isVariable := m.Near(address); m.DoubtsMemory && (isVariable || (address.IsLocal() && !p.isCounter(op, address))) {
				v = p.lose(v)
			}
		}
	default:
		v = p.compute(op, a)
	}
	if op.Kind != insn.ShiftRight {
		v = p.narrow(v, int(op.Size), op.Signed)
	}
	if op.Dst >= insn.FirstLane {
		p.put(laneOf(op.Dst), v)
	} else if op.Dst != insn.None {
		p.regs[op.Dst] = v
	}
}

// isCounter reports whether a load is of a variable that only the running function changes, as with that of a loop at -O0.
// One that is stored only once may be there for a debugger to set.
func (p *Path) isCounter(load *insn.Op, address Value) bool {
	if address.space != onStack || len(p.escaped) > 0 || load.B != insn.None || load.A >= insn.FirstLane || !p.machine.FramePointers.Has(load.A) {
		return false
	}
	stores := 0
	p.active.code.eachOp(p.machine.Machine, func(op *insn.Op, _ int64) {
		if op.Kind == insn.Store && op.A == load.A && op.B == insn.None && op.Imm == load.Imm {
			stores++
		}
	})
	return stores > 1
}

func (p *Path) stored(op *insn.Op) Value {
	if op.Dst == insn.None && !op.IsZero {
		return Value{}
	}
	return p.read(op.Dst)
}

func (p *Path) applyStore(op *insn.Op) {
	address := p.add(p.read(op.A), p.second(op))
	if all := p.machine.Arguments; len(all) > 0 && op.Dst == all[len(all)-1] && address == p.Base().Plus(-int64(p.machine.WordSize)) {
		p.active.joinsArguments = true
	}
	switch {
	case p.machine.IsBackChain(op): // which lets no callee reach the frame before
		p.Store(address, Value{}, int(op.Size))
	case op.Count != insn.None:
		p.Fill(p.read(op.A), p.narrow(p.stored(op), int(op.Size), false), p.combine(insn.Mul, p.read(op.Count), p.machine.Number(uint64(op.Size))))
		p.escape(p.stored(op))
	case op.Size == 0 && op.Dst == insn.None:
		p.Spoil(address, Value{})
	case int(op.Size) > p.machine.WordSize:
		p.Store(address, p.lose(p.stored(op)), int(op.Size))
	default:
		p.Store(address, p.stored(op), p.machine.sizeOf(op))
	}
}

func (p *Path) compute(op *insn.Op, a Value) Value {
	if p.readsInventedBits(op, a) {
		return p.lose(a, p.read(op.B))
	}
	switch m := p.machine; op.Kind {
	case insn.Clobber:
		if holds, isDecided := p.flags.decide(op.When); isDecided && op.When != insn.Always {
			if holds {
				return m.Number(1)
			}
			return m.Number(0)
		}
	case insn.Add:
		if a.space == inLowByte && op.B == insn.None && op.Imm == 0 {
			return a
		}
		return p.add(a, p.second(op))
	case insn.Sub:
		return p.subtract(a, p.second(op))
	case insn.And, insn.Or, insn.Mul:
		return p.combine(op.Kind, a, p.second(op))
	case insn.ShiftRight:
		if !a.isNumber() {
			return p.lose(a)
		}
		a.n = extend(a.n, m.sizeOf(op), op.Signed)
		if op.Signed {
			a.n >>= op.Imm
		} else {
			a.n = m.Signed(int64(uint64(a.n) >> op.Imm))
		}
		if op.Signed && m.sizeOf(op) < m.WordSize && a.n < 0 { // processors differ in how they extend it
			return Value{}
		}
		return a
	case insn.Insert:
		if old := p.read(op.Dst); old.isNumber() && !old.orZero {
			return m.Number(uint64(old.n&^(0xffff<<op.Shift) | op.Imm&0xffff<<op.Shift))
		}
	case insn.Select:
		holds, isDecided := p.flags.decide(op.When)
		switch {
		case !isDecided || op.When == insn.Always:
			return p.join(a, p.read(op.B))
		case holds:
			return a
		}
		return p.read(op.B)
	case insn.Mix:
		return p.mix(op.Formula, a, p.read(op.B))
	default:
	}
	return Value{}
}

package tasks

import (
	"maps"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// number is a value that may not be known.
type number struct {
	bits    uint64
	isKnown bool
}

func known(bits uint64) number { return number{bits, true} }

func mask(size uint64) uint64 { return ^uint64(0) >> (64 - 8*min(size, 8)) }

func signed(bits, size uint64) int64 { return binio.SignExtend(bits, int(8*size)) }

// flags are Arm's. RISC-V's branches are put in the same terms.
type flags struct {
	negative, zero, carry, overflow bool
	hasResult, hasAll               bool // the first two are known; all four are
}

func compare(a, b number, size uint64) flags {
	left, right, isKnown := a.bits&mask(size), b.bits&mask(size), a.isKnown && b.isKnown
	isNegative := signed(left-right, size) < 0
	return flags{isNegative, left == right, left >= right, isNegative != (signed(left, size) < signed(right, size)), isKnown, isKnown}
}

func flagsOfResult(n number, size uint64) flags {
	f := compare(n, known(0), size)
	f.hasAll = false
	return f
}

func (f flags) hold(when insn.Cond) (holds, isKnown bool) {
	isKnown = f.hasAll
	switch when &^ 1 {
	case insn.Always:
		return true, true
	case insn.Equal:
		holds, isKnown = f.zero, f.hasResult
	case insn.Negative:
		holds, isKnown = f.negative, f.hasResult
	case insn.Below:
		holds = !f.carry
	case insn.Above:
		holds = f.carry && !f.zero
	case insn.Less:
		holds = f.negative != f.overflow
	case insn.Greater:
		holds = !f.zero && f.negative == f.overflow
	default:
		isKnown = false
	}
	return holds != (when&1 != 0), isKnown
}

// changes are the bytes that code would have stored by now. The board itself is never written to.
type changes map[uint64]number

// machine is a processor on one path through a kernel's switch.
type machine struct {
	*image
	pc       uint64
	mode     insn.Mode
	regs     [insn.RegCount]number
	flags    flags
	controls [insn.ControlRegisterCount]number
	changes  changes
	// keeps, if not nil, reports whether stores to an address are to be dropped.
	keeps func(address uint64) bool
	// isSecondTry says that another path has taken the next condition that the flags do not decide to be false.
	isSecondTry bool
	steps       int
}

func (m *machine) clone() *machine {
	twin := *m
	twin.changes = maps.Clone(m.changes)
	return &twin
}

func (m *machine) read(r insn.Reg) number {
	if r == insn.None {
		return known(0)
	}
	return m.regs[r]
}

func (m *machine) write(r insn.Reg, n number) {
	if !n.isKnown {
		n = number{}
	}
	m.regs[r] = number{n.bits & mask(m.wordSize()), n.isKnown}
}

// isDevice says where a Cortex-M has its peripherals and its system registers. Reading those may change them.
func (m *machine) isDevice(address uint64) bool {
	return m.isCortexM() && (address>>29 == 2 || address>>29 >= 5)
}

func (m *machine) load(address number, size uint64) number {
	if !address.isKnown || size > 8 {
		return number{}
	}
	data := make([]byte, size)
	isRead := !m.isDevice(address.bits) && m.memory.ReadMemory(data, address.bits) == nil
	for i := range data {
		changed, isChanged := m.changes[address.bits+uint64(i)]
		if isChanged {
			data[i] = byte(changed.bits)
		}
		if (isChanged && !changed.isKnown) || (!isChanged && !isRead) {
			return number{}
		}
	}
	return known(m.processor.Order.Uint(data))
}

func (m *machine) store(address number, size uint64, n number) {
	if !address.isKnown || (m.keeps != nil && m.keeps(address.bits)) {
		return
	}
	isLittle := m.processor.Order.Uint([]byte{1, 0}) == 1
	for i := range size {
		place := i
		if !isLittle {
			place = size - 1 - i
		}
		m.changes[address.bits+place] = number{n.bits >> (8 * i) & 0xff, n.isKnown}
	}
}

// execute does all of an instruction but its Flow. It returns the flags that When tests.
func (m *machine) execute(set *insn.Set, in *insn.Inst, code []byte) flags {
	if set.Control != nil {
		if access, isControl := set.Control(code); isControl {
			m.accessControl(access)
			return m.flags
		}
	}
	if set.BitTest != nil {
		if test, isTest := set.BitTest(code); isTest {
			m.flags = flagsOfResult(m.compute(&test), m.wordSize())
			return m.flags
		}
	}
	var local *flags
	setsFlags := false // by its result, as Thumb's shifts and logic do
	for i := range in.Ops {
		op := &in.Ops[i]
		switch op.Kind {
		case insn.Store:
			m.store(m.address(op), m.sizeOf(op), number{m.regs[op.Dst].bits, op.IsZero || (op.Dst != insn.None && m.regs[op.Dst].isKnown)})
		case insn.Compare:
			if result := compare(m.read(op.A), m.operand(op), m.sizeOf(op)); op.Local {
				local = &result
			} else {
				m.flags = result
			}
		case insn.ClobberFlags:
			m.flags, setsFlags = flags{}, true
		default:
			if op.Dst == insn.None {
				continue
			}
			m.write(op.Dst, m.compute(op))
			if setsFlags {
				m.flags = flagsOfResult(m.regs[op.Dst], m.wordSize())
			}
		}
	}
	if local != nil {
		return *local
	}
	return m.flags
}

func (m *machine) accessControl(access insn.Control) {
	old, operand := m.controls[access.Register], m.read(access.Src)
	switch {
	case access.Register == insn.OtherControl:
	case access.Change == insn.Writes:
		m.controls[access.Register] = number{operand.bits + uint64(access.Imm), operand.isKnown}
	case access.Change != insn.Leaves:
		m.controls[access.Register] = number{}
	}
	if access.Dst != insn.None {
		m.write(access.Dst, old)
	}
}

func (m *machine) sizeOf(op *insn.Op) uint64 {
	if op.Size == 0 {
		return m.wordSize()
	}
	return uint64(op.Size)
}

func (m *machine) operand(op *insn.Op) number {
	b := m.read(op.B)
	return number{b.bits<<op.Shift + uint64(op.Imm), b.isKnown}
}

func (m *machine) address(op *insn.Op) number {
	a, x := m.read(op.A), m.operand(op)
	return number{(a.bits + x.bits) & mask(m.wordSize()), a.isKnown && x.isKnown}
}

func (m *machine) compute(op *insn.Op) number {
	a, x, size := m.read(op.A), m.operand(op), m.sizeOf(op)
	n := number{isKnown: a.isKnown && x.isKnown}
	switch op.Kind {
	case insn.Insert:
		n = number{m.regs[op.Dst].bits&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift, m.regs[op.Dst].isKnown}
	case insn.Load:
		n = m.load(m.address(op), size)
	default:
		bits, isModelled := emulate.Arithmetic(op, a.bits, x.bits, min(size, 8))
		n = number{bits, n.isKnown && isModelled}
	}
	n.bits &= mask(size)
	if op.Signed && size <= 8 {
		n.bits = uint64(signed(n.bits, size))
	}
	return n
}

// leavesTo returns where a return from an exception goes, once it was executed: mret, ldm with pc, or rfe.
func (m *machine) leavesTo(in *insn.Inst) (to number, isModelled bool) {
	const poppedByRFE = 8
	switch {
	case m.processor.HasTrapVector:
		return m.controls[insn.TrapPC], true
	case in.Writes(insn.T0):
		return m.regs[insn.T0], true
	case len(in.Ops) == 1 && in.Ops[0].Dst == m.processor.SP && in.Ops[0].Imm == poppedByRFE:
		sp := m.regs[m.processor.SP]
		return m.load(number{sp.bits - poppedByRFE, sp.isKnown}, m.wordSize()), true
	}
	return number{}, false
}

// skipCall forgets what a function may change.
func (m *machine) skipCall() {
	for r := range m.regs {
		if !m.processor.Machine.Preserved.Has(insn.Reg(r)) {
			m.regs[r] = number{}
		}
	}
	m.flags = flags{}
}

func (m *machine) setRegisters(registers target.Registers) {
	for r := insn.Reg(1); int(r) <= m.processor.Machine.General(); r++ {
		bits, isKnown := registers.Get(r.DWARF())
		m.write(r, number{bits, isKnown})
	}
}

func (m *machine) registers() (registers target.Registers) {
	for r := insn.Reg(1); int(r) <= m.processor.Machine.General(); r++ {
		if m.regs[r].isKnown {
			registers.Set(r.DWARF(), m.regs[r].bits)
		}
	}
	return registers
}

package exact

import "github.com/innards-dev/innards/internal/arch/insn"

// isInvented reports whether a value is an address that was made up for the analysis. It names a place, but is no number.
func (m *Machine) isInvented(v Value) bool {
	return m.Placement != nil && v.isNumber() && m.Placement.IsInvented(m.Unsigned(v.n))
}

// hasInventedDistance reports whether the difference of two values is only that of made-up addresses.
func (m *Machine) hasInventedDistance(a, b Value) bool {
	return (m.isInvented(a) || m.isInvented(b)) && (!a.isNumber() || !b.isNumber() || !m.Placement.KeepsDistance(m.Unsigned(a.n), m.Unsigned(b.n)))
}

// canCompare reports whether a comparison of known values goes the same way after any link.
func (m *Machine) canCompare(a, b Value) bool {
	isNullTest := func(address, null Value) bool {
		return null == m.Number(0) && m.Placement.IsDefined(m.Unsigned(address.n))
	}
	return !m.hasInventedDistance(a, b) || isNullTest(a, b) || isNullTest(b, a)
}

// readsInventedBits reports whether an operation makes a number from a made-up address.
func (p *Path) readsInventedBits(op *insn.Op, a Value) bool {
	m := p.machine
	if m.Placement == nil {
		return false
	}
	b := p.read(op.B)
	if op.B == insn.None {
		b = m.Number(uint64(op.Imm))
	}
	if !m.isInvented(a) && !m.isInvented(b) {
		return false
	}
	switch op.Kind {
	case insn.Sub:
		return m.isInvented(b) && m.hasInventedDistance(a, b)
	case insn.And:
		return !b.isNumber() || b.n >= 0
	case insn.Mul, insn.ShiftRight, insn.Mix:
		return true
	default:
		return op.Shift != 0 && op.Kind == insn.Add && m.isInvented(b)
	}
}

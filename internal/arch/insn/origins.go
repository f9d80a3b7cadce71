package insn

// Origins follows fixed addresses through straight-line code. For each register it
// knows the address that it holds, or the one that it was loaded from, or nothing.
type Origins struct {
	Mask      uint64 // of a word
	registers [RegCount]origin
}

type origin struct {
	address          uint64
	isHeld, isLoaded bool
}

// Follow applies an instruction's operations.
func (o *Origins) Follow(in *Inst) {
	o.registers[None] = origin{isHeld: true}
	for i := range in.Ops {
		op := &in.Ops[i]
		if op.Dst == None || op.Kind == Store {
			continue
		}
		base, old := o.registers[op.A], o.registers[op.Dst]
		address := (base.address + uint64(op.Imm)) & o.Mask
		switch {
		case op.Kind == Insert && old.isHeld:
			o.registers[op.Dst].address = old.address&^(0xffff<<op.Shift) | uint64(op.Imm)&0xffff<<op.Shift
		case op.Kind == Add && op.B == None && op.Imm == 0:
			o.registers[op.Dst] = base
		case (op.Kind == Add || op.Kind == Load) && op.B == None && base.isHeld:
			o.registers[op.Dst] = origin{address, op.Kind == Add, op.Kind == Load}
		default:
			o.registers[op.Dst] = origin{}
		}
	}
}

// Hold says what a register holds.
func (o *Origins) Hold(r Reg, address uint64) {
	o.registers[r] = origin{address: address, isHeld: true}
}

// Held returns the address in a register.
func (o *Origins) Held(r Reg) (uint64, bool) { return o.registers[r].address, o.registers[r].isHeld }

// Slot returns the address that a register was loaded from.
func (o *Origins) Slot(r Reg) (uint64, bool) { return o.registers[r].address, o.registers[r].isLoaded }

package insn

// The registers that only Set.Moves names.
const (
	// FirstTemporary up to FirstLane are like T0 and T1: they mean nothing after the instruction.
	FirstTemporary = RegCount
	// FirstLane and above are the words of vector and floating-point registers.
	FirstLane Reg = 64
	// Bulk stands for all the registers that have no lanes of their own, such as RISC-V's vectors.
	// Every write to it keeps what it held, by a Select or a Mix.
	Bulk = FirstLane + 32*LaneCount
)

// LaneCount is how many lanes a vector register has. The words of a longer one share them, in turn.
const LaneCount = 4

// Lane returns word i of vector register v, which is below 32. Thumb counts q registers, so s5 is Lane(1, 1).
func Lane(v, i int) Reg { return FirstLane + Reg(v*LaneCount+i%LaneCount) }

// IsExact reports whether Ops have no Clobber, no access whose bytes are left out, and nothing in Uses.
// Such an instruction may still work on vectors alone.
func (in *Inst) IsExact() bool {
	for i := range in.Ops {
		if op := &in.Ops[i]; op.Kind == Clobber || (op.Dst == None && (op.Kind == Load || op.Kind == Store)) {
			return false
		}
	}
	return in.Uses == 0
}

// CoarseMoves is a Set.Moves that knows only what Decode says.
func CoarseMoves(out []Op, in *Inst, _ []byte, _ uint64, _ Mode) []Op {
	if in.IsExact() || in.Trap {
		return append(out, in.Ops...)
	}
	const all = FirstTemporary
	out = append(out, Op{Kind: Add, Dst: all})
	for r := range (in.Uses &^ Regs(None, T0, T1)).All() {
		out = append(out, Op{Kind: Mix, Dst: all, A: all, B: r})
	}
	for _, op := range in.Ops {
		if op.Kind == Clobber {
			op.Kind, op.A = Mix, all
		}
		out = append(out, op)
	}
	return out
}

// Package insn is what the instruction sets have in common. A decoder turns one
// instruction into its length, a few operations on general registers and memory,
// and its effect on control flow. The analyses above it know no architecture.
//
// A decoder may be vague, but never wrong: a general register whose new value it
// does not model is Clobbered, one whose value goes somewhere that it does not model is in
// Uses, a write to memory is always a Store, and an encoding that it does not know is refused.
// Set.Moves gives a second description, which is slower and leaves out no word that moves.
package insn

import (
	"iter"
	"math/bits"
	"slices"
)

// Reg is a general register: its DWARF number plus one. Special0 and Special1 follow those.
type Reg uint8

// MostGeneral is how many general registers a processor may have.
const MostGeneral = 32

// These are for registers that are not general, but that code branches through: PowerPC's LR and CTR.
const (
	Special0 Reg = MostGeneral + 1 + iota
	Special1
)

// DWARF returns a general register's number in call frame information.
func (r Reg) DWARF() uint32 { return uint32(r) - 1 }

// None reads as zero, and a write to it is dropped. It also stands for a zero register.
// The program counter is never an operand: decoders fold it into Imm.
const None Reg = 0

// T0 and T1 hold values between the operations of one instruction, and mean nothing after it.
const (
	T0 = Special1 + 1 + iota
	T1
	RegCount
)

// RegSet is a set of registers.
type RegSet uint64

// Regs returns the set of its arguments.
func Regs(regs ...Reg) (s RegSet) {
	for _, r := range regs {
		s |= 1 << r
	}
	return s
}

// All yields the registers of the set, in order.
func (s RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for rest := s; rest != 0 && yield(Reg(bits.TrailingZeros64(uint64(rest)))); {
			rest &= rest - 1
		}
	}
}

// Has reports whether r is in the set.
func (s RegSet) Has(r Reg) bool { return s>>r&1 != 0 }

// Mode is decoder state that one instruction hands to the next: Thumb's IT block, that A32 has set lr
// for a call, or the size of an Xtensa call's window.
type Mode uint8

// Inst is a decoded instruction. Its Ops run in order, and then its Flow.
type Inst struct {
	Ops    []Op
	Target uint64 // of a direct Jump or Call, without CodeBit
	// Uses has each register whose value may reach a register or memory in a way that Ops leave out,
	// as in an exclusive or, or a move to a vector register. It may have others too.
	Uses RegSet
	// Unmodelled is an immediate operand that Ops leave out and that may be an address, or 0.
	Unmodelled int64
	Len        uint8
	Flow       Flow
	// Via holds the destination of an indirect Jump or Call, or of a Return. It is None for a direct one.
	Via Reg
	// Link is where a Call leaves its return address, or None if it pushes it. A Call has no Op for either.
	Link Reg
	// When is the condition of the Flow alone, tested after the Ops: a conditional branch.
	When Cond
	// Field is the Number of the flags that When tests.
	Field uint8
	// Guard is the condition of the whole instruction, tested before the Ops: as in A32, or inside an IT block.
	Guard    Cond
	NextMode Mode
	// StartsLoop says that control which runs straight on to the Target may go back to the instruction after this one.
	StartsLoop bool

	Padding  bool // a no-op or trap of the kinds that fill the room between functions and before labels
	MayStop  bool // goes on only if a debugger or an interrupt lets it, so compilers may put nothing after it
	Abort    bool // a Stop in the encoding that compilers give __builtin_trap, after which no handler is meant to resume
	Trap     bool // runs a handler, which may change any register or memory before the next instruction
	Debugger bool // a Trap that a debugger answers, as in semihosting, and not the program's own handler or kernel
	Secure   bool // Thumb alone: only secure code has it. As a Jump or Call it goes to the non-secure side.
	Mainline bool // Thumb alone: ARMv6-M and ARMv8-M Baseline lack it. Only the common ones are marked.
	FPU      bool // Thumb alone: uses floating-point or vector registers, which makes exception frames larger
	Foreign  bool // a direct Jump or Call whose Target is in the other instruction set: Thumb to A32, or back
	// Intercepted says that firmware or a hypervisor may carry it out, and answer in any register or in memory: x86's in and out.
	Intercepted bool
	// EntersGuest says that control goes on only if that fails. A guest's exit loads the program counter and the stack pointer.
	EntersGuest bool
	// Exchanges says that the CodeBit of Via chooses the instruction set.
	Exchanges bool
}

// Reset empties in for an instruction of the given length.
func (in *Inst) Reset(length int) { *in = Inst{Ops: in.Ops[:0], Len: uint8(length)} }

// Clobbers reports whether any operation is a Clobber.
func (in *Inst) Clobbers() bool {
	for i := range in.Ops {
		if in.Ops[i].Kind == Clobber {
			return true
		}
	}
	return false
}

// Writes reports whether any operation changes a register.
func (in *Inst) Writes(r Reg) bool {
	for i := range in.Ops {
		if in.Ops[i].Dst == r && in.Ops[i].Kind != Store {
			return true
		}
	}
	return false
}

// SetsFlags reports whether any operation changes the flags.
func (in *Inst) SetsFlags() bool {
	return slices.ContainsFunc(in.Ops, func(op Op) bool { return (op.Kind == Compare && !op.Local) || op.Kind == ClobberFlags })
}

// IsThunk reports whether the instruction does nothing but jump to a register.
func (in *Inst) IsThunk() bool {
	return in.Flow == Jump && in.Exchanges && len(in.Ops) == 0 && in.Guard == Always && !in.Secure
}

// MayFallThrough reports whether the next instruction may run after this one, if any call returns.
func (in *Inst) MayFallThrough() bool {
	return in.Flow == Next || in.Flow == Call || in.When != Always || in.Guard != Always
}

// Emit appends an operation.
func (in *Inst) Emit(op Op) { in.Ops = append(in.Ops, op) }

// Do appends an operation with the usual fields, and returns it so that others can be set.
// It builds the Op in place, which is faster than Emit: see the decoders' benchmarks.
func (in *Inst) Do(kind Kind, dst, a, b Reg, imm int64, size uint8) *Op {
	in.Ops = append(in.Ops, Op{})
	op := &in.Ops[len(in.Ops)-1]
	op.Kind, op.Dst, op.A, op.B, op.Imm, op.Size = kind, dst, a, b, imm, size
	return op
}

// Flow is where control goes.
type Flow uint8

// The flows. System calls, and breakpoints that resume (Thumb's bkpt, RISC-V's ebreak), are Next.
const (
	Next Flow = iota
	Jump
	Call
	// Return is a jump in one of the forms that return: ret, bx lr, pop {pc}, jr ra, jr t0.
	// Its Ops do any popping, so x86's ret loads T0 and adds to the stack pointer.
	Return
	// Leave returns from an exception or to another privilege level: iret, sysret, eret, mret.
	Leave
	// Stop never goes on: an undefined instruction, or a trap that compilers use as one.
	Stop
)

// Cond is a relation between the two sides of the last Compare.
type Cond uint8

// The conditions. Each is next to its opposite.
const (
	Always Cond = iota
	_
	Equal
	NotEqual
	Below // unsigned
	AboveOrEqual
	Above
	BelowOrEqual
	Less // signed
	GreaterOrEqual
	Greater
	LessOrEqual
	Negative // the left side less the right
	NotNegative
	Sometimes // on something that is not modelled
	OtherTimes
)

// Not returns the opposite of any condition but Always.
func (c Cond) Not() Cond { return c ^ 1 }

package insn

import (
	"iter"

	"github.com/innards-dev/innards/internal/binio"
)

// Set is an instruction set. A processor may have several, and each function is written in one of them.
type Set struct {
	Name string
	// Decode fills in, reusing the room of in.Ops, and reports whether code starts with a whole
	// instruction that it knows. Mode is 0, or the NextMode of the instruction that runs before.
	// It is nil for a set that has no decoder.
	Decode func(in *Inst, code []byte, address uint64, mode Mode) bool
	// Moves appends operations that say where every word goes, for the instruction that Decode has just put in
	// in from the same arguments. They stand in for in.Ops, Uses and Unmodelled, and may name lanes and temporaries.
	// In them a Clobber, or a Store with Dst None, gives a number that carries no address.
	// What the handler of a Trap does is left out.
	Moves func(out []Op, in *Inst, code []byte, address uint64, mode Mode) []Op
	// Abridge is nil in most sets. Given a Call that Decode has just read, it replaces one that
	// stands for a few plain operations, such as a call to learn the program counter, with those.
	Abridge func(in *Inst, code []byte, address uint64, memory Memory)
	// Control describes the instruction at the start of code, if it uses a control register. It is nil in most sets.
	Control func(code []byte) (Control, bool)
	// BitTest gives the And whose result the instruction at the start of code sets the flags from, and drops. It is nil in most sets.
	BitTest func(code []byte) (Op, bool)
	// Bank describes one that has to do with the modes of Arm's A and R profiles. It is nil in other sets.
	Bank func(code []byte) (BankAccess, bool)

	Alignment int    // of instructions
	CodeBit   uint64 // set in pointers to its code: 1 for Thumb
	// CallLengths are the lengths of its call instructions, the likeliest first. Prefixes are left out,
	// since they do not change where a call ends.
	CallLengths []int
	// FillsWithZeros says that assemblers align a label that nothing falls into with zero bytes, which need not be whole instructions.
	FillsWithZeros bool
	// IsPredicated says that any instruction may have a Guard, and that a switch may jump into a run of branches.
	IsPredicated bool
}

// Memory is what does not change while a program runs.
type Memory interface {
	Constant(address uint64, size int, isIndexed bool) (uint64, bool)
}

// CallsBefore yields each way to read the end of some code as a call, since x86 cannot be decoded backwards.
// The code ends at the address end.
func (s *Set) CallsBefore(code []byte, end uint64) iter.Seq[Inst] {
	return func(yield func(Inst) bool) {
		if end%uint64(s.Alignment) != 0 {
			return
		}
		for _, length := range s.CallLengths {
			var in Inst
			if length > len(code) || !s.Decode(&in, code[len(code)-length:], end-uint64(length), 0) {
				continue
			}
			if in.Flow == Call && int(in.Len) == length && !yield(in) {
				return
			}
		}
	}
}

// EndsInCall reports whether the address at which some code ends may be a return address.
func (s *Set) EndsInCall(code []byte, end uint64) bool {
	for range s.CallsBefore(code, end) {
		return true
	}
	return false
}

// LongestCall is the most bytes that CallsBefore looks at.
const LongestCall = 7

// Machine is the registers of a processor and its calling convention.
type Machine struct {
	*Set // the usual one

	WordSize  int
	Registers int   // those that Ops name, which are Reg 1 to Registers
	RedZone   int64 // bytes below the stack pointer that a leaf may use
	Order     binio.Order
	// Header, if not 0, is how many bytes at the stack pointer come before the arguments of a call. The first word is the
	// back chain, which points at the caller's header. The callee may keep its return address in the rest.
	Header int64
	// LowHalf, if not 0, is how many values the second of the two halves of an address can take, where that is more than a page.
	LowHalf int64
	// PICBase, if not None, is where position-independent code keeps the address of its table of addresses.
	PICBase Reg

	SP             Reg
	Link           Reg // where a call leaves the return address; None if it pushes it
	Result         Reg
	SecondResult   Reg   // for the other half of a pair
	FurtherResults []Reg // for the rest of a struct, where more than two words are returned in registers
	// Caught are where a landing pad finds the exception and its selector, if not in Result and SecondResult.
	Caught    []Reg
	Arguments []Reg // those that pass integers and pointers, in order
	// VarargsOffset, if not 0, is the place in its frame from which a variadic function indexes its arguments on the stack.
	VarargsOffset int64
	FramePointers RegSet // those that compilers use as one
	Preserved     RegSet // across calls, SP included
	// Windowed are those of Preserved that the processor gives back by itself, whatever a callee does to them.
	Windowed RegSet

	// OtherArguments are the lists of registers that a compiler may use in place of the first words on the stack.
	OtherArguments [][]Reg
	// TrapArguments are those that a system call reads, if they are not among Arguments.
	TrapArguments RegSet
	// CalleesPop says that a function may take its arguments off the stack as it returns.
	CalleesPop bool
	// CountsFromGOT says that position-independent code keeps the address of the GOT, and makes all others by adding to it.
	CountsFromGOT bool
}

// Results returns all the registers that a function may return a value in.
func (m *Machine) Results() []Reg {
	return append([]Reg{m.Result, m.SecondResult}, m.FurtherResults...)
}

// ArgumentSet returns the registers that may pass an argument, by any convention.
func (m *Machine) ArgumentSet() RegSet {
	set := Regs(m.Arguments...)
	for _, list := range m.OtherArguments {
		set |= Regs(list...)
	}
	return set
}

// Pushed returns how many bytes a call instruction puts on the stack.
func (m *Machine) Pushed() int64 {
	if m.Link == None {
		return int64(m.WordSize)
	}
	return 0
}

// Unsigned cuts a number down to a word with no sign.
func (m *Machine) Unsigned(n int64) uint64 {
	return uint64(n) << (64 - 8*m.WordSize) >> (64 - 8*m.WordSize)
}

// Signed cuts a number down to a word with a sign.
func (m *Machine) Signed(n int64) int64 { return n << (64 - 8*m.WordSize) >> (64 - 8*m.WordSize) }

// IsBackChain reports whether a Load or Store is of the first word of the Header.
func (m *Machine) IsBackChain(op *Op) bool {
	return m.Header != 0 && op.A == m.SP && op.B == None && op.Imm == 0 && int(op.Size) == m.WordSize
}

// HoldsLowBytes reports whether a load gives the low bytes of what a store at the same address wrote.
func (m *Machine) HoldsLowBytes(stored, loaded uint8) bool {
	return stored == loaded || (stored > loaded && m.Order == binio.Little)
}

// General returns how many of the Registers have DWARF's numbers.
func (m *Machine) General() int { return min(m.Registers, MostGeneral) }

// OpensWindow reports whether some code starts as a function does on a processor with register windows. It decodes into in.
func (m *Machine) OpensWindow(in *Inst, code []byte, address uint64) bool {
	return m.Windowed != 0 && m.Decode(in, code, address, 0) && in.Flow == Next && in.Writes(m.SP) && in.Writes(m.Link)
}

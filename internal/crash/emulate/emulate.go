// Package emulate works out what instructions do to known registers, with nothing run or written.
// Whatever is not modelled makes a register, a byte or the flags unknown. Control flow is left to the caller.
package emulate

import (
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/target"
)

// State is a processor on one path through some code.
type State struct {
	Registers map[insn.Reg]uint64 // those that are known
	Flags     Flags
	Controls  [insn.ControlRegisterCount]Number
	Changes   Changes
	// Keeps, if not nil, reports whether stores to an address are to be dropped.
	Keeps func(address uint64) bool
	// Accesses are those of the last instruction whose addresses are known, in the order in which they would fault.
	Accesses []Access

	memory    target.Memory
	processor *arch.Processor
}

// Number is a value that may not be known.
type Number struct {
	Bits    uint64
	IsKnown bool
}

// Known returns a Number that is.
func Known(bits uint64) Number { return Number{bits, true} }

// Access is a load or a store.
type Access struct {
	Address, Size uint64
	IsWrite       bool
	FromNull      bool // its base register holds 0, and no other could be the pointer
	IsWrapped     bool // its base register holds a negative number, such as MAP_FAILED, and the offset leads past 0

	base   insn.Reg
	offset int64
}

// New returns a State that starts with some registers.
func New(memory target.Memory, p *arch.Processor, known *target.Registers) *State {
	e := &State{memory: memory, processor: p, Registers: map[insn.Reg]uint64{}, Changes: Changes{}}
	for r := insn.Reg(1); r <= insn.MostGeneral; r++ {
		if value, isKnown := known.Get(r.DWARF()); isKnown {
			e.Registers[r] = value
		}
	}
	return e
}

// Clone returns a State that can take another path.
func (e *State) Clone() *State {
	twin := *e
	twin.Registers, twin.Changes = maps.Clone(e.Registers), maps.Clone(e.Changes)
	return &twin
}

// Get returns the value of a register, if it is known.
func (e *State) Get(r insn.Reg) (uint64, bool) {
	value, isKnown := e.Registers[r]
	return value, isKnown || r == insn.None
}

// Read is Get as a Number.
func (e *State) Read(r insn.Reg) Number {
	value, isKnown := e.Get(r)
	return Number{value, isKnown}
}

func (e *State) write(r insn.Reg, n Number) {
	if n.IsKnown && r != insn.None {
		e.Registers[r] = n.Bits & mask(e.wordSize())
	} else {
		delete(e.Registers, r)
	}
}

// Known returns the general registers that are known.
func (e *State) Known() (known target.Registers) {
	for r, value := range e.Registers {
		if int(r) <= e.processor.Machine.General() {
			known.Set(r.DWARF(), value)
		}
	}
	return known
}

// Apply does the operations of an instruction, for a caller that follows no flags. What one with a Guard writes becomes unknown.
func (e *State) Apply(in *insn.Inst) {
	e.Flags = Flags{}
	e.operate(in, in.Guard == insn.Always)
}

// Execute does all of an instruction but its Flow, once its Guard is known to hold. It returns the flags that When tests.
func (e *State) Execute(set *insn.Set, in *insn.Inst, code []byte) Flags {
	e.Accesses = nil
	if set.Control != nil {
		if access, isControl := set.Control(code); isControl {
			e.accessControl(access)
			return e.Flags
		}
	}
	if set.BitTest != nil {
		if test, isTest := set.BitTest(code); isTest {
			e.Flags = flagsOfResult(e.compute(&test), e.wordSize())
			return e.Flags
		}
	}
	return e.operate(in, true)
}

// TestBits is Execute for a test of some bits that only its Spelling describes. It reports whether the Flow is taken.
func (e *State) TestBits(in *insn.Inst, test arch.Spelling) (isTaken, isKnown bool) {
	if test.Masked != insn.None { // it jumps, and sets no flags
		value, hasValue := e.Get(test.Masked)
		return (value&test.Mask == 0) == (in.When == insn.Sometimes), hasValue
	}
	e.Apply(in)
	e.Flags = Flags{}
	for _, a := range e.Accesses {
		n := e.Load(Known(a.Address), a.Size)
		e.Flags = compare(Number{n.Bits & test.Mask, n.IsKnown}, Known(0), a.Size)
	}
	return true, true
}

// Destination returns where a jump, call or return goes, once it was applied.
func (e *State) Destination(in *insn.Inst) (uint64, bool) {
	if in.Via == insn.None {
		return in.Target, true
	}
	return e.Get(in.Via)
}

func (e *State) operate(in *insn.Inst, isSure bool) Flags {
	var local *Flags
	setsFlags := false // by its result, as Arm's shifts and logic do
	e.Accesses = nil
	for i := range in.Ops {
		switch op := &in.Ops[i]; op.Kind {
		case insn.Store:
			value, isKnown := e.Registers[op.Dst]
			e.Store(e.access(op), e.sizeOf(op), Number{value, isSure && (isKnown || op.IsZero)})
		case insn.Compare:
			if result := compare(e.Read(op.A), e.operand(op), e.sizeOf(op)); op.Local {
				local = &result
			} else {
				e.Flags = result
			}
		case insn.ClobberFlags:
			e.Flags, setsFlags = Flags{}, e.processor.PlainSet != nil
		default:
			n := e.compute(op)
			e.write(op.Dst, Number{n.Bits, n.IsKnown && isSure})
			if setsFlags && op.Dst != insn.None {
				e.Flags = flagsOfResult(e.Read(op.Dst), e.wordSize())
			}
		}
	}
	if local != nil {
		return *local
	}
	return e.Flags
}

func (e *State) accessControl(access insn.Control) {
	old, operand := e.Controls[access.Register], e.Read(access.Src)
	switch {
	case access.Register == insn.OtherControl:
	case access.Change == insn.Writes:
		e.Controls[access.Register] = Number{operand.Bits + uint64(access.Imm), operand.IsKnown}
	case access.Change != insn.Leaves:
		e.Controls[access.Register] = Number{}
	}
	e.write(access.Dst, old)
}

func (e *State) wordSize() uint64 { return uint64(e.processor.WordSize) }

func (e *State) sizeOf(op *insn.Op) uint64 {
	if op.Size == 0 {
		return e.wordSize()
	}
	return uint64(op.Size)
}

func (e *State) operand(op *insn.Op) Number {
	b := e.Read(op.B)
	return Number{b.Bits<<op.Shift + uint64(op.Imm), b.IsKnown}
}

// access returns the address of a load or a store, and adds it to the Accesses.
func (e *State) access(op *insn.Op) Number {
	a, x := e.Read(op.A), e.operand(op)
	if !a.IsKnown || !x.IsKnown {
		return Number{}
	}
	address := (a.Bits + x.Bits) & mask(e.wordSize())
	isWrapped := a.Bits > mask(e.wordSize())/2 && address <= mask(e.wordSize())/2 && (op.B == insn.None || op.Shift > 0)
	if e.processor.Linux != nil {
		address &^= e.processor.Linux.TagBits
	}
	isFromNull := op.A != insn.None && a.Bits == 0 && (e.Registers[op.B] == 0 || op.Shift > 0)
	next := Access{address, max(uint64(op.Size), 1), op.Kind == insn.Store, isFromNull, isWrapped, op.A, op.Imm}
	// A pair or a list goes upwards in memory, though the Op that loads its base register comes last.
	at := slices.IndexFunc(e.Accesses, func(old Access) bool {
		return old.base == next.base && old.IsWrite == next.IsWrite && old.offset > next.offset
	})
	if at < 0 {
		at = len(e.Accesses)
	}
	e.Accesses = slices.Insert(e.Accesses, at, next)
	return Known(address)
}

// compute returns the result of an operation that has one.
func (e *State) compute(op *insn.Op) Number {
	a, x, size := e.Read(op.A), e.operand(op), e.sizeOf(op)
	n := Number{IsKnown: a.IsKnown && x.IsKnown}
	switch op.Kind {
	case insn.Add:
		n.Bits = a.Bits + x.Bits
	case insn.Sub:
		n.Bits = a.Bits - x.Bits
	case insn.And:
		n.Bits = a.Bits & x.Bits
	case insn.Or:
		n.Bits = a.Bits | x.Bits
	case insn.ShiftRight:
		n = Number{a.Bits & mask(size) >> uint64(op.Imm), a.IsKnown && op.B == insn.None}
		if op.Signed {
			n.Bits = uint64(signed(a.Bits, size) >> uint64(op.Imm))
		}
	case insn.Insert:
		n = e.Read(op.Dst)
		n.Bits = n.Bits&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift
	case insn.Select:
		takesA, isDecided := e.Flags.Hold(op.When)
		n = e.Read(op.B)
		if takesA {
			n = a
		}
		n.IsKnown = n.IsKnown && isDecided && op.When != insn.Always
	case insn.Load:
		n = e.Load(e.access(op), size)
	default:
		return Number{}
	}
	n.Bits &= mask(size)
	if op.Signed {
		n.Bits = uint64(signed(n.Bits, size))
	}
	return n
}

package insn

// Op is one step of an instruction. Below, X stands for (B << Shift) + Imm.
//
// For arithmetic, Size is the width of the result in bytes, which is then extended
// to the whole register, with its sign if Signed. Zero means the word size.
type Op struct {
	Imm       int64
	Kind      Kind
	Dst, A, B Reg
	Shift     uint8
	Size      uint8
	Signed    bool
	// Address marks an Imm that was computed from the program counter.
	Address bool
	// Local marks a Compare that serves only this instruction's When, and leaves the flags alone.
	Local bool
	// When, unless it is Always, is the condition of the flags on which a Select takes A, or a Clobber gives 1 and not 0.
	When Cond
	// IsZero marks a Store with Dst None whose bytes are those of the zero register.
	IsZero bool
	// Count, unless it is None, holds how many times a Store is repeated, from the address in A upwards. B is then any of those offsets.
	Count Reg
	// IsStatus marks a Clobber that reads Arm's CPSR, whose low bits choose the mode and so the stack pointer, or a SwitchStack that writes it.
	IsStatus bool
	// Formula, if not 0, says which function a Mix is. A Clobber may have one too.
	Formula Formula
	// Field is the flags that a Compare or a ClobberFlags sets.
	Field Field
}

// Formula is a function of A and B with which compilers make one constant from another.
type Formula uint8

// The formulas, all on whole words.
const (
	ShiftLeft Formula = 1 + iota // by the low byte of B
	Quotient                     // unsigned
	LowByte                      // A with the low byte of B
)

// Kind is what an Op does.
type Kind uint8

// The kinds.
const (
	// Add is Dst = A + X. It also moves, loads a constant, shifts left, extends, and forms an address.
	Add Kind = iota
	// Sub is Dst = A - X.
	Sub
	// And is Dst = A & X.
	And
	// Or is Dst = A | X.
	Or
	// Mul is Dst = A * X.
	Mul
	// ShiftRight is Dst = (the low Size bytes of A) >> Imm, arithmetic if Signed.
	ShiftRight
	// Insert replaces the 16 bits of Dst that start at bit Shift with Imm: movt, movk.
	Insert
	// Select is Dst = either A or B.
	Select
	// Clobber gives Dst a value that is not modelled.
	Clobber
	// Load is Dst = the Size bytes at A + X, extended.
	Load
	// Store writes the low Size bytes of Dst at A + X. With Dst None the bytes are not modelled,
	// and Size may be that of any vector or list, or 0 if it is not known or above 255.
	Store
	// Compare sets the flags from the low Size bytes of A against those of X. It comes before
	// the Op that changes A, as in subs.
	Compare
	// ClobberFlags sets the flags in a way that is not modelled.
	ClobberFlags
	// SwitchStack writes A to a register that may be, or may choose, the stack pointer: msr msp or spsel.
	SwitchStack
	// SwitchThreadStack is SwitchStack, but for code that runs as a Cortex-M's handler: msr psp or control.
	SwitchThreadStack

	// The rest come only from Set.Moves.

	// Mix is Dst = some other function of A, B and Imm.
	Mix
	// Fetch gives Dst the value of a special register that may hold an address.
	// Imm tells such registers apart, or is 0 if it may be any of them.
	Fetch
	// Deposit writes A to such a register.
	Deposit
	// Copy copies Imm bytes from the address in B to that in A. If Imm is 0, it copies as many
	// elements of Size bytes as Dst holds, or an unknown number if Dst is None. It changes no register.
	Copy
)

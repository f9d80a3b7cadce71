package insn

// Control is an instruction's access to a control register: Thumb's mrs and msr, or one of RISC-V's CSR instructions.
type Control struct {
	Register ControlRegister
	Dst      Reg // gets the old value
	Change   Change
	// The operand of the Change is Src plus Imm.
	Src Reg
	Imm int64
}

// ControlRegister names the control registers that a kernel uses to switch stacks and to take traps.
type ControlRegister uint8

// The registers.
const (
	OtherControl ControlRegister = iota
	MainStack                    // a Cortex-M's MSP
	ProcessStack                 // its PSP
	StackChoice                  // its CONTROL
	TrapVector                   // RISC-V's mtvec or stvec, or Arm's VBAR
	TrapStatus                   // RISC-V's mstatus or sstatus
	TrapPC                       // its mepc or sepc
	TrapCause                    // its mcause or scause
	ControlRegisterCount
)

// Change is what an instruction does to a control register.
type Change uint8

// The changes.
const (
	Leaves Change = iota
	Writes
	SetsBits
	ClearsBits
)

// BankAccess is what an instruction does with the low byte of Arm's CPSR, which has the mode and the masks
// of the interrupts, or with the stack pointer of another mode.
type BankAccess struct {
	Kind       BankKind
	Register   Reg
	Bits, Mask uint8
}

// BankKind is a class of such instructions.
type BankKind uint8

// The kinds.
const (
	ReadsStatus   BankKind = iota // into Register
	WritesStatus                  // the bits in Mask, from Register or, if that is None, from Bits
	PushesToMode                  // two words, on the stack of the mode in Bits: srs
	UsesOtherMode                 // may read or write a stack pointer that is not the current one
	// StoresUserRegisters and LoadsUserRegisters are an stm and an ldm of User mode's registers, its stack pointer among them.
	StoresUserRegisters
	LoadsUserRegisters
)

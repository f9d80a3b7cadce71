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
	TrapVector                   // RISC-V's mtvec or stvec
	TrapStatus                   // its mstatus or sstatus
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

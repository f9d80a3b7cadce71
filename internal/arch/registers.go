package arch

import "strconv"

// Registers is what a debugger must know of a processor's registers, by their DWARF numbers.
type Registers struct {
	Names  []string // of the general ones
	PCName string
	// PreservedVectors are the other registers of which a call preserves the low PreservedBytes.
	PreservedVectors []uint32
	PreservedBytes   int
}

// VectorLayout is the kernel's set of floating-point and vector registers.
type VectorLayout struct {
	Runs []VectorRun
	Size int
	// InSignal is the distance of the set from the stack pointer of a signal's trampoline.
	// With IsIndirect a pointer to it is there instead.
	InSignal   uint64
	IsIndirect bool
}

// VectorRun is some registers that follow one another, in the set and by their DWARF numbers.
type VectorRun struct {
	First, Count uint32
	Offset, Size int // in bytes: of the first, and of each
}

// ThreadLocals is how thread-local storage lies around the thread pointer.
type ThreadLocals struct {
	// The thread pointer is the first word of the register set PointerNote, or a later word of the general set. The other is 0.
	PointerNote uint32
	PointerWord int
	// AreBelow says that the static blocks end at the thread pointer. Otherwise they start Gap bytes above it.
	AreBelow bool
	Gap      uint64
	// These are the distances from the thread pointer of the word that points to the thread's table of blocks, its DTV.
	GlibcTable, MuslTable int64
}

func registersOfAMD64() Registers {
	return Registers{PCName: "rip", Names: []string{
		"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	}}
}

func registersOfARM64() Registers {
	r := Registers{PCName: "pc", PreservedVectors: []uint32{72, 73, 74, 75, 76, 77, 78, 79}, PreservedBytes: 8} // d8 to d15
	for n := range 31 {
		r.Names = append(r.Names, "x"+strconv.Itoa(n))
	}
	r.Names = append(r.Names, "sp")
	return r
}

// vectorsOnAMD64 describes what FXSAVE writes.
func vectorsOnAMD64() VectorLayout {
	const xmm0, st0 = 17, 33
	return VectorLayout{Runs: []VectorRun{{st0, 8, 32, 16}, {xmm0, 16, 160, 16}}, Size: 416, InSignal: 224, IsIndirect: true}
}

// vectorsOnARM64 describes struct user_fpsimd_state. In a signal's frame it is in the first record after the general registers.
func vectorsOnARM64() VectorLayout {
	const v0 = 64
	return VectorLayout{Runs: []VectorRun{{v0, 32, 0, 16}}, Size: 512, InSignal: 608}
}

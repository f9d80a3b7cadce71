// Package arch describes processors. Whatever innards must know of one is a field
// of its Processor, so that no other package chooses by the ELF machine number.
//
// To add a processor, give it a row in processors.go. If its code is to be analysed,
// also give it a folder here, with a decoder and a calling convention in the terms of package insn.
package arch

import (
	"debug/elf"
	"runtime"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Processor is what one file runs on. A field that is not known has its zero value.
type Processor struct {
	Name string // as ELF has it, such as "X86_64"
	elffile.Target
	// PointerSize is less than the file's WordSize on 16-bit processors.
	PointerSize int
	// ReturnAddressSize is what a call instruction pushes.
	ReturnAddressSize int64
	// LargestSaveArea is the most that the dynamic linker may take to save registers whose size depends on the model.
	LargestSaveArea int64
	// LeastThreadStack is glibc's PTHREAD_STACK_MIN, where that is above the usual 16 KiB.
	LeastThreadStack int64

	// Machine is the registers, the calling convention and the usual instruction set.
	// It is nil unless the processor's code can be analysed, with this word size and byte order.
	Machine *insn.Machine
	// Set is the usual instruction set, if there is a decoder for it. One may be there without a Machine.
	Set *insn.Set
	// SP is the stack pointer in the terms of Set.
	SP insn.Reg
	// PlainSet is the set of a function whose pointer lacks the CodeBit of Set: A32 beside Thumb.
	PlainSet *insn.Set
	// MayHavePlain is false if the build attributes name a processor that lacks PlainSet.
	MayHavePlain bool
	// CallSet is a set whose calls are encoded as this processor's are, if their lengths alone tell a return address.
	CallSet *insn.Set
	// Spell, if not nil, words the instruction at the start of some code.
	Spell func(code []byte, address uint64) Spelling
	// SpellPlain is Spell for PlainSet.
	SpellPlain func(code []byte, address uint64) Spelling
	// GlobalPointers are the registers that always hold the value of a symbol, in a file that has it.
	GlobalPointers map[insn.Reg]string
	// FindGlobalBase, if not nil, returns the value of one whose symbol the file lacks, or 0.
	FindGlobalBase func(insn.Reg) uint64
	// IsHelper, if not nil, reports whether code starts as a routine does that compilers call as a part of a function.
	IsHelper   func(code []byte) bool
	UnreadCode UnreadCode

	// HasWideDisplacements says that one instruction can add an index to any fixed address.
	HasWideDisplacements bool
	// IsPCThunk, if not nil, reports whether the routine at an address only tells its caller where that is.
	IsPCThunk func(address uint64, memory insn.Memory) bool
	// PoppingHook, if not "", is the routine that -pg calls after a push of the link register. It pops that word back, and keeps the arguments.
	PoppingHook string
	// MayBeCortexM says that a file with no operating system may have a Cortex-M's vector table.
	MayBeCortexM bool
	// MayHaveModes says that such a file may have the vector table of Arm's other processors, whose modes each have a stack.
	MayHaveModes bool
	// HasTrapVector says that traps push nothing, and go to the code that insn.TrapVector points at.
	HasTrapVector bool
	// Interrupts is nil but for i386 and PowerPC.
	Interrupts *Interrupts
	// IsBaselineCortexM says that the build attributes name ARMv6-M or ARMv8-M Baseline.
	IsBaselineCortexM bool
	// LogsCallAddresses says that ESP-IDF's backtraces give an address in each call, and not its return address.
	LogsCallAddresses bool
	// OopsCalls are the encodings of the system call by which Zephyr reports an error that is no fault.
	OopsCalls []string

	Registers Registers
	C         DataModel
	Linking   Linking
	Reports   KernelReports
	LLVM      LLVMRecords
	Linux     *Linux // nil unless its processes and cores can be read

	// KernelHelpers is the code that Linux puts at fixed addresses in every process.
	KernelHelpers map[uint64]KernelHelper

	// Emulator is the QEMU that runs its Linux programs.
	Emulator string

	board *Board
}

// KernelHelper is one such function.
type KernelHelper struct {
	Name   string
	Frame  int64
	Writes insn.RegSet
}

// UnreadCode is an encoding that has no decoder, and that whole sections are written in.
type UnreadCode struct {
	Name string
	Flag elf.SectionFlag // of those sections
}

// DataModel is what the ABI says of C's types.
type DataModel struct {
	MaxAlign     uint64 // a scalar is aligned to its size, up to this
	ShortEnums   bool   // some compilers make an enum as small as its values allow
	IsCharSigned bool
	HasX87       bool   // so long double has 80 bits
	WidestAtomic uint64 // the size up to which clang pads an atomic struct to a power of two

	HasShortDouble bool // a double is usually no wider than a float
	LongDoubleSize uint64
	// HasQuad says that a long double of 16 bytes is IEEE's binary128. PowerPC's may be a pair of doubles.
	HasQuad bool
}

// Linking is how linkers and loaders treat the processor's files.
type Linking struct {
	Relocations RelocationTypes
	// Fixups describes each type of relocation in an object. It is nil if the processor's objects are not linked.
	Fixups func(kind uint32) Fixup
	// StandIn, if not nil, returns code for an undefined name that compilers use in place of an instruction, or nil.
	StandIn func(name string, inKernel bool) []byte
	// KeepsCodeSize says that linkers never shorten instructions.
	KeepsCodeSize bool
	// RelocatesCode says that linkers put position-dependent code into shared libraries, for the loader to patch.
	RelocatesCode bool
	// StubBase, if not None, holds the address of the GOT when a position-independent PLT is entered.
	StubBase insn.Reg
	// FormsAddress is set with StubBase. It reports whether some code at an address makes a target from its own place.
	FormsAddress func(code []byte, address, target uint64) bool
	// MixesMachines says that its objects link into a file with another machine number.
	MixesMachines bool
	// HasMappingSymbols says that $d, $x and their like tell code from data.
	HasMappingSymbols bool
	// LiteralTable, if not "", is a section that lists the literals among the code.
	LiteralTable string
	// HasDescriptors says that a pointer to a function may lead to an entry of .opd, as in PowerPC's ELFv1.
	HasDescriptors bool
	// EachStub, if not nil, visits the stubs of a PLT that lie among some code. The slot of each is at an address,
	// or if isBased at a distance from insn.Machine.PICBase.
	EachStub func(code []byte, visit func(offset int, slot int64, isBased bool))
}

// RelocationTypes are the numbers of the dynamic relocations that leave an address. Zero is none.
type RelocationTypes struct {
	Absolute, Global, Slot, Relative, Indirect, Copy, TLSDescriptor uint32
	// GlobalIgnoresAddend says that Global, like Slot, gives the symbol alone.
	GlobalIgnoresAddend bool
	// ResolverWord is the word of a TLS descriptor that holds the function to call.
	ResolverWord uint64
}

// LLVMRecords says which calls LLVM 22 leaves out of its call graph records.
type LLVMRecords uint8

// The kinds. Calls of virtual destructors are left out everywhere.
const (
	MayOmitAnyCall     LLVMRecords = iota // it has not been tried
	OmitsFewCalls                         // at most indirect ones at -O0
	OmitsThumbCalls                       // the same, and direct calls in Thumb code
	OmitsIndirectCalls                    // all of them
)

// Of returns the processor of a file. It is never nil.
func Of(f *elffile.File) *Processor {
	p := &Processor{Name: strings.TrimPrefix(f.Machine.String(), "EM_"), Target: f.Target, PointerSize: f.WordSize}
	p.C.WidestAtomic = 8
	describe(p, f)
	p.Linking.Fixups, p.Linking.StandIn = fixupsOf(f.Machine), standInsOf(f.Machine, f.Order)
	p.board, p.Reports = boardOf(f), reportsOf(f.Machine)
	if p.board != nil && p.Registers.Names == nil {
		p.Registers.Names, p.Registers.PCName = p.board.Names, "pc"
	}
	if f.WordSize == 8 {
		p.C.WidestAtomic = 16
	}
	if p.Machine != nil {
		p.Set, p.SP = p.Machine.Set, p.Machine.SP
	}
	if p.Machine == nil || p.Machine.WordSize != f.WordSize || p.Machine.Order != f.Order {
		p.Machine, p.Linux = nil, nil
	}
	return p
}

// For returns a processor of which only the ELF header is at hand.
func For(machine elf.Machine, target elffile.Target) *Processor {
	return Of(&elffile.File{Headers: elffile.Headers{Machine: machine, Target: target}})
}

// Host returns the processor that innards runs on, if its processes can be read, or nil.
func Host() *Processor {
	machine, isKnown := machineOfHost(runtime.GOARCH)
	if !isKnown {
		return nil
	}
	return For(machine, elffile.Target{WordSize: 8, Order: binio.Little})
}

// IsHost reports whether the processor's Linux programs run on this machine.
func (p *Processor) IsHost() bool {
	host := Host()
	return runtime.GOOS == "linux" && host != nil && host.Name == p.Name
}

// CodeBit returns the bit that pointers to functions of the usual instruction set have, or 0.
func (p *Processor) CodeBit() uint64 {
	if p.Set == nil {
		return 0
	}
	return p.Set.CodeBit
}

// IsPlainPointer reports whether a pointer to a function says that it is written in PlainSet.
func (p *Processor) IsPlainPointer(pointer uint64) bool {
	return p.PlainSet != nil && pointer&p.Set.CodeBit == 0
}

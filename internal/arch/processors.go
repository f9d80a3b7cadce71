package arch

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/riscv"
	"github.com/innards-dev/innards/internal/arch/thumb"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// describe has one row for each processor that innards knows anything of.
func describe(p *Processor, f *elffile.File) {
	switch f.Machine {
	case elf.EM_X86_64:
		p.LargestSaveArea = largestXSAVE
		describeAMD64(p)
	case elf.EM_AARCH64:
		p.LeastThreadStack = 128 << 10
		describeARM64(p)
	case elf.EM_ARM:
		describeARM(p, f)
	case elf.EM_RISCV:
		describeRISCV(p, f)
	case elf.EM_386:
		p.LargestSaveArea = largestXSAVE
		describeI386(p)
	case elf.EM_PPC:
		p.LeastThreadStack = 128 << 10
		describePowerPC(p, f)
	case elf.EM_PPC64:
		p.C.MaxAlign, p.LLVM = 16, OmitsIndirectCalls
		p.Linking = Linking{KeepsCodeSize: true, HasDescriptors: true}
	case elf.EM_MIPS:
		p.C.MaxAlign, p.C.WidestAtomic, p.C.IsCharSigned = 16, 4, true
		p.Linking.KeepsCodeSize = true
	case elf.EM_S390:
		p.C.MaxAlign, p.Linking.KeepsCodeSize = 8, true
		p.C.LongDoubleSize, p.C.HasQuad = 16, true
	case elf.EM_SPARC, elf.EM_SPARC32PLUS:
		p.C.MaxAlign, p.C.IsCharSigned = 8, true
		p.Linking = Linking{KeepsCodeSize: true, MixesMachines: true}
	case elf.EM_SPARCV9:
		p.C.MaxAlign, p.C.IsCharSigned, p.Linking.KeepsCodeSize = 16, true, true
	case elf.EM_LOONGARCH:
		p.C.MaxAlign, p.C.IsCharSigned = 16, true
	case elf.EM_XTENSA:
		describeXtensa(p, f)
	case elf.EM_ARC_COMPACT2:
		p.OopsCalls = []string{"\x5e\x78"} // trap_s 2
	case elf.EM_68K:
		p.ReturnAddressSize, p.C.IsCharSigned = 4, true
	case elf.EM_MSP430:
		p.ReturnAddressSize, p.PointerSize = 2, 2
	case elf.EM_AVR:
		describeAVR(p, f)
	}
}

func machineOfHost(goarch string) (elf.Machine, bool) {
	machine, isKnown := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[goarch]
	return machine, isKnown
}

const oopsOnX86 = "\xcd\x20" // int 32

func describeAMD64(p *Processor) {
	p.Spell, p.OopsCalls = spellAMD64, []string{oopsOnX86}
	p.Machine, p.ReturnAddressSize, p.HasWideDisplacements = amd64.Machine(), 8, true
	p.CallSet, p.LLVM, p.Linux, p.Emulator = p.Machine.Set, OmitsFewCalls, linuxOnAMD64(), "qemu-x86_64"
	p.Registers = registersOfAMD64()
	p.C = DataModel{MaxAlign: 16, IsCharSigned: true, HasX87: true, WidestAtomic: 16, LongDoubleSize: 16}
	p.Linking = Linking{
		KeepsCodeSize: true,
		Relocations:   RelocationTypes{Absolute: 1, Global: 6, Slot: 7, Relative: 8, Indirect: 37, Copy: 5, TLSDescriptor: 36, GlobalIgnoresAddend: true},
	}
}

func describeARM64(p *Processor) {
	p.Machine, p.Registers = arm64.Machine(), registersOfARM64()
	p.Spell, p.OopsCalls = spellARM64, []string{"\x41\x00\x00\xd4"} // svc 2
	p.CallSet, p.LLVM, p.Linux, p.Emulator = p.Machine.Set, OmitsFewCalls, linuxOnARM64(), "qemu-aarch64"
	p.C.MaxAlign, p.C.LongDoubleSize, p.C.HasQuad = 16, 16, true
	p.Linking = Linking{
		KeepsCodeSize: true, HasMappingSymbols: true,
		Relocations: RelocationTypes{Absolute: 257, Global: 1025, Slot: 1026, Relative: 1027, Indirect: 1032, Copy: 1024, TLSDescriptor: 1031},
	}
}

func describeARM(p *Processor, f *elffile.File) {
	const littleEndianCode = 0x0080_0000 // BE8
	p.Machine, p.PlainSet = thumb.Machine(), thumb.A32()
	p.Machine.Order = f.Order
	if f.Order == binio.Big && f.Flags&littleEndianCode == 0 {
		p.Machine.Set, p.PlainSet = thumb.BigEndian(p.Machine.Set), thumb.BigEndian(p.PlainSet)
	}
	p.LLVM, p.Emulator, p.PoppingHook = OmitsThumbCalls, "qemu-arm", armHook
	p.C.MaxAlign, p.C.ShortEnums, p.C.LongDoubleSize = 8, true, 8
	attributes := contentsOf(f, ".ARM.attributes")
	p.MayBeCortexM, p.IsBaselineCortexM = true, thumb.ArchitectureOf(attributes).IsBaseline()
	p.MayHavePlain = !thumb.NamesProfileM(attributes)
	if f.Section(".note.ABI-tag") != nil || f.Section(".dynamic") != nil {
		p.KernelHelpers = helpersOnARM()
	}
	p.MayHaveModes = p.MayHavePlain
	if f.Order == binio.Little || f.Flags&littleEndianCode != 0 {
		p.Spell, p.SpellPlain = spellThumb, spellA32
	}
	p.OopsCalls = []string{"\x02\xdf", "\x02\x00\x00\xef"} // svc 2, in Thumb and in A32
	if !p.MayHavePlain {
		p.C.WidestAtomic = 4
	}
	p.Linking = Linking{
		KeepsCodeSize: true, HasMappingSymbols: true,
		Relocations: RelocationTypes{Absolute: 2, Global: 21, Slot: 22, Relative: 23, Indirect: 160, Copy: 20, TLSDescriptor: 13, ResolverWord: 1},
	}
}

func describeRISCV(p *Processor, f *elffile.File) {
	p.Machine = riscv.Machine(f.WordSize, riscv.ArchAttribute(contentsOf(f, ".riscv.attributes")))
	p.HasTrapVector, p.Spell = true, spellRISCV
	p.GlobalPointers = map[insn.Reg]string{riscv.GlobalPointer: "__global_pointer$"}
	p.LogsCallAddresses, p.OopsCalls = true, []string{"\x73\x00\x00\x00"} // ecall
	p.LLVM, p.Emulator = OmitsFewCalls, "qemu-riscv64"
	word := uint32(elf.R_RISCV_64)
	if f.WordSize == 4 {
		word, p.Emulator = uint32(elf.R_RISCV_32), "qemu-riscv32"
	}
	p.C = DataModel{MaxAlign: 16, WidestAtomic: 16, LongDoubleSize: 16, HasQuad: true}
	p.Linking = Linking{
		HasMappingSymbols: true,
		Relocations:       RelocationTypes{Absolute: word, Global: word, Slot: 5, Relative: 3, Indirect: 58, Copy: 4, TLSDescriptor: 12},
	}
}

func describeAVR(p *Processor, f *elffile.File) {
	const family, avr6, xmega6, xmega7 = 0x7f, 6, 106, 107 // those three have over 128 KiB of code
	p.ReturnAddressSize, p.PointerSize, p.C.HasShortDouble = 2, 2, true
	if slices.Contains([]uint32{avr6, xmega6, xmega7}, f.Flags&family) {
		p.ReturnAddressSize = 3
	}
}

func contentsOf(f *elffile.File, section string) []byte {
	if s := f.Section(section); s != nil {
		return f.Raw(s)
	}
	return nil
}

// largestXSAVE is the area that XSAVE writes on a processor with the tiles of AMX.
const largestXSAVE = 11008

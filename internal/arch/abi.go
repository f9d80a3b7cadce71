package arch

import (
	"cmp"
	"debug/elf"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/format/attributes"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// ABI is what a file records, outside its types, of the rules by which other code must call it. It maps a
// topic to a word for the choice. A choice that is not recorded, or that suits any other, is absent or empty.
type ABI map[string]string

// The topics that every ELF file has. The others mean something only between files for one machine.
const (
	TopicMachine   = "machine"
	TopicClass     = "ELF class"
	TopicByteOrder = "byte order"
)

// The topics that both a file's headers and a compiler's switches can settle.
const (
	topicConvention   = "calling convention"
	topicStructReturn = "small struct results"
	topicFloats       = "floating-point arguments"
	topicVectors      = "vector arguments"
	topicStack        = "stack alignment"
	topicWideChar     = "wchar_t"
)

// ABIOf reads a file's ELF header and build attributes.
func ABIOf(f *elffile.File) ABI {
	machine := f.Machine
	if machine == elf.EM_SPARC32PLUS { // more instructions, and the same calls
		machine = elf.EM_SPARC
	}
	floats := FloatABIOf(f)
	abi := ABI{
		TopicMachine:   strings.ToLower(strings.TrimPrefix(machine.String(), "EM_")),
		TopicClass:     strconv.Itoa(8*f.WordSize) + "-bit",
		TopicByteOrder: either(elf.Data(f.Data[elf.EI_DATA]) == elf.ELFDATA2MSB, "big-endian", "little-endian"),
		topicFloats:    floats.Passing,
		"long double":  floats.LongDouble,
	}
	const gnuVectors, gnuStructReturn = 8, 12
	switch f.Machine {
	case elf.EM_ARM:
		abi.readArm(f)
	case elf.EM_RISCV:
		abi.readRISCV(f)
	case elf.EM_MIPS:
		abi.readMIPS(f)
	case elf.EM_PPC64: // a file that does not say has the version that is usual for its byte order
		usual := either(abi[TopicByteOrder] == "big-endian", "elfv1", "elfv2")
		abi[topicConvention] = wordAt(uint64(f.Flags&3), usual, "elfv1", "elfv2")
	case elf.EM_PPC:
		abi[topicVectors] = attributeWord(f, "gnu", gnuVectors, "", "generic", "altivec", "spe")
		abi[topicStructReturn] = attributeWord(f, "gnu", gnuStructReturn, "", "registers", "memory")
	case elf.EM_S390:
		abi[topicVectors] = attributeWord(f, "gnu", gnuVectors, "", "soft", "hard")
	case elf.EM_AVR:
		const coreMask, tinyCore = 0x7f, 100
		abi[topicConvention] = either(f.Flags&coreMask == tinyCore, "avrtiny", "avr")
	case elf.EM_SH:
		const fdpic = 0x8000
		abi["function pointers"] = either(f.Flags&fdpic != 0, "descriptors", "addresses")
	}
	return abi
}

func (abi ABI) readArm(f *elffile.File) {
	const r9Use, wideChar, enumSize, wmmxArgs, halfFormat, fdpic = 14, 18, 26, 29, 38, 65
	abi[topicConvention] = either(f.Flags>>24 == 0, "apcs", "aapcs")
	abi["function pointers"] = either(f.Data[elf.EI_OSABI] == fdpic, "descriptors", "addresses")
	abi["register r9"] = attributeWord(f, "aeabi", r9Use, "general", "static base", "thread pointer")
	abi[topicWideChar] = attributeWord(f, "aeabi", wideChar, "", "", "2 bytes", "", "4 bytes")
	abi["enums"] = attributeWord(f, "aeabi", enumSize, "", "smallest", "int", "int")
	abi[topicVectors] = attributeWord(f, "aeabi", wmmxArgs, "standard", "iwmmxt")
	abi["__fp16"] = attributeWord(f, "aeabi", halfFormat, "", "ieee", "alternative")
}

func (abi ABI) readRISCV(f *elffile.File) {
	const embedded, stackAlign, atomics, x3Use = 8, 4, 14, 16
	abi[topicConvention] = either(f.Flags&embedded != 0, "rve", "rvi")
	if n, _ := attribute(f, "riscv", stackAlign); n != 0 {
		abi[topicStack] = strconv.FormatUint(n, 10) + " bytes"
	}
	abi["atomics"] = attributeWord(f, "riscv", atomics, "", "A6C", "", "A7") // A6S suits both
	abi["register x3"] = attributeWord(f, "riscv", x3Use, "", "global pointer", "shadow stack", "temporary")
}

func (abi ABI) readMIPS(f *elffile.File) {
	const n32, nan2008 = 0x20, 0x400
	unstated := either(f.WordSize == 8, "n64", either(f.Flags&n32 != 0, "n32", "o32"))
	abi[topicConvention] = cmp.Or(wordAt(uint64(f.Flags>>12&15), "", "o32", "o64", "eabi32", "eabi64"), unstated)
	if abi[topicFloats] != "soft" {
		abi["NaN"] = either(f.Flags&nan2008 != 0, "2008", "legacy")
	}
	if abi[topicConvention] == "o32" { // FPXX suits both
		abi["floating-point registers"] = wordAt(mipsFloatABI(f), "", "32-bit", "", "", "64-bit", "", "64-bit", "64-bit")
	}
}

// attribute returns a numeric build attribute, and whether the file has any of that vendor.
func attribute(f *elffile.File, vendor string, tag uint64) (uint64, bool) {
	if s := f.Section("." + either(vendor == "aeabi", "ARM", vendor) + ".attributes"); s != nil && s.InFile() {
		return attributes.Number(f.Raw(s), f.Order, vendor, tag)
	}
	return 0, false
}

func attributeWord(f *elffile.File, vendor string, tag uint64, words ...string) string {
	if n, ok := attribute(f, vendor, tag); ok {
		return wordAt(n, words...)
	}
	return ""
}

// CallingConvention returns "variant" for a function whose symbol says that it keeps or takes other registers
// than is usual, as those with vector arguments may, and otherwise "standard".
func CallingConvention(machine elf.Machine, s *elffile.Symbol) string {
	const variant = 0x80 // STO_AARCH64_VARIANT_PCS, STO_RISCV_VARIANT_CC
	return either((machine == elf.EM_AARCH64 || machine == elf.EM_RISCV) && s.Other&variant != 0, "variant", "standard")
}

// BorrowsAAPCS reports whether clang gives the DWARF code of pcs("aapcs") to the processor's vector conventions.
func BorrowsAAPCS(machine elf.Machine) bool { return machine == elf.EM_AARCH64 }

// AddressSpaces returns the keywords for the address classes of DWARF from 1 on, as gcc numbers them.
func AddressSpaces(machine elf.Machine) []string {
	switch machine {
	case elf.EM_386, elf.EM_X86_64:
		return []string{"__seg_fs", "__seg_gs"}
	case elf.EM_AVR:
		return []string{"__flash", "__flash1", "__flash2", "__flash3", "__flash4", "__flash5"}
	case elf.EM_RL78:
		return []string{"__near", "__far"}
	}
	return nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

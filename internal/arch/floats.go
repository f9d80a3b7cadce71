package arch

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/attributes"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// FloatABI is the choices about floating point that a file records outside its types. One that it does not is empty.
type FloatABI struct {
	Passing    string // "soft" if in integer registers, or else "hard", "single", "double" or "quad" by what registers take
	LongDouble string
}

// FloatABIOf reads a file's ELF flags or its build attributes.
func FloatABIOf(f *elffile.File) FloatABI {
	const armVFPArgs, gnuFloatABI = 28, 4
	attribute := func(section, vendor string, tag uint64) (uint64, bool) {
		if s := f.Section(section); s != nil && s.InFile() {
			return attributes.Number(f.Raw(s), f.Order, vendor, tag)
		}
		return 0, false
	}
	switch f.Machine {
	case elf.EM_ARM:
		if n, hasAttributes := attribute(".ARM.attributes", "aeabi", armVFPArgs); hasAttributes {
			return FloatABI{Passing: wordAt(n, "soft", "hard")}
		}
		return FloatABI{Passing: wordAt(uint64(f.Flags>>9&3), "", "soft", "hard")}
	case elf.EM_RISCV:
		return FloatABI{Passing: wordAt(uint64(f.Flags>>1&3), "soft", "single", "double", "quad")}
	case elf.EM_LOONGARCH:
		return FloatABI{Passing: wordAt(uint64(f.Flags&7), "", "soft", "single", "double")}
	case elf.EM_MIPS:
		const floatABIAt = 7
		if s := f.Section(".MIPS.abiflags"); s != nil && s.InFile() && len(f.Raw(s)) > floatABIAt {
			return FloatABI{Passing: wordAt(uint64(f.Raw(s)[floatABIAt]), "", "double", "single", "soft", "double", "double", "double", "double")}
		}
	case elf.EM_PPC, elf.EM_PPC64:
		n, _ := attribute(".gnu.attributes", "gnu", gnuFloatABI)
		return FloatABI{wordAt(n&3, "", "double", "soft", "single"), wordAt(n>>2&3, "", "ibm128", "ieee64", "ieee128")}
	}
	return FloatABI{}
}

func wordAt(n uint64, words ...string) string {
	if n >= uint64(len(words)) {
		return ""
	}
	return words[n]
}

package arch

import (
	"debug/elf"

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
	switch f.Machine {
	case elf.EM_ARM:
		if n, hasAttributes := attribute(f, "aeabi", armVFPArgs); hasAttributes {
			return FloatABI{Passing: wordAt(n, "soft", "hard")}
		}
		return FloatABI{Passing: wordAt(uint64(f.Flags>>9&3), "", "soft", "hard")}
	case elf.EM_RISCV:
		return FloatABI{Passing: wordAt(uint64(f.Flags>>1&3), "soft", "single", "double", "quad")}
	case elf.EM_LOONGARCH:
		return FloatABI{Passing: wordAt(uint64(f.Flags&7), "", "soft", "single", "double")}
	case elf.EM_MIPS:
		return FloatABI{Passing: wordAt(mipsFloatABI(f), "", "double", "single", "soft", "double", "double", "double", "double")}
	case elf.EM_PPC, elf.EM_PPC64:
		n, _ := attribute(f, "gnu", gnuFloatABI)
		return FloatABI{wordAt(n&3, "", "double", "soft", "single"), wordAt(n>>2&3, "", "ibm128", "ieee64", "ieee128")}
	}
	return FloatABI{}
}

func mipsFloatABI(f *elffile.File) uint64 {
	const floatABIAt = 7
	if s := f.Section(".MIPS.abiflags"); s != nil && s.InFile() && len(f.Raw(s)) > floatABIAt {
		return uint64(f.Raw(s)[floatABIAt])
	}
	return 0
}

func wordAt(n uint64, words ...string) string {
	if n >= uint64(len(words)) {
		return ""
	}
	return words[n]
}

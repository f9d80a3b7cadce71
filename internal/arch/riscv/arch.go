package riscv

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/attributes"
)

// isa is what must be known of a processor to tell what an encoding means.
type isa struct {
	wordSize uint8
	// Other extensions reuse the encodings of the compressed floating-point loads and stores.
	compressedSingles bool
	compressedDoubles bool
	fsdsp             bool // rather than Zcmp or Zcmt
	zcmp              bool
	zfinx             bool // floating point works in the general registers
}

func (set isa) rv64() bool { return set.wordSize == 8 }

// parseISA reads a string such as "rv32i2p1_m2p0_zca1p0_zcmp1p0" or "rv64gc".
func parseISA(wordSize int, arch string) isa {
	var letters string
	var names []string
	for part := range strings.SplitSeq(strings.ToLower(arch), "_") {
		part = strings.TrimPrefix(part, "rv")
		if i := strings.IndexAny(part, "zsx"); i >= 0 {
			name, _, _ := strings.Cut(strings.Map(digitToSpace, part[i:]), " ")
			part, names = part[:i], append(names, name)
		}
		letters += part
	}
	zce := slices.Contains(names, "zce")
	zcmp, zcmt := zce || slices.Contains(names, "zcmp"), zce || slices.Contains(names, "zcmt")
	doubles := strings.ContainsAny(letters, "dg") && !zcmp && !zcmt
	return isa{
		wordSize:          uint8(wordSize),
		compressedSingles: arch == "" || strings.ContainsAny(letters, "fdg"),
		compressedDoubles: arch == "" || doubles,
		fsdsp:             doubles,
		zcmp:              zcmp,
		zfinx:             slices.Contains(names, "zfinx") || slices.Contains(names, "zdinx"),
	}
}

func digitToSpace(r rune) rune {
	if r >= '0' && r <= '9' {
		return ' '
	}
	return r
}

// ArchAttribute returns the ISA string in the contents of a .riscv.attributes section,
// or "" if there is none or the section is damaged.
func ArchAttribute(section []byte) string {
	const tagArch = 5
	r := attributes.OfFile(section, "riscv")
	for r.Len() > 0 {
		switch tag := r.ULEB(); {
		case tag == tagArch:
			return strings.Clone(r.CString())
		case tag%2 == 1:
			r.CString()
		default:
			r.ULEB()
		}
	}
	return ""
}

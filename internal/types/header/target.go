package header

import (
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo/canon"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// target is the little of an ABI that decides a struct's natural layout.
type target struct {
	pointerSize uint64
	maxAlign    uint64 // a scalar is aligned to its size, up to this; 0 if the ABI is not known
	shortEnums  bool   // some compilers make an enum as small as its values allow
}

func targetOf(machine elf.Machine, pointerSize int) target {
	model := arch.For(machine, elffile.Target{WordSize: pointerSize}).C
	mayBeSmall := model.MaxAlign == 0 && pointerSize < 8 // a microcontroller that we do not know
	return target{pointerSize: uint64(pointerSize), maxAlign: model.MaxAlign, shortEnums: model.ShortEnums || mayBeSmall}
}

// alignment is in bytes. It is a range, for the sake of targets that are not known.
type alignment struct{ least, most uint64 }

func (t target) scalar(size uint64) alignment {
	natural := max(min(size&-size, 16), 1)
	switch {
	case t.maxAlign > 0:
		return alignment{min(natural, t.maxAlign), min(natural, t.maxAlign)}
	case t.pointerSize == 8:
		return alignment{min(natural, 8), natural}
	}
	return alignment{1, natural}
}

// scalarName returns C's name for an integer or float, or "" if it has none.
func (t target) scalarName(n *ctype.Type) string {
	if n.Kind == ctype.Float {
		return floatName(n)
	}
	name := cdecl.IntegerName(n)
	switch plain := strings.TrimPrefix(strings.TrimPrefix(name, "unsigned "), "signed "); {
	case n.Size == 0:
		return "void"
	case n.Flags&ctype.Bool != 0 && n.Size == 1:
		return "_Bool"
	case plain == "char" && n.Size == 1, plain == "long" && n.Size == max(t.pointerSize, 4), plain == "__int128" && n.Size == 16:
		return name
	case n.Size == 4 && t.pointerSize == 2: // an int has 16 bits
		return strings.Replace(canon.IntegerName(n.Size, n.Flags&ctype.Signed != 0), "int", "long", 1)
	case isWord(n.Size):
		return canon.IntegerName(n.Size, n.Flags&ctype.Signed != 0)
	}
	return ""
}

func floatName(n *ctype.Type) string {
	prefix, size := "", n.Size
	if isComplex(n) {
		prefix, size = "_Complex ", size/2
	}
	switch {
	case strings.HasSuffix(n.Name, "long double"):
		return prefix + "long double"
	case size == 4:
		return prefix + "float"
	case size == 8:
		return prefix + "double"
	}
	return ""
}

func isComplex(t *ctype.Type) bool {
	return t.Format == ctype.Complex || t.Format == ctype.DoubleComplex || t.Format == ctype.LongDoubleComplex
}

// isWord reports whether every target has an integer of that many bytes.
func isWord(size uint64) bool { return size == 1 || size == 2 || size == 4 || size == 8 }

// isBlob reports whether t is a scalar that can be written only as so many bytes.
func (t target) isBlob(n *ctype.Type) bool {
	return (n.Kind == ctype.Enum && !isWord(n.Size)) || ((n.Kind == ctype.Integer || n.Kind == ctype.Float) && t.scalarName(n) == "")
}

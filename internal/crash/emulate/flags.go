package emulate

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// Flags are Arm's. The comparisons of other processors are put in the same terms. The zero Flags are unknown.
type Flags struct {
	negative, zero, carry, overflow bool
	hasResult, hasAll               bool // the first two are known; all four are
}

// FlagsOfStatus returns those in Arm's xPSR or CPSR.
func FlagsOfStatus(status uint64) Flags {
	return Flags{status>>31&1 != 0, status>>30&1 != 0, status>>29&1 != 0, status>>28&1 != 0, true, true}
}

func mask(size uint64) uint64 { return ^uint64(0) >> (64 - 8*min(size, 8)) }

func signed(bits, size uint64) int64 { return binio.SignExtend(bits, int(8*min(size, 8))) }

func compare(a, b Number, size uint64) Flags {
	left, right, isKnown := a.Bits&mask(size), b.Bits&mask(size), a.IsKnown && b.IsKnown
	isNegative := signed(left-right, size) < 0
	return Flags{isNegative, left == right, left >= right, isNegative != (signed(left, size) < signed(right, size)), isKnown, isKnown}
}

func flagsOfResult(n Number, size uint64) Flags {
	f := compare(n, Known(0), size)
	f.hasAll = false
	return f
}

// Hold reports whether a condition holds, if the flags decide it.
func (f Flags) Hold(when insn.Cond) (holds, isKnown bool) {
	isKnown = f.hasAll
	switch when &^ 1 { // of each pair of opposites, the first
	case insn.Always:
		return true, true
	case insn.Equal:
		holds, isKnown = f.zero, f.hasResult
	case insn.Negative:
		holds, isKnown = f.negative, f.hasResult
	case insn.Below:
		holds = !f.carry
	case insn.Above:
		holds = f.carry && !f.zero
	case insn.Less:
		holds = f.negative != f.overflow
	case insn.Greater:
		holds = !f.zero && f.negative == f.overflow
	default:
		isKnown = false
	}
	return holds != (when&1 != 0), isKnown
}

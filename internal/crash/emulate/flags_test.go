package emulate

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func TestFlagsAgreeWithGoOnEachPairOfBytes(t *testing.T) {
	for pair := range 1 << 16 {
		a, b := uint8(pair>>8), uint8(pair)
		flags := compare(Known(0x700|uint64(a)), Known(uint64(b)), 1)
		for when, want := range map[insn.Cond]bool{
			insn.Equal: a == b, insn.Below: a < b, insn.Above: a > b,
			insn.Less: int8(a) < int8(b), insn.Greater: int8(a) > int8(b), insn.Negative: int8(a-b) < 0,
		} {
			got, isKnown := flags.Hold(when)
			if opposite, _ := flags.Hold(when.Not()); got != want || opposite == want || !isKnown {
				t.Fatalf("condition %d of %d and %d: got %v, and %v for its opposite", when, a, b, got, opposite)
			}
		}
	}
}

func TestResultDecidesOnlyZeroAndSign(t *testing.T) {
	flags := flagsOfResult(Known(0), 4)
	if holds, isKnown := flags.Hold(insn.Equal); !holds || !isKnown {
		t.Error("a result of 0 is not known to be equal")
	}
	if _, isKnown := flags.Hold(insn.Below); isKnown {
		t.Error("a result decides the carry")
	}
}

package arm64_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

var isSafeToFollow = insntest.Words(`casp?a?l?[bh]? (ld|st)(add|clr|eor|set|[su]m(ax|in)).* ld(a?x|ap)[rp][bh]? stl?x[rp][bh]? rev.* rbit cl[sz] crc32.*`)

func isFloat(mnemonic string) bool {
	return mnemonic[0] == 'f' && mnemonic != "fmov" && mnemonic != "fcsel"
}

// follow holds the moves of ordinary instructions, and of all floating point and Advanced SIMD, against qemu.
func follow(t *testing.T, lines []insntest.Line) {
	isVector := func(line insntest.Line) bool { return line.Code[3]&0x0e == 0x0e }
	vectors := slices.DeleteFunc(slices.Clone(lines), func(line insntest.Line) bool { return !isVector(line) || strings.HasPrefix(line.Text, "fml") })
	lines = runnable(lines, func(word string) bool { return isSafeToRun(word) || isSafeToFollow(word) })
	var load, save strings.Builder
	for v := range 32 {
		fmt.Fprintf(&load, "ldr q%d, [x0, %d]\n", v, insntest.LanesOffset+32*v)
		fmt.Fprintf(&save, "str q%d, [x30, %d]\n", v, insntest.LanesOffset+32*v)
	}
	withFlags, e := emulator()
	e.Frame = "movz x0, {record}>>16, lsl 16; movk x0, {record}&0xffff\n" + load.String() + e.Frame + save.String()
	withFlags.Follow(t, e, insntest.Sample(append(slices.DeleteFunc(lines, isVector), vectors...), 60), isFloat)
}

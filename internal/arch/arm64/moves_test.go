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
	withFlags.Follow(t, e, insntest.Sample(append(slices.DeleteFunc(lines, isVector), vectors...), 10), isFloat)
}

func TestMoves(t *testing.T) {
	arch.WithMoves().Table(t, `
		ldp q0, q1, [x1]             => v0.0 = [x1]:8; v0.1 = [x1+8]:8; v1.0 = [x1+16]:8; v1.1 = [x1+24]:8
		fmov d8, x19                 => v8.0 = x19:8; v8.1 = 0
		dup v0.2d, x1                => v0.0 = x1; v0.1 = x1
		movi v0.4s, 0                => v0.0 = 0; v0.1 = 0
		fadd d0, d1, d2              => v0.0 = ?; v0.1 = 0
		eor x0, x1, x2               => x0 = mix(x1, x2)
		casal x0, x1, [x2]           => t2 = [x2]:8; t3 = t2 or x1; [x2]:8 = t3; x0 = t2
		autia x1, x2                 =>
		mrs x0, tpidr_el0            => x0 = special 0xde82
		mrs x0, cntvct_el0           => x0 = ?
		msr vbar_el1, x0             => special 0xc600 = x0
		cpyp [x0]!, [x1]!, x2!       => copy x1 to x0, x2:1; t2 = ?; x0 = x0+t2; x1 = x1+t2; x2 = ?; flags
		addvl x0, sp, 1              => t2 = ?; x0 = sp+t2
		st1d z0.d, p0, [x0]          => t2 = ?; t3 = mix(v0.0, v0.1); [x0+t2]:8 = t3`)
}

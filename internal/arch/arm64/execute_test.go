package arm64_test

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

var isSafeToRun = insntest.Words(`(add|sub|and|bic|neg|adc|sbc)s? orr orn eor eon mvn mov[knz]? cm[pn] tst ccm[pn] ls[lr] asr ror extr [su]?bf.* [su]xt[bhw]
	[su]?m(add|sub|neg|ul)[lh]? [su]div cs.* cinc cinv cneg (ld|st)[ut]?rs?[bhw]? (ld|st)n?p ldpsw (ld|st)[1-4]r? fmov [su]mov fcvtz[su]
	swp.* ldadd.* cas[bh]? ldar[bh]? stlr[bh]? ldapurs?[bhw]? stlur[bh]?`)

// execute holds the operations of ordinary instructions against qemu.
func execute(t *testing.T, lines []insntest.Line) {
	withFlags, e := emulator()
	withFlags.Execute(t, e, insntest.Sample(runnable(lines, isSafeToRun), 40))
}

func runnable(lines []insntest.Line, isSafe func(string) bool) []insntest.Line {
	return slices.DeleteFunc(slices.Clone(lines), func(line insntest.Line) bool {
		operands := strings.Split(line.Operands(), ", ")
		isScalable := strings.ContainsAny(operands[0][:min(1, len(operands[0]))], "zp")
		loadsOneTwice := strings.HasPrefix(line.Text, "ld") && operands[0] == operands[1]
		return !isSafe(line.Mnemonic()) || isScalable || loadsOneTwice
	})
}

func emulator() (insntest.Arch, insntest.Emulator) {
	var load, save strings.Builder
	for i := 0; i < 30; i += 2 {
		fmt.Fprintf(&load, "ldp x%d, x%d, [x30, %d]\n", i, i+1, 8*i)
		fmt.Fprintf(&save, "stp x%d, x%d, [x30, %d]\n", i, i+1, 8*i)
	}
	const point = "movz x30, {record}>>16, lsl 16; movk x30, {record}&0xffff\n"
	withFlags := arch
	withFlags.Registers = append(slices.Clone(arch.Registers), "t0", "t1") // whose words the flags must come after
	return withFlags, insntest.Emulator{
		Command: "qemu-aarch64 -cpu max",
		Frame: point + "ldr x0, [x30, 272]; msr nzcv, x0; ldr x0, [x30, 248]; mov sp, x0\n" + load.String() + "ldr x30, [x30, 240]\n" +
			"{code}\nmsr tpidr_el0, x30\n" + point + save.String() +
			"mrs x0, tpidr_el0; mov x1, sp; stp x0, x1, [x30, 240]; mrs x0, nzcv; str x0, [x30, 272]\n",
		Finish: "mov x0, 1; ldr x1, ={record}; ldr x2, ={size}; mov x8, 64; svc 0; mov x0, 0; mov x8, 93; svc 0\n",
		Flags: func(a, b uint64) uint64 {
			difference, borrow := bits.Sub64(a, b, 0)
			_, zero := bits.Sub64(difference, 1, 0)
			return difference>>63<<31 | zero<<30 | (1-borrow)<<29 | (a^b)&(a^difference)>>63<<28
		},
	}
}

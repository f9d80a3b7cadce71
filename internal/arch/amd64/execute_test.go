package amd64_test

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

var isSafeToRun = insntest.Words(`add adc sub sbb and or xor cmp test inc dec neg not i?mul sh[lr]d? sa[lr] r[oc][lr] lea mov movabs mov[sz]x movsxd
	cmov.* set.. set. xchg xadd cmpxchg bswap bs[fr] cbw cwde? cdqe? cqo push pop leave enter movu?[dq] movup[sd] movdqu mov[hl]ps pmovmskb`)

// execute holds the operations of ordinary instructions against qemu.
func execute(t *testing.T, lines []insntest.Line) {
	arch.Execute(t, emulator(), insntest.Sample(runnable(lines, isSafeToRun), 100))
}

func runnable(lines []insntest.Line, isSafe func(string) bool) []insntest.Line {
	isSystemRegister := insntest.Words(`[c-gs]s [cd]r\d+ \?`)
	return slices.DeleteFunc(slices.Clone(lines), func(line insntest.Line) bool {
		_, operands := split(line)
		at := slices.IndexFunc(line.Code, func(b byte) bool { return b&0xfe == 0xf6 })
		isAlias := line.Mnemonic() == "test" && at >= 0 && at+1 < len(line.Code) && line.Code[at+1]&0x38 == 8 // that qemu lacks
		return isAlias || !isSafe(line.Mnemonic()) || slices.ContainsFunc(operands, isSystemRegister)
	})
}

func emulator() insntest.Emulator {
	var load, save strings.Builder
	for i, name := range names {
		fmt.Fprintf(&load, "mov %s, [{record}+%d]\n", name, 8*i)
		fmt.Fprintf(&save, "mov [{record}+%d], %s\n", 8*i, name)
	}
	return insntest.Emulator{
		Command: "qemu-x86_64 -cpu max",
		Frame: "mov rsp, {record}+128; popfq\n" + load.String() + "{code}\n" + save.String() +
			"mov rsp, {record}+136; pushfq; and qword ptr [rsp], 0x8c1\n",
		Finish: "mov eax, 1; mov edi, 1; mov esi, {record}; mov edx, {size}; syscall; mov eax, 60; xor edi, edi; syscall\n",
		Flags: func(a, b uint64) uint64 {
			difference, carry := bits.Sub64(a, b, 0)
			_, zero := bits.Sub64(difference, 1, 0)
			return carry | zero<<6 | difference>>63<<7 | (a^b)&(a^difference)>>63<<11
		},
	}
}

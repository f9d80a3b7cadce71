package amd64_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

var (
	isSafeToFollow = insntest.Words(`v?(p[a-z0-9]+|[a-z0-9]+[ps][sd]|mov[a-z]+|cvt.*|aes.*) v(broadcast|insert|extract|perm|zero).*
		andn bextr bls.* bzhi mulx rorx s[ah][lr]x ad[co]x bt[crs]? [lt]zcnt lahf cmpxchg16b`)
	isScalar = insntest.Words(`v.*s[sd] vcvt.*s[sd]2.*`)
	// qemu lacks these, or they trap.
	isUnsafeToFollow = insntest.Words(`popf.* pushf.* pause pconfig psmash pvalidate ptwrite prefetch.* movdir.* vpdp.* vpmadd52.* .*gather.* vfn?m(add|sub|addsub|subadd)[ps][sd]
		vpermil2.* vcvtne.* wrss. wruss. .*ssp. v?pcmp[ei]str.* vfrcz.* aes.*kl seamops cmps lss bt vpclmul.*`)
)

// follow holds the moves of the instructions that qemu has, which are those without XOP or EVEX, against it.
func follow(t *testing.T, lines []insntest.Line) {
	lines = runnable(lines, func(word string) bool { return isSafeToRun(word) || (isSafeToFollow(word) && !isUnsafeToFollow(word)) })
	lines = slices.DeleteFunc(lines, func(line insntest.Line) bool {
		isLongScalar := line.Code[0] == 0xc4 && line.Code[2]&4 != 0 && isScalar(line.Mnemonic())
		isMisread := line.Mnemonic() == "movbe" && line.Code[0] == 0x66 // qemu lets the prefix override REX.W
		return isLongScalar || isMisread || line.Code[0] == 0x62 || (line.Code[0] == 0x8f && line.Mnemonic() != "pop") || strings.Contains(line.Text, " mm") || strings.Contains(line.Text, ",mm")
	})
	var load, save strings.Builder
	for v := range 16 {
		fmt.Fprintf(&load, "vmovdqu ymm%d, [{record}+%d]\n", v, insntest.LanesOffset+32*v)
		fmt.Fprintf(&save, "vmovdqu [{record}+%d], ymm%d\n", insntest.LanesOffset+32*v, v)
	}
	e := emulator()
	e.Frame = load.String() + e.Frame + save.String()
	arch.Follow(t, e, insntest.Sample(lines, 40), insntest.Words(`v?(add|sub|mul|div|min|max|sqrt|hadd|hsub|addsub)[ps][sd]`))
}

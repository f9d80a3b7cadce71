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
	isFloat  = insntest.Words(`v?(add|sub|mul|div|min|max|sqrt|hadd|hsub|addsub)[ps][sd]`)
	// qemu lacks these, or they trap.
	isUnsafeToFollow = insntest.Words(`popf.* pushf.* pause pconfig psmash pvalidate ptwrite prefetch.* movdir.* vpdp.* vpmadd52.* .*gather.* vfn?m(add|sub|addsub|subadd)[ps][sd]
		vpermil2.* vcvtne.* wrss. wruss. .*ssp. v?pcmp[ei]str.* vfrcz.* aes.*kl seamops cmps lss bt vpclmul.*`)
)

// followable returns the instructions that qemu has, which are those without XOP or EVEX.
func followable(lines []insntest.Line) []insntest.Line {
	lines = runnable(lines, func(word string) bool { return isSafeToRun(word) || (isSafeToFollow(word) && !isUnsafeToFollow(word)) })
	return slices.DeleteFunc(lines, func(line insntest.Line) bool {
		isLongScalar := line.Code[0] == 0xc4 && line.Code[2]&4 != 0 && isScalar(line.Mnemonic())
		isMisread := line.Mnemonic() == "movbe" && line.Code[0] == 0x66 // qemu lets the prefix override REX.W
		return isLongScalar || isMisread || line.Code[0] == 0x62 || (line.Code[0] == 0x8f && line.Mnemonic() != "pop") || strings.Contains(line.Text, " mm") || strings.Contains(line.Text, ",mm")
	})
}

// follow holds the moves of instructions against qemu.
func follow(t *testing.T, lines []insntest.Line) {
	var load, save strings.Builder
	for v := range 16 {
		fmt.Fprintf(&load, "vmovdqu ymm%d, [{record}+%d]\n", v, insntest.LanesOffset+32*v)
		fmt.Fprintf(&save, "vmovdqu [{record}+%d], ymm%d\n", insntest.LanesOffset+32*v, v)
	}
	e := emulator()
	e.Frame = load.String() + e.Frame + save.String()
	arch.Follow(t, e, insntest.Sample(followable(lines), 8), isFloat)
}

func TestMoves(t *testing.T) {
	arch.WithMoves().Table(t, `
		movups xmm1, [rsi+8]         => t2 = [rsi+8]:8; t3 = [rsi+16]:8; v1.0 = t2; v1.1 = t3
		punpcklqdq xmm0, xmm1        => v0.1 = v1.0
		pxor xmm2, xmm2              => v2.0 = 0; v2.1 = 0
		paddq xmm0, xmm1             => t2 = v0.0+v1.0; t3 = v0.1+v1.1; v0.0 = t2; v0.1 = t3
		vmovdqa64 zmm17, zmm1        => v17.0 = v1.0; v17.1 = v1.1; v17.2 = v1.2; v17.3 = v1.3
		vpbroadcastq xmm16, rdi      => t2 = rdi:8; v16.0 = t2; v16.1 = t2; v16.2 = 0; v16.3 = 0
		vpcmpub k1, ymm16, [rdi], 1  => _ = [rdi]:32
		kmovq k1, rbx                => t2 = rbx:8; t3 = mix(t2, 0); t3 = mix(t3, bulk); t3 = mix(t3, bulk); bulk = mix(bulk, t3)
		movq rax, mm0                => rax = bulk:8
		xor rax, rbx                 => t2 = mix(rax, rbx); flags; rax = t2
		mov al, [rsi]                => t2 = [rsi]:1; rax = mix(rax, t2)
		popcnt rax, rbx              => rax = ?; flags
		mov rax, fs:0x28             => t2 = special 0x1; rax = [t2+40]:8
		call gs:[rbx+8]              => t2 = special 0x2; t2 = t2+rbx; t0 = [t2+8]:8; call t0
		lock cmpxchg [rdi], rsi      => t2 = [rdi]:8; t3 = t2; t4 = t3 or rsi; [rdi]:8 = t4; rax = t3:8; flags
		rep movsq                    => t2 = ?; copy rsi to rdi, rcx:8; rsi = rsi+rcx<<3; rdi = rdi+rcx<<3; rcx = ?
		rep stosq                    => t2 = ?; [rdi+t2]:8 = rax; rdi = rdi+rcx<<3; rcx = ?
		wrfsbase rdi                 => special 0x1 = rdi
		lidt [rax]                   => t2 = [rax+2]:8; special 0x3 = t2`)
}

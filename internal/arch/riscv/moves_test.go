package riscv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insntest"
)

var unsafeToFollow = regexp.MustCompile(`^(csr|ecall|(c\.)?ebreak|wfi|sfence|l\S+ zero,)`)

func TestMovesAgreeWithEmulator(t *testing.T) {
	for _, bits := range []int{32, 64} {
		t.Run(fmt.Sprint(bits), func(t *testing.T) {
			t.Parallel()
			arch, e := target(bits, common+"_d_c"), emulator(bits)
			// The frame parks x31 in f0, which is therefore left out.
			lines := slices.DeleteFunc(sweep(t, arch, 31, 1500), func(line insntest.Line) bool {
				isBoxed := line.Mnemonic() == "fsgnj.s" || (bits == 64 && (line.Mnemonic() == "flw" || line.Mnemonic() == "fmv.w.x")) // with ones above
				return unsafeToFollow.MatchString(line.Text) || strings.Contains(line.Text, "ft0") || isBoxed
			})
			each := func(mnemonic string) (text string) {
				for n := 1; n < 32; n++ {
					text += fmt.Sprintf("%s f%d, %d(x31)\n", mnemonic, n, n*4*bits/8)
				}
				return fmt.Sprintf("li x31, {record}+%d\n", insntest.LanesOffset) + text
			}
			e.Frame = each("fld") + e.Frame + each("fsd")
			arch.Follow(t, e, insntest.Sample(lines, 6), insntest.Words(`f(n?m?(add|sub)|min|max|sgnj.?)\..`))
		})
	}
}

func TestMoves(t *testing.T) {
	target(64, large).WithMoves().Table(t, `
		xor a0, a1, a2               => a0 = mix(a1, a2)
		sltu a0, a1, a2              => a0 = ?; a0 = a0 & 1
		fld fa0, 8(a1)               => v10.0 = [a1+8]:8
		fmv.x.d a0, fa0              => a0 = v10.0:8
		amoswap.d a0, a1, (a2)       => t2 = [a2]:8; [a2]:8 = a1; a0 = t2
		csrrw sp, mscratch, sp       => t2 = special 0x340; special 0x340 = sp; sp = t2
		csrw mtvec, a0               => special 0x305 = a0
		csrr a0, mstatus             => a0 = ?
		csrr a0, cycle               => a0 = ?
		vle64.v v8, (a1)             => t2 = ?; t3 = [a1+t2]:8; bulk = bulk or t3
		vse64.v v8, (a0)             => t2 = ?; [a0+t2]:8 = bulk
		vmv.v.x v8, a0               => bulk = mix(bulk, a0)`)
}

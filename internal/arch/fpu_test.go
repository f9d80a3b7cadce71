package arch

import (
	"encoding/hex"
	"testing"
)

// The encodings are the GNU assembler's.
func TestFloatTransfers(t *testing.T) {
	for _, c := range []struct {
		set, text, code string
		want            FloatTransfer
	}{
		{"thumb", "vldmia r0!, {s16-s31}", "b0ec108a", FloatTransfer{80, 16, 4, 0, 0, true}},
		{"thumb", "vstmdb r2!, {d8-d15}", "22ed108b", FloatTransfer{264, 8, 8, 2, -64, false}},
		{"thumb", "vldr s3, [r1, #-8]", "51ed021a", FloatTransfer{67, 1, 4, 1, -8, true}},
		{"thumb", "vmov r0, r1, d2", "51ec120b", FloatTransfer{}},
		{"arm", "vpop {d16-d31}", "200bfdec", FloatTransfer{272, 16, 8, 13, 0, true}},
		{"riscv", "flw fs2, 300(a0)", "0729c512", FloatTransfer{50, 1, 4, 10, 300, true}},
		{"riscv", "fsd fs3, -36(t0)", "27be32fd", FloatTransfer{51, 1, 8, 5, -36, false}},
		{"riscv", "c.flwsp fs0, 200(sp)", "2e64", FloatTransfer{40, 1, 4, 2, 200, true}},
		{"riscv", "c.fldsp ft1, 328(sp)", "b620", FloatTransfer{33, 1, 8, 2, 328, true}},
		{"riscv", "c.fswsp fa0, 140(sp)", "2ae7", FloatTransfer{42, 1, 4, 2, 140, false}},
		{"riscv", "c.fsdsp fa0, 264(sp)", "2aa6", FloatTransfer{42, 1, 8, 2, 264, false}},
		{"riscv", "c.flw fs1, 72(a1)", "a465", FloatTransfer{41, 1, 4, 11, 72, true}},
		{"riscv", "c.flw fs1, 20(a1)", "c469", FloatTransfer{41, 1, 4, 11, 20, true}},
		{"riscv", "c.fsd fa1, 136(s0)", "4ca4", FloatTransfer{43, 1, 8, 8, 136, false}},
		{"riscv", "c.lwsp a0, 8(sp)", "2245", FloatTransfer{}},
	} {
		code, _ := hex.DecodeString(c.code)
		decode := floatTransferOfARM
		if c.set == "riscv" {
			decode = floatTransferOfRISCV
		}
		if got := decode(code, c.set == "arm"); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.text, got, c.want)
		}
	}
}

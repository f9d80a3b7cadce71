package riscv

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/testkit"
)

func TestArchChoosesAmongSharedEncodings(t *testing.T) {
	const push, fsdsp, refused = "sp = sp-16; [sp+12]:4 = ra", "[sp+48]:8 = ?", ""
	for arch, want := range map[string]string{
		"rv32i2p1_m2p0_zca1p0_zcmp1p0":      push,
		"RV32IMAZCE":                        push,
		"rv32i2p1_f2p2_d2p2_zca1p0_zcmp1p0": push,
		"rv32i2p1_f2p2_d2p2_c2p0_zicsr2p0":  fsdsp,
		"rv32gc":                            fsdsp,
		"rv32i2p1_c2p0_zdinx1p0_xdsp1p0":    refused,
		"rv32i2p1_f2p2_d2p2_zca1p0_zcmt1p0": refused,
		"":                                  refused,
	} {
		var in insn.Inst
		got := refused
		if Machine(4, arch).Decode(&in, []byte{0x42, 0xb8}, 0, 0) {
			got = target(32, "c").Format(&in)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", arch, got, want)
		}
	}
}

func TestArchAttributeAgreesWithReadelf(t *testing.T) {
	dir := testkit.NewDir(t)
	dir.Write("a.c", "int a;")
	for _, compiler := range []string{"riscv64-unknown-elf-gcc -march=rv64gc", "clang --target=riscv32 -march=rv32imac_zcmp"} {
		dir.Do(compiler + " -c a.c")
		section := attributesOf(t, dir.Path("a.o"))
		arch := ArchAttribute(section)
		if listing := dir.Do("readelf -A a.o"); !strings.Contains(listing, `Tag_RISCV_arch: "`+arch+`"`) {
			t.Errorf("%s: got %q; readelf says\n%s", compiler, arch, listing)
		}
		for length := range section {
			if got := ArchAttribute(section[:length]); got != "" {
				t.Errorf("%s: %d bytes gave %q", compiler, length, got)
			}
		}
	}
}

func attributesOf(t *testing.T, path string) []byte {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	section, err := file.Section(".riscv.attributes").Data()
	if err != nil {
		t.Fatal(err)
	}
	return section
}

func FuzzArchAttribute(f *testing.F) {
	f.Add([]byte("A\x19\x00\x00\x00riscv\x00\x01\x0f\x00\x00\x00\x04\x10\x05rv32gc\x00"))
	f.Fuzz(func(t *testing.T, section []byte) {
		arch := ArchAttribute(section)
		if !strings.Contains(string(section), arch) {
			t.Errorf("%q is not in the section", arch)
		}
		Machine(4, arch)
	})
}

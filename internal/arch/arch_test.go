package arch_test

import (
	"debug/elf"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

func little(machine elf.Machine, wordSize int) *arch.Processor {
	return arch.For(machine, elffile.Target{WordSize: wordSize, Order: binio.Little})
}

func TestWhatCanBeAnalysed(t *testing.T) {
	for _, c := range []struct {
		processor                    *arch.Processor
		hasSet, hasMachine, hasLinux bool
	}{
		{little(elf.EM_X86_64, 8), true, true, true},
		{little(elf.EM_X86_64, 4), true, false, false},
		{little(elf.EM_AARCH64, 8), true, true, true},
		{arch.For(elf.EM_AARCH64, elffile.Target{WordSize: 8, Order: binio.Big}), true, false, false},
		{little(elf.EM_ARM, 4), true, true, false},
		{little(elf.EM_RISCV, 4), true, true, false},
		{little(elf.EM_RISCV, 8), true, true, false},
		{little(elf.EM_386, 4), true, true, false},
		{little(elf.EM_NONE, 8), false, false, false},
	} {
		p := c.processor
		if (p.Set != nil) != c.hasSet || (p.Machine != nil) != c.hasMachine || (p.Linux != nil) != c.hasLinux {
			t.Errorf("%s, %s: got %+v", p.Name, p.Target, p)
		}
	}
}

func TestDataModelIsThatOfClang(t *testing.T) {
	t.Parallel()
	for _, toolchain := range append(testkit.Toolchains(), testkit.OtherToolchains()...) {
		if !strings.HasPrefix(toolchain.Name, "clang") {
			continue
		}
		dir := testkit.NewDir(t)
		dir.Write("empty.c", "")
		dir.Do(toolchain.Command + " -c empty.c")
		f, err := elffile.Parse("empty.o", dir.Read("empty.o"))
		if err != nil {
			t.Fatal(err)
		}
		p := arch.Of(f)
		dir.Write("check.c", "#define POINTER "+strconv.Itoa(p.PointerSize)+"\n#define MOST "+strconv.FormatUint(p.C.MaxAlign, 10)+`
			#define CHECK(T) _Static_assert(_Alignof(T) == (sizeof(T) < MOST ? sizeof(T) : MOST), #T);
			CHECK(int) CHECK(long long) CHECK(double) CHECK(void *)
			_Static_assert(sizeof(void *) == POINTER, "pointer");`)
		dir.Do(toolchain.Command + " -fsyntax-only check.c")
	}
}

func TestEndsInCall(t *testing.T) {
	x86 := map[string]bool{
		"\xe8\x01\x02\x03\x04": true, "\xff\xd0": true, "\xff\x50\x08": true, "\xff\x14\x24": true, "\xff\x54\x24\x08": true,
		"\xff\x15\x01\x02\x03\x04": true, "\xff\x14\xc5\x01\x02\x03\x04": true, "\xff\x94\x24\x01\x02\x03\x04": true,
		"\xff\xe0": false, "\xe9\x01\x02\x03\x04": false, "\xff\xd0\x90": false, "\xff\x14": false,
	}
	a64 := map[string]bool{
		"\x01\x00\x00\x94": true,  // bl
		"\x20\x00\x3f\xd6": true,  // blr x1
		"\x3f\x08\x3f\xd6": true,  // blraaz x1
		"\x22\x08\x3f\xd7": true,  // blraa x1, x2
		"\x01\x00\x00\x14": false, // b
		"\xc0\x03\x5f\xd6": false, // ret
	}
	for p, cases := range map[*arch.Processor]map[string]bool{little(elf.EM_X86_64, 8): x86, little(elf.EM_386, 4): x86, little(elf.EM_AARCH64, 8): a64} {
		for code, want := range cases {
			padded := strings.Repeat("\x90", insn.LongestCall) + code
			if got := p.CallSet.EndsInCall([]byte(padded), 0x1000); got != want {
				t.Errorf("%s: %x: got %v", p.Name, code, got)
			}
		}
	}
}

func TestSignalReturnsAreThoseOfTheAssembler(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		target, source string
		want           bool
	}{
		{"x86_64", "mov $15, %rax; syscall", true},
		{"x86_64", "mov $15, %eax; syscall; hlt", true},
		{"x86_64", "mov $60, %eax; syscall", false},
		{"aarch64", "mov x8, #139; svc #0", true},
		{"aarch64", "mov x8, #139", false},
	} {
		dir := testkit.NewDir(t)
		dir.Write("a.s", c.source)
		dir.Do("clang -c a.s --target=" + c.target + "-linux-gnu")
		f, err := elffile.Parse("a.o", dir.Read("a.o"))
		if err != nil {
			t.Fatal(err)
		}
		if got := arch.Of(f).Linux.IsSignalReturn(f.Raw(f.Section(".text"))); got != c.want {
			t.Errorf("%s: got %v", c.source, got)
		}
	}
}

package thumb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

func target(triple, features string) insntest.Arch {
	flags := " --triple=" + triple + " --mattr=" + features
	return insntest.Arch{
		Machine:   Machine(),
		Registers: registerNames,
		Objdump:   "llvm-objdump" + flags,
		Assembler: "llvm-mc --filetype=obj" + flags,
		Preamble:  ".syntax unified\n.thumb\n.type _start, %function",
		Frame:     map[string]insn.Reg{"sp": sp, "r7": r0 + 7, "r11": r0 + 11},
		Flow:      flowOf,
		Check:     checkAgainstText,
	}
}

func mProfile() insntest.Arch {
	return target("thumbv8.1m.main-none-eabi", "+mve.fp,+fp64,+8msecext,+pacbti,+lob")
}

func aProfile() insntest.Arch {
	return target("thumbv7a-none-eabi", "+neon,+vfp4,+hwdiv,+mp")
}

func library(t testing.TB, flags, name string) string {
	return strings.TrimSpace(testkit.NewDir(t).Do("arm-none-eabi-gcc -mthumb " + flags + " -print-file-name=" + name))
}

func TestLibraries(t *testing.T) {
	for flags, names := range map[string]string{
		"-march=armv6s-m":                            "libc.a libgcc.a",
		"-march=armv7-m":                             "libc.a libgcc.a",
		"-march=armv7e-m+fp -mfloat-abi=hard":        "libm.a",
		"-march=armv8-m.base":                        "libgcc.a",
		"-march=armv8-m.main+fp.dp -mfloat-abi=hard": "libc.a libgcc.a",
		"-march=armv8.1-m.main+mve -mfloat-abi=hard": "libgcc.a",
	} {
		for name := range strings.FieldsSeq(names) {
			t.Run(flags+" "+name, func(t *testing.T) {
				t.Parallel()
				mProfile().Compare(t, library(t, flags, name))
			})
		}
	}
}

// The A profile's C library is left out, as some of it is A32.
func TestAProfileLibrary(t *testing.T) {
	t.Parallel()
	aProfile().Compare(t, library(t, "-march=armv7-a+simd -mfloat-abi=hard", "libm.a"))
}

// sweep disassembles every step-th narrow encoding, and seeded wide ones from each part of the space.
// IT is left out, so that each instruction stands alone.
func sweep(t *testing.T, arch insntest.Arch, step, wide int) []insntest.Line {
	var source strings.Builder
	for code := 0; code < 0xe800; code += step {
		if code>>8 != 0xbf || code&0xf == 0 {
			fmt.Fprintf(&source, ".inst.n %#x\n", code)
		}
	}
	// MVE's reductions are few among its arithmetic, and so have a part of their own.
	parts := [][2]uint32{{0xef80_0e10, 0xee80_0e00}}
	for top := uint32(0xe8); top <= 0xff; top++ {
		parts = append(parts, [2]uint32{0xff00_0000, top << 24})
	}
	for _, part := range parts {
		for _, code := range insntest.RandomWords(wide, part[0], part[1]) {
			fmt.Fprintf(&source, ".inst.w %#x\n", code)
		}
	}
	return canonical(t, arch, arch.Assemble(t, source.String()))
}

// canonical keeps the branches, and the lines that the assembler turns back into the same bytes.
// That drops most of the unpredictable encodings, which objdump prints all the same.
func canonical(t *testing.T, arch insntest.Arch, lines []insntest.Line) []insntest.Line {
	var source strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&source, withoutComment(line))
	}
	dir := testkit.NewDir(t)
	dir.Write("again.s", source.String())
	flags := strings.Fields(arch.Objdump + " --show-encoding again.s")[1:]
	encodings := map[string]bool{}
	for line := range strings.Lines(dir.Try("llvm-mc", flags...).Stdout) {
		_, encoding, _ := strings.Cut(line, "encoding: ")
		encodings[strings.ReplaceAll(encoding, ",", " ")] = true
	}
	return slices.DeleteFunc(lines, func(line insntest.Line) bool {
		return !encodings[fmt.Sprintf("[% #x]\n", line.Code)] && !strings.Contains(line.Text, " <")
	})
}

func TestAnyEncodingAgreesWithObjdump(t *testing.T) {
	for name, arch := range map[string]insntest.Arch{"M": mProfile(), "A": aProfile()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arch.MayRefuse = func(line insntest.Line) bool { return mayRefuse.MatchString(line.Text) }
			arch.CompareLines(t, slices.DeleteFunc(sweep(t, arch, 5, 1500), func(line insntest.Line) bool {
				return reassigned.MatchString(line.Text)
			}))
		})
	}
}

var (
	// reassigned matches what only old processors take in this way, or none.
	reassigned = regexp.MustCompile(`^((cdp|ldc|stc)\w* p(8|9|1\d)|m(cr|rc|crr|rrc)2? p(8|9|1[0-3])|(vmov|ldm)\S* pc),`)
	// mayRefuse matches the system instructions that are left out, and most that are unpredictable.
	mayRefuse = regexp.MustCompile(`^(bfl?x?|bfcsel|srs\w*|rfe\w*|setend|cps\S*|bxj) |\bpc\b|d0,.*d31`)
)

const frame = `
	movw r0, #:lower16:{record}; movt r0, #:upper16:{record}
	ldr r1, [r0, #60]; msr APSR_nzcvq, r1
	ldr sp, [r0, #52]; ldr lr, [r0, #56]; ldm r0, {r0-r12}
	{code}
	vmov s0, r0
	movw r0, #:lower16:{record}; movt r0, #:upper16:{record}
	stm r0, {r0-r12}; vstr s0, [r0]; str sp, [r0, #52]; str lr, [r0, #56]
	mrs r1, APSR; and r1, #0xf0000000; str r1, [r0, #60]
`

const finish = `
	mov r0, #1; ldr r1, ={record}; ldr r2, ={size}; mov r7, #4; svc 0
	mov r0, #0; mov r7, #1; svc 0
`

// nzcv returns the flags of a - b.
func nzcv(a, b uint64) (flags uint64) {
	x, y := uint32(a), uint32(b)
	overflows := int64(int32(x))-int64(int32(y)) != int64(int32(x-y))
	for i, set := range []bool{overflows, x >= y, x == y, int32(x-y) < 0} {
		if set {
			flags |= 1 << (28 + i)
		}
	}
	return flags
}

// unsafeToRun matches what traps in a user's process or may be unpredictable,
// and the loads for which no operation shows the address.
var unsafeToRun = regexp.MustCompile(`^(svc|bkpt|cps|v?m(rs|sr)|mr?[rc][rc]|cdp|ldc|stc|wf[ie]|st[rl]ex|vld|vpop|fldm)|` +
	`\bpc\b|(\.w|db) .*\{\w+\}`)

func TestOperationsAgreeWithEmulator(t *testing.T) {
	t.Parallel()
	arch := aProfile()
	lines := slices.DeleteFunc(sweep(t, arch, 13, 1000), func(line insntest.Line) bool {
		vectorsOnly := line.Text[0] == 'v' && writtenBy(line.Text) == 0 && !stores.MatchString(line.Text)
		return vectorsOnly || unsafeToRun.MatchString(line.Text)
	})
	emulator := insntest.Emulator{Command: "qemu-arm -cpu cortex-a15", Frame: frame, Finish: finish, Flags: nzcv}
	arch.Execute(t, emulator, insntest.Sample(lines, 30))
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	machine, in := Machine(), insn.Inst{Ops: make([]insn.Op, 0, 32)}
	pop := []byte{0xbd, 0xe8, 0xf0, 0x8f}
	if n := testing.AllocsPerRun(10, func() { machine.Decode(&in, pop, 0, 0) }); n != 0 || len(in.Ops) != 10 {
		t.Errorf("%v allocations for %d operations", n, len(in.Ops))
	}
}

func FuzzDecode(f *testing.F) {
	mProfile().Fuzz(f, []byte{0x10, 0xb5}, []byte{0xbd, 0xe8, 0xf0, 0x8f}, []byte{0x2d, 0xed, 0x04, 0x8b}, []byte{0xdf, 0xe8, 0x03, 0xf0})
}

func BenchmarkDecode(b *testing.B) {
	mProfile().Benchmark(b, library(b, "-march=armv7-m", "libc.a"))
}

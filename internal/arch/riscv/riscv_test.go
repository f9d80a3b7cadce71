package riscv

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

const (
	common   = "m_a_f_zba_zbb_zbs_zbc"
	embedded = common + "_zca_zcb_zcmp_zicond"
	large    = common + "_d_q_c_v_h_zfh_zfa_zcb_zicond_zicbom_zicboz_zabha_zawrs_svinval"
)

// target takes the extensions separated by underscores.
func target(bits int, extensions string) insntest.Arch {
	flags := fmt.Sprintf(" --triple=riscv%d --mattr=+%s", bits, strings.ReplaceAll(extensions, "_", ",+"))
	return insntest.Arch{
		Machine:   Machine(bits/8, fmt.Sprintf("rv%di_%s", bits, extensions)),
		Registers: registerNames,
		Objdump:   "llvm-objdump -M no-aliases" + flags,
		Assembler: "llvm-mc --filetype=obj" + flags,
		Frame:     map[string]insn.Reg{"sp": sp, "s0": s0},
		Flow:      flowOf,
		Check:     checkAgainstText,
	}
}

func library(t testing.TB, flags, name string) string {
	dir := testkit.NewDir(t)
	gcc := "riscv64-unknown-elf-gcc " + flags
	if name == "libgcc.a" {
		return strings.TrimSpace(dir.Do(gcc + " -print-libgcc-file-name"))
	}
	path := filepath.Join("/usr/lib/picolibc/riscv64-unknown-elf/lib", strings.TrimSpace(dir.Do(gcc+" -print-multi-directory")), name)
	if _, err := os.Stat(path); err != nil {
		testkit.Missing(t, "picolibc for RISC-V")
	}
	return path
}

func TestLibraries(t *testing.T) {
	for flags, arch := range map[string]insntest.Arch{
		"-march=rv32imac -mabi=ilp32":   target(32, "m_a_c"),
		"-march=rv64imafdc -mabi=lp64d": target(64, "m_a_f_d_c"),
	} {
		for _, name := range []string{"libc.a", "libgcc.a"} {
			t.Run(flags+" "+name, func(t *testing.T) {
				t.Parallel()
				arch.Compare(t, library(t, flags, name))
			})
		}
	}
}

// sweep disassembles every step-th compressed encoding, and seeded ones of each major opcode.
func sweep(t *testing.T, arch insntest.Arch, step, perOpcode int) []insntest.Line {
	var source strings.Builder
	for code := 0; code <= 0xffff; code += step {
		if code&3 != 3 {
			fmt.Fprintf(&source, ".insn 2, %#x\n", code)
		}
	}
	for opcode := uint32(3); opcode < 0x80; opcode += 4 {
		if longer := opcode&0x1f == 0x1f; longer {
			continue
		}
		for _, code := range insntest.RandomWords(perOpcode, 0x7f, opcode) {
			fmt.Fprintf(&source, ".insn 4, %#x\n", code)
		}
	}
	return arch.Assemble(t, source.String())
}

func isReservedMove(line insntest.Line) bool {
	first, second, _ := strings.Cut(line.Operands(), ", ")
	return line.Mnemonic() == "cm.mvsa01" && first == second
}

func TestAnyEncodingAgreesWithObjdump(t *testing.T) {
	for _, bits := range []int{32, 64} {
		for _, extensions := range []string{embedded, large} {
			t.Run(fmt.Sprint(bits, extensions), func(t *testing.T) {
				t.Parallel()
				arch := target(bits, extensions)
				arch.MayRefuse = isReservedMove
				arch.CompareLines(t, sweep(t, arch, 5, 1000))
			})
		}
	}
}

// emulator keeps x31 in a floating-point register while x31 points to the record.
func emulator(bits int) insntest.Emulator {
	size, width := bits/8, map[int]string{32: "w", 64: "d"}[bits]
	each := func(mnemonic string, last int) (text string) {
		for n := 1; n <= last; n++ {
			text += fmt.Sprintf("%s%s x%d, %d(x31)\n", mnemonic, width, n, n*size)
		}
		return text
	}
	return insntest.Emulator{
		Command: fmt.Sprint("qemu-riscv", bits),
		Frame: "li x31, {record}\n" + each("l", 31) + "{code}\n" +
			fmt.Sprintf("fmv.%s.x f0, x31\nli x31, {record}\nfs%[1]s f0, %d(x31)\n", width, 31*size) + each("s", 30),
		Finish: "li a0, 1; li a1, {record}; li a2, {size}; li a7, 64; ecall; li a0, 0; li a7, 93; ecall\n",
	}
}

// unsafeToRun matches what traps in a user's process, and loads for which no operation shows the address.
var unsafeToRun = regexp.MustCompile(`^(csr|ecall|(c\.)?ebreak|wfi|sfence|(c\.)?fl[wd]|l\S+ zero,)`)

func TestOperationsAgreeWithEmulator(t *testing.T) {
	for _, bits := range []int{32, 64} {
		t.Run(fmt.Sprint(bits), func(t *testing.T) {
			t.Parallel()
			arch := target(bits, common+"_d_c")
			lines := slices.DeleteFunc(sweep(t, arch, 7, 2000), func(line insntest.Line) bool { return unsafeToRun.MatchString(line.Text) })
			arch.Execute(t, emulator(bits), insntest.Sample(lines, 8))
		})
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	machine, in := Machine(4, "rv32i_zcmp"), insn.Inst{Ops: make([]insn.Op, 0, 32)}
	push := []byte{0xf2, 0xb8}
	if n := testing.AllocsPerRun(10, func() { machine.Decode(&in, push, 0, 0) }); n != 0 || len(in.Ops) != 14 {
		t.Errorf("%v allocations for %d operations", n, len(in.Ops))
	}
}

var seeds = [][]byte{{0x82, 0x80}, {0xf2, 0xb8}, {0x13, 0x01, 0x01, 0xff}, {0xe7, 0x80, 0x00, 0x00}}

func FuzzDecode32(f *testing.F) { target(32, "m_zfinx_zdinx_zcmp").Fuzz(f, seeds...) }
func FuzzDecode64(f *testing.F) { target(64, large).Fuzz(f, seeds...) }

func BenchmarkDecode(b *testing.B) {
	target(64, large).Benchmark(b, library(b, "-march=rv64imafdc -mabi=lp64d", "libc.a"))
}

package xtensa

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/insntest"
	"github.com/innards-dev/innards/internal/testkit"
)

var (
	isCall         = insntest.Words(`callx?\d+`)
	isJump         = insntest.Words(`jx? b[^r].* loop.+`)
	isReturn       = insntest.Words(`retw?(\.n)?`)
	isLeave        = insntest.Words(`rf[ei] rf[du]e rfw[ou]`)
	isStop         = insntest.Words(`ill(\.n)?`)
	hasHiddenInput = insntest.Words(`sll sr[acl] mov..z`)
	isFloat        = insntest.Words(`.*\.s`)
)

func flowOf(line insntest.Line) insn.Flow {
	switch mnemonic := line.Mnemonic(); {
	case isCall(mnemonic):
		return insn.Call
	case isJump(mnemonic):
		return insn.Jump
	case isReturn(mnemonic):
		return insn.Return
	case isLeave(mnemonic):
		return insn.Leave
	case isStop(mnemonic):
		return insn.Stop
	}
	return insn.Next
}

// checkTarget holds the addresses that are not those of a jump against the text.
func checkTarget(line insntest.Line, in *insn.Inst) error {
	got := in.Target
	switch {
	case line.Relocated:
		return nil
	case line.Mnemonic() == "l32r":
		got = uint64(in.Ops[len(in.Ops)-1].Imm)
	case !in.StartsLoop:
		return nil
	}
	if want, _ := line.Target(); uint32(want) != uint32(got) {
		return fmt.Errorf("the address is %#x", got)
	}
	return nil
}

func target(machine *insn.Machine, objdump string) insntest.Arch {
	var names []string
	for n := range 16 {
		names = append(names, fmt.Sprint("a", n))
	}
	return insntest.Arch{
		Machine:   machine,
		Registers: append(names, "callerSP", "kept8", "kept9", "kept10", "kept11"),
		Objdump:   objdump,
		Assembler: "xtensa-lx106-elf-as --text-section-literals",
		Frame:     map[string]insn.Reg{"a1": sp},
		Flow:      flowOf,
		Check:     checkTarget,
	}
}

func esp8266() insntest.Arch { return target(Call0(), "xtensa-lx106-elf-objdump") }

func esp32() insntest.Arch {
	a := target(Windowed(), "llvm-objdump --mcpu=esp32")
	a.Assembler = "llvm-mc --filetype=obj --triple=xtensa --mcpu=esp32"
	return a
}

func TestLibraries(t *testing.T) {
	const picolibc = "/usr/lib/xtensa-lx106-elf/lib/libc.a"
	if _, err := os.Stat(picolibc); err != nil {
		testkit.Missing(t, "picolibc for Xtensa")
	}
	libgcc := strings.TrimSpace(testkit.NewDir(t).Do("xtensa-lx106-elf-gcc -print-libgcc-file-name"))
	a := esp8266()
	a.Frame = nil                                                                    // a1 is also an address
	a.MayRefuse = func(line insntest.Line) bool { return line.Mnemonic() == "excw" } // as objdump calls data that it cannot read
	for _, library := range []string{picolibc, libgcc} {
		a.Compare(t, library)
	}
}

// sweep disassembles seeded encodings of each group, each under a label of its own so that objdump stays in step.
func sweep(t *testing.T, each int) []insntest.Line {
	var source strings.Builder
	source.WriteString("nop\n") // LLVM 22 may crash if it does not know the very first
	add := func(mask, value uint32, count int) {
		for _, code := range insntest.RandomWords(count, mask, value) {
			fmt.Fprintf(&source, "at%d: .byte %d, %d", source.Len(), byte(code), byte(code>>8))
			if lengthOf(byte(code)) == 3 {
				fmt.Fprintf(&source, ", %d", byte(code>>16))
			}
			source.WriteByte('\n')
		}
	}
	for op0 := range uint32(14) {
		add(15, op0, 8*each)
	}
	for ops := range uint32(256) {
		add(0xff000f, ops<<16, each/4)
	}
	add(0xff000f, 0, 4*each)
	seen := ""
	return slices.DeleteFunc(esp32().Assemble(t, source.String()), func(line insntest.Line) bool {
		isRest := line.Symbol == seen || line.Follows
		seen = line.Symbol
		return isRest || int(line.Code[0]>>3&1)+len(line.Code) != 3
	})
}

// isLeftOut matches MAC16, the ESP32's own instructions, the debugger's, and what makes loops or frames in unusual ways.
var isLeftOut = regexp.MustCompile(`^(u?mul[as]?\.(aa|ad|da|dd)|ld(inc|dec)|f64|[ls]ddr32|rfd[od]|[wx]sr \w+, l(beg|end)|entry a([^1]|1\d)|slli .*, 32)`)

func TestAnyEncodingAgreesWithObjdump(t *testing.T) {
	a := esp32()
	a.MayRefuse = func(line insntest.Line) bool { return isLeftOut.MatchString(line.Text) }
	// Addresses wrap round below 0, in objdump at 64 bits or not at all.
	a.CompareLines(t, slices.DeleteFunc(sweep(t, 200), func(line insntest.Line) bool {
		return strings.Contains(line.Text, "0xffffffff") || (line.Mnemonic() == "l32r" && 4*(0x100-uint64(line.Code[2]))<<8 > line.Address)
	}))
}

// emulator keeps a15 in the thread pointer while that holds the record's address.
func emulator() insntest.Emulator {
	each := func(mnemonic string, last int) (text string) {
		for n := 0; n <= last; n++ {
			text += fmt.Sprintf("%s a%d, a15, %d\n", mnemonic, n, 4*n)
		}
		return text
	}
	const point, threadPointer = "j 1f\n.literal_position\n1: movi a15, {record}\n", 231
	keep := fmt.Sprintf(".byte 0xf0, %d, 0xf3\n", threadPointer)     // wur a15
	fetch := fmt.Sprintf(".byte 0x70, %d, 0xe3\n", threadPointer>>4) // rur a0
	return insntest.Emulator{
		Command: "qemu-xtensa -cpu dc233c",
		Frame:   point + each("l32i", 15) + "{code}\n" + keep + point + each("s32i", 14) + fetch + "s32i a0, a15, 60\n",
		Finish:  point + "mov a3, a15; movi a6, 1; movi a4, {size}; movi a2, 13; syscall; movi a6, 0; movi a2, 118; syscall\n",
		Flags:   func(_, _ uint64) uint64 { return 0 }, // it has none, but min and max are described with them
		Linker:  "xtensa-lx106-elf-ld --no-relax -Ttext=0x400000",
	}
}

// unsafeToRun matches what traps in a user's process, turns the window, or needs memory that the record does not give.
var unsafeToRun = regexp.MustCompile(`^([rwx][su]r|r(sil|otw|er)|wer|entry|movsp|loop|l32r|[ls]32e|[ls]s[ix]|s32c1i|s32nb|syscall|simcall|break|waiti|quo|rem|` +
	`.*tlb|i[hiap][iuf]|d[hip]|mul[us]h|u?mul[as]?\.(aa|ad|da|dd)|ld(inc|dec)|[ls]ddr|f64|(and|or|xor)b|a(ny|ll)[48]|mov[ft]|[rw]fr)`)

func TestOperationsAgreeWithEmulator(t *testing.T) {
	lines := slices.DeleteFunc(sweep(t, 60), func(line insntest.Line) bool {
		return unsafeToRun.MatchString(line.Text) || isFloat(line.Mnemonic()) || flowOf(line) != insn.Next
	})
	a := esp8266()
	a.Execute(t, emulator(), insntest.Sample(lines, 12))
	// A record has no place for the amount of a shift, or for the condition of a move.
	lines = slices.DeleteFunc(lines, func(line insntest.Line) bool { return hasHiddenInput(line.Mnemonic()) })
	a.Follow(t, emulator(), insntest.Sample(lines, 6), isFloat)
}

func TestBranches(t *testing.T) {
	esp32().Table(t, `
		top: beqi a2, -1, top => local compare a2, -1:4; jump 0x0 if ==
		bgeui a2, 65536, top => local compare a2, 65536:4; jump 0x0 if >=u
		bltui a3, 12, top => local compare a3, 12:4; jump 0x0 if <u
		bgez a2, top => local compare a2, 0:4; jump 0x0 if >=
		bltu a2, a3, top => local compare a2, a3:4; jump 0x0 if <u
		bge a2, a3, top => local compare a2, a3:4; jump 0x0 if >=
		bne a2, a3, top => local compare a2, a3:4; jump 0x0 if !=
		bbsi a2, 17, top => jump 0x0 if ?
	`)
}

func TestFloatsMove(t *testing.T) {
	esp32().WithMoves().Table(t, `
		wfr f3, a4 => v3.0 = a4
		rfr a4, f3 => a4 = v3.0
		ssi f3, a1, 8 => [a1+8]:4 = v3.0
		lsx f3, a2, a3 => v3.0 = [a2+a3]:4
		lsip f3, a2, 4 => t0 = a2+4; t1 = a2 or t0; v3.0 = [t1]:4; a2 = t0
		movnez.s f1, f2, a3 => v1.0 = v2.0 or v1.0
	`)
}

func TestCall0RefusesWindows(t *testing.T) {
	var in insn.Inst
	for _, line := range esp32().Assemble(t, "top: entry a1, 32\ncall8 top\ncallx4 a2\nmovsp a1, a2\nretw") {
		if Call0().Decode(&in, line.Code, line.Address, 0) {
			t.Errorf("%s is accepted", line.Text)
		}
	}
}

func FuzzDecode(f *testing.F) {
	esp32().Fuzz(f, []byte{0x36, 0x41, 0}, []byte{0x1d, 0xf0}, []byte{0xd0, 0x04, 0}, []byte{0x76, 0x84, 3}, []byte{0x81, 0x91, 0xf9})
}

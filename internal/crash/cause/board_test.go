package cause

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"testing"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/testkit"
)

// explainBoard links some assembly at 0x1000, and returns its cause in one line. The main stack is the upper half of 2 KiB at 0x20000000.
func explainBoard(t *testing.T, compiler, source, registers string, words map[int]uint32) string {
	t.Helper()
	d := testkit.NewDir(t)
	d.Write("fw.s", source+"\n.global __StackLimit, __StackTop; __StackLimit = 0x20000400; __StackTop = 0x20000800\n")
	d.Do(compiler + " -nostdlib -Wl,-Ttext=0x1000,-e,0x2000 fw.s -o fw.elf")
	memory := make([]byte, 0x800)
	for at, word := range words {
		binary.LittleEndian.PutUint32(memory[at:], word)
	}
	board, err := target.Open(target.Options{
		Files: []string{d.Path("fw.elf")}, Printed: d.Write("registers.txt", registers),
		Memory: []target.MemoryFile{{Address: 0x2000_0000, Path: d.Write("ram.bin", string(memory))}},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer board.Close()
	c := Find(board, unwind.New(board, board.Processor, status.Log{}), nil)
	if c == nil {
		return "none"
	}
	return fmt.Sprintf("%s: %s: %s [%s] from %s.", c.Kind, c.Detail, c.Message, c.Instruction, c.InferredFrom)
}

func TestFaultRegistersAreHeldAgainstTheInstruction(t *testing.T) {
	const busError, division, undefined, limit = 1<<9 | 1<<15, 1 << 25, 1 << 16, 1 << 20
	for _, c := range []struct {
		name, code     string
		r0, cfsr, bfar uint32
		want           string
	}{
		{"a store", "str r1, [r0]", 0x5000_0000, busError, 0x5000_0000, `^bad-address: writing to 0x50000000.* from \.$`},
		{"a store, and an older address", "str r1, [r0]", 0x5000_0000, busError, 0x6000_0000, `from CFSR alone`},
		{"a store after a division", "str r1, [r0]", 0x5000_0000, busError | division, 0x5000_0000, `^bad-address.*from before, a division.* from \.$`},
		{"a division after a store", "udiv r1, r1, r0", 0, busError | division, 0x5000_0000, `^arithmetic.*from before, a precise.* from \.$`},
		{"a division by 3", "udiv r1, r1, r0", 3, division, 0, `from CFSR alone`},
		{"a trap after both", "udf 1", 0, busError | division | undefined, 0, `^illegal-instruction.* from \.$`},
		{"no bit that fits", "adds r1, r0", 0, division | undefined, 0, `earlier faults`},

		{"a stack that grows", "sub r0, sp, r0; mov sp, r0", 0x2000_03f0, limit, 0, `^stack-overflow: of the main stack`},
		{"a wild sp", "mov sp, r0", 8, limit, 0, `^fault: the stack pointer was set to a bad value, 0x8:`},
		{"an sp just below the stack", "mov sp, r0", 0x2000_03f0, limit, 0, `^fault: an overflow or a bad stack pointer, 0x200003f0:`},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The last instruction of the code is at 0x1020, and its exception's frame at 0x20000700.
			before, last := "", c.code
			if m := regexp.MustCompile(`(.*); (.*)`).FindStringSubmatch(c.code); m != nil {
				before, last = ".org 0x1c; "+m[1], m[2]
			}
			source := `.syntax unified; .thumb; .type handler, %function; handler: b handler; .size handler, 2
				.org 0x1c; .type work, %function; work: ` + before + "; .org 0x20; " + last + "; bx lr; .size work, . - work"
			registers := fmt.Sprintf("pc 0x1000\nsp 0x20000700\nlr 0xfffffff9\nxpsr 0x1000003\nmsplim 0x20000400\ncfsr %#x\nbfar %#x\n", c.cfsr, c.bfar)
			frame := map[int]uint32{0x700: c.r0, 0x714: 0xffff_ffff, 0x718: 0x1020, 0x71c: 1 << 24}
			if got := explainBoard(t, "arm-none-eabi-gcc -mcpu=cortex-m33", source, registers, frame); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOldMcauseIsNoCertainCause(t *testing.T) {
	const source = `.option norvc; .type handler, @function; handler: j handler; mret; .size handler, 8
		.type work, @function; work: sw a1, 0(a0); add a0, a0, 1; ret; .size work, 12`
	for registers, want := range map[string]string{
		"pc 0x1000\nmepc 0x1008\n": `^bad-address: writing to 0x50000000.* from \.$`,
		"pc 0x1000\nmepc 0x100c\n": `earlier trap`,
		"pc 0x100c\nmepc 0x1008\n": `^none$`,
	} {
		registers += "ra 0x0\nsp 0x20000700\nmcause 0x7\nmtval 0x50000000\nmtvec 0x1000\n"
		if got := explainBoard(t, "riscv64-unknown-elf-gcc -march=rv32i -mabi=ilp32", source, registers, nil); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("with %q, got %q, want %q", registers, got, want)
		}
	}
}

func TestAbortsOfOtherModes(t *testing.T) {
	const source = `.arm; b .; b .; b .; b .; b handler
		.type handler, %function; handler: b handler; .size handler, 4
		.type work, %function; work: str r1, [r0]; bx lr; .size work, 8`
	for registers, want := range map[string]string{
		"dfsr 0x801\ndfar 0x50000001\n": `^bad-address: writing to 0x50000001.*str r1, \[r0\]\] from \.$`,
		"dfsr 0x801\ndfar 0x60000001\n": `from DFAR alone`,
		"dfsr 0xc06\ndfar 0x50000001\n": `^fault: an asynchronous abort: +\[\]`,
	} {
		registers += "pc 0x1014 0\nr0 0x50000001 0\nsp 0x20000700 0\nlr 0x1020 0\ncpsr 0x1d7 0\n"
		if got := explainBoard(t, "arm-none-eabi-gcc -mcpu=cortex-a9", source, registers, nil); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("with %q, got %q, want %q", registers, got, want)
		}
	}
}

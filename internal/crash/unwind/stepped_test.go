package unwind

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/testkit"
)

// steppedBoard is a machine of QEMU's, with the tools for it.
type steppedBoard struct {
	tools, qemu  string
	flash, ram   uint64
	wordSize     int
	sp, link, pc int // places in the reply to g
}

const steppedRAM = 0x1000

// TestSteppedFirmware holds every frame, at each instruction of a run, against a shadow stack that the run's calls and returns keep.
func TestSteppedFirmware(t *testing.T) {
	arm := func(machine string, flash, ram uint64) steppedBoard {
		return steppedBoard{"arm-none-eabi-", "qemu-system-arm -M " + machine, flash, ram, 4, 13, 14, 15}
	}
	riscv := func(size int) steppedBoard {
		return steppedBoard{"riscv64-unknown-elf-", fmt.Sprintf("qemu-system-riscv%d -M virt -bios none", 8*size), 0x8000_0000, 0x8001_0000, size, 2, 1, 32}
	}
	const gcc, rv = "arm-none-eabi-gcc -funwind-tables ", "riscv64-unknown-elf-gcc -mcmodel=medany -misa-spec=2.2 "
	const clang = "clang --target=arm-none-eabi -funwind-tables "
	m0, m4, a9 := arm("microbit", 0, 0x2000_0000), arm("mps2-an386", 0, 0x2000_0000), arm("versatilepb -cpu cortex-a9 -audiodev none,id=none", 0x10000, 0x20000)
	builds := []struct {
		steppedBoard
		compiler string
	}{
		{m0, gcc + "-mcpu=cortex-m0 -Os"},
		{m4, gcc + "-mcpu=cortex-m4 -mfloat-abi=hard -O2"},
		{m4, gcc + "-mcpu=cortex-m3 -O0"},
		{m4, clang + "-mcpu=cortex-m3 -Oz"},
		{m0, clang + "-mcpu=cortex-m0 -O2"},
		{a9, gcc + "-mcpu=cortex-a9 -marm -O2"},
		{a9, gcc + "-mcpu=cortex-a9 -mthumb -Os"},
		{riscv(4), rv + "-march=rv32imac -mabi=ilp32 -O2"},
		{riscv(4), rv + "-march=rv32imac -mabi=ilp32 -Os -msave-restore"},
		{riscv(8), rv + "-march=rv64imac -mabi=lp64 -O0"},
	}
	for seed, b := range builds {
		t.Run(b.compiler, func(t *testing.T) {
			t.Parallel()
			d := testkit.NewDir(t)
			b.build(t, d, b.compiler, seed)
			stops := b.run(t, d, rand.New(rand.NewPCG(uint64(seed), 0)))
			d.Do(b.tools + "objcopy -R .debug_frame -R .eh_frame cfi.elf index.elf")
			d.Do(b.tools + "objcopy -R .ARM.exidx index.elf code.elf")
			d.Do(b.tools + "strip index.elf -o stripped.elf")
			for _, image := range []string{"cfi.elf", "index.elf", "code.elf", "stripped.elf"} {
				if image != "index.elf" || b.tools == "arm-none-eabi-" {
					b.compare(t, d, image, stops)
				}
			}
		})
	}
}

func (b steppedBoard) build(t *testing.T, d *testkit.Dir, compiler string, seed int) {
	source, err := filepath.Abs("testdata/stepped.c")
	if err != nil {
		t.Fatal(err)
	}
	d.Write("board.ld", fmt.Sprintf(`ENTRY(start) SECTIONS { . = %#x; .text : { KEEP(*(.start)) *(.text* .rodata* .srodata*) }
		.ARM.extab : { *(.ARM.extab*) } .ARM.exidx : { *(.ARM.exidx*) } . = %#x; .data : { *(.data* .sdata* .sbss* .bss*) } stack_top = %#x; }`,
		b.flash, b.ram, b.ram+steppedRAM))
	d.Do(fmt.Sprintf("%s -g -ffreestanding -DSEED=%d -c %s -o stepped.o", compiler, seed, source))
	linker := b.tools + "gcc" + regexp.MustCompile(`^\S+( --target=\S+)?`).ReplaceAllString(compiler, "")
	d.Do(linker + " -nostdlib -T board.ld stepped.o -lgcc -o cfi.elf")
}

// stop is the machine before one instruction.
type stop struct {
	registers string // as OpenOCD lists them
	function  string
	memory    []byte
	chosen    uint64   // the case that a routine for a switch goes on at, which is as true as its return address
	truth     []uint64 // the pc of each frame
}

// run steps from the reset to the function finish. It keeps the first stop at each instruction, and a sample of the others.
func (b steppedBoard) run(t *testing.T, d *testkit.Dir, random *rand.Rand) (stops []stop) {
	type shadow struct {
		pc, resume, sp uint64
	}
	instructions, labels := b.disassemble(d)
	stub := startStub(t, d, b.qemu)
	stub.ask(fmt.Sprintf("Z0,%x,2", labels["begin"]))
	if b.words(stub.ask("g"))[b.pc] != labels["begin"] {
		stub.ask("c")
	}
	stub.ask(fmt.Sprintf("z0,%x,2", labels["begin"]))
	now := b.words(stub.ask("g"))
	var calls []shadow
	if link := now[b.link] &^ 1; link != 0xffff_fffe {
		calls = append(calls, shadow{pc: link})
	}
	special, seen := map[string]uint64{"mtvec": labels["on_trap"]}, map[uint64]bool{}
	for now[b.pc] != labels["finish"] {
		before, in := now, instructions[now[b.pc]]
		// The instructions that move to the task's stack leave no true one.
		if isMoving := labels["task"] != 0 && strings.Contains(b.qemu, "arm") && now[b.sp] < b.ram+steppedRAM/2 && in.function == "begin"; !isMoving && (!seen[now[b.pc]] || random.IntN(8) == 0) {
			s := stop{function: in.function, registers: b.list(now, special), truth: []uint64{now[b.pc]}}
			for at := b.ram; at < b.ram+steppedRAM; at += 0x400 {
				s.memory = append(s.memory, stub.bytes(fmt.Sprintf("m%x,400", at))...)
			}
			for _, call := range slices.Backward(calls) {
				s.truth = append(s.truth, call.pc)
			}
			stops, seen[now[b.pc]] = append(stops, s), true
		}
		stub.ask("s")
		now = b.words(stub.ask("g"))
		next, top := before[b.pc]+in.size, len(calls)-1
		switch {
		case in.name == "svc":
			calls = append(calls, shadow{next, next, before[b.sp]})
			special["psp"] = (before[b.sp] - 32 - 72*(^now[b.link]>>4&1)) &^ 7
		case in.name == "ecall":
			calls = append(calls, shadow{before[b.pc], next, before[b.sp]})
			special["mepc"], special["mcause"] = before[b.pc], 11
		case in.name == "csrw":
			calls[top].pc, special["mepc"] = calls[top].resume, calls[top].resume
		case slices.Contains([]string{"bl", "blx", "jal", "jalr"}, in.name):
			calls = append(calls, shadow{next, next, before[b.sp]})
		case now[b.pc] == labels["task"]:
			calls = nil
		case strings.HasPrefix(in.function, "__gnu_thumb1_case") && instructions[now[b.pc]].function != in.function:
			for i := len(stops) - 1; instructions[stops[i].truth[0]].function == in.function; i-- {
				stops[i].chosen = now[b.pc]
			}
			calls = calls[:top]
		case top >= 0 && now[b.pc] == calls[top].resume && (now[b.sp] >= calls[top].sp || strings.HasPrefix(in.function, "__riscv_save")):
			calls = calls[:top]
		}
	}
	if len(stops) < 150 {
		t.Fatalf("only %d stops", len(stops))
	}
	return stops
}

type disassembled struct {
	function, name string
	size           uint64
}

func (b steppedBoard) disassemble(d *testkit.Dir) (instructions map[uint64]disassembled, labels map[string]uint64) {
	instructions, labels = map[uint64]disassembled{}, map[string]uint64{}
	function := ""
	line := regexp.MustCompile(`(?m)^ *([0-9a-f]+)(?: <(\S+)>:|:\t([0-9a-f ]+)\t([a-z]+))`)
	for _, m := range line.FindAllStringSubmatch(d.Do(b.tools+"objdump -d cfi.elf"), -1) {
		address, _ := strconv.ParseUint(m[1], 16, 64)
		if m[2] != "" {
			function, labels[m[2]] = m[2], address
			continue
		}
		instructions[address] = disassembled{function, m[4], uint64(len(strings.ReplaceAll(m[3], " ", "")) / 2)}
	}
	return instructions, labels
}

func (b steppedBoard) words(reply string) (words []uint64) {
	data, _ := hex.DecodeString(reply)
	for word := range slices.Chunk(data, b.wordSize) {
		words = append(words, binio.Little.Uint(word))
	}
	return words
}

func (b steppedBoard) list(words []uint64, special map[string]uint64) string {
	text, prefix, names := fmt.Sprintf("pc (/32): %#x\n", words[b.pc]), "x", []string{"mepc", "mcause", "mtvec"}
	if b.tools == "arm-none-eabi-" {
		text, prefix, names = text+fmt.Sprintf("xpsr (/32): %#x\n", words[len(words)-1]), "r", []string{"psp"}
	}
	for number, word := range words[:b.pc] {
		text += fmt.Sprintf("%s%d (/32): %#x\n", prefix, number, word)
	}
	for _, name := range names {
		if special != nil {
			text += fmt.Sprintf("%s (/32): %#x\n", name, special[name])
		}
	}
	return text
}

// compare wants every stack whole and right. With no symbols it may end early or go on by a scan, which is marked.
func (b steppedBoard) compare(t *testing.T, d *testkit.Dir, image string, stops []stop) {
	whole, failures := 0, 0
	for _, s := range stops {
		board, err := target.Open(target.Options{
			Files: []string{d.Path(image)}, Printed: d.Write("registers.txt", s.registers),
			Memory: []target.MemoryFile{{Address: b.ram, Path: d.Write("ram.bin", string(s.memory))}},
		})
		if err != nil {
			t.Fatal(err)
		}
		var sure []uint64
		var end error
		for f, err := range New(board, board.Processor, status.Log{}).Frames(&board.Threads[0]) {
			if err != nil || f.Evidence >= Scanned {
				end = fmt.Errorf("a scan, or %w", err)
				break
			}
			sure = append(sure, f.PC)
		}
		board.Close()
		if len(sure) > 1 && s.chosen != 0 && sure[1] == s.chosen {
			sure[1] = s.truth[1]
		}
		isWhole := slices.Equal(sure, s.truth)
		isRight := len(sure) <= len(s.truth) && slices.Equal(sure, s.truth[:len(sure)])
		if isWhole {
			whole++
		}
		if !isRight || (end == nil && !isWhole) || (image != "stripped.elf" && (end != nil || !isWhole)) {
			failures++
			if failures <= 3 {
				t.Errorf("%s, in %s: got %x (%v), want %x", image, s.function, sure, end, s.truth)
			}
		}
	}
	t.Logf("%s: %d of %d stacks are whole, and %d fail", image, whole, len(stops), failures)
}

// stub is QEMU's GDB server, on a pipe.
type stub struct {
	t    *testing.T
	to   io.Writer
	from *bufio.Reader
}

func startStub(t *testing.T, d *testkit.Dir, qemu string) *stub {
	words := strings.Fields(qemu + " -display none -serial null -monitor none -nic none -S -gdb stdio -kernel " + d.Path("cfi.elf"))
	command := exec.CommandContext(t.Context(), testkit.Tool(t, words[0]), words[1:]...)
	command.Env = append(os.Environ(), "QEMU_AUDIO_DRV=none")
	to, _ := command.StdinPipe()
	from, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return &stub{t, to, bufio.NewReader(from)}
}

func (s *stub) ask(request string) string {
	var sum byte
	for _, c := range []byte(request) {
		sum += c
	}
	_, _ = fmt.Fprintf(s.to, "+$%s#%02x", request, sum)
	_, _ = s.from.ReadString('$')
	reply, err := s.from.ReadString('#')
	if err != nil {
		s.t.Fatalf("%s: %v", request, err)
	}
	return strings.TrimSuffix(reply, "#")
}

func (s *stub) bytes(request string) []byte {
	data, err := hex.DecodeString(s.ask(request))
	if err != nil {
		s.t.Fatalf("%s: %v", request, err)
	}
	return data
}

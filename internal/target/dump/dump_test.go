package dump

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const arm, riscv, xtensa = elf.EM_ARM, elf.EM_RISCV, elf.EM_XTENSA

func processor(machine elf.Machine) *arch.Processor {
	return arch.For(machine, elffile.Target{WordSize: 4, Order: binio.Little})
}

func spell(d *Dump) string {
	var parts []string
	add := func(label string, values map[string]uint64) {
		parts = append(parts, label)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			parts = append(parts, fmt.Sprintf("%s=%x", name, values[name]))
		}
	}
	for _, t := range d.Threads {
		add(map[bool]string{false: "halted", true: "stacked"}[t.IsStacked], t.Registers)
	}
	if len(d.Special) > 0 {
		add("and", d.Special)
	}
	return strings.Join(append(parts, d.Warnings...), " ")
}

const busFault = "***** BUS FAULT *****\nE:   Precise data bus error\nr0/a1: 0x00000001 r14/lr: 0x00000003\n(r15/pc): 0x00000010\n"

var logs = []struct {
	machine    elf.Machine
	text, want string
}{
	{arm, "#0  f (sp=0x10, r1=2) at f.c:3\nsp   0x2000   0x2000\npc   0x40   0x40 <f+4>\npsp 0x2100", "halted pc=40 sp=2000 halted psp=2100"},
	{arm, "(15) pc (/32): 0x00000040\n(16) xPSR (/32): 0x01000003 (dirty)\n(17) msp (/32)\n", "halted pc=40 xpsr=1000003"},
	{arm, "halted due to debug-request\nxPSR: 0x01000000 pc: 0x00000040 psp: 0x00002000", "halted pc=40 psp=2000 xpsr=1000000"},
	{arm, "R0 = 0\nLR [R14] = 8016fdd\nPC : 08001788\nSCB->CFSR = 0x8200\nLR/EXC_RETURN = fffffffd", "stacked cfsr=8200 exc_return=fffffffd lr=8016fdd pc=8001788 r0=0"},
	{arm, "r00: 0x00000001\nr09: 0x00000002\n pc: 0x00000040", "stacked pc=40 r0=1 r9=2"},
	{arm, "PC   : 00000040\nMMFSR: 00000000\nBFSR : 00000082\nUFSR : 00000100", "stacked bfsr=82 mmfsr=0 pc=40 ufsr=100 and cfsr=1008200"},
	{arm, "pc: 0x40 lr: 0xfffffff9 sp: 0x2000", "halted lr=fffffff9 pc=40 sp=2000"},
	{arm, "PC=40 LR=fffffffd PSR=01000000", "stacked exc_return=fffffffd pc=40 xpsr=1000000"},
	{arm, "the pc added 5 to ip 10\nstacked_pc=0x44", "stacked pc=44"},
	{arm, "E: ***** MPU FAULT *****\nE:   Stacking error (context area might be not valid)\nE: r3/a4:  0x02 r14/lr:  0x03\nE: address (r15/pc): 0x10", "stacked lr=3 pc=10 r3=2 and cfsr=10"},
	{
		arm, "addr: 20000020  data: 00000001\nPC : 00000044  PSR: 01000200\nBus fault is caused by precise data\nThe bus fault occurred address is 50000000",
		"stacked bfar=50000000 pc=44 sp=20000024 xpsr=1000200 and cfsr=8200",
	},
	{arm, "BFAR = 4\nR0 = 1\nPC = 10\nbooting\nR0 = 2\nPC = 20", "stacked pc=20 r0=2 it tells of 2 faults, and only the last is read"},
	{riscv, "E:  mcause: 11, Environment call\nE:  a0: 00000001  ra: 80000a84\nE:  mepc: 80000a66", "stacked a0=1 mcause=b mepc=80000a66 pc=80000a66 ra=80000a84"},
	{riscv, "fp  0x4  0x4\npc  0x80  0x80 <halt>\nmepc 0x90", "halted pc=80 s0=4 halted mepc=90"},
	{riscv, "MEPC    : 0x00000090  S0/FP   : 0x00000004", "stacked mepc=90 pc=90 s0=4"},
	{riscv, "E:  ra: 00000080\nE:  mepc: 00000090\nE: #CD:BEGIN#\nE: #CD:?X\nE: #CD:END#", "stacked mepc=90 pc=90 ra=80 only its registers are used, as the Zephyr dump is truncated within its header"},
	{arm, busFault + "motor: pc=12 sp=3000\n", "stacked lr=3 pc=10 r0=1 and cfsr=200 the pc in line 5 is not used, as it is cut short or no part of a report"},
	{arm, "motor: pc=12 sp=3000\n" + busFault + "motor: sp=3000\n", "stacked lr=3 pc=10 r0=1 and cfsr=200"},
	{arm, "R0=1 LR=3 PC=10\nmotor: pc=0x12 sp=0x30", "stacked lr=3 pc=10 r0=1 the pc in line 2 is not used, as it is cut short or no part of a report"},
	{arm, busFault + "*** Booting Zephyr\nFirmware name: fw\npsp 0x20\n", "stacked lr=3 pc=10 psp=20 r0=1 and cfsr=200"},
	{arm, busFault + "*** Booting Zephyr\n***** HARD FAULT *****\n", "it tells of 2 faults, and the last has no pc (to read the one before, cut the log at line 6)"},
	{arm, busFault + "*** Booting Zephyr\nASSERTION FAIL [x]\n", "it tells of 2 faults, and the last has no pc (to read the one before, cut the log at line 6)"},
	{arm, busFault + "Firmware name: fw\nAssert on thread a\n", "it tells of 2 faults, and the last has no pc (to read the one before, cut the log at line 6)"},
	{arm, "R0=1 LR=3 PC=10\nR0=2 R1=3 R2=4", "halted r0=2 r1=3 r2=4 it tells of 2 faults, and the last has no pc (to read the one before, cut the log at line 2)"},
	{arm, "***** USAGE FAULT *****\nE:   Division by zero\n" + busFault, "stacked lr=3 pc=10 r0=1 and cfsr=200 it tells of 2 faults, and only the last is read"},
	{arm, busFault[:len(busFault)-2], "halted lr=3 r0=1 and cfsr=200 the pc in line 4 is not used, as it is cut short or no part of a report"},
	{xtensa, "Core 1 register dump:\nPC      : 0x00000010  A1      : 0x00000020\nCore 0 register dump:\nPC      : 0x00000030", "stacked a1=20 pc=10"},
}

func TestLogs(t *testing.T) {
	for _, c := range logs {
		d, err := ParseLog(c.text, processor(c.machine))
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
		} else if got := spell(d); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

const zephyrDump = "ZE\x01\x00\x03\x00\x05\x00\x19\x00\x00\x00M\x01\x00\x00\x10\x00\x00\x02\x10\x00\x00hi"

func TestZephyrsPartition(t *testing.T) {
	partition := "CD\x01\x00\x19\x00\x00\x00" + strings.Repeat("\x00", 8) + zephyrDump + "left over"
	d, err := Parse([]byte(partition), processor(arm))
	if err != nil || spell(d) != "and cfsr=200" || string(d.Memory[0].Data) != "hi" {
		t.Errorf("got %v, %v", d, err)
	}
	if _, err := Parse([]byte(partition), processor(riscv)); err == nil {
		t.Error("a dump from another processor was read")
	}
}

func TestZephyrsMemoryIsDroppedWhenOutOfStep(t *testing.T) {
	d, err := Parse([]byte(zephyrDump+"\x00\x00\x07\x00"), processor(arm))
	if err != nil || len(d.Memory) > 0 || !strings.Contains(spell(d), "damaged") {
		t.Errorf("got %v, %v", d, err)
	}
}

// TestZephyrsLostLines takes each line out of a dump in turn, and then also its end.
func TestZephyrsLostLines(t *testing.T) {
	memory := make([]byte, 200)
	for i := range memory {
		memory[i] = byte(i + 1)
	}
	lines := []string{"#CD:BEGIN#"}
	for _, piece := range []string{
		zephyrDump[:12], "A\x01\x00\x24\x00", string(memory[:36]),
		"M\x01\x00\x00\x10\x00\x00\x64\x10\x00\x00", string(memory[:100]), "M\x01\x00\x64\x10\x00\x00\xc8\x10\x00\x00", string(memory[100:]),
	} {
		for chunk := range slices.Chunk([]byte(piece), 32) {
			lines = append(lines, fmt.Sprintf("#CD:%x", chunk))
		}
	}
	for lost := range lines {
		for _, end := range []string{"\n#CD:END#", ""} {
			if end == "" && lost >= len(lines)-4 { // nothing then shows the loss
				continue
			}
			d, err := ParseLog(strings.Join(slices.Delete(slices.Clone(lines), lost, lost+1), "\n")+end, processor(arm))
			if err != nil {
				continue
			}
			isRight := (lost == 0 || d.Warnings != nil) && (len(d.Threads) == 0 || (d.Threads[0].Registers["r0"] == 0x04030201 && d.Threads[0].Registers["sp"] == 0x24232221))
			for _, block := range d.Memory {
				isRight = isRight && strings.HasPrefix(string(memory[block.Address-0x1000:]), string(block.Data))
			}
			if !isRight {
				t.Errorf("without line %d, and with %q: got %s and %v", lost, end, spell(d), d.Memory)
			}
		}
	}
}

func fuzzOnEach(f *testing.F, parse func(input string, p *arch.Processor) (*Dump, error)) {
	processors := []*arch.Processor{processor(arm), processor(riscv), processor(xtensa)}
	f.Fuzz(func(t *testing.T, input string) {
		for _, p := range processors {
			if d, err := parse(input, p); (d == nil) == (err == nil) {
				t.Errorf("got %v and %v", d, err)
			}
		}
	})
}

func FuzzLog(f *testing.F) {
	for _, c := range logs {
		f.Add(c.text)
	}
	f.Add(fmt.Sprintf("#CD:BEGIN#\n#CD:%x\n#CD:END#", zephyrDump))
	f.Add("= CORE DUMP START =\nmAwAAAIABQABAAAAAAAAAAAAAAADAAAA\n= CORE DUMP END =")
	fuzzOnEach(f, ParseLog)
}

func FuzzDump(f *testing.F) {
	zeros := func(n int) string { return strings.Repeat("\x00", n) }
	core := "\x7fELF\x01\x01\x01" + zeros(9) + "\x04\x00\xf3\x00\x01" + zeros(7) + "\x34" + zeros(11) + "\x34\x00\x20\x00\x01" + zeros(7) +
		"\x04\x00\x00\x00\x54" + zeros(11) + "\xe4" + zeros(15) + "\x05\x00\x00\x00\xd0\x00\x00\x00\x01\x00\x00\x00CORE" + zeros(212)
	f.Add(zephyrDump)
	f.Add(core)
	f.Add("\xff\xff\x00\x00\x04\x01\x05\x00" + zeros(4) + core)
	f.Add("\xff\xff\x00\x00\x02\x00\x00\x00\x01" + zeros(19) + "\x10" + zeros(20))
	fuzzOnEach(f, func(input string, p *arch.Processor) (*Dump, error) { return Parse([]byte(input), p) })
}

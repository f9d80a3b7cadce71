package test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// faultBoard is a machine of QEMU's, and the compiler for it.
type faultBoard struct {
	compiler, qemu     string
	flash, ram, device uint64
}

func faultBoardOf(cpu string) faultBoard {
	const gcc, qemu, ram, nothing = "arm-none-eabi-gcc -mcpu=cortex-", "qemu-system-arm -M ", 0x2000_0000, 0x5fe0_0000
	return map[string]faultBoard{
		"m0":   {gcc + "m0 -Os", qemu + "microbit", 0, ram, nothing},
		"m3":   {gcc + "m3 -O1", qemu + "mps2-an385", 0, ram, nothing},
		"m4":   {gcc + "m4 -mfloat-abi=hard -O2", qemu + "mps2-an386", 0, ram, nothing},
		"m33":  {gcc + "m33 -O2", qemu + "mps2-an505", 0x1000_0000, 0x3800_0000, nothing},
		"a9":   {gcc + "a9 -marm -O2", qemu + "versatilepb -cpu cortex-a9", 0, 0x20000, nothing},
		"rv32": {"riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32 -mcmodel=medany -O1", "qemu-system-riscv32 -M virt -bios none", 0x8000_0000, 0x8001_0000, 0xe00_0000},
	}[cpu]
}

// runToFault leaves fw.elf, and what gdb takes of it in the handler: core, ram.bin, scb.bin, registers.txt and, with no CSRs, general.txt.
func (s shell) runToFault(b faultBoard, flags string) { s.runBoard(b, "faults.c", flags, "parked") }

// runBoard is runToFault for any source and label. It also leaves all.txt, which has the FPU's registers too, and fpu.bin, with FPCCR and FPCAR.
func (s shell) runBoard(b faultBoard, name, flags, label string) {
	source, err := os.ReadFile("testdata/faults/" + name)
	if err != nil {
		s.t.Fatal(err)
	}
	s.Write("faults.c", string(source))
	s.Write("board.ld", fmt.Sprintf(`ENTRY(start) SECTIONS { . = %#x; .text : { KEEP(*(.first)) *(.text* .rodata*) } . = %#x; .data : { *(.data* .sdata* .sbss* .bss*) }
		.stack %#x (NOLOAD) : { __StackLimit = .; . += 0x800; __StackTop = .; } }`, b.flash, b.ram, b.ram+0x800))
	s.Do(fmt.Sprintf("%s %s -ffreestanding -DDEVICE=%#x -nostdlib -T board.ld faults.c -o fw.elf", b.compiler, flags, b.device))
	commands := []string{
		"set debuginfod enabled off",
		"target remote | exec timeout 20 " + strings.Replace(b.qemu, strings.Fields(b.qemu)[0], testkit.Tool(s.t, strings.Fields(b.qemu)[0]), 1) +
			" -display none -serial null -monitor none -nic none -S -gdb stdio -kernel fw.elf",
		"break *" + label, "continue", "info registers", "info registers float", "info registers mepc mcause mtval mtvec", `printf "psp %#x\n", $r0`,
		fmt.Sprintf("dump binary memory ram.bin %#x %#x", b.ram, b.ram+0x1000), "dump binary memory scb.bin 0xe000ed00 0xe000ed40",
		"dump binary memory fpu.bin 0xe000ef34 0xe000ef3c",
	}
	if strings.Contains(b.compiler, "cortex-m") { // elsewhere gdb may take gigabytes for the stack
		commands = append(commands, "gcore core")
	}
	args := []string{"-nx", "-batch", "fw.elf"}
	for _, command := range append(commands, "kill") {
		args = append(args, "-ex", command)
	}
	said := s.Try("gdb-multiarch", args...).Stdout
	s.Write("all.txt", said)
	s.Write("registers.txt", strings.Join(regexp.MustCompile(`(?m)^\w+ +0x[0-9a-f]+.*`).FindAllString(said, -1), "\n")+"\n")
	general, _, _ := strings.Cut(string(s.Read("registers.txt")), "mepc")
	s.Write("general.txt", general)
}

type faultReport struct {
	Cause struct {
		Kind, Address, Message, Detail, Instruction, Signature string
		InferredFrom                                           string `json:"inferred_from"`
	}
	Threads []struct {
		Stopped string
		Frames  []struct {
			Function, PC string
			Line         int
			Inferred     bool
			FoundBy      string `json:"found_by"`
			Vector       *int
		}
	}
}

// fault returns the report, and its first stack with no repeats: "f? <3> g" has an inferred f, which exception 3 entered from g.
func (s shell) fault(inputs string) (report faultReport, stack string) {
	r := s.try("backtrace --json -e fw.elf " + inputs)
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 {
		s.t.Fatalf("%v: %s", err, r.Stderr)
	}
	lines := strings.Split(string(s.Read("faults.c")), "\n")
	var words []string
	for _, f := range report.Threads[0].Frames {
		if f.Vector != nil {
			words = append(words, fmt.Sprintf("<%d>", *f.Vector))
		}
		word := f.Function
		if word == "" {
			word = f.PC
		}
		if f.Inferred {
			word += "?"
		}
		mark := "/* in " + f.Function + " */"
		if f.Line != 0 && len(words) > 1 && f.Function != "start" && !strings.HasSuffix(lines[f.Line-1], mark) && f.Function != "deepen" {
			word += fmt.Sprint(":", f.Line)
		}
		words = append(words, word)
	}
	return report, strings.Join(slices.Compact(words), " ")
}

func TestFaultsOfBoards(t *testing.T) {
	t.Parallel()
	const dump, control = "--log registers.txt --memory RAM=ram.bin", " --memory 0xe000ed00=scb.bin"
	for _, c := range []struct{ name, cpu, flags, inputs, stack, cause, stopped string }{
		{"nested exceptions", "m3", "-g -DNESTED", "core", "parked <3> culprit prepare on_call <11> call_kernel start?", `^bad-address 0x5fe0000c .*CFSR is not known.* from the instruction`, ""},
		{"no PSP", "m3", "-g -DON_PSP", "core", "parked", "^fault .*HardFault", "PSP is not known"},
		{"a task with the FPU", "m4", "-g -DON_PSP", dump + control, "parked <3> culprit prepare job", `^bad-address 0x5fe0000c writing to .* a precise bus error .*str r\d, \[r\d, #12\] from $`, ""},
		{"a null call with no rules", "m0", "-DNULL_CALL", "core", "parked <3> 0x0 culprit? prepare? job? start?", "^null-pointer 0x0 jumping", ""},
		{"EXC_RETURN lost", "m4", "-g -DON_PSP -DCARELESS", dump + control, "parked on_fault <3> culprit? prepare? job?", "^bad-address 0x5fe0000c .* from .*is a guess", ""},
		{"EXC_RETURN lost in a null call", "m4", "-g -DON_PSP -DCARELESS -DNULL_CALL", dump + control, "parked on_fault <3> 0x0? culprit? prepare? job?", "^null-pointer 0x0 .*is a guess", ""},
		{"a tail call of null", "m3", "-g -DNULL_TAIL", dump + control, "parked <3> 0x0 culprit? prepare? job? start?", "^null-pointer 0x0 jumping", ""},
		{"a call without the Thumb bit", "m0", "-g -DEVEN_CALL", dump, "parked <3> culprit:31 culprit? prepare job start", "^fault +HardFault .*without the Thumb bit +from $", ""},
		{"a masked svc", "m3", "-g -DMASKED_SVC", dump + control, "parked <3> culprit prepare job start", "^fault .*an svc .* svc 5 ", ""},
		{"a masked svc with no CFSR", "m0", "-g -DMASKED_SVC", dump, "parked <3> culprit prepare job start", "^fault .*an svc .* svc 5 ", ""},
		{"a fault after an svc", "m0", "-g -DAFTER_SVC", dump, "parked <3> culprit prepare job start", "^bad-address .* writing", ""},
		{"an unaligned store", "m0", "-g -DUNALIGNED", dump, "parked <3> culprit prepare job start", "^bad-address .*an unaligned access", ""},
		{"EXC_RETURN lost with a wild PSP", "m4", "-g -DON_PSP -DCARELESS -DWILD_SP", dump + control, "parked on_fault", "^fault .*bad stack pointer, 0x5fe0", "could not push"},
		{"a division", "m3", "-g -DDIVISION", dump + control, "parked <3> culprit prepare job start", `^arithmetic .*DIVBYZERO.*sdiv r\d, r\d, r\d`, ""},
		{"a division after a bus error", "m3", "-g -DDIVISION -DPROBE", dump + control, "parked <3> culprit prepare job start", `^arithmetic .*from before.*PRECISERR.* from $`, ""},
		{"an undefined instruction", "m3", "-g -DUNDEFINED", dump + control, "parked <3> culprit prepare job start", "^illegal-instruction .*UNDEFINSTR.*udf #255", ""},
		{"an overflow into a guard", "m3", "-g -DOVERFLOW", dump + control, "parked <3> deepen? culprit? prepare? job? start?", "^stack-overflow .*of the main stack, in a recursion of deepen .*MSTKERR.* from $", ""},
		{"a stack limit", "m33", "-g -DOVERFLOW", dump + control, "parked <3> deepen? culprit? prepare? job? start?", "^stack-overflow .*recursion of deepen .*STKOF", ""},
		{"a wild value below a stack limit", "m33", "-g -DLOADED_SP", dump + control, "parked <3> culprit? prepare? job? start?", "^fault +the stack pointer was set to a bad value, 0x8 .*STKOF", ""},
		{"an array beyond a stack limit", "m33", "-g -DLOWERED_SP", dump + control, "parked <3> culprit? prepare? job? start?", "^stack-overflow +of the main stack .*STKOF.* from $", ""},
		{"two bus errors", "m3", "-g -DTWICE", dump + control, "parked <3> complain on_first <5> culprit prepare job start", `^bad-address 0x5fe0000c .*PRECISERR.; its handler then faulted too: a precise`, ""},
		{"a bus error after a trap", "m4", "-g -DTWICE -DUNDEFINED -DON_PSP", dump + control, "parked <3> complain on_first <6> culprit prepare job", `^illegal-instruction .*UNDEFINSTR.; its handler then .*PRECISERR. udf #255 from $`, ""},
		{"a bus error after an overflow", "m33", "-g -DTWICE -DOVERFLOW -DON_PSP", dump + control, "parked <3> complain on_first <6> deepen? culprit? prepare? job?", `^stack-overflow +of the process stack, .*STKOF.; its handler then .*PRECISERR`, ""},
		{"two faults and no PSP", "m3", "-g -DTWICE -DON_PSP", "core" + control, "parked <3> complain on_first", `^fault +BusFault .*its handler then .* from CFSR`, "PSP is not known"},
		{"an assertion", "m3", "-g -DASSERTION", dump, "parked __assert_func culprit prepare job start", "^assertion .*pump.c:7: pressure < 9", ""},
		{"a trap", "rv32", "-g", dump, "parked on_fault <7> culprit prepare job start", `^bad-address 0xe00000c writing to .*store access fault.*sw a\d,12\(a0\) from $`, ""},
		{"a trap with no rules", "rv32", "-DNULL_CALL", dump, "parked on_fault? <1> 0x0 culprit? prepare? job? start?", "^null-pointer 0x0", ""},
		{"nested traps", "rv32", "-g -DNESTED", dump, "parked on_fault <7> culprit prepare on_fault call_kernel? start", "^bad-address 0xe00000c", ""},
		{"a trap with no memory", "rv32", "-g", "--log registers.txt", "parked on_fault <7> culprit", "^bad-address 0xe00000c", "not known"},
		{"no mepc", "rv32", "-g", "--log general.txt --memory RAM=ram.bin", "parked on_fault", "^ *from $", "mepc is not known"},
		{"another mode", "a9", "-g -DUNDEFINED", dump, "parked culprit?", "^illegal-instruction", "stack pointer is not known"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, b := newShell(t), faultBoardOf(c.cpu)
			s.runToFault(b, c.flags)
			report, stack := s.fault(strings.Replace(c.inputs, "RAM", fmt.Sprintf("%#x", b.ram), 1))
			if stopped := report.Threads[0].Stopped; stack != c.stack || !strings.Contains(stopped, c.stopped) || (c.stopped == "" && stopped != "") {
				t.Errorf("got %s (%s), want %s (%s)", stack, stopped, c.stack, c.stopped)
			}
			got := report.Cause
			cause := strings.Join([]string{got.Kind, got.Address, got.Detail, got.Message, got.Instruction, "from", got.InferredFrom}, " ")
			if !regexp.MustCompile(c.cause).MatchString(cause) {
				t.Errorf("the cause is %q, want %q", cause, c.cause)
			}
		})
	}
}

// TestAlteredFault changes what a real fault left, for the cases that QEMU does not make.
func TestAlteredFault(t *testing.T) {
	s, b := newShell(t), faultBoardOf("m3")
	s.runToFault(b, "-g -DON_PSP")
	const inputs, whole = "--log altered.txt --memory 0x20000000=altered.bin --memory 0xe000ed28=cfsr.bin", "parked <3> culprit prepare job"
	registers, memory := string(s.Read("registers.txt")), s.Read("ram.bin")
	var psp uint32
	_, value, _ := strings.Cut(registers, "psp ")
	if _, err := fmt.Sscan(value, &psp); err != nil {
		t.Fatal(err)
	}
	frame := psp - uint32(b.ram)
	alter := func(cfsr uint32, registers string, words map[uint32]uint32) (faultReport, string) {
		altered := slices.Clone(memory)
		for at, word := range words {
			binary.LittleEndian.PutUint32(altered[at:], word)
		}
		s.Write("altered.txt", registers)
		s.Write("altered.bin", string(altered))
		s.Write("cfsr.bin", string(binary.LittleEndian.AppendUint32(nil, cfsr))+strings.Repeat("\x00", 12)+"\x44\x00\x00\x40")
		return s.fault(inputs)
	}

	precise, stack := alter(1<<9|1<<15, registers, nil)
	if stack != whole || precise.Cause.Address != "0x40000044" {
		t.Errorf("as it was: %s, %+v", stack, precise.Cause)
	}
	wantContains(t, s.try("backtrace -e fw.elf "+inputs).Stdout, "Cause: bad address, writing to 0x40000044: a precise bus error (PRECISERR) (inferred from CFSR alone)\n", "\n       <HardFault>\n")

	report, stack := alter(1<<10, registers, nil)
	if got := report.Cause; stack != "parked <3> culprit? prepare job" || got.Address+got.Instruction != "" || got.Signature == precise.Cause.Signature {
		t.Errorf("imprecise, with a BFAR that is not valid: %s, %+v", stack, got)
	}
	const busError, division, undefined = 1<<9 | 1<<15, 1 << 25, 1 << 16
	report, _ = alter(busError|division, registers, nil)
	if got := report.Cause; got.Kind != "bad-address" || got.InferredFrom == "" || !strings.Contains(got.Message, "from before, a division") {
		t.Errorf("after a division by zero, with a BFAR that is not the store's: %+v", got)
	}
	report, _ = alter(division|undefined, registers, nil)
	if got := report.Cause; got.Kind == "arithmetic" || got.InferredFrom == "" {
		t.Errorf("with no bit that fits a store: %+v", got)
	}
	report, stack = alter(1<<9, registers, map[uint32]uint32{frame + 28: 0xdeadbeef})
	if stack != "parked" || report.Threads[0].Stopped == "" {
		t.Errorf("with the frame overwritten: %s", stack)
	}

	zeroed := map[uint32]uint32{}
	for at := frame + 32; at < frame+32+120; at += 4 {
		zeroed[at] = 0
	}
	report, stack = alter(1<<9, registers, zeroed)
	if stack != "parked <3> culprit prepare" || !strings.Contains(report.Threads[0].Stopped, "overwritten") {
		t.Errorf("with a return address of zero: %s (%s)", stack, report.Threads[0].Stopped)
	}

	// What firmware prints of the frame, with only PSP to find the stack by.
	word := func(i uint32) uint32 { return binary.LittleEndian.Uint32(memory[frame+4*i:]) }
	printed := fmt.Sprintf("LR : %08x\nPC : %08x\nPSR: %08x\nPSP: %08x\n", word(5), word(6), word(7), psp)
	report, stack = alter(1<<9|1<<15, printed, nil)
	if stack != "culprit prepare job" || report.Cause.Signature != precise.Cause.Signature {
		t.Errorf("from the printed registers: %s, %+v", stack, report.Cause)
	}

	// A non-secure handler over secure code, whose r4 to r11 come first.
	secure := regexp.MustCompile(`(?m)^lr .*`).ReplaceAllString(registers, "lr 0xfffffffc -4")
	report, stack = alter(1<<9, secure, nil)
	if stack != "parked" || !strings.Contains(report.Threads[0].Stopped, "TrustZone") {
		t.Errorf("with no secure registers: %s", stack)
	}
	secure += fmt.Sprintf("psp_s %#x\ncontrol_s 0x2\n", psp-40)
	_, stack = alter(1<<9, secure, map[uint32]uint32{frame - 40: 0xfefa125b})
	if stack != whole {
		t.Errorf("with TrustZone's further state: %s", stack)
	}
}

// TestWindowedFrames lays out by hand the windows that three calls would spill. The code is "entry", "callx8" and "retw".
func TestWindowedFrames(t *testing.T) {
	s := newShell(t)
	source := ".text\n"
	for _, name := range []string{"outer", "middle", "inner"} {
		source += fmt.Sprintf(".global %[1]s; .type %[1]s, @function\n%[1]s: .byte 0x36, 0x41, 0, 0xe0, 8, 0, 0x1d, 0xf0\n.size %[1]s, 8\n", name)
	}
	for i := range 100 {
		source += fmt.Sprintf(".global rom%d; rom%[1]d = %#x\n", i, 0x40000100+16*i)
	}
	s.Write("faults.c", "")
	s.Write("windows.s", source)
	s.Do("xtensa-lx106-elf-gcc -nostdlib -Wl,-Ttext=0x400d0000,-e,outer windows.s -o fw.elf")
	memory := make([]byte, 0x100)
	for at, word := range map[int]uint32{0x30: 0x800d0006, 0x34: 0x3ffb0060, 0x50: 0, 0x54: 0x3ffb0080} {
		binary.LittleEndian.PutUint32(memory[at:], word)
	}
	s.Write("ram.bin", string(memory))
	for registers, want := range map[string]string{
		"pc 0x400d0013\na0 0x80000206\na1 0x3ffb0040\n":                "inner 0x40000206? outer",
		"pc 0x400d0013\na0 0x800d000e\na1 0x3ffb0040\n":                "inner middle outer",
		"pc 0x400d0010\na0 0x800d0006\na1 0x3ffb0060\na8 0x800d000e\n": "inner middle? outer",
	} {
		s.Write("registers.txt", registers)
		if report, stack := s.fault("--log registers.txt --memory 0x3ffb0000=ram.bin"); stack != want || report.Threads[0].Stopped != "" {
			t.Errorf("got %s (%s), want %s", stack, report.Threads[0].Stopped, want)
		}
	}
}

// TestOverflowOfTask gives one task of the example a frame that is larger than its stack, or not, and has it trap there.
func TestOverflowOfTask(t *testing.T) {
	t.Parallel()
	for size, want := range map[int]string{1100: "Cause: stack overflow, of the task rain: an undefined instruction", 100: "Cause: illegal instruction"} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			s := newShell(t)
			s.copyFolder("../examples/tasks")
			body := fmt.Sprintf("volatile char drops[%d]; drops[sizeof drops - 1] = 1; __builtin_trap();", size)
			s.Write("main.c", strings.Replace(string(s.Read("main.c")), "return now % 7;", body, 1))
			s.Write("save.gdb", "target remote | exec timeout 20 "+testkit.Tool(t, "qemu-system-arm")+
				` -M mps2-an385 -display none -serial null -monitor none -nic none -kernel firmware.elf -S -gdb stdio
				break power_off
				continue
				info registers
				printf "psp %#x\n", psp_at_fault
				dump binary memory ram.bin 0x20000000 0x20005000
				dump binary memory scb.bin 0xe000ed00 0xe000ed40
				kill`)
			s.Do("make -s -B")
			s.Write("registers.txt", s.Try("env", "DEBUGINFOD_URLS=", testkit.Tool(t, "gdb-multiarch"), "-nx", "-batch", "-x", "save.gdb", "firmware.elf").Stdout)
			r := s.try("backtrace -e firmware.elf --log registers.txt --memory 0x20000000=ram.bin --memory 0xe000ed00=scb.bin")
			wantContains(t, r.Stdout+r.Stderr, want, " read_rain at ", " sensor_task at ")
		})
	}
}

// buildZephyr leaves fw.elf and ram.bin of a small kernel like Zephyr, and returns its symbols.
func (s shell) buildZephyr() map[string]uint32 {
	source, err := os.ReadFile("../internal/crash/tasks/testdata/kernels.c")
	if err != nil {
		s.t.Fatal(err)
	}
	s.Write("faults.c", string(source))
	s.Do("riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32 -msmall-data-limit=0 -g -O -nostdlib -Dzephyr -DSWITCH=z_riscv_switch " +
		"-fno-toplevel-reorder -Wl,--no-relax,-e,0,-Tdata=0x20000000 faults.c -o fw.elf")
	s.Do("riscv64-unknown-elf-objcopy -O binary -j .data fw.elf ram.bin")
	at := map[string]uint32{}
	for line := range strings.Lines(s.Do("riscv64-unknown-elf-nm fw.elf")) {
		var address uint32
		var kind, name string
		if _, err := fmt.Sscanf(line, "%x %s %s", &address, &kind, &name); err == nil {
			at[name] = address
		}
	}
	return at
}

// TestInterruptStackBelowATasks has a fault in a handler whose own stack lies where the task's would overflow to.
func TestInterruptStackBelowATasks(t *testing.T) {
	s := newShell(t)
	at := s.buildZephyr()
	if at["z_interrupt_stacks"]+256 != at["stacks"] {
		t.Fatalf("the stacks are not next to each other: %x", at)
	}
	for sp, want := range map[uint32]string{at["stacks"] - 64: "illegal-instruction", at["z_interrupt_stacks"] - 64: "stack-overflow"} {
		s.Write("log.txt", fmt.Sprintf("mcause: 2, Illegal instruction\nra: %08x\nsp: %08x\nmepc: %08x\n", at["trap_exit"], sp, at["on_fault"]))
		if report, _ := s.fault("--log log.txt --memory 0x20000000=ram.bin"); report.Cause.Kind != want {
			t.Errorf("with sp at %#x, got %+v, want %s", sp, report.Cause, want)
		}
	}
}

// TestWildJumpInASwitch has the kernel's pointer at the second task, while the first one's stack is still in use.
func TestWildJumpInASwitch(t *testing.T) {
	s := newShell(t)
	at := s.buildZephyr()
	memory := s.Read("ram.bin")
	const blockSize = 36
	binary.LittleEndian.PutUint32(memory[at["_kernel"]-0x2000_0000:], at["blocks"]+blockSize)
	s.Write("ram.bin", string(memory))
	s.Write("log.txt", fmt.Sprintf("mcause: 1, Instruction Access fault\nra: 00000044\nsp: %08x\nmepc: f5f00100\n", at["stacks"]+256))
	got := s.try("backtrace -e fw.elf --log log.txt --memory 0x20000000=ram.bin").Stdout
	wantContains(t, got, "Cause: bad address, jumping to 0xf5f00100", "the kernel's current task is another", "\"first\"\n  running")
}

// TestSkippedInstructionWraps has a handler that has saved mepc+4, after a jump to the last halfword of memory.
func TestSkippedInstructionWraps(t *testing.T) {
	s := newShell(t)
	at := s.buildZephyr()
	memory, sp := s.Read("ram.bin"), at["stacks"]+256
	binary.LittleEndian.PutUint32(memory[sp+4-0x2000_0000:], 2)
	s.Write("ram.bin", string(memory))
	s.Write("registers.txt", fmt.Sprintf("ra %#x 0\nsp %#x 0\npc %#x 0\nmepc 0xfffffffe -2\nmcause 0x1 1\n", at["trap_exit"], sp, at["on_fault"]))
	if report, stack := s.fault("--log registers.txt --memory 0x20000000=ram.bin"); !strings.Contains(stack, "<1> 0xfffffffe") || report.Cause.Address != "0xfffffffe" {
		t.Errorf("got %s, %+v", stack, report.Cause)
	}
}

func TestZephyrsLogNamesItsThread(t *testing.T) {
	s := newShell(t)
	at := s.buildZephyr()
	s.Write("log.txt", fmt.Sprintf("E: mcause: 2, Illegal instruction\nE: mepc: %08x\nE: Current thread: %#x (printed)\n", at["on_fault"], at["blocks"]))
	heading := fmt.Sprintf("Thread %#x ", at["blocks"])
	wantContains(t, s.try("backtrace -e fw.elf --log log.txt").Stdout, heading+`"printed"`)
	s.Write("least.bin", string(s.Read("ram.bin")[:at["_kernel"]-0x2000_0000]))
	wantContains(t, s.try("backtrace -e fw.elf --log log.txt --memory 0x20000000=least.bin").Stdout, heading+`"first"`, " of 320 bytes")
}

// TestFaultBeneathKernelsHandler has a handler that jumps to C with a return address that follows no call, as Zephyr's does.
func TestFaultBeneathKernelsHandler(t *testing.T) {
	s := newShell(t)
	at := s.buildZephyr()
	memory, sp := s.Read("ram.bin"), at["stacks"]+256
	binary.LittleEndian.PutUint32(memory[sp+4-0x2000_0000:], at["resume_here"])
	s.Write("ram.bin", string(memory))
	s.Write("registers.txt", fmt.Sprintf("ra %#x 0\nsp %#x 0\npc %#x 0\nmepc %#x 0\nmcause 0x2 2\n", at["trap_exit"], sp, at["on_fault"], at["resume_here"]))
	report, stack := s.fault("--log registers.txt --memory 0x20000000=ram.bin")
	if !strings.Contains(stack, "<2> resume_here") || report.Cause.Kind != "illegal-instruction" || report.Cause.InferredFrom != "mcause alone" {
		t.Errorf("got %s, %+v", stack, report.Cause)
	}

	// A fault inside another trap, whose copy of mepc is its own or the fault's.
	for outer, stopped := range map[string]string{"resume_here": "", "on_fault": "overwritten its mepc"} {
		for offset, name := range map[uint32]string{0: "trap_exit", 4: "on_fault", 20: outer} {
			binary.LittleEndian.PutUint32(memory[sp+offset-0x2000_0000:], at[name])
		}
		s.Write("ram.bin", string(memory))
		s.Write("registers.txt", fmt.Sprintf("ra %#x 0\nsp %#x 0\npc %#x 0\nmepc %#[3]x 0\nmcause 0x2 2\n", at["trap_exit"], sp, at["on_fault"]))
		report, stack = s.fault("--log registers.txt --memory 0x20000000=ram.bin")
		if got := report.Threads[0].Stopped; !strings.Contains(got, stopped) || strings.Contains(stack, "resume_here") != (stopped == "") {
			t.Errorf("with a copy that is %s: got %s (%s)", outer, stack, got)
		}
	}
}

package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// portCase is a build of the kernel in testdata/stack/ports.
type portCase struct {
	flags string
	board string // a RISC-V if empty
	// isUnknown says that the port cannot be measured. Otherwise the figures must be close to the painted ones.
	isUnknown bool
}

// paint builds the image, runs it unless it cannot be measured, and returns the bytes that each stack used.
func (c portCase) paint(s shell) map[string]int64 {
	if err := os.CopyFS(s.Root, os.DirFS("testdata/stack/ports")); err != nil {
		s.t.Fatal(err)
	}
	cc, memory := "arm-none-eabi-gcc -mthumb cortex.c", "FLASH=0,--defsym=RAM=0x20000000"
	qemu := "qemu-system-arm -M " + c.board + " -serial null -chardev stdio,id=out -semihosting-config enable=on,chardev=out"
	switch c.board {
	case "":
		cc, memory = "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32 -misa-spec=2.2 riscv.c", "FLASH=0x80000000,--defsym=RAM=0x80010000"
		qemu = "qemu-system-riscv32 -M virt -bios none -serial stdio"
	case "mps2-an505":
		memory = "FLASH=0x10000000,--defsym=RAM=0x30000000"
	}
	if strings.HasPrefix(c.board, versatile) {
		cc, memory = "arm-none-eabi-gcc modes.c", "FLASH=0,--defsym=RAM=0x100000"
		qemu = "qemu-system-arm -M " + c.board + " -no-reboot -audiodev none,id=n -global pl041.audiodev=n -serial stdio"
	}
	s.Do(cc + " -w -nostdlib -ffreestanding " + c.flags + " -Wl,--no-warn-rwx-segments,--defsym=" + memory + " -T board.ld -o image")
	if c.isUnknown {
		return nil
	}
	return paintedStacks(s, qemu)
}

// paintedStacks runs the image of a kernel in testdata/stack/ports.
func paintedStacks(s shell, qemu string) map[string]int64 {
	painted := map[string]int64{}
	for line := range strings.Lines(s.Do("timeout 20 " + qemu + " -nic none -display none -monitor none -kernel image")) {
		var name string
		var bytes int64
		if _, err := fmt.Sscanf(line, "%s %x", &name, &bytes); err != nil {
			s.t.Fatalf("the image printed %q", line)
		}
		painted[name] = bytes
	}
	return painted
}

func hasReason(reasons []stackReason, kind string) bool {
	return slices.ContainsFunc(reasons, func(r stackReason) bool { return r.Kind == kind })
}

func (c portCase) check(s shell) {
	// A task may have the word that aligns an exception frame, and a handler may take a longer path than it did.
	const taskSlack, mainSlack = 40, 3 * 108
	painted, figures := c.paint(s), s.stackFigures("image")
	for _, name := range []string{"counts", "scales"} {
		i := slices.IndexFunc(figures.Roots, func(root stackFigure) bool { return root.Name == name })
		if i < 0 {
			s.t.Fatalf("%s is no root", name)
		}
		got, used := figures.Roots[i], painted[name]
		switch {
		case c.isUnknown && (got.Verdict != "unknown" || !hasReason(got.Unknowns, "missing-context")):
			s.t.Errorf("%s is %+v, want missing-context", name, got)
		case !c.isUnknown && (got.Verdict != "assumed" || !hasReason(got.Assumptions, "rtos") || got.Bytes < used || got.Bytes > used+taskSlack):
			s.t.Errorf("%s is %+v; it used %d", name, got, used)
		}
	}
	want := 3
	if !c.isUnknown {
		want = 0
		if strings.HasPrefix(c.board, versatile) {
			figures.MainStack = s.rootOfPort("(SVC stack)")
		}
		if got, used := figures.MainStack, painted["main"]; got.Verdict == "unknown" || got.Bytes < used || got.Bytes > used+mainSlack {
			s.t.Errorf("the main stack is %+v; it used %d", got, used)
		}
	}
	if r := s.try("stack --check image"); r.Status != want {
		s.t.Errorf("--check exits with %d, want %d:\n%s", r.Status, want, r.Stdout)
	}
}

func TestATaskHoldsWhatItsPortSaves(t *testing.T) {
	const m3, an385 = "-mcpu=cortex-m3 -O2 ", "mps2-an385"
	t.Parallel()
	for name, c := range map[string]portCase{
		"Cortex-M0":                        {flags: "-mcpu=cortex-m0 -Os -DKEEPS_MSP", board: "microbit"},
		"Cortex-M3":                        {flags: m3, board: an385},
		"Cortex-M3 unoptimized":            {flags: "-mcpu=cortex-m3", board: an385},
		"Cortex-M4F":                       {flags: "-mcpu=cortex-m4 -mfloat-abi=hard -Os -g", board: "mps2-an386"},
		"Cortex-M33":                       {flags: "-mcpu=cortex-m33 -mfloat-abi=hard -O2 -DKEEPS_MSP", board: "mps2-an505"},
		"a large context in a helper":      {flags: m3 + "-DWIDE", board: an385},
		"registers in the control block":   {flags: m3 + "-DZEPHYR", board: an385},
		"a context of no constant size":    {flags: m3 + "-DVARIABLE", board: an385, isUnknown: true},
		"a stack pointer that is reread":   {flags: m3 + "-DRELOADED", board: an385, isUnknown: true},
		"RISC-V setting its link":          {flags: "-Os -DSETS_LINK"},
		"RISC-V":                           {flags: "-Os"},
		"traps on the task's stack":        {flags: "-O2 -DSTAYS"},
		"vectored traps":                   {flags: "-O0 -DVECTORED"},
		"data among the vectors":           {flags: "-Os -DSLOTS=WITH_DATA"},
		"a symbol among the vectors":       {flags: "-Os -DSLOTS=WITH_SYMBOL"},
		"vectors that seem to end":         {flags: "-Os -DSLOTS=WITH_FUNCTION"},
		"traps that nest":                  {flags: "-O2 -DNESTS", isUnknown: true},
		"a trap vector that is a variable": {flags: "-O2 -DVARIABLE", isUnknown: true},
	} {
		t.Run(name, func(t *testing.T) { c.check(newShell(t)) })
	}
}

// The sizes are those that setup_thread_stack and arch_new_thread take in Zephyr 3.4. Its settings are absolute symbols.
func TestZephyrsSettingsTakeFromAThreadsStack(t *testing.T) {
	const (
		guard    = "MPU_STACK_GUARD=1 ARM_MPU_REGION_MIN_ALIGN_AND_SIZE=32 "
		floating = "FPU_SHARING=1 MPU_STACK_GUARD_MIN_SIZE_FLOAT=128 "
	)
	s := newShell(t)
	portCase{flags: "-mcpu=cortex-m3 -O2 -DZEPHYR", board: "mps2-an385", isUnknown: true}.paint(s)
	threadWith := func(symbols string) stackFigure {
		s.Do("arm-none-eabi-objcopy " + symbols + " image configured")
		roots := s.stackFigures("configured").Roots
		i := slices.IndexFunc(roots, func(root stackFigure) bool { return root.Name == "counts" })
		if i < 0 {
			t.Fatalf("with %s, counts is no root", symbols)
		}
		return roots[i]
	}
	plain := threadWith("").Bytes
	for settings, want := range map[string]int64{
		guard:                            0,
		guard + "USERSPACE=1":            64,
		guard + floating:                 64,
		guard + floating + "USERSPACE=1": 128,
		"MPU_STACK_GUARD=1 ARM_MPU_REGION_MIN_ALIGN_AND_SIZE=256 USERSPACE=1": 256,
		"ARM_MPU_REGION_MIN_ALIGN_AND_SIZE=32 USERSPACE=1":                    0,
		"ARM=1 THREAD_LOCAL_STORAGE=1":                                        8,
		"STACK_SENTINEL=1 STACK_POINTER_RANDOM=100":                           4 + 104,
	} {
		symbols := "--add-symbol CONFIG_MAIN_STACK_SIZE=1024"
		for setting := range strings.FieldsSeq(settings) {
			symbols += " --add-symbol CONFIG_" + setting
		}
		if got := threadWith(symbols); got.Verdict != "assumed" || got.Bytes != plain+want {
			t.Errorf("with %s the thread is %+v, want %d + %d", settings, got, plain, want)
		}
	}
	if got := threadWith("--redefine-sym prepare=arch_user_mode_enter"); got.Verdict != "unknown" || !hasReason(got.Unknowns, "missing-context") {
		t.Errorf("with user mode and no settings the thread is %+v, want missing-context", got)
	}
}

// FreeRTOS rounds down to the block's alignment, takes a byte, and rounds down to the stack's.
func TestPicolibcsBlockTakesFromATasksStack(t *testing.T) {
	s := newShell(t)
	portCase{flags: "-Os", isUnknown: true}.paint(s)
	bytesWith := func(symbols string) int64 {
		s.Do("riscv64-unknown-elf-objcopy " + symbols + " image configured")
		roots := s.stackFigures("configured").Roots
		return roots[slices.IndexFunc(roots, func(root stackFigure) bool { return root.Name == "counts" })].Bytes
	}
	plain := bytesWith("")
	for symbols, want := range map[string]int64{
		"": 16,
		"--add-symbol __tls_size=0 --add-symbol __tls_align=1":   16,
		"--add-symbol __tls_size=0xfffffffc":                     16,
		"--add-symbol __tls_size=4":                              32,
		"--add-symbol __tls_size=20 --add-symbol __tls_align=64": 96,
	} {
		if got := bytesWith("--redefine-sym prepare=_init_tls "+symbols) - plain; got != want {
			t.Errorf("with %s a task needs %d more bytes, want %d", symbols, got, want)
		}
	}
	if got := bytesWith("--add-symbol __tls_size=0") - plain; got != 16 {
		t.Errorf("with the functions inlined a task needs %d more bytes, want 16", got)
	}
}

func TestACortexMsVectorsGoOnPastASymbolOrANumber(t *testing.T) {
	for name, slot := range map[string]string{"symbol": ".type more, %function; more: .word 0", "number": ".word 0x12345678"} {
		t.Run(name, func(t *testing.T) {
			boardCase{verdict: "bound", source: `
				IN(".table") handler *const table[16] = {FIRST_VECTORS};
				__asm__(".pushsection .table.more, \"a\"; .balign 4; ` + slot + `; .word deep; .popsection");
				void run(void) { interrupt(1); }`}.check(newShell(t))
		})
	}
}

// The switch cannot run on top of the start-up code once that has reset MSP, as it can if it has not.
func TestTheMainStackIsSharedOnlyIfTheKernelKeepsIt(t *testing.T) {
	const switchFrame = 36 + 64
	s := newShell(t)
	portCase{flags: "-mcpu=cortex-m3 -O2", board: "mps2-an385", isUnknown: true}.paint(s)
	s.Do("arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -w -nostdlib -DKEEPS_MSP -Wl,--defsym=FLASH=0,--defsym=RAM=0x20000000 -T board.ld cortex.c -o keeps")
	if resets, keeps := s.stackFigures("image").MainStack.Bytes, s.stackFigures("keeps").MainStack.Bytes; keeps < resets+switchFrame {
		t.Errorf("the main stack is %d if MSP is reset, and %d if not", resets, keeps)
	}
}

// In each case the first interrupt raises the second, and the run shows whether they nested.
func TestPrioritiesAreReadFromTheCode(t *testing.T) {
	const program = `
		#define PRIORITY ((volatile uint8_t *)0xe000e400)
		#define GROUP(n) (WORD(0xe000ed0c) = 0x05fa0000 | (n) << 8)
		APART void first(void) { volatile char room[1000]; room[0] = 1; interrupt(1); room[999] = 1; }
		IN(".table") handler *const table[] = {FIRST_VECTORS, [16] = first, deep};
		APART void set(int irq, unsigned level) {
			if (irq >= 0) PRIORITY[irq] = level << 5;
			else ((volatile uint8_t *)0xe000ed18)[(irq & 15) - 4] = level << 5;
		}
		APART void enable(int irq, unsigned level) { set(irq, level + 1); }
		volatile int zero, one = 1;
		void run(void) { %s; interrupt(0); }`
	const shared = 1200 + 36 + 200
	sharing := func(flags, setUp string) boardCase {
		return boardCase{source: fmt.Sprintf(program, setUp), flags: flags, verdict: "assumed", reason: "code-priority", most: shared}
	}
	nesting := func(setUp string) boardCase { return boardCase{source: fmt.Sprintf(program, setUp), verdict: "bound"} }
	t.Parallel()
	for name, c := range map[string]boardCase{
		"plain stores":            sharing("", "PRIORITY[0] = PRIORITY[1] = 0x40"),
		"a word":                  sharing("-mcpu=cortex-m0", "WORD(PRIORITY) = WORD(PRIORITY) & ~0xff | 0x80; WORD(PRIORITY) = WORD(PRIORITY) & ~0xff00 | 0x8000"),
		"through two functions":   sharing("-Os", "enable(0, 2); set(1, 3); set(-1, 7)"),
		"unoptimized":             sharing("-O0", "enable(0, 2); set(1, 3)"),
		"a loop":                  sharing("-Os", "for (int i = 0; i < 32; i++) set(i, 4)"),
		"stripped":                sharing("-s", "set(0, 2); set(1, 2)"),
		"only subpriorities":      sharing("", "GROUP(5); set(0, 3); set(1, 2)"),
		"different":               nesting("set(0, 3); set(1, 2)"),
		"different groups":        nesting("GROUP(5); set(0, 4); set(1, 3)"),
		"a grouping that changes": nesting("GROUP(5); GROUP(one); set(0, 3); set(1, 2)"),
		"only one set":            nesting("set(0, 3)"),
		"set again":               nesting("set(0, 3); set(1, 3); set(1, 1)"),
		"both set again":          nesting("set(0, 1); set(1, 3); set(0, 3); set(1, 1)"),
		"a variable level":        nesting("set(0, 3); set(1, 3); set(1, one)"),
		"a variable interrupt":    nesting("set(0, 3); set(1, 3); set(one, 1)"),
		"a pointer that is moved": nesting("set(0, 3); set(1, 3); for (volatile uint8_t *p = PRIORITY + 1; p <= PRIORITY + one; p++) *p = 0"),
		"in a case of a switch": nesting(`set(0, 3); set(1, 3);
			switch (one) { case 0: zero = 3; break; case 1: PRIORITY[1] = 0; break; case 2: one = 9; break; case 3: shallow(); case 4: zero++; case 5: one--; }`),
	} {
		t.Run(name, func(t *testing.T) { c.check(newShell(t)) })
	}
}

func TestTheUnwinderBringsNoFPUFrame(t *testing.T) {
	boardCase{verdict: "bound", most: 8 + 36 + 32, source: `
		IN(".table") handler *const table[17] = {FIRST_VECTORS, [16] = shallow};
		__asm__(".fpu vfp; .thumb_func; .type __gnu_Unwind_Save_VFP_D, %function; __gnu_Unwind_Save_VFP_D: vstmia r0, {d0-d15}; bx lr; .fpu softvfp");
		void run(void) { interrupt(0); }`}.check(newShell(t))
}

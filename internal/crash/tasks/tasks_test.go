package tasks

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/testkit"
)

const (
	ramStart = 0x2000_0000
	arm      = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard"
	riscv    = "riscv64-unknown-elf-gcc -march=rv32imac_zicsr -mabi=ilp32 -msmall-data-limit=0 -Wl,--no-relax"
)

// kernelCase is one of those in testdata/kernels.c.
type kernelCase struct {
	name, compiler, routine string
	register                uint32 // which holds 77
	link                    uint64 // the offset in a control block of the pointer to the next
}

func kernelCases() []kernelCase {
	return []kernelCase{
		{"threadx", arm, "PendSV_Handler", 4, 24},
		{"freertos", riscv, "freertos_risc_v_trap_handler", 9, 24},
		{"zephyr", riscv, "z_riscv_switch", 9, 24},
		{"threadx", "arm-none-eabi-gcc -mcpu=cortex-a9 -marm", "_tx_thread_schedule", 4, 24},
	}
}

// board is such a kernel, and its RAM.
type board struct {
	firmware string
	ram      []byte
	symbols  map[string]uint64
}

func (k kernelCase) build(t testing.TB) board {
	t.Helper()
	compiler, _, _ := strings.Cut(k.compiler, " ")
	testkit.Tool(t, compiler)
	source, err := filepath.Abs("testdata/kernels.c")
	if err != nil {
		t.Fatal(err)
	}
	d, tools := testkit.NewDir(t), strings.TrimSuffix(compiler, "gcc")
	d.Do(fmt.Sprintf("%s -g -O -nostdlib -D%s -DSWITCH=%s -Wl,-e,0,-Tdata=%#x %s -o fw.elf", k.compiler, k.name, k.routine, ramStart, source))
	d.Do(tools + "objcopy -O binary -j .data fw.elf ram.bin")
	b := board{d.Path("fw.elf"), d.Read("ram.bin"), map[string]uint64{}}
	for line := range strings.Lines(d.Do(tools + "nm fw.elf")) {
		var address uint64
		var kind, name string
		if _, err := fmt.Sscanf(line, "%x %s %s", &address, &kind, &name); err == nil {
			b.symbols[name] = address
		}
	}
	return b
}

func (b board) with(address, word uint64) board {
	b.ram = slices.Clone(b.ram)
	binary.LittleEndian.PutUint32(b.ram[address-ramStart:], uint32(word))
	return b
}

func (b board) open(t *testing.T) *target.Target {
	t.Helper()
	dump := filepath.Join(t.TempDir(), "ram.bin")
	if err := os.WriteFile(dump, b.ram, 0o600); err != nil {
		t.Fatal(err)
	}
	opened, err := target.Open(target.Options{Files: []string{b.firmware}, Memory: []target.MemoryFile{{Address: ramStart, Path: dump}}})
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func (b board) list(t *testing.T) ([]target.Thread, error) {
	t.Helper()
	opened := b.open(t)
	defer opened.Close()
	err := List(opened)
	return opened.Threads, err
}

func TestTrapHandlerThatTheKernelMoves(t *testing.T) {
	b := kernelCase{name: "threadx", compiler: riscv, routine: "_tx_thread_schedule"}.build(t)
	const blockSize = 32
	first, saved := b.symbols["blocks"], b.symbols["stacks"]+200
	b = b.with(first+4, saved).with(saved, b.symbols["after_ecall"]).with(b.symbols["_tx_thread_execute_ptr"], first+blockSize)
	for label, sp := range map[string]uint64{"on_trap": saved + 16, "_tx_thread_context_save": saved, "in_handler": 0x3000_0000, "in_restore": 0x3000_0000} {
		at := b
		if sp != 0x3000_0000 { // the stack pointer has yet to be saved
			at = b.with(first+4, 0)
		}
		opened := at.open(t)
		defer opened.Close()
		live := target.Thread{PC: b.symbols[label]}
		for number, value := range map[uint32]uint64{1: b.symbols["on_trap"] + 6, 2: sp, 5: first} {
			live.Registers.Set(number, value)
		}
		opened.Threads, opened.Board.Special["mepc"] = []target.Thread{live}, b.symbols["after_ecall"]
		if err := List(opened); err != nil {
			t.Fatal(err)
		}
		beneath, err := opened.Board.Kernel.Beneath(target.Context{PC: live.PC, Registers: live.Registers})
		if err == nil && beneath.IsInCall { // the routine's caller comes first
			beneath, err = opened.Board.Kernel.Beneath(*beneath)
		}
		if err != nil || !opened.Board.Kernel.IsSwitching(live.PC) {
			t.Fatalf("at %s: %v", label, err)
		}
		if got, _ := beneath.Registers.Get(2); got != saved+16 || beneath.PC != b.symbols["after_ecall"] {
			t.Errorf("at %s, the task is at %#x with sp %#x", label, beneath.PC, got)
		}
	}
}

func TestContextInAnotherTasksStackIsAGuess(t *testing.T) {
	b := kernelCases()[0].build(t)
	const blockSize = 32
	first := b.symbols["blocks"]
	opened := b.with(first+4, b.symbols["stacks"]+4*100).with(b.symbols["_tx_thread_current_ptr"], first+blockSize).open(t)
	defer opened.Close()
	if err := List(opened); err != nil {
		t.Fatal(err)
	}
	for f, err := range unwind.New(opened, opened.Processor, status.Log{}).Frames(&opened.Threads[0]) {
		if err != nil || f.Evidence != unwind.Scanned {
			t.Errorf("got %+v, %v", f.Position, err)
		}
		break
	}
}

func TestRegistersComeFromThePortsOwnSwitch(t *testing.T) {
	for _, k := range kernelCases() {
		t.Run(k.name, func(t *testing.T) {
			b := k.build(t)
			threads, err := b.list(t)
			if err != nil || len(threads) != 2 {
				t.Fatalf("got %d threads, %v", len(threads), err)
			}
			first, second := threads[0], threads[1]
			if uint64(first.TID) != b.symbols["blocks"] || first.Name != "first" || first.State != "running" || first.Task.NoFrames == nil {
				t.Errorf("the running task is %+v", first)
			}
			spNumber := map[bool]uint32{false: 13, true: 2}[k.compiler == riscv]
			sp, _ := second.Registers.Get(spNumber)
			kept, _ := second.Registers.Get(k.register)
			used, _ := second.Task.Used()
			const form = "%s %s at %#x, sp %#x, with %d, using %d of %d: %v"
			got := fmt.Sprintf(form, second.Name, second.State, second.PC, sp, kept, used, second.Task.StackSize, second.Task.NoFrames)
			if want := fmt.Sprintf(form, "second", "blocked", b.symbols["resume_here"], b.symbols["stacks"]+4*(80+71), 77, 288, 320, nil); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}

			// Beside a stack that has paint, one with none was used up. If neither has any, nothing is known.
			b = b.with(b.symbols["stacks"]+320, 0)
			threads, _ = b.list(t)
			if used, _ := threads[1].Task.Used(); used != 320 {
				t.Errorf("a stack that was used up has %d bytes used", used)
			}
			threads, _ = b.with(b.symbols["stacks"], 0).list(t)
			if _, isKnown := threads[1].Task.Used(); isKnown {
				t.Error("a stack that was never painted has a mark")
			}
		})
	}
}

func TestStackPointerCountsAsUse(t *testing.T) {
	b := kernelCases()[2].build(t)
	whole, _ := b.list(t)
	for sp, want := range map[uint64]string{whole[1].Task.StackStart + 8: "312 0", whole[1].Task.StackStart - 40: "360 40"} {
		threads, _ := b.with(uint64(whole[1].TID), sp).list(t)
		if used, _ := threads[1].Task.Used(); fmt.Sprint(used, threads[1].Task.Overrun) != want {
			t.Errorf("with sp at %#x, got %d and %+v, want %s", sp, used, threads[1].Task, want)
		}
	}
}

func TestRecursionLeavesATrailBelowItsStack(t *testing.T) {
	b := kernelCases()[1].build(t)
	start := b.symbols["stacks"] + 320
	for turns, want := range []uint64{0, 8, 56} {
		trail := b
		for i := -turns; i < 3; i++ {
			trail = trail.with(start+uint64(40+48*i), b.symbols["after_ecall"])
		}
		threads, _ := trail.list(t)
		if got := threads[1].Task.Overrun; got != want || threads[0].Task.Overrun != 0 {
			t.Errorf("with %d turns below the stack, it is overrun by %d, want %d", turns, got, want)
		}
	}
}

func TestTaskWaitsInItsSystemCall(t *testing.T) {
	b := kernelCases()[1].build(t)
	for _, name := range []string{"after_ecall", "resume_here"} {
		opened := b.with(b.symbols["stacks"]+4*(80+68), b.symbols[name]).open(t)
		if err := List(opened); err != nil {
			t.Fatal(err)
		}
		for f, err := range unwind.New(opened, opened.Processor, status.Log{}).Frames(&opened.Threads[1]) {
			if err != nil || f.PC != b.symbols[name] || (f.Address() < f.PC) != (name == "after_ecall") {
				t.Errorf("at %s, got %+v", name, f.Position)
			}
			break
		}
		opened.Close()
	}
}

func TestUnknownPortGivesTasksWithoutFrames(t *testing.T) {
	k := kernelCases()[0]
	k.routine = "some_other_switch"
	threads, err := k.build(t).list(t)
	if err != nil || len(threads) != 2 || threads[1].Name != "second" || !errors.Is(threads[1].Task.NoFrames, errUnknownPort) {
		t.Errorf("got %+v, %v", threads, err)
	}
}

func TestDamagedListsAreNamed(t *testing.T) {
	for _, k := range kernelCases() {
		t.Run(k.name, func(t *testing.T) {
			b := k.build(t)
			whole, _ := b.list(t)
			second := uint64(whole[1].TID)
			itself := second + map[string]uint64{"freertos": 20}[k.name]
			for link, want := range map[uint64]string{itself: "in a circle", 0x3000_0000: "cannot be read", b.symbols["stacks"] + 320: "is no task"} {
				threads, err := b.with(second+k.link, link).list(t)
				if err == nil || !strings.Contains(err.Error(), want) || len(threads) != 2 {
					t.Errorf("with a link to %#x, got %d threads and %v; want 2 and %q", link, len(threads), err, want)
				}
			}
		})
	}
}

func TestTaskBetweenTwoListsIsFound(t *testing.T) {
	b := kernelCases()[1].build(t)
	end := b.symbols["xDelayedTaskList2"] + 4
	b = b.with(end+4, end)
	if threads, err := b.list(t); err != nil || len(threads) != 2 || threads[1].PC != b.symbols["resume_here"] || threads[1].State != "" {
		t.Errorf("got %+v, %v", threads, err)
	}
	if _, err := b.with(b.symbols["uxCurrentNumberOfTasks"], 3).list(t); err == nil || !strings.Contains(err.Error(), "counts 3 tasks") {
		t.Errorf("a task that is nowhere gives %v", err)
	}
}

// FuzzList overwrites from one word of RAM to all, mostly with small numbers and with pointers into it.
func FuzzList(f *testing.F) {
	var boards []board
	for _, k := range kernelCases() {
		boards = append(boards, k.build(f))
	}
	for seed := range uint64(90) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random, b := rand.New(rand.NewPCG(seed, 0)), boards[seed%uint64(len(boards))]
		somewhere := func() uint64 { return ramStart + 4*random.Uint64N(uint64(len(b.ram)/4)) }
		for range 1 << random.IntN(11) {
			b = b.with(somewhere(), []uint64{random.Uint64N(5), somewhere(), somewhere(), b.symbols["blocks"], random.Uint64()}[random.IntN(5)])
		}
		threads, _ := b.list(t)
		for _, thread := range threads {
			if used, _ := thread.Task.Used(); used > thread.Task.StackSize+thread.Task.Overrun {
				t.Errorf("%d of %d bytes are used", used, thread.Task.StackSize)
			}
		}
	})
}

func TestFloatsComeFromThePortsOwnSwitch(t *testing.T) {
	const s17 = 81
	b := kernelCases()[0].build(t)
	threads, _ := b.list(t)
	if got := threads[1].Floats; !slices.Equal(got.Values[s17], []byte{17, 0, 0, 0}) || got.Frame != b.symbols["stacks"]+4*(80+53) {
		t.Errorf("got %+v", got)
	}
}

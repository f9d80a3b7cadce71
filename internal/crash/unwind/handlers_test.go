package unwind

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/testkit"
)

// runToParked runs some assembly under QEMU, and opens the board at the label parked. A line "def f" starts a function, and "end f" ends it.
func (b steppedBoard) runToParked(t *testing.T, flags, source string, further func(labels map[string]uint64) string) (*target.Target, map[string]uint64) {
	d := testkit.NewDir(t)
	d.Write("fw.s", ".macro def f\n.global \\f\n.type \\f, %function\n\\f:\n.endm\n.macro end f\n.size \\f, . - \\f\n.endm\n"+source+"\n")
	d.Do(fmt.Sprintf("%sgcc %s -nostdlib -Wl,-Ttext=%#x fw.s -o cfi.elf", b.tools, flags, b.flash))
	_, labels := b.disassemble(d)
	stub := startStub(t, d, b.qemu)
	stub.ask(fmt.Sprintf("Z0,%x,2", labels["parked"]))
	stub.ask("c")
	board, err := target.Open(target.Options{
		Files: []string{d.Path("cfi.elf")}, Printed: d.Write("registers.txt", b.list(b.words(stub.ask("g")), nil)+further(labels)),
		Memory: []target.MemoryFile{{Address: b.ram, Path: d.Write("ram.bin", string(stub.bytes(fmt.Sprintf("m%x,400", b.ram))))}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { board.Close() })
	return board, labels
}

// beneathException returns the frame that the first exception interrupted, and its callers.
func beneathException(board *target.Target) (frames []Frame) {
	for f, err := range New(board, board.Processor, status.Log{}).Frames(&board.Threads[0]) {
		if err == nil && (f.Exception || frames != nil) {
			frames = append(frames, f)
		}
	}
	return frames
}

func TestAbortIsPlacedWhateverBecomesOfLR(t *testing.T) {
	b := steppedBoard{"arm-none-eabi-", "qemu-system-arm -M versatilepb -cpu cortex-a9 -audiodev none,id=none", 0, 0x20000, 4, 13, 14, 15}
	const store, direct = "str r2, [r1]", "b .; b .; b .; b handler"
	for _, c := range []struct {
		name, state, fault, vectors, handler string
		evidence                             Evidence
	}{
		{"as it came", "arm", store, direct, "push {r0-r3, lr}; bl parked", Walked},
		{"less 4", "arm", store, direct, "sub lr, #4; push {r0-r3, lr}; bl parked; ldm sp!, {r0-r3, pc}^", Walked},
		{"less 8, after a choice", "arm", store, direct, "sub lr, #8; push {r0-r3, lr}; cmp r2, #77; bxne r0; bl parked", Walked},
		{"before a jump", "arm", store, direct, "sub lr, #8; b parked", Walked},
		{"in another register", "arm", store, "b .; b .; b .; ldr pc, =handler", "sub r5, lr, #8; bl parked", Walked},
		{"from Thumb", "thumb", store, direct, "sub lr, #4; push {r0-r3, lr}; bl parked", Walked},
		{"a prefetch after a store", "arm", "bkpt", "b .; b .; b handler; b .", "sub lr, #4; push {r0-r3, lr}; bl parked", Walked},
		{"one handler for both", "arm", store, "b .; b .; b handler; b handler", "sub lr, #4; push {r0-r3, lr}; bl parked", Scanned},
		{"undefined", "arm", "udf 1", "b handler; b .; b .; b .", "sub lr, #4; push {r0-r3, lr}; bl parked", Walked},
		{"undefined in Thumb", "thumb", "udf 1", "b handler; b .; b .; b .", "push {r0-r3, lr}; bl parked", Walked},
	} {
		t.Run(c.name, func(t *testing.T) {
			board, labels := b.runToParked(t, "-mcpu=cortex-a9", `.syntax unified; .global _start; _start: b reset; `+c.vectors+`; .ltorg
				def reset; cps #0x17; ldr sp, =0x20200; cps #0x1b; ldr sp, =0x20200; cps #0x13; ldr sp, =0x20400
				mrc p15, 0, r0, c1, c0, 0; orr r0, #2; mcr p15, 0, r0, c1, c0, 0; mov r0, #0x20000; add r1, r0, #1; mov r2, #77
				ldr r3, =work; blx r3; .ltorg; end reset
				def handler; `+c.handler+`; end handler
				def parked; b parked; end parked
				.`+c.state+`; def work; str r2, [r0]; str r2, [r0]; faulted: `+c.fault+`; str r2, [r0]; str r2, [r0]; bx lr; end work`,
				func(map[string]uint64) string { return "" })
			frames := beneathException(board)
			if len(frames) == 0 || frames[0].PC != labels["faulted"] || frames[0].Evidence != c.evidence {
				t.Fatalf("got %+v, want a frame at %#x with evidence %d", frames, labels["faulted"], c.evidence)
			}
			if value, isKnown := frames[0].Registers.Get(2); (isKnown && value != 77) || (!isKnown && strings.Contains(c.handler, "push")) {
				t.Errorf("r2 is %d, %t", value, isKnown)
			}
		})
	}
}

// trappedRISCV has an illegal instruction in work, whose sp is 0x800103e0, and a handler whose own stack is the lower half.
func trappedRISCV(t *testing.T, handler, further string) (*target.Target, map[string]uint64) {
	b := steppedBoard{"riscv64-unknown-elf-", "qemu-system-riscv32 -M virt -bios none", 0x8000_0000, 0x8001_0000, 4, 2, 1, 32}
	return b.runToParked(t, "-march=rv32imafc_zicsr -mabi=ilp32f", `.cfi_sections .debug_frame
		def _start; li sp, 0x80010400; li t0, 0x80010200; csrw mscratch, t0; la t0, entry; csrw mtvec, t0; li t0, 0x2000; csrs mstatus, t0
		li t0, 1; fmv.w.x fs0, t0; li t0, 2; fmv.w.x ft0, t0; jal work; j .; end _start
		def work; add sp, sp, -32; sw ra, 28(sp); li ra, 0; faulted: unimp; lw ra, 28(sp); add sp, sp, 32; ret; end work
		def parked; .cfi_startproc; j parked; .cfi_endproc; end parked
		.balign 4; `+handler, func(labels map[string]uint64) string {
		return fmt.Sprintf("mepc %#x\nmtvec %#x\n%s", labels["faulted"], labels["entry"], further)
	})
}

func TestStackPointerBeneathATrapIsRightOrUnknown(t *testing.T) {
	const plain = "add sp, sp, -16; sw ra, 12(sp); jal parked; lw ra, 12(sp); add sp, sp, 16; mret"
	for _, c := range []struct {
		name, handler string
		isKnown       bool
	}{
		{"plain", "def entry; " + plain + "; end entry", true},
		{"after a jump", "def entry; j body; end entry; def body; " + plain + "; end body", true},
		{"after a jump through a register", "def entry; la t0, body; csrw mscratch, t0; csrr t0, mscratch; jr t0; end entry; def body; " + plain + "; end body", true},
		{"swapped before a jump", "def entry; csrrw sp, mscratch, sp; j body; end entry; def body; " + plain + "; end body", false},
		{"lowered before a jump", "def entry; add sp, sp, -64; j body; end entry; def body; " + plain + "; end body", false},
		{"loaded by a callee", "def entry; add sp, sp, -16; jal enter; jal parked; mret; end entry; def enter; csrr sp, mscratch; ret; end enter", false},
		{"lowered by a callee", "def entry; jal enter; jal parked; mret; end entry; def enter; add sp, sp, -64; ret; end enter", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			board, labels := trappedRISCV(t, c.handler, "mcause 0x2\n")
			frames := beneathException(board)
			if len(frames) == 0 || frames[0].PC != labels["faulted"] {
				t.Fatalf("got %+v", frames)
			}
			if sp, isKnown := frames[0].Registers.Get(2); (isKnown && (sp != 0x8001_03e0 || len(frames) != 2)) || (c.isKnown && !isKnown) {
				t.Errorf("sp is %#x, %t, with %d frames", sp, isKnown, len(frames))
			}
		})
	}
}

func TestMepcIsAGuessOnceInterruptsAreOn(t *testing.T) {
	for mstatus, want := range map[string]Evidence{"0x1880": Recorded, "0x88": Scanned} {
		board, _ := trappedRISCV(t, "def entry; jal parked; mret; end entry", "mcause 0x80000007\nmstatus "+mstatus+"\n")
		if frames := beneathException(board); len(frames) == 0 || frames[0].Evidence != want {
			t.Errorf("with mstatus %s, got %+v", mstatus, frames)
		}
	}
}

// A handler that makes a call saves ft0, which the callee may change, and takes fs0 for itself.
func TestFloatsBeneathATrap(t *testing.T) {
	const ft0, ft1, fs0, fs1 = 0, 1, 8, 9
	board, _ := trappedRISCV(t, `def entry; .cfi_startproc; add sp, sp, -16; .cfi_def_cfa_offset 16; sw ra, 12(sp); .cfi_offset ra, -4
		fsw ft0, 8(sp); .cfi_offset ft0, -8; fsw fs0, 4(sp); .cfi_offset fs0, -12; fmv.w.x fs0, zero; jal parked
		flw fs0, 4(sp); flw ft0, 8(sp); lw ra, 12(sp); add sp, sp, 16; mret; .cfi_endproc; end entry`, "mcause 0x2\n")
	thread := &board.Threads[0]
	thread.Floats = &target.Floats{Values: target.Vectors{}}
	for _, number := range []uint32{ft0, ft1, fs0, fs1} {
		thread.Floats.Values[arch.FirstF+number] = []byte{9, 0, 0, 0}
	}
	u := New(board, board.Processor, status.Log{})
	var stack []Position
	for f, err := range u.Frames(thread) {
		if err == nil {
			stack = append(stack, f.Position)
		}
	}
	trapped := u.States(thread, stack, func(int) bool { return true })[2]
	for number, want := range map[uint32]int{ft0: 2, ft1: -1, fs0: 1, fs1: 9} {
		got := -1
		if value := trapped.Vectors[arch.FirstF+number]; value != nil {
			got = int(binary.LittleEndian.Uint32(value))
		}
		if got != want {
			t.Errorf("f%d is %d, want %d", number, got, want)
		}
	}
}

// faultedCortexM returns the state of a function that has its own number in each of r2 to r6, and r0 at the last word of RAM.
func faultedCortexM(t *testing.T, fault, handler string) *target.Frame {
	b := steppedBoard{"arm-none-eabi-", "qemu-system-arm -M microbit -global nrf51-soc.sram-size=1024", 0, 0x2000_0000, 4, 13, 14, 15}
	board, labels := b.runToParked(t, "-mcpu=cortex-m0", `.syntax unified; .thumb; .cfi_sections .debug_frame; .word 0x20000100, _start, 0, handler
		def _start; ldr r0, =0x20000300; msr psp, r0; movs r0, #2; msr control, r0; isb; bl work; b .; .ltorg; end _start
		def work; ldr r0, =0x200003fc; movs r2, #2; movs r3, #3; movs r4, #4; movs r5, #5; movs r6, #6; faulted: `+fault+`; bx lr; .ltorg; end work
		def handler; `+handler+`; .ltorg; end handler
		def parked; .cfi_startproc; b parked; .cfi_endproc; end parked`, func(map[string]uint64) string { return "psp 0x200002e0\n" })
	u, thread := New(board, board.Processor, status.Log{}), &board.Threads[0]
	var stack []Position
	for f, err := range u.Frames(thread) {
		if err == nil {
			stack = append(stack, f.Position)
		}
	}
	if len(stack) < 2 || stack[1].PC != labels["faulted"] {
		t.Fatalf("got %+v", stack)
	}
	return u.States(thread, stack, func(int) bool { return true })[1]
}

func TestRegistersBeneathAFaultAreRightOrUnknown(t *testing.T) {
	const load, takes = "ldr r2, [r0, #4]", "mov r4, lr; mrs r5, msp; "
	for _, c := range []struct{ name, fault, handler, want string }{
		{"one load", load, "b parked", "2 3 4 5 6"},
		{"a load of several", "ldm r0!, {r2, r4}", "b parked", "? 3 ? 5 6"},
		{"a store of several", "stm r0!, {r2, r4}", "b parked", "2 3 4 5 6"},
		{"taken", load, takes + "b parked", "2 3 ? ? 6"},
		{"taken before a change of stacks", load, takes + "ldr r0, =0x20000200; mov sp, r0; b parked", "2 3 ? ? 6"},
		{"taken before a push", load, takes + "push {r0, r1}; b parked", "2 3 ? ? 6"},
		{"taken before an indirect jump", load, takes + "ldr r0, =parked; rev r0, r0; rev r0, r0; bx r0", "2 3 ? ? 6"},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := faultedCortexM(t, c.fault, c.handler)
			got := []string{"?", "?", "?", "?", "?"}
			for i := range got {
				if value, isKnown := state.Registers.Get(uint32(2 + i)); isKnown {
					got[i] = fmt.Sprint(value)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("r2 to r6 are %v, want %s", got, c.want)
			}
		})
	}
}

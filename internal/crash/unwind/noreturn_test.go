package unwind

import (
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/status"
)

func TestCallersOfAHandlersFunctionThatNeverReturns(t *testing.T) {
	b := steppedBoard{"arm-none-eabi-", "qemu-system-arm -M mps2-an386", 0, 0x2000_0000, 4, 13, 14, 15}
	const keeps = "push {r4, lr}; bl middle; pop {r4, pc}"
	for _, c := range []struct{ name, handler, middle, want string }{
		{"a tail call", "b hook", "", "parked hook work"},
		{"one call", "push {r4, lr}; bl hook", "", "parked hook handler work"},
		{"two calls", keeps, "push {r4-r6, lr}; bl hook", "parked hook middle handler work"},
		{"none keeps lr", "bl middle", "bl hook", "parked hook middle handler work"},
		{"a pointer", "ldr r0, =hook; blx r0; .ltorg", "", "parked hook gap work"},
		{"either of two calls", "cbz r0, 1f; bl hook; 1: bl hook", "", "parked hook gap work"},
	} {
		t.Run(c.name, func(t *testing.T) {
			board, _ := b.runToParked(t, "-mcpu=cortex-m4", `.syntax unified; .thumb; .word 0x20000400, _start, 0, handler
				def _start; bl work; b .; end _start
				def work; push {r4, lr}; udf 1; pop {r4, pc}; end work
				def handler; `+c.handler+`; end handler
				def middle; `+c.middle+`; nop; end middle
				def stranger; push {r0-r6, lr}; bl hook; end stranger
				def hook; bl parked; nop; end hook
				def parked; b parked; end parked`, func(map[string]uint64) string { return "" })
			var names []string
			for f, err := range New(board, board.Processor, status.Log{}).Frames(&board.Threads[0]) {
				if f.FollowsGap {
					names = append(names, "gap")
				}
				if s, _ := functionAt(board, f.Address()); err == nil && !slices.Contains(names, "work") {
					names = append(names, s.Name)
				}
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// The nearest label below such a pc marks the end of the code, and is in no section.
func TestTrapInDataAfterTheCode(t *testing.T) {
	board, labels := trappedRISCV(t, "def entry; jal parked; mret; end entry; .global text_end; .set text_end, . + 8; .section .rodata; .balign 256; .fill 64", "mcause 0x2\n")
	board.Threads[0].PC = labels["entry"]&^255 + 256 + 8
	count := 0
	for f, err := range New(board, board.Processor, status.Log{}).Frames(&board.Threads[0]) {
		t.Log(f.Position, err)
		count++
	}
	if !board.IsInModule(board.Threads[0].PC) || count < 2 {
		t.Errorf("%d frames or errors from %#x", count, board.Threads[0].PC)
	}
}

package test

import (
	"slices"
	"testing"
)

func TestStacksOfModesWithChangingVectors(t *testing.T) {
	const start = `.section .vectors, "ax"
		.global _start, slot
		_start: b reset; b .; b on_call; b .; b .; nop; ldr pc, slot; b .
		slot: .word quiet
		.text
		.type reset, %function
		reset: ldr sp, =0x20000; bl main; b .
		.size reset, . - reset`
	const common = `#define HANDLER(kind) __attribute__((interrupt(kind), target("arm"))) void
		#define APART static __attribute__((noipa)) void
		extern void *_start[], *slot;
		void *copy[16];
		HANDLER("IRQ") quiet(void) { IN_IRQ; }
		HANDLER("SWI") on_call(void) { volatile char b[40]; b[0] = 1; __asm volatile("cpsie i"); }
		HANDLER("IRQ") busy(void) { volatile char b[600]; b[0] = 1; }
		APART set_base(void *base) { __asm volatile("mcr p15, 0, %0, c12, c0, 0" : : "r"(base)); }
		APART put(void **at, void *handler) { *at = handler; }
		APART install(int n, void *handler) { ((void *volatile *)0x20)[n] = handler; }
		`
	for name, c := range map[string]struct {
		main, irq, bank, kind string
		isKnown               bool
		least                 int64
	}{
		"own table":   {main: "set_base(_start)", bank: "IRQ", isKnown: true},
		"other table": {main: "set_base(copy)", bank: "IRQ", kind: "stack-switch"},
		"any table":   {main: "set_base(copy[0])", bank: "FIQ", kind: "stack-switch"},
		"by pointer":  {main: "put(&slot, busy)", bank: "IRQ", kind: "fixed-vectors", isKnown: true, least: 600},
		"by index":    {main: "install(0, busy)", bank: "IRQ", kind: "fixed-vectors", isKnown: true, least: 600},
		"svc in IRQ":  {irq: `__asm volatile("svc 0")`, bank: "SVC", kind: "no-nesting", isKnown: true},
	} {
		t.Run(name, func(t *testing.T) {
			withEach(t, []string{"-marm", "-mthumb"}, func(s shell, set string) {
				s.Write("start.S", start)
				s.Write("main.c", "#define IN_IRQ "+c.irq+"\n"+common+"int main(void) { "+c.main+"; return 0; }")
				s.Do("arm-none-eabi-gcc -mcpu=cortex-a9 -Os -w -nostdlib -Wl,--section-start=.vectors=0 -o fw.elf start.S main.c " + set)
				root := figureNamed(s.t, s.stackFigures("fw.elf"), "("+c.bank+" stack)")
				hasKind := slices.ContainsFunc(slices.Concat(root.Unknowns, root.Assumptions), func(r stackReason) bool { return r.Kind == c.kind })
				if (root.Verdict != "unknown") != c.isKnown || root.Bytes < c.least || (c.kind != "" && !hasKind) {
					s.t.Errorf("got %+v, want %+v", root, c)
				}
			})
		})
	}
}

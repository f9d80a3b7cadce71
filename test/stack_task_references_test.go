package test

import (
	"fmt"
	"testing"
)

// outlinedCreation makes one task by a plain call, and a second by way of a routine that has no symbol.
const outlinedCreation = `.syntax unified
	.thumb
	.global main
	.type main, %%function
main:	push {r2-r8, lr}
	ldr r4, =%s
	ldr r0, =first
	movs r1, #0
	movs r2, #64
	blx r4
	ldr r0, =second
	movs r1, #0
	movs r2, #100
	%s
	bl 1f
	%s
	pop {r2-r8, pc}
	.ltorg
	.size main, . - main
1:	%s
`

func TestNoReferenceToACreatorIsLost(t *testing.T) {
	const lower, upper = "movw r3, #:lower16:CREATOR", "movt r3, #:upper16:CREATOR"
	for name, c := range map[string]struct {
		before, after, routine string
		isFollowed             bool
	}{
		"jump":     {"", "", "strd r4, r4, [sp]; bx r4", true},
		"call":     {"", "", "push {r3, lr}; blx r4; pop {r3, pc}", true},
		"argument": {"mov r5, r0; movs r0, #0", "", "mov r0, r5; b CREATOR", true},
		"upper":    {lower, "", upper + "; bx r3", true},
		"lower":    {"", upper + "; blx r3", lower + "; bx lr", true},
		"branches": {"", "", "cbz r3, 2f; bx r4; 2: bx lr", false},
		"deeper":   {"", "", "push {r3, lr}; cbz r3, 2f; bl 3f; 2: pop {r3, pc}; 3: cbz r2, 4f; bx r4; 4: bx lr", false},
		"stored":   {"str r4, [sp, #4]; mov r3, sp", "", "cbz r2, 2f; ldr r3, [r3, #4]; bx r3; 2: bx lr", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.copyFolder(taskSources)
			s.Write("app.c", `#include "kernel.h"
				void first(void *p) { note("first"); }
				void second(void *p) { note("second"); }
				void spawn(entry_t *entry, char *name, int words) { xTaskCreate(entry, name, words, 0, 1, 0); }`)
			s.Write("main.S", fmt.Sprintf(outlinedCreation, "CREATOR", c.before, c.after, c.routine))
			for _, creator := range []string{"xTaskCreate", "spawn"} {
				s.Do(bareCortexM + "m3 -O2 -Wl,-x,-Ttext=0x8000000 -o prog app.c main.S kernel.c -DCREATOR=" + creator)
				if c.isFollowed {
					s.wantTasks(4, "first - 64", "second - 100")
				} else {
					s.says(3, "stack --check prog", "(unknown task) needs")
				}
			}
		})
	}
}

// A callback that nothing sets may be any function whose address is taken, but a long call takes none for that.
func TestALongCallOfACreatorIsNoUnknownTask(t *testing.T) {
	s := newShell(t)
	s.copyFolder(taskSources)
	s.Write("app.c", `#include "kernel.h"
		TASK(first) TASK(second)
		APART void notify(void) { ((void (*)(void))(device ^ (uintptr_t)note))(); }
		int main(void) { xTaskCreate(first, "a", 64, 0, 1, 0); notify(); xTaskCreate(second, "b", 100, 0, 1, 0); return 0; }`)
	s.Do(bareCortexM + "m3 -Os -mlong-calls -o prog app.c kernel.c")
	s.wantTasks(4, "first a 64", "second b 100")
}

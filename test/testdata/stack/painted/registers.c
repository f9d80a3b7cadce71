/* A global register variable, which callees change although the calling convention has them keep it. */
#include "painted.h"

typedef int state(int);

#if defined __x86_64__
register state *current __asm__("r12");
#elif defined __i386__
register state *current __asm__("esi");
#elif defined __aarch64__
register state *current __asm__("x22");
#elif defined __XTENSA__
register state *current __asm__("a13");
#elif defined __powerpc__
register state *current __asm__("r20");
#elif defined __riscv
register state *current __asm__("s5");
#else
register state *current __asm__("r6");
#endif

HOLDER(idle_state, 8)
HOLDER(busy_state, 700)

__attribute__((noipa)) void choose(state **next) { *next = busy_state; }

__attribute__((noipa)) void wake(void)
{
	state *next = current; /* which looks much like saving and restoring it */
	choose(&next);
	current = next;
}

__attribute__((noipa)) void tick(void)
{
	wake();
	sink = 1;
}

CASE_WANTING(global_register, "covered")
{
	state *volatile callers = current;
	current = idle_state;
	tick();
	sink = current(1);
	current = callers;
}

/* A landing pad is the only way to the deepest function. Needs -fexceptions. */
#include "painted.h"

/* The headers of gcc and clang disagree about these. 512 bytes hold a jmp_buf or an exception on every target. */
int _Unwind_ForcedUnwind(void *exception, int (*stop)(void), void *argument);
int setjmp(void *) __attribute__((returns_twice));
void longjmp(void *, int) __attribute__((noreturn));
static _Alignas(16) char exception[512], resume_at[512];

static volatile int cleaned;

APART void clean_up(int *guard)
{
	HOLD(20000);
	cleaned = *guard;
}

static int stop_once_cleaned(void)
{
	if (cleaned)
		longjmp(resume_at, 1);
	return 0;
}

APART __attribute__((noreturn)) void unwind(void)
{
	_Unwind_ForcedUnwind(exception, stop_once_cleaned, 0);
	__builtin_trap();
}

APART void guarded(void)
{
	int guard __attribute__((cleanup(clean_up))) = 1;
	HOLD(300);
	unwind();
}

CASE_WANTING(landing_pad, "covered")
{
	cleaned = 0;
	if (!setjmp(resume_at))
		guarded();
}

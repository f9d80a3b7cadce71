/* A program with recursion, inlining and longjmp, whose own hooks print each raw event with its true depth. */
#include <setjmp.h>
#include <stdio.h>

#define HOOK __attribute__((noinline, no_instrument_function))
#define CALLED __attribute__((noinline))
#define PRINT(kind) \
	printf("%c %p %p %p %p %d\n", kind, function, caller, __builtin_return_address(0), __builtin_dwarf_cfa(), depth)

static volatile int depth;
static jmp_buf back;

HOOK void __cyg_profile_func_enter(void *function, void *caller) {
	PRINT('>');
	depth++;
}

HOOK void __cyg_profile_func_exit(void *function, void *caller) {
	depth--;
	PRINT('<');
}

CALLED void leaf(int n) {
	if (n % 23 == 0)
		longjmp(back, 1);
}

static inline __attribute__((always_inline)) void inlined(int n) { leaf(n); }

/* These two have frames of one size, so that what they call looks the same under either. */
CALLED void left(int n) { inlined(n); }
CALLED void right(int n) { inlined(n + 1); }

CALLED void descend(int levels, int n) {
	left(n);
	if (levels)
		descend(levels - 1, n + 2);
	right(n);
}

int main(void) {
	for (volatile int n = 0; n < 100; n++) {
		depth = 1;
		if (!setjmp(back))
			descend(n % 5, n);
	}
	depth = 1;
}

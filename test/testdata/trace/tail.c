/* Each function that is reached by a jump must be said to come from the one that jumped. Only clang has musttail. */
#include "case.h"

#if __has_attribute(musttail)
#define TAIL __attribute__((musttail))
#else
#define TAIL
#endif

volatile int sink;

CALLED int execute(int op) { return sink = op; }
CALLED int decode(int op) { TAIL return execute(op & 7); }
CALLED int fetch(int op) { TAIL return decode(op + 1); }

/* The next call from the same place is not what this jumps to. */
UNTRACED int plain(int op) { return sink = op + 1; }
CALLED int leaves(int op) { TAIL return plain(op); }

static int (*volatile table[3])(int);
CALLED int op_push(int pc) { TAIL return table[pc + 1](pc + 1); }
CALLED int op_add(int pc) { TAIL return table[pc + 1](pc + 1); }
CALLED int op_halt(int pc) { return sink = pc; }

CALLED int wrapped(int op) { return sink = op + 2; }
UNTRACED int wrapper(int op) { return wrapped(op * 3); }

int main(void) {
	table[0] = op_push, table[1] = op_add, table[2] = op_halt;
	for (volatile int i = 0; i < 3; i++) {
		fetch(i);
		op_push(0);
		wrapper(i);
	}
	for (volatile int i = 0; i < 3; i++)
		leaves(i);
}

/* A hand-written switch starts three fibers, whose made-up return addresses are 0, -1 and some data.
 * Each is suspended once inside session, which then returns: start...{ session{ work work } }. */
#include <stdint.h>
#include <stdlib.h>

#include "case.h"

enum { SIZE = 2 << 20, SAVED_WORDS = 22 };

void jump(void **save, void *to);
#ifdef __x86_64__
enum { ENTRY = 6, RETURN = 7 };
__asm__(".text\n.type jump,@function\njump:\n"
	"push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp,(%rdi); mov %rsi,%rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n.size jump,.-jump");
#else
enum { ENTRY = 12, RETURN = 11 };
__asm__(".text\n.type jump,%function\njump:\n"
	"sub sp,sp,112; stp x19,x20,[sp]; stp x21,x22,[sp,16]; stp x23,x24,[sp,32]; stp x25,x26,[sp,48]\n"
	"stp x27,x28,[sp,64]; stp x29,x30,[sp,80]; str x30,[sp,96]; mov x2,sp; str x2,[x0]; mov sp,x1\n"
	"ldp x19,x20,[sp]; ldp x21,x22,[sp,16]; ldp x23,x24,[sp,32]; ldp x25,x26,[sp,48]\n"
	"ldp x27,x28,[sp,64]; ldp x29,x30,[sp,80]; ldr x2,[sp,96]; add sp,sp,112; ret x2\n.size jump,.-jump");
#endif

static void *scheduler, *fiber;

CALLED void work(void) { WORK(); }

CALLED void session(void) {
	work();
	jump(&fiber, scheduler);
	work();
}

CALLED void start(void) {
	session();
	jump(&fiber, scheduler);
}

CALLED void resume(void) { jump(&scheduler, fiber); }

int main(void) {
	void *returns[] = {0, (void *)-1, calloc(1, 8)};
	for (int i = 0; i < 3; i++) {
		void **saved = (void **)((char *)malloc(SIZE) + SIZE) - SAVED_WORDS;
		saved[ENTRY] = start, saved[RETURN] = returns[i];
		fiber = saved;
		resume();
		resume();
	}
}

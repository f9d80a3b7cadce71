// Assembly that takes the frame pointer, and says nothing of that in its call frame information.
// OLDER moves it to the frame above, where it leads to a real return address.
#include <string.h>

#ifdef __x86_64__
#define OLDER "mov (%rbp), %rbp\n"
#define JUNK "mov $16, %ebp\n"
#define FAULT "movl $0, 0\n"
#define CALL "sub $8, %rsp\n.cfi_adjust_cfa_offset 8\ncall crash\n"
#define JUMP "jmp "
#define JUMP_TO_ARGUMENT "jmp *%rdi\n"
#else
#define OLDER "ldr x29, [x29]\n"
#define JUNK "mov x29, 16\n"
#define FAULT "mov x1, 0\nstr x1, [x1]\n"
#define CALL "str x30, [sp, -16]!\n.cfi_adjust_cfa_offset 16\n.cfi_offset x30, -16\nbl crash\n"
#define JUMP "b "
#define JUMP_TO_ARGUMENT "br x0\n"
#endif

#define ROUTINE(name, code) \
	void name(void (*)(void)); \
	__asm__(".text\n.globl " #name "\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n" code "ret\n.cfi_endproc\n.size " #name ", .-" #name)

ROUTINE(older, OLDER FAULT);
ROUTINE(junk, JUNK FAULT);
ROUTINE(calls, OLDER CALL);
ROUTINE(jumps, OLDER JUMP "crash\n");
ROUTINE(vanishes, JUNK JUMP_TO_ARGUMENT);
ROUTINE(untouched, FAULT OLDER);

void crash(void) { *(volatile int *)0 = 0; }

void inner(const char *name) {
	if (!strcmp(name, "older")) older(0);
	if (!strcmp(name, "junk")) junk(0);
	if (!strcmp(name, "calls")) calls(0);
	if (!strcmp(name, "jumps")) jumps(0);
	if (!strcmp(name, "untouched")) untouched(0);
	void (*volatile unseen)(void (*)(void)) = vanishes;
	unseen(crash);
}

void middle(const char *name) { inner(name); }
void outer(const char *name) { middle(name); }
int main(int argc, char **argv) { outer(argv[1]); }

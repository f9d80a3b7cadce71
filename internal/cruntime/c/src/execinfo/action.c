/* Setting a signal's action without the name sigaction, which the program may have taken. */
#include "crash.h"

/* glibc and libinnards-threads have this name too, and the second must hear of each change. musl hides it. */
extern int reserved_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction") __attribute__((weak));

struct kernel_action {
    void (*handler)(int);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

#ifdef __x86_64__
enum { HAS_RESTORER = 0x04000000 };

/* Where a handler returns to. Unwinders know these two instructions, and gdb looks for them under a name like this.
 * The nop keeps the byte before them out of any other function. */
void sigaction_return(void) INTERNAL(sigaction_return);
__asm__(".pushsection .text\n"
        ".globl innards_sigaction_return\n"
        ".hidden innards_sigaction_return\n"
        ".type innards_sigaction_return, %function\n"
        "    nop\n"
        "innards_sigaction_return:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        ".size innards_sigaction_return, . - innards_sigaction_return\n"
        ".popsection");
#else
enum { HAS_RESTORER = 0 }; /* the kernel has its own */
#define sigaction_return NULL
#endif

int action_set(int number, const struct sigaction *action, struct sigaction *old)
{
    if (reserved_sigaction)
        return reserved_sigaction(number, action, old);
    struct kernel_action new, was;
    if (action) {
        new.handler = action->sa_handler;
        new.flags = (unsigned)action->sa_flags | HAS_RESTORER;
        new.restorer = sigaction_return;
        new.mask = kernel_set(&action->sa_mask);
    }
    if (SYSTEM_CALL(SYS_rt_sigaction, number, action ? &new : NULL, &was, sizeof was.mask) != 0)
        return -1;
    if (old) {
        fill_bytes(old, 0, sizeof *old);
        old->sa_handler = was.handler;
        old->sa_flags = (int)was.flags;
        copy_bytes(&old->sa_mask, &was.mask, sizeof was.mask);
    }
    return 0;
}

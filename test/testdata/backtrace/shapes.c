/* Holds our addresses against glibc's on many shapes of stack, cold and then warm. */
#include "check.h"

#include <alloca.h>
#include <pthread.h>
#include <ucontext.h>

int __backtrace(void **, int); /* glibc's, by its other name */

FRAME static void compare(void)
{
    void *ours[256], *theirs[256];
    int count = __backtrace(theirs, 256);
    for (int round = 0; round < 2; round++) {
        int our_count = backtrace(ours, 256);
        if (our_count != count || memcmp(ours + 1, theirs + 1, (count - 1) * sizeof *ours) != 0) {
            backtrace_symbols_fd(ours, our_count, 2);
            dprintf(2, "but glibc has\n");
            backtrace_symbols_fd(theirs, count, 2);
            _exit(1);
        }
    }
}

FRAME static void recurse(int depth) { depth ? recurse(depth - 1) : compare(); }

FRAME static void large_frame(void)
{
    volatile char locals[100000];
    locals[0] = 0;
    recurse(100);
}

FRAME static void realigned(int size)
{
    _Alignas(128) volatile char aligned[8];
    volatile char *variable = alloca(size);
    aligned[0] = variable[0] = 0;
    large_frame();
}

/* Calls a function from a frame whose CFA is in a register that simple rules do not follow. */
void call_with_odd_cfa(void (*)(int), int);
#if defined(__x86_64__)
__asm__(".text; call_with_odd_cfa: .cfi_startproc\n"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov %rsp, %rbx; .cfi_def_cfa_register rbx\n"
        "sub $32, %rsp; mov %rdi, %rax; mov %esi, %edi; call *%rax\n"
        "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa rsp, 8; ret; .cfi_endproc");
#else
__asm__(".text; .p2align 2; call_with_odd_cfa: .cfi_startproc\n"
        "stp x19, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x19, -16; .cfi_offset x30, -8\n"
        "mov x19, sp; .cfi_def_cfa_register x19; sub sp, sp, 32; mov x2, x0; mov x0, x1; blr x2\n"
        "mov sp, x19; ldp x19, x30, [sp], 16; .cfi_def_cfa sp, 0; ret; .cfi_endproc");
#endif

FRAME static void all_shapes(void)
{
    compare();
    realigned(100);
    call_with_odd_cfa(realigned, 100);
}

FRAME static int compare_in_callback(const void *a, const void *b) { return all_shapes(), 0; }
FRAME static void *in_thread(void *unused) { return all_shapes(), unused; }
FRAME static void in_handler(int signal) { signal == SIGUSR1 ? (void)raise(SIGUSR2) : compare(); }

static void in_coroutine(void)
{
    static char stack[1 << 18];
    static ucontext_t coroutine, back;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, all_shapes, 0);
    swapcontext(&back, &coroutine);
}

int main(void)
{
    all_shapes();
    char pair[2] = {0};
    qsort(pair, 2, 1, compare_in_callback);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    use_alternate_stack();
    handle(SIGUSR1, in_handler, 0);
    handle(SIGUSR2, in_handler, SA_ONSTACK);
    raise(SIGUSR1);
    in_coroutine();
    return 0;
}

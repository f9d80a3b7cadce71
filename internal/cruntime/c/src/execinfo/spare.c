/* A stack for the report, where the program's own alternate stack has too little left. One of 8 KiB, the usual size,
 * is nearly full once a handler on it has called abort: with AVX-512, each signal takes over 3 KiB. */
#include "crash.h"

#include "system.h"

enum { SPARE_SIZE = 32 << 10 };

void switch_stack(void *argument, void (*function)(void *), void *top) INTERNAL(switch_stack);

__asm__(".pushsection .text\n"
        ".globl innards_switch_stack\n"
        ".hidden innards_switch_stack\n"
        ".type innards_switch_stack, %function\n"
        ".p2align 2\n"
        "innards_switch_stack: .cfi_startproc\n"
#ifdef __x86_64__
        "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n"
#else
        "    stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
        "    mov x29, sp; .cfi_def_cfa_register x29\n"
        "    mov sp, x2\n"
        "    blr x1\n"
        "    mov sp, x29\n"
        "    ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
#endif
        "    ret\n"
        ".cfi_endproc\n"
        ".size innards_switch_stack, . - innards_switch_stack\n"
        ".popsection");

void call_with_room(void (*function)(void *), void *argument)
{
    static _Alignas(16) char spare[SPARE_SIZE];
    stack_t stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    if (stack.ss_flags & SS_ONSTACK && (uintptr_t)&stack - (uintptr_t)stack.ss_sp < SPARE_SIZE)
        switch_stack(argument, function, spare + SPARE_SIZE);
    else
        function(argument);
}

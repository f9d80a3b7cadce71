/* The registers of one frame, by their DWARF numbers. */
#ifndef INNARDS_REGISTERS_H
#define INNARDS_REGISTERS_H

#include "base.h"

#include <signal.h>

/* RA is where CFI keeps the return address. */
#if defined(__x86_64__)
enum { FP = 6, SP = 7, PC = 16, RA = PC, HAS_LINK_REGISTER = false, SIGNAL_CONTEXT_ABOVE_SP = 0 };
#else
enum { FP = 29, RA = 30, SP = 31, PC = 32, HAS_LINK_REGISTER = true, SIGNAL_CONTEXT_ABOVE_SP = sizeof(siginfo_t) };
#endif
enum { REGISTER_COUNT = PC + 1 };

#define REGISTER_BIT(number) ((uint64_t)1 << (number))
#define FRAME_REGISTERS (REGISTER_BIT(PC) | REGISTER_BIT(SP) | REGISTER_BIT(FP))

struct registers {
    uintptr_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each value that is set */
};

static inline bool register_get(const struct registers *registers, uint64_t number, uintptr_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->value[number];
    return true;
}

/* Takes the registers that calls preserve, at this place in the function that uses it. */
__attribute__((always_inline)) static inline void registers_capture(struct registers *registers)
{
#if defined(__x86_64__)
    __asm__ volatile("movq %%rbx, 3*8(%0); movq %%rbp, 6*8(%0); movq %%rsp, 7*8(%0)\n"
                     "movq %%r12, 12*8(%0); movq %%r13, 13*8(%0); movq %%r14, 14*8(%0); movq %%r15, 15*8(%0)\n"
                     "leaq 0(%%rip), %%rax; movq %%rax, 16*8(%0)"
                     :
                     : "D"(registers->value)
                     : "rax", "memory");
    registers->known = FRAME_REGISTERS | REGISTER_BIT(3) | (REGISTER_BIT(16) - REGISTER_BIT(12));
#else
    __asm__ volatile("stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8]; stp x23, x24, [%0, 23*8]\n"
                     "stp x25, x26, [%0, 25*8]; stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8]\n"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, 31*8]"
                     :
                     : "r"(registers->value)
                     : "x16", "x17", "memory");
    registers->known = REGISTER_BIT(REGISTER_COUNT) - REGISTER_BIT(19);
#endif
}

/* Takes all of them from the ucontext_t at that address. */
bool registers_from_context(struct registers *, struct range *window, uintptr_t context)
    INTERNAL(registers_from_context);

/* Removes what pointer authentication has added to a return address. */
static inline uintptr_t without_signature(uintptr_t address)
{
#if defined(__aarch64__)
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint 7" : "+r"(x30)); /* xpaclri, which older processors pass over */
    address = x30;
#endif
    return address;
}

#endif

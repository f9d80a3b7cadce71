#include "registers.h"

#include "stack.h"

#include <ucontext.h>

static size_t place_in_context(unsigned number)
{
#if defined(__x86_64__)
    static const unsigned char slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * WORD;
#else
    return offsetof(ucontext_t, uc_mcontext.regs) + number * WORD; /* sp and pc follow x30 */
#endif
}

bool registers_from_context(struct registers *registers, struct range *window, uintptr_t context)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!stack_read(window, context + place_in_context(number), &registers->value[number]))
            return false;
    }
    registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
    return true;
}

#include "code.h"

#if defined(__aarch64__)

#include <sys/syscall.h>

enum { INSTRUCTION = 4 };

/* Returns 0, which is no instruction, where there is none to read. */
static uint32_t instruction_at(const struct module *module, uintptr_t pc)
{
    uint32_t instruction;
    return pc % INSTRUCTION == 0 && module_read(module, &instruction, pc, sizeof instruction) ? instruction : 0;
}

static uintptr_t signed_field(uint32_t instruction, unsigned lowest, unsigned bits)
{
    uintptr_t sign = (uintptr_t)1 << (bits - 1);
    return ((instruction >> lowest & (2 * sign - 1)) ^ sign) - sign;
}

static bool is_system_call(const struct module *module, uintptr_t pc, uint32_t number)
{
    const uint32_t mov_to_x8 = 0xd2800008, svc = 0xd4000001;
    return instruction_at(module, pc) == (mov_to_x8 | number << 5) && instruction_at(module, pc + INSTRUCTION) == svc;
}

bool code_returns_from_signal(const struct module *module, uintptr_t pc)
{
    return is_system_call(module, pc, SYS_rt_sigreturn);
}

bool code_exits_thread(const struct module *module, uintptr_t pc)
{
    return is_system_call(module, pc, SYS_exit);
}

/* A PLT entry is `[bti c;] adrp x16, page; ldr x17, [x16, offset]`, and more. */
static uintptr_t behind_plt(const struct module *module, uintptr_t target)
{
    const uint32_t bti_c = 0xd503245f;
    uintptr_t at = target + (instruction_at(module, target) == bti_c ? INSTRUCTION : 0);
    uint32_t adrp = instruction_at(module, at), ldr = instruction_at(module, at + INSTRUCTION);
    bool is_adrp_x16 = (adrp & 0x9f00001f) == 0x90000010;
    bool is_ldr_x17 = (ldr & 0xffc003ff) == 0xf9400211;
    if (!is_adrp_x16 || !is_ldr_x17)
        return target;
    uintptr_t pages = signed_field(adrp, 5, 19) << 2 | (adrp >> 29 & 3), pointer;
    uintptr_t slot = page_of(at) + pages * PAGE + (ldr >> 10 & 0xfff) * WORD;
    return module_read(module, &pointer, slot, sizeof pointer) ? pointer : 0;
}

bool code_follows_call(const struct module *module, uintptr_t pc, uintptr_t *callee)
{
    uint32_t call = instruction_at(module, pc - INSTRUCTION);
    bool is_bl = (call & 0xfc000000) == 0x94000000, is_blr = (call & 0xfffffc1f) == 0xd63f0000;
    bool is_authenticated_blr = (call & 0xfefff800) == 0xd63f0800;
    *callee = is_bl ? behind_plt(module, pc - INSTRUCTION + signed_field(call, 0, 26) * INSTRUCTION) : 0;
    return is_bl || is_blr || is_authenticated_blr;
}

/* Reports whether an instruction stores x30 on the stack, and if so what that says of the frame. */
static bool saves_link_register(uint32_t instruction, struct prologue *prologue)
{
    if ((instruction & 0xffc07fe0) == 0xa9807be0) /* stp xN, x30, [sp, -size]! */
        prologue->above = -signed_field(instruction, 15, 7) * WORD - 2 * WORD;
    else if ((instruction & 0xffe00fff) == 0xf8000ffe) /* str x30, [sp, -size]! */
        prologue->above = -signed_field(instruction, 12, 9) - WORD;
    else if ((instruction & 0xffc07fe0) == 0xa9007be0) /* stp xN, x30, [sp, offset] */
        prologue->below = signed_field(instruction, 15, 7) * WORD;
    else if ((instruction & 0xffc003ff) == 0xf90003fe) /* str x30, [sp, offset] */
        prologue->below = (instruction >> 10 & 0xfff) * WORD;
    else
        return false;
    return true;
}

/* A function that made a call has saved x30. One that was interrupted may be a leaf, so there the
 * search ends at the `ret` of what may be the function before. */
struct prologue code_prologue(const struct module *module, uintptr_t pc, bool exact)
{
    const uint32_t ret = 0xd65f03c0;
    for (uintptr_t at = pc - INSTRUCTION; module && pc - at < LONGEST_FUNCTION; at -= INSTRUCTION) {
        uint32_t instruction = module_has_code_at(module, at) ? instruction_at(module, at) : 0;
        struct prologue prologue = {.address = at};
        if (saves_link_register(instruction, &prologue))
            return prologue;
        if (instruction == 0 || (exact && instruction == ret))
            break;
    }
    return (struct prologue){0};
}

#endif

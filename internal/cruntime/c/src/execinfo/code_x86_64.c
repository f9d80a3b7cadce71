/* Instructions cannot be decoded backwards here, so all of this matches bytes. */
#include "code.h"

#if defined(__x86_64__)

enum { LONGEST_CALL = 7, CALL_RELATIVE = 0xe8, GROUP_FF = 0xff, CALL_THROUGH_RIP = 0x15 };

static bool code_is(const struct module *module, uintptr_t pc, const char *bytes, size_t size)
{
    char code[16];
    return module_read(module, code, pc, size) && are_same_bytes(code, bytes, size);
}

#define CODE_IS(module, pc, literal) code_is(module, pc, literal, sizeof literal - 1)

bool code_returns_from_signal(const struct module *module, uintptr_t pc)
{
    return CODE_IS(module, pc, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"); /* mov $SYS_rt_sigreturn, %rax; syscall */
}

bool code_exits_thread(const struct module *module, uintptr_t pc)
{
    /* mov %eax, %edi; xor %eax, %eax; mov $SYS_exit, %al; syscall */
    return CODE_IS(module, pc, "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05");
}

/* Returns what an instruction that ends at `end` with a 32-bit displacement points at. */
static uintptr_t displaced(const struct module *module, uintptr_t end)
{
    int32_t displacement;
    return module_read(module, &displacement, end - 4, 4) ? end + (uintptr_t)displacement : 0;
}

static uintptr_t pointer_at(const struct module *module, uintptr_t address)
{
    uintptr_t pointer;
    return module_read(module, &pointer, address, sizeof pointer) ? pointer : 0;
}

/* Returns where the PLT entry at `target` jumps to, or `target` if it is no such entry. */
static uintptr_t behind_plt(const struct module *module, uintptr_t target)
{
    uintptr_t at = target;
    at += CODE_IS(module, at, "\xf3\x0f\x1e\xfa") ? 4 : 0; /* endbr64 */
    at += CODE_IS(module, at, "\xf2") ? 1 : 0;             /* bnd */
    return CODE_IS(module, at, "\xff\x25") ? pointer_at(module, displaced(module, at + 6)) : target;
}

/* Returns the length of the `call *operand` at `code`, or 0. `size` bytes are there, at least two. */
static size_t indirect_call_length(const unsigned char *code, size_t size)
{
    /* The values of the three fields of the ModR/M byte, which is code[1]. */
    enum { NO_DISP = 0, DISP8 = 1, DISP32 = 2, DIRECT = 3, CALL = 2, HAS_SIB = 4, NO_BASE = 5 };
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if (code[0] != GROUP_FF || (code[1] >> 3 & 7) != CALL)
        return 0;
    size_t length = 2;
    if (mode != DIRECT && base == HAS_SIB) {
        length++;
        if (length <= size)
            base = code[2] & 7;
    }
    if (mode == DISP8)
        return length + 1;
    if (mode == DISP32 || (mode == NO_DISP && base == NO_BASE))
        return length + 4;
    return length;
}

bool code_follows_call(const struct module *module, uintptr_t pc, uintptr_t *callee)
{
    unsigned char code[LONGEST_CALL];
    const unsigned char *end = code + sizeof code;
    *callee = 0;
    if (!module_read(module, code, pc - sizeof code, sizeof code))
        return false;
    if (end[-5] == CALL_RELATIVE && (!module || module_has_code_at(module, displaced(module, pc)))) {
        *callee = behind_plt(module, displaced(module, pc));
        return true;
    }
    if (end[-6] == GROUP_FF && end[-5] == CALL_THROUGH_RIP)
        *callee = pointer_at(module, displaced(module, pc));
    for (size_t length = 2; length <= sizeof code; length++) {
        if (indirect_call_length(end - length, length) == length)
            return true;
    }
    return false;
}

/* Returns n for `sub $n, %rsp`, -n for `add $n, %rsp`, and 0 for anything else. */
static int64_t stack_growth(const struct module *module, uintptr_t at)
{
    enum { REX_W = 0x48, WITH_INT32 = 0x81, WITH_INT8 = 0x83, ADD_TO_RSP = 0xc4, SUB_FROM_RSP = 0xec };
    unsigned char code[7];
    if (!module_read(module, code, at, sizeof code) || code[0] != REX_W ||
        (code[1] != WITH_INT8 && code[1] != WITH_INT32))
        return 0;
    int32_t amount = (int8_t)code[3];
    if (code[1] == WITH_INT32)
        __builtin_memcpy(&amount, code + 3, sizeof amount);
    if (amount % WORD != 0)
        return 0;
    return code[2] == SUB_FROM_RSP ? amount : code[2] == ADD_TO_RSP ? -(int64_t)amount : 0;
}

/* A change to the stack pointer of up to this size may be for a call's arguments, not for a frame. */
enum { MOST_ARGUMENTS = 32 };

/* Returns the target of a `jmp` or conditional jump with a 32-bit displacement, or 0. */
static uintptr_t jump_target(const struct module *module, uintptr_t at)
{
    enum { JMP = 0xe9, ESCAPE = 0x0f, JCC = 0x80 };
    unsigned char code[2];
    if (!module_read(module, code, at, sizeof code))
        return 0;
    if (code[0] == ESCAPE && (code[1] & 0xf0) == JCC)
        return displaced(module, at + 6);
    return code[0] == JMP ? displaced(module, at + 5) : 0;
}

/* Reports whether the code after `pc` still has a frame of `size` bytes: it gives them back, or it
 * jumps into `body`, which is known to have them. */
static bool frame_goes_on(const struct module *module, uintptr_t pc, int64_t size, struct range body)
{
    int64_t negligible = size > MOST_ARGUMENTS ? MOST_ARGUMENTS : 0;
    for (uintptr_t at = pc; at - pc < LONGEST_FUNCTION && module_has_code_at(module, at); at++) {
        int64_t growth = stack_growth(module, at);
        if (growth > negligible || growth < -negligible)
            return growth == -size;
        if (range_has(body, jump_target(module, at)))
            return true;
    }
    return false;
}

/* Reports whether nothing but pops lies between `pc` and a return. */
static bool is_about_to_return(const struct module *module, uintptr_t pc)
{
    enum { REX_B = 0x41, POP = 0x58, RET = 0xc3 };
    unsigned char byte = 0;
    while (module_read(module, &byte, pc, 1) && (byte == REX_B || (byte & ~7) == POP))
        pc++;
    return byte == RET;
}

/* The nearest `sub` is the function's own, unless it was undone before `pc` and its frame does not go on.
 * Then it belongs to the function before, or if it is small it may have been for a call. In that case
 * the search goes on, for a large one whose frame does. */
struct prologue code_prologue(const struct module *module, uintptr_t pc, bool exact)
{
    if (!module || (exact && is_about_to_return(module, pc)))
        return (struct prologue){0};
    uintptr_t last_add = 0;
    bool is_nearest = true;
    for (uintptr_t at = pc - 4; pc - at < LONGEST_FUNCTION && module_has_code_at(module, at); at--) {
        int64_t growth = stack_growth(module, at);
        if (growth < 0 && !last_add)
            last_add = at;
        if (growth <= 0 || (!is_nearest && growth <= MOST_ARGUMENTS))
            continue;
        if (!last_add || frame_goes_on(module, pc, growth, (struct range){at + 1, last_add + 1}))
            return (struct prologue){.address = at, .below = (size_t)growth};
        if (growth > MOST_ARGUMENTS)
            break;
        is_nearest = false;
    }
    return (struct prologue){0};
}

#endif

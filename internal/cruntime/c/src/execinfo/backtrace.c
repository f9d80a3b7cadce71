/* backtrace(3). */
#include "unwind.h"

#include "../../include/execinfo.h"
#include "cache.h"
#include "memory.h"

/* Steps for as long as the rules are simple and cached and the stack is inside the window, with
 * the registers in locals. It does what unwind_step would; `make bench BENCH=backtrace` times it. */
static void **step_quickly(struct cursor *cursor, void **next, void **end)
{
    uintptr_t sp = cursor->now.value[SP], fp = cursor->now.value[FP], top = cursor->window.end;
    uintptr_t bottom = cursor->window.start;
    uint64_t good_stamp = STAMP_PERMANENT;
    struct rule rule = cursor->rule;
    void **first = next;
    while (next < end && rule_is_simple(rule) && rule.ra_offset) {
        uintptr_t cfa = (rule.kind == RULE_FROM_SP ? sp : fp) + rule.cfa_offset;
        uintptr_t ra_slot = cfa + (uintptr_t)rule.ra_offset, fp_slot = cfa + (uintptr_t)rule.fp_offset;
        /* Signed, so that a slot which wrapped below address 0 is outside too. */
        if (cfa <= sp || cfa > top || cfa % WORD != 0 || (intptr_t)ra_slot < (intptr_t)bottom ||
            (intptr_t)fp_slot < (intptr_t)bottom)
            break;
        uintptr_t pc = without_signature(memory_word(ra_slot));
        struct cached caller;
        if (!cache_get(pc, false, &caller))
            break;
        if (__builtin_expect(caller.stamp != STAMP_PERMANENT && caller.stamp != good_stamp, false)) {
            /* After a scan the address may be stale, and its library on the way out. */
            if (cursor->in_doubt || stamp_quickly(pc, caller.witness) != caller.stamp)
                break;
            good_stamp = caller.stamp;
        }
        if (rule.fp_offset)
            fp = memory_word(fp_slot);
        sp = cfa;
        rule = caller.rule;
        *next++ = (void *)pc;
    }
    if (next > first) {
        cursor->now.value[PC] = (uintptr_t)next[-1];
        cursor->now.value[SP] = sp;
        cursor->now.value[FP] = fp;
        cursor->now.known = FRAME_REGISTERS;
        cursor->rule = rule;
        cursor->exact = false;
        cursor->depth += (size_t)(next - first);
    }
    return next;
}

/* The walk starts in this function's own frame, so that must exist even with link-time optimization. */
__attribute__((noinline)) int backtrace(void **buffer, int size)
{
    if (size <= 0)
        return 0;
    struct registers origin;
    struct cursor cursor;
    registers_capture(&origin);
    unwind_start(&cursor, &origin);
    void **next = buffer, **end = buffer + size;
    for (;;) {
        if (!cursor.in_full && !cursor.spills.end)
            next = step_quickly(&cursor, next, end);
        if (next == end || unwind_step(&cursor) != STEPPED)
            return (int)(next - buffer);
        *next++ = (void *)cursor.now.value[PC];
    }
}

/* One step of a walk, for any kind of frame. backtrace.c has a shorter way for the usual kind. */
#include "unwind.h"

#include "cfi.h"
#include "stack.h"

void unwind_start(struct cursor *cursor, const struct registers *origin)
{
    cursor->now = *origin;
    cursor->rule = rule_for(origin->value[PC], true);
    cursor->exact = true;
    cursor->scanned = cursor->in_doubt = cursor->in_full = false;
    cursor->window = stack_window(origin->value[SP]);
    cursor->spills = (struct range){0};
    cursor->origin = origin;
    cursor->depth = 0;
}

/* A caller lies higher, unless the callee ran on another stack. Only a leaf can have no frame at all. */
static bool leads_outwards(const struct cursor *cursor, uintptr_t caller_sp)
{
    uintptr_t sp = cursor->now.value[SP];
    return caller_sp > sp || (caller_sp == sp && cursor->exact) || (!stack_is_own(sp) && stack_is_own(caller_sp));
}

static enum outcome step_by_rule(struct cursor *cursor)
{
    struct rule rule = cursor->rule;
    struct registers *now = &cursor->now;
    if (cursor->spills.end && !scan_recover_frame(cursor))
        return NO_CALLER_FOUND;
    uintptr_t cfa = now->value[rule.kind == RULE_FROM_SP ? SP : FP] + rule.cfa_offset, pc;
    bool has_pc = rule.ra_offset ? stack_read(&cursor->window, cfa + (uintptr_t)rule.ra_offset, &pc)
                                 : cursor->exact && register_get(now, RA, &pc);
    if (!has_pc || !leads_outwards(cursor, cfa))
        return BAD_STACK;
    if (rule.fp_offset && !stack_read(&cursor->window, cfa + (uintptr_t)rule.fp_offset, &now->value[FP]))
        return BAD_STACK;
    if (rule.fp_offset || HAS_LINK_REGISTER)
        cursor->spills = (struct range){0};
    now->value[PC] = without_signature(pc);
    now->value[SP] = cfa;
    now->known = FRAME_REGISTERS;
    cursor->exact = false;
    return STEPPED;
}

/* Kept out of line, as its locals are large. */
__attribute__((noinline)) static enum outcome step_by_cfi(struct cursor *cursor)
{
    uintptr_t pc = cursor->now.value[PC] - !cursor->exact;
    struct module scratch, *module = module_find(pc, &scratch);
    struct cfi cfi;
    struct registers caller;
    if (!module || !cfi_find(module, pc, &cfi) || !cfi_apply(&cfi, &cursor->now, &cursor->window, &caller))
        return BAD_STACK;
    /* longjmp and its kin name the caller's stack pointer outright, and it may be anywhere. */
    if (cfi.row.registers[SP].kind == PLACE_SAME && !leads_outwards(cursor, caller.value[SP]))
        return BAD_STACK;
    cursor->now = caller;
    cursor->exact = cfi.fde.cie.is_signal_frame;
    cursor->spills = (struct range){0};
    return STEPPED;
}

static enum outcome step_over_signal(struct cursor *cursor)
{
    if (!registers_from_context(&cursor->now, &cursor->window, cursor->now.value[SP] + SIGNAL_CONTEXT_ABOVE_SP))
        return BAD_STACK;
    cursor->exact = true;
    cursor->window = stack_window(cursor->now.value[SP]);
    cursor->spills = (struct range){0};
    return STEPPED;
}

static enum outcome step_by_scan(struct cursor *cursor)
{
    if (cursor->rule.kind != RULE_NOT_CODE || !scan_at_entry(cursor)) {
        if (!scan_for_caller(cursor))
            return NO_CALLER_FOUND;
        cursor->scanned = cursor->in_doubt = true;
    }
    cursor->exact = false;
    return STEPPED;
}

static enum outcome find_caller(struct cursor *cursor)
{
    switch (cursor->rule.kind) {
    case RULE_FROM_SP:
    case RULE_FROM_FP: return cursor->in_full && !cursor->spills.end ? step_by_cfi(cursor) : step_by_rule(cursor);
    case RULE_FULL_CFI: return step_by_cfi(cursor);
    case RULE_SIGNAL: return step_over_signal(cursor);
    case RULE_OUTERMOST: return REACHED_END;
    default: return step_by_scan(cursor);
    }
}

static enum outcome step(struct cursor *cursor)
{
    cursor->scanned = false;
    enum outcome outcome = find_caller(cursor);
    if (outcome != STEPPED)
        return outcome;
    uintptr_t pc = cursor->now.value[PC];
    if (pc == 0 && !cursor->exact)
        return REACHED_END;
    cursor->rule = rule_for(pc, cursor->exact);
    cursor->depth++;
    return cursor->rule.kind == RULE_NOT_CODE && !cursor->exact ? BAD_RETURN_ADDRESS : STEPPED;
}

enum outcome unwind_step(struct cursor *cursor)
{
    size_t depth = cursor->depth;
    enum outcome outcome = step(cursor);
    if (outcome != BAD_STACK || cursor->rule.kind != RULE_FULL_CFI || cursor->in_full)
        return outcome;
    /* The CFI may need a register that the simple steps did not restore. So walk to here again, with all of them. */
    unwind_start(cursor, cursor->origin);
    cursor->in_full = true;
    do
        outcome = step(cursor);
    while (outcome == STEPPED && cursor->depth <= depth);
    return outcome;
}

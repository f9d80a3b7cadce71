/* Getting through code that has no CFI, such as musl or the output of a JIT compiler.
 *
 * The caller's address is somewhere up the stack, but so are stale ones from calls that have
 * returned. Those lie among locals that were never written. So the scan skips the locals if the
 * prologue gives their size, takes only an address that follows a call and itself has a caller, and
 * prefers one whose call leads to the function that we are in.
 *
 * Say that g called f, which starts with `push %rbx; sub $24, %rsp`:
 *
 *   sp + 0    a local                        not the address of code
 *   sp + 8    stale, just after `call h`     among the locals, and not a call of f
 *   sp + 16   a local
 *   sp + 24   the saved %rbx                 plausible if it happens to follow a call
 *   sp + 32   in g, just after `call f`      taken
 *
 * A scan recovers the pc, and the stack pointer or a lower bound on it, but not the frame pointer.
 * scan_recover_frame finds what is missing once a frame with CFI needs it. */
#include "unwind.h"

#include "code.h"
#include "fde.h"
#include "stack.h"

enum {
    LARGEST_FRAME = 32 << 10,
    SAVED_REGISTERS = 7 * WORD, /* the most that x86-64 code pushes under its return address */
    LONGEST_PREAMBLE = 128,     /* bytes of a function before its prologue */
    SEARCH_FOR_BETTER = 512,    /* bytes past a return address that is only plausible */
    FARTHEST_RECORD = 16 << 20, /* bytes from the stack pointer to a frame record */
};

/* Reports whether `pc` could have been left by a call, or by the kernel for a signal handler. */
static bool is_return_address(uintptr_t pc, uintptr_t *callee)
{
    struct module scratch, *module = pc < PAGE ? NULL : module_find(pc, &scratch);
    *callee = 0;
    return module && module_has_code_at(module, pc - 1) &&
           (code_follows_call(module, pc, callee) || code_returns_from_signal(module, pc));
}

static bool holds_return_address(struct cursor *cursor, uintptr_t slot, uintptr_t *callee)
{
    uintptr_t word;
    return stack_read(&cursor->window, slot, &word) && is_return_address(without_signature(word), callee);
}

/* Checks the next return address too, where CFI says for sure which word that is. */
static bool has_caller(struct cursor *cursor, uintptr_t pc, uintptr_t sp)
{
    struct rule rule = rule_for(pc, false);
    uintptr_t slot = sp + rule.cfa_offset + (uintptr_t)rule.ra_offset, next;
    if (HAS_LINK_REGISTER || rule.kind != RULE_FROM_SP)
        return true;
    return stack_read(&cursor->window, slot, &next) && rule_for(next, false).kind != RULE_NOT_CODE;
}

/* A pointer to a function looks like a return address if the function before ends with a call. */
static bool starts_function(uintptr_t pc)
{
    struct rule rule = rule_for(pc, true);
    return rule.kind == RULE_FROM_SP && rule.cfa_offset == (HAS_LINK_REGISTER ? 0 : WORD);
}

/* Reports whether `callee` seems to start the function that holds `pc`. For a word that lies among the
 * locals it must start after the prologue, which shows that prologue and locals to be another's. */
static bool is_our_function(uintptr_t callee, uintptr_t pc, uintptr_t prologue, bool among_locals)
{
    struct range starts = {pc - LONGEST_FUNCTION, pc + 1};
    if (among_locals)
        starts.start = prologue + 1;
    else if (prologue)
        starts = (struct range){prologue - LONGEST_PREAMBLE, prologue + 1};
    return range_has(starts, callee) && rule_for(callee, true).kind == RULE_SCAN;
}

static void move_to_caller(struct cursor *cursor, uintptr_t pc, uintptr_t sp)
{
    cursor->now.value[PC] = without_signature(pc);
    cursor->now.value[SP] = sp;
    cursor->now.known = FRAME_REGISTERS;
}

bool scan_at_entry(struct cursor *cursor)
{
    uintptr_t sp = cursor->now.value[SP], pc, callee;
    bool has_pc = HAS_LINK_REGISTER ? register_get(&cursor->now, RA, &pc) : stack_read(&cursor->window, sp, &pc);
    if (!has_pc || !is_return_address(without_signature(pc), &callee))
        return false;
    move_to_caller(cursor, pc, HAS_LINK_REGISTER ? sp : sp + WORD);
    return true;
}

/* Returns the address of the word that most likely holds the return address, or 0. */
static uintptr_t find_slot(struct cursor *cursor, struct prologue prologue)
{
    uintptr_t pc = cursor->now.value[PC], sp = cursor->now.value[SP] & -(uintptr_t)WORD;
    uintptr_t end = sp + prologue.below + LARGEST_FRAME;
    uintptr_t plausible = 0; /* the first slot past the locals that follows any call: the fallback */
    uintptr_t word, callee;
    for (uintptr_t slot = sp; slot < end; slot += WORD) {
        bool among_locals = slot - sp < prologue.below;
        /* The prologue may be another function's. Ours then has only pushed registers, so those words are tried. */
        if (among_locals && slot - sp > SAVED_REGISTERS)
            continue;
        if (!stack_read(&cursor->window, slot, &word))
            break;
        word = without_signature(word);
        if (!is_return_address(word, &callee) || !has_caller(cursor, word, slot + WORD))
            continue;
        if (is_our_function(callee, pc, prologue.address, among_locals))
            return slot;
        if (!among_locals && !plausible && !starts_function(word)) {
            plausible = slot;
            end = slot + (prologue.address ? SAVED_REGISTERS : SEARCH_FOR_BETTER);
        }
    }
    return plausible;
}

__attribute__((noinline)) static struct prologue find_prologue(const struct cursor *cursor)
{
    uintptr_t pc = cursor->now.value[PC];
    struct module scratch;
    return code_prologue(module_find(pc, &scratch), pc, cursor->exact);
}

bool scan_for_caller(struct cursor *cursor)
{
    uintptr_t sp = cursor->now.value[SP], pc;
    struct prologue prologue = find_prologue(cursor);
    bool may_be_leaf = HAS_LINK_REGISTER && cursor->exact && !prologue.address;
    if (!may_be_leaf || !scan_at_entry(cursor)) {
        uintptr_t slot = find_slot(cursor, prologue);
        if (!slot || !stack_read(&cursor->window, slot, &pc))
            return false;
        move_to_caller(cursor, pc, slot + WORD + (prologue.above < LARGEST_FRAME ? prologue.above : 0));
    }
    if (!cursor->spills.end)
        cursor->spills.start = sp;
    cursor->spills.end = cursor->now.value[SP];
    return true;
}

__attribute__((noinline)) static uintptr_t function_start(uintptr_t pc)
{
    struct module scratch, *module = module_find(pc, &scratch);
    struct fde fde;
    return module && fde_find(module, pc, &fde) ? fde.code.start : 0;
}

/* A frame pointer points at a record: the caller's frame pointer, then the return address. The true
 * one is still in its register, or was saved by a scanned frame. Of the values that point at a record,
 * one whose call leads to this function is best, and then the lowest, as the others are its callers'. */
static uintptr_t find_frame_record(struct cursor *cursor)
{
    uintptr_t function = function_start(cursor->now.value[PC] - 1), sp = cursor->now.value[SP];
    uintptr_t best = 0, candidate = cursor->now.value[FP], callee;
    bool best_is_called = false;
    for (uintptr_t slot = cursor->spills.start;; slot += WORD) {
        if (candidate - sp < FARTHEST_RECORD && holds_return_address(cursor, candidate + WORD, &callee)) {
            bool is_called = callee == function || callee == 0; /* an indirect call may lead anywhere */
            bool is_better = is_called == best_is_called ? candidate < best : is_called;
            if (!best || is_better) {
                best = candidate;
                best_is_called = is_called;
            }
        }
        if (slot >= cursor->spills.end || slot - cursor->spills.start > 4 * LARGEST_FRAME ||
            !stack_read(&cursor->window, slot, &candidate))
            return best;
    }
}

/* With a link register the return address need not be at the top of a frame, so a scan gives only
 * the least that the stack pointer can be. */
static bool find_stack_pointer(struct cursor *cursor)
{
    enum { ALIGNMENT = 16 };
    uintptr_t least = (cursor->now.value[SP] + ALIGNMENT - 1) & -(uintptr_t)ALIGNMENT, callee;
    for (uintptr_t sp = least; sp - least < LARGEST_FRAME; sp += ALIGNMENT) {
        if (holds_return_address(cursor, sp + cursor->rule.cfa_offset + (uintptr_t)cursor->rule.ra_offset, &callee)) {
            cursor->now.value[SP] = sp;
            return true;
        }
    }
    return false;
}

bool scan_recover_frame(struct cursor *cursor)
{
    struct rule rule = cursor->rule;
    /* The frame saves the frame pointer just under the return address. */
    bool has_record = rule.fp_offset + WORD == rule.ra_offset;
    /* With no link register the return address ends a frame, so the scan left the stack pointer right. */
    if (rule.kind == RULE_FROM_SP && !(HAS_LINK_REGISTER && has_record))
        return !HAS_LINK_REGISTER || find_stack_pointer(cursor);
    uintptr_t record = has_record ? find_frame_record(cursor) : 0;
    if (!record)
        return rule.kind == RULE_FROM_SP && find_stack_pointer(cursor);
    /* Work back from the record to the register that the rule starts from. */
    uintptr_t cfa = record - (uintptr_t)rule.fp_offset;
    cursor->now.value[rule.kind == RULE_FROM_SP ? SP : FP] = cfa - rule.cfa_offset;
    return true;
}

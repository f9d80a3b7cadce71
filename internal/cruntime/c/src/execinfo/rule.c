/* Deriving an address's rule, from CFI or else from the code, unless it is cached. */
#include "rule.h"

#include "cache.h"
#include "cfi.h"
#include "code.h"
#include "system.h"

static struct rule rule_of_kind(enum rule_kind kind)
{
    return (struct rule){.kind = kind};
}

static bool fits_offset(struct place place)
{
    return place.kind == PLACE_SAME ||
           (place.kind == PLACE_AT_OFFSET && place.offset < 0 && place.offset >= INT16_MIN && place.offset % WORD == 0);
}

/* Most rows fit the one word of a rule. For any other, each step reads the CFI again. */
static struct rule simplify(const struct cfi *cfi)
{
    const struct cie *cie = &cfi->fde.cie;
    struct place cfa = cfi->row.cfa, ra = cfi->row.registers[cie->return_register], fp = cfi->row.registers[FP];
    if (ra.kind == PLACE_UNDEFINED)
        return rule_of_kind(RULE_OUTERMOST);
    bool cfa_fits = cfa.kind == PLACE_REGISTER && (cfa.base == SP || cfa.base == FP) && (uint32_t)cfa.offset < 1 << 24;
    bool ra_fits = cie->return_register == RA && fits_offset(ra) && (HAS_LINK_REGISTER || ra.kind != PLACE_SAME);
    if (!cfa_fits || !ra_fits || !fits_offset(fp) || cfi->row.registers[SP].kind != PLACE_SAME || cie->is_signal_frame)
        return rule_of_kind(RULE_FULL_CFI);
    return (struct rule){
        .kind = cfa.base == SP ? RULE_FROM_SP : RULE_FROM_FP,
        .cfa_offset = (unsigned)cfa.offset,
        .ra_offset = (int16_t)ra.offset,
        .fp_offset = (int16_t)fp.offset,
    };
}

static bool is_in_entry_point(uintptr_t pc)
{
    enum { ENTRY_POINT_SIZE = 32 }; /* musl's _start, which only calls a function */
    return pc - auxiliary_value(AT_ENTRY) < ENTRY_POINT_SIZE;
}

static struct rule rule_without_cfi(const struct module *module, uintptr_t pc, bool exact)
{
    uintptr_t callee;
    unsigned char byte;
    if (exact)
        return rule_of_kind(module_read(module, &byte, pc, 1) ? RULE_SCAN : RULE_NOT_CODE);
    if (code_follows_call(module, pc, &callee))
        return rule_of_kind(is_in_entry_point(pc) || code_exits_thread(module, pc) ? RULE_OUTERMOST : RULE_SCAN);
    /* No call left this address. If it is in a module, makecontext or the like has planted it. */
    return rule_of_kind(module ? RULE_OUTERMOST : RULE_NOT_CODE);
}

/* `fde` gets the address of the FDE that the rule comes from, if any. A return address, which is not
 * exact, is looked up less one: a call that never returns may be the last instruction of its function. */
static struct rule derive(struct module *module, uintptr_t pc, bool exact, uintptr_t *fde)
{
    struct cfi cfi;
    if (module && !module_has_code_at(module, pc - !exact))
        return rule_of_kind(RULE_NOT_CODE);
    if (code_returns_from_signal(module, pc))
        return rule_of_kind(RULE_SIGNAL);
    if (!module || !cfi_find(module, pc - !exact, &cfi))
        return rule_without_cfi(module, pc, exact);
    *fde = cfi.fde.address;
    return simplify(&cfi);
}

struct rule rule_for(uintptr_t pc, bool exact)
{
    struct cached cached;
    bool is_cached = cache_get(pc, exact, &cached);
    if (is_cached && cached.stamp == STAMP_PERMANENT)
        return cached.rule;
    struct module scratch, *module = module_find(pc - !exact, &scratch);
    if (is_cached && module && cached.stamp == stamp_with_care(module->range.start, cached.witness))
        return cached.rule;
    uintptr_t fde = 0;
    cached.rule = derive(module, pc, exact, &fde);
    if (module && cached.rule.kind != RULE_NOT_CODE && stamp_choose(module, fde, &cached.witness, &cached.stamp))
        cache_put(pc, exact, cached);
    return cached.rule;
}

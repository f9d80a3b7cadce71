/* All that a walk needs to know about an address, boiled down to one word. */
#ifndef INNARDS_RULE_H
#define INNARDS_RULE_H

#include "base.h"

enum rule_kind {
    RULE_FROM_SP,   /* the CFA is the stack pointer plus cfa_offset */
    RULE_FROM_FP,   /* or the frame pointer plus cfa_offset */
    RULE_FULL_CFI,  /* the CFI does not fit into a rule */
    RULE_SIGNAL,    /* the kernel left the interrupted registers on the stack */
    RULE_SCAN,      /* code without CFI */
    RULE_OUTERMOST, /* there is no caller */
    RULE_NOT_CODE,
};

struct rule {
    unsigned cfa_offset : 24, kind : 8;
    int16_t ra_offset, fp_offset; /* from the CFA to the saved register, or 0 if it was not saved */
};

static inline bool rule_is_simple(struct rule rule)
{
    return rule.kind <= RULE_FROM_FP;
}

/* Works out the rule for a frame, or takes it from the cache. `exact` says that the code was
 * interrupted at `pc`; otherwise `pc` is a return address, and belongs to the call before it. */
struct rule rule_for(uintptr_t pc, bool exact) INTERNAL(rule_for);

#endif

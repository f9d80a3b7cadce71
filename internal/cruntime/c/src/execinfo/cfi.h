/* Call frame information: for one address, where the caller's registers are. */
#ifndef INNARDS_CFI_H
#define INNARDS_CFI_H

#include "fde.h"
#include "registers.h"

/* The CFA is the stack pointer just before the call that made the frame. */
enum place_kind {
    PLACE_SAME,
    PLACE_UNDEFINED,
    PLACE_AT_OFFSET,     /* in memory at CFA + offset */
    PLACE_IS_OFFSET,     /* it is CFA + offset */
    PLACE_REGISTER,      /* it is register `base` + offset */
    PLACE_AT_EXPRESSION, /* for these two, the expression lies at the FDE's address + offset */
    PLACE_IS_EXPRESSION,
};

struct place {
    int32_t offset;
    uint16_t base;
    uint8_t kind;
};

struct row {
    struct place cfa, registers[REGISTER_COUNT];
};

/* The CFI of one address. */
struct cfi {
    const struct module *module;
    struct fde fde;
    struct row row;
};

/* Fails if no FDE covers `pc`, or if it cannot be decoded. */
bool cfi_find(struct module *, uintptr_t pc, struct cfi *) INTERNAL(cfi_find);

/* Works out the caller's registers. Fails if its stack pointer or return address cannot be had. */
bool cfi_apply(const struct cfi *, const struct registers *callee, struct range *window, struct registers *caller)
    INTERNAL(cfi_apply);

/* Evaluates the DWARF expression at the reader, length first. `first` is pushed before it, unless NULL. */
bool expression_evaluate(struct reader *, const struct registers *, struct range *window, const uintptr_t *first,
                         uintptr_t *result) INTERNAL(expression_evaluate);

#endif

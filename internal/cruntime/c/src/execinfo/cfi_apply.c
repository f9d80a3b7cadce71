/* From a row of CFI and a frame's registers to those of its caller. */
#include "cfi.h"

#include "stack.h"

struct frame {
    const struct cfi *cfi;
    const struct registers *registers;
    struct range *window;
    const uintptr_t *cfa; /* NULL while it is being worked out */
};

static bool evaluate(const struct frame *frame, struct place place, uintptr_t *value)
{
    struct reader reader;
    reader_open(&reader, frame->cfi->module, frame->cfi->fde.address + (uintptr_t)place.offset);
    return expression_evaluate(&reader, frame->registers, frame->window, frame->cfa, value);
}

static bool fetch(const struct frame *frame, struct place place, uintptr_t *value)
{
    uintptr_t offset = (uintptr_t)place.offset;
    switch (place.kind) {
    case PLACE_AT_OFFSET: return stack_read(frame->window, *frame->cfa + offset, value);
    case PLACE_IS_OFFSET: *value = *frame->cfa + offset; return true;
    case PLACE_AT_EXPRESSION: return evaluate(frame, place, value) && stack_read(frame->window, *value, value);
    case PLACE_IS_EXPRESSION: return evaluate(frame, place, value);
    case PLACE_REGISTER:
        if (!register_get(frame->registers, place.base, value))
            return false;
        *value += offset;
        return true;
    default: return false;
    }
}

bool cfi_apply(const struct cfi *cfi, const struct registers *callee, struct range *window, struct registers *caller)
{
    struct frame frame = {cfi, callee, window, NULL};
    uintptr_t cfa, pc;
    if (!fetch(&frame, cfi->row.cfa, &cfa))
        return false;
    frame.cfa = &cfa;
    /* By default a register keeps its value, and the stack pointer is the CFA. The row may say otherwise. */
    *caller = *callee;
    caller->value[SP] = cfa;
    caller->known &= ~REGISTER_BIT(PC);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (cfi->row.registers[number].kind == PLACE_SAME)
            continue;
        caller->known |= REGISTER_BIT(number);
        if (!fetch(&frame, cfi->row.registers[number], &caller->value[number]))
            caller->known &= ~REGISTER_BIT(number);
    }
    if (!register_get(caller, cfi->fde.cie.return_register, &pc) || !(caller->known & REGISTER_BIT(SP)))
        return false;
    caller->value[PC] = without_signature(pc);
    caller->known &= ~REGISTER_BIT(RA); /* a link register, if there is one, was overwritten by the call */
    caller->known |= REGISTER_BIT(PC);
    return true;
}

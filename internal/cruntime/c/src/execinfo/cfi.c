/* Running the instructions of a CIE and an FDE up to an address.
 *
 * The instructions describe a table with a row for each address. Only the current row is kept, and
 * the run stops once the location has passed the address that is wanted. On x86-64:
 *
 *   code                 instructions                              row
 *   f+0: push %rbp       (CIE) def_cfa rsp, 8; offset ra, -8       CFA = rsp + 8
 *   f+1: mov %rsp, %rbp  advance_loc 1; def_cfa_offset 16;         CFA = rsp + 16, rbp at CFA - 16
 *                        offset rbp, -16
 *   f+4: ...             advance_loc 3; def_cfa_register rbp       CFA = rbp + 16, rbp at CFA - 16
 */
#include "cfi.h"

/* DW_CFA_*. The first three carry an operand in their low six bits. */
enum {
    ADVANCE_LOC = 0x40, OFFSET = 0x80, RESTORE = 0xc0,
    NOP = 0, SET_LOC, ADVANCE_LOC1, ADVANCE_LOC2, ADVANCE_LOC4, OFFSET_EXTENDED, RESTORE_EXTENDED, UNDEFINED,
    SAME_VALUE, REGISTER, REMEMBER_STATE, RESTORE_STATE, DEF_CFA, DEF_CFA_REGISTER, DEF_CFA_OFFSET,
    DEF_CFA_EXPRESSION, EXPRESSION, OFFSET_EXTENDED_SF, DEF_CFA_SF, DEF_CFA_OFFSET_SF, VAL_OFFSET, VAL_OFFSET_SF,
    VAL_EXPRESSION,
    NEGATE_RA_STATE_WITH_PC = 0x2c, NEGATE_RA_STATE, GNU_ARGS_SIZE,
};

struct machine {
    struct reader reader;
    const struct fde *fde;
    uintptr_t location;
    struct row *row;
    struct row initial;       /* as the CIE left it, for DW_CFA_restore */
    struct row remembered[3]; /* compilers nest one deep */
    unsigned remembered_count;
};

static int32_t narrow(struct machine *m, uint64_t value)
{
    if ((int64_t)value != (int32_t)value)
        m->reader.failed = true;
    return (int32_t)value;
}

static int32_t read_factored(struct machine *m, bool is_signed)
{
    uint64_t count = is_signed ? (uint64_t)read_sleb(&m->reader) : read_uleb(&m->reader);
    return narrow(m, count * (uint64_t)m->fde->cie.data_factor);
}

/* Every register that is not tracked gets the number REGISTER_COUNT. */
static uint16_t read_register(struct machine *m)
{
    uint64_t number = read_uleb(&m->reader);
    return number < REGISTER_COUNT ? (uint16_t)number : REGISTER_COUNT;
}

/* An expression needs a frame's registers, so only its position is noted. cfi_apply evaluates it. */
static struct place skip_expression(struct machine *m, enum place_kind kind)
{
    struct place place = {.kind = kind, .offset = narrow(m, m->reader.at - m->fde->address)};
    uint64_t size = read_uleb(&m->reader);
    m->reader.failed |= size > UINT16_MAX;
    m->reader.at += size;
    return place;
}

static struct place read_place(struct machine *m, unsigned operation, unsigned number)
{
    switch (operation) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        return (struct place){.kind = PLACE_AT_OFFSET, .offset = read_factored(m, operation == OFFSET_EXTENDED_SF)};
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        return (struct place){.kind = PLACE_IS_OFFSET, .offset = read_factored(m, operation == VAL_OFFSET_SF)};
    /* The remainder keeps an untracked register in bounds. The caller drops its place. */
    case RESTORE_EXTENDED: return m->initial.registers[number % REGISTER_COUNT];
    case UNDEFINED: return (struct place){.kind = PLACE_UNDEFINED};
    case SAME_VALUE: return (struct place){.kind = PLACE_SAME};
    case REGISTER: return (struct place){.kind = PLACE_REGISTER, .base = read_register(m)};
    case EXPRESSION: return skip_expression(m, PLACE_AT_EXPRESSION);
    case VAL_EXPRESSION: return skip_expression(m, PLACE_IS_EXPRESSION);
    default: m->reader.failed = true; return (struct place){0};
    }
}

/* Vector registers are read past. */
static void place_register(struct machine *m, unsigned operation, unsigned number)
{
    struct place place = read_place(m, operation, number);
    if (number < REGISTER_COUNT)
        m->row->registers[number] = place;
}

static void place_cfa(struct machine *m, unsigned operation)
{
    struct place *cfa = &m->row->cfa;
    if (operation == DEF_CFA || operation == DEF_CFA_SF || operation == DEF_CFA_REGISTER) {
        cfa->kind = PLACE_REGISTER;
        cfa->base = read_register(m);
    }
    if (operation == DEF_CFA || operation == DEF_CFA_OFFSET)
        cfa->offset = narrow(m, read_uleb(&m->reader));
    else if (operation != DEF_CFA_REGISTER)
        cfa->offset = read_factored(m, true);
}

static void execute_extended(struct machine *m, unsigned operation)
{
    switch (operation) {
    case NOP:
    case NEGATE_RA_STATE: /* every return address has its signature removed anyway */
    case NEGATE_RA_STATE_WITH_PC: break;
    case GNU_ARGS_SIZE: read_uleb(&m->reader); break;
    case SET_LOC: m->location = read_encoded(&m->reader, m->fde->cie.pointer_encoding); break;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4: /* consecutive codes, with operands of 1, 2 and 4 bytes */
        m->location += read_unsigned(&m->reader, 1u << (operation - ADVANCE_LOC1)) * m->fde->cie.code_factor;
        break;
    case REMEMBER_STATE:
        if (m->remembered_count == COUNT_OF(m->remembered))
            m->reader.failed = true;
        else
            m->remembered[m->remembered_count++] = *m->row;
        break;
    case RESTORE_STATE:
        if (m->remembered_count == 0)
            m->reader.failed = true;
        else
            *m->row = m->remembered[--m->remembered_count];
        break;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF: place_cfa(m, operation); break;
    case DEF_CFA_EXPRESSION: m->row->cfa = skip_expression(m, PLACE_IS_EXPRESSION); break;
    default: place_register(m, operation, read_register(m));
    }
}

static void run(struct machine *m, struct range instructions, uintptr_t pc)
{
    m->reader.at = instructions.start;
    while (m->reader.at < instructions.end && m->location <= pc && !m->reader.failed) {
        unsigned byte = (unsigned)read_unsigned(&m->reader, 1);
        unsigned operand = byte & 0x3f;
        switch (byte & 0xc0) {
        case ADVANCE_LOC: m->location += operand * m->fde->cie.code_factor; break;
        case OFFSET: place_register(m, OFFSET_EXTENDED, operand); break;
        case RESTORE: place_register(m, RESTORE_EXTENDED, operand); break;
        default: execute_extended(m, byte);
        }
    }
}

/* Kept out of line so that the search and the machine do not take up stack at once. */
__attribute__((noinline)) static bool find_row(struct cfi *cfi, uintptr_t pc)
{
    struct machine m = {.fde = &cfi->fde, .location = cfi->fde.code.start, .row = &cfi->row};
    reader_open(&m.reader, cfi->module, cfi->fde.address);
    cfi->row = (struct row){.cfa.kind = PLACE_UNDEFINED};
    run(&m, cfi->fde.cie.instructions, pc);
    m.initial = cfi->row;
    run(&m, cfi->fde.instructions, pc);
    return !m.reader.failed && cfi->fde.cie.return_register < REGISTER_COUNT;
}

bool cfi_find(struct module *module, uintptr_t pc, struct cfi *cfi)
{
    cfi->module = module;
    return fde_find(module, pc, &cfi->fde) && find_row(cfi, pc);
}

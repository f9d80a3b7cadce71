/* The DWARF expressions that CFI uses: for PLT entries, realigned stacks and hand-written code.
 *
 * An expression is a program for a stack machine, and its result is the value left on top. A function
 * that realigns its stack may keep the CFA in the word under its frame pointer:
 *
 *   DW_OP_breg6 -8    pushes rbp - 8
 *   DW_OP_deref       replaces that with the word that it points at
 */
#include "cfi.h"

#include "stack.h"

/* DW_OP_* */
enum {
    ADDR = 0x03, DEREF = 0x06, CONST1U = 0x08, CONST8S = 0x0f, CONSTU, CONSTS, DUP, DROP, OVER, PICK, SWAP,
    AND = 0x1a, MINUS = 0x1c, MUL = 0x1e, NEG, NOT, OR, PLUS, PLUS_UCONST, SHL, SHR, SHRA, XOR, BRA,
    EQ, GE, GT, LE, LT, NE, SKIP, LIT0, LIT31 = 0x4f, BREG0 = 0x70, BREG31 = 0x8f, BREGX = 0x92, NOP = 0x96,
};

enum { MOST_STEPS = 1000 }; /* an expression can loop */

struct evaluator {
    struct reader *reader; /* its failure stands for any */
    const struct registers *registers;
    struct range *window;
    uintptr_t stack[16];
    size_t depth;
};

static void push(struct evaluator *e, uintptr_t value)
{
    if (e->depth == COUNT_OF(e->stack))
        e->reader->failed = true;
    else
        e->stack[e->depth++] = value;
}

static uintptr_t pick(struct evaluator *e, size_t from_top)
{
    e->reader->failed |= from_top >= e->depth;
    return from_top < e->depth ? e->stack[e->depth - 1 - from_top] : 0;
}

static uintptr_t pop(struct evaluator *e)
{
    uintptr_t value = pick(e, 0);
    if (e->depth > 0)
        e->depth--;
    return value;
}

static uintptr_t binary_operation(struct evaluator *e, unsigned operation)
{
    uintptr_t right = pop(e);
    uintptr_t left = pop(e);
    switch (operation) {
    case AND: return left & right;
    case OR: return left | right;
    case XOR: return left ^ right;
    case PLUS: return left + right;
    case MINUS: return left - right;
    case MUL: return left * right;
    case SHL: return right < 64 ? left << right : 0;
    case SHR: return right < 64 ? left >> right : 0;
    case SHRA: return (uintptr_t)((intptr_t)left >> (right < 64 ? right : 63));
    case EQ: return left == right;
    case NE: return left != right;
    case GE: return (intptr_t)left >= (intptr_t)right;
    case GT: return (intptr_t)left > (intptr_t)right;
    case LE: return (intptr_t)left <= (intptr_t)right;
    case LT: return (intptr_t)left < (intptr_t)right;
    case SWAP: push(e, right); return left;
    default: e->reader->failed = true; return 0;
    }
}

static uintptr_t offset_register(struct evaluator *e, uint64_t number)
{
    uintptr_t value = 0;
    e->reader->failed |= !register_get(e->registers, number, &value);
    return value + (uintptr_t)read_sleb(e->reader);
}

/* Consumes an operation's operands, from the code and from the stack. */
static uintptr_t value_to_push(struct evaluator *e, unsigned operation)
{
    if (operation >= LIT0 && operation <= LIT31)
        return operation - LIT0;
    if (operation >= BREG0 && operation <= BREG31)
        return offset_register(e, operation - BREG0);
    if (operation >= CONST1U && operation <= CONST8S) {
        /* The codes run const1u, const1s, const2u, const2s, and so on. */
        size_t size = (size_t)1 << ((operation - CONST1U) / 2);
        bool is_signed = operation % 2 != 0;
        return is_signed ? (uintptr_t)read_signed(e->reader, size) : read_unsigned(e->reader, size);
    }
    uintptr_t word = 0;
    switch (operation) {
    case ADDR: return read_unsigned(e->reader, WORD);
    case CONSTU: return read_uleb(e->reader);
    case CONSTS: return (uintptr_t)read_sleb(e->reader);
    case BREGX: return offset_register(e, read_uleb(e->reader));
    case DUP: return pick(e, 0);
    case OVER: return pick(e, 1);
    case PICK: return pick(e, read_unsigned(e->reader, 1));
    case NEG: return -pop(e);
    case NOT: return ~pop(e);
    case PLUS_UCONST: return pop(e) + read_uleb(e->reader);
    case DEREF:
        if (!stack_read(e->window, pop(e), &word))
            e->reader->failed = true;
        return word;
    default: return binary_operation(e, operation);
    }
}

static void execute(struct evaluator *e, unsigned operation)
{
    if (operation == SKIP || operation == BRA) {
        int64_t distance = read_signed(e->reader, 2);
        if (operation == SKIP || pop(e) != 0)
            e->reader->at += (uintptr_t)distance;
    } else if (operation == DROP) {
        pop(e);
    } else if (operation != NOP) {
        push(e, value_to_push(e, operation));
    }
}

bool expression_evaluate(struct reader *reader, const struct registers *registers, struct range *window,
                         const uintptr_t *first, uintptr_t *result)
{
    struct evaluator e = {.reader = reader, .registers = registers, .window = window};
    if (first)
        push(&e, *first);
    uint64_t size = read_uleb(reader);
    uintptr_t end = reader->at + size;
    for (int step = 0; step < MOST_STEPS && reader->at < end && !reader->failed; step++)
        execute(&e, (unsigned)read_unsigned(reader, 1));
    *result = pop(&e);
    return !reader->failed && reader->at == end;
}

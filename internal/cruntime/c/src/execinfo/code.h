/* What machine code says where there is no CFI. Each architecture has its own file. In all of
 * these `module` may be NULL, for code that was made at run time. */
#ifndef INNARDS_CODE_H
#define INNARDS_CODE_H

#include "module.h"

/* Reports whether `pc` starts the code that returns from a signal handler. */
bool code_returns_from_signal(const struct module *module, uintptr_t pc) INTERNAL(code_returns_from_signal);

/* Reports whether `pc` starts the code that ends a thread, under the first call of musl's threads. */
bool code_exits_thread(const struct module *module, uintptr_t pc) INTERNAL(code_exits_thread);

/* Reports whether a call ends just before `pc`. `callee` gets its target, behind any PLT entry, or 0. */
bool code_follows_call(const struct module *module, uintptr_t pc, uintptr_t *callee) INTERNAL(code_follows_call);

/* How far back from an address its function is taken to start, at most. */
enum { LONGEST_FUNCTION = 16 << 10 };

/* A guess at the instruction that set up a frame. */
struct prologue {
    uintptr_t address; /* 0 if there seems to be none */
    size_t below;      /* bytes of locals between the stack pointer and the return address */
    size_t above;      /* bytes of the frame above the return address */
};

/* `exact` says that the code was interrupted at `pc`, rather than having made a call. */
struct prologue code_prologue(const struct module *module, uintptr_t pc, bool exact) INTERNAL(code_prologue);

#endif

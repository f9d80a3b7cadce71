/* A walk up the stack, from callee to caller. */
#ifndef INNARDS_UNWIND_H
#define INNARDS_UNWIND_H

#include "registers.h"
#include "rule.h"

enum outcome {
    STEPPED,
    REACHED_END,
    BAD_RETURN_ADDRESS,
    BAD_STACK, /* it is unreadable, or leads the wrong way */
    NO_CALLER_FOUND,
};

struct cursor {
    /* The current frame. */
    struct registers now;
    struct rule rule;
    bool exact;   /* its pc is where it was interrupted, not a return address */
    bool scanned; /* it was found by a scan, not through CFI */

    struct range window;
    struct range spills; /* frames that were scanned, as long as the true frame pointer may be saved in them */
    bool in_doubt;       /* some frame so far was scanned */

    /* Simple rules follow only three registers. If a frame needs another, the walk is made again in full. */
    const struct registers *origin;
    size_t depth;
    bool in_full;
};

/* Starts at the frame that has those registers, which must outlast the walk. */
void unwind_start(struct cursor *, const struct registers *origin) INTERNAL(unwind_start);

/* Moves to the caller. After any outcome but STEPPED the walk is over. */
enum outcome unwind_step(struct cursor *) INTERNAL(unwind_step);

/* Finds the caller of a frame without CFI, and sets its registers. */
bool scan_for_caller(struct cursor *) INTERNAL(scan_for_caller);

/* Does the same if the frame has only just been called, as after a call to a bad address. */
bool scan_at_entry(struct cursor *) INTERNAL(scan_at_entry);

/* Corrects the registers that a scan left unsure, for a frame with a simple rule that needs them. */
bool scan_recover_frame(struct cursor *) INTERNAL(scan_recover_frame);

#endif

/* The records of .eh_frame: an FDE for each function, and CIEs for what many have in common. */
#ifndef INNARDS_FDE_H
#define INNARDS_FDE_H

#include "reader.h"

struct cie {
    uintptr_t address;
    struct range instructions;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    unsigned pointer_encoding;
    bool has_augmentation, is_signal_frame;
};

struct fde {
    uintptr_t address;
    struct range code, instructions;
    struct cie cie;
};

enum record { RECORD_NONE, RECORD_CIE, RECORD_FDE };

/* Reads a record and moves past it. `fde` is zeroed, or holds an earlier one whose CIE may serve again. */
enum record fde_read(struct reader *, struct fde *fde) INTERNAL(fde_read);

/* Finds the FDE that covers `pc`. */
bool fde_find(struct module *, uintptr_t pc, struct fde *) INTERNAL(fde_find);

#endif

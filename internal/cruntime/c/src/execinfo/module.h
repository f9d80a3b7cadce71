/* The program and its libraries, as they lie in memory. */
#ifndef INNARDS_MODULE_H
#define INNARDS_MODULE_H

#include "base.h"

#include <stdatomic.h>

struct segment {
    struct range range;
    uint32_t flags; /* PF_R, PF_W, PF_X */
};

struct module {
    struct range range;
    uintptr_t bias; /* an address in memory, less the one that the linker gave */
    /* Addresses, each 0 if there is no such thing. */
    uintptr_t name, dynamic, eh_frame_hdr, build_id_note;
    _Atomic uintptr_t eh_frame; /* set by the first search, where there is no eh_frame_hdr */
    bool permanent, is_program, is_static;
    unsigned segment_count;
    struct segment segments[8];
};

/* Returns the module that holds `address`, or NULL. The result may be `scratch`. */
struct module *module_find(uintptr_t address, struct module *scratch) INTERNAL(module_find);

/* Returns the segment that holds `address`, or NULL. */
const struct segment *module_segment(const struct module *, uintptr_t address) INTERNAL(module_segment);

bool module_has_code_at(const struct module *, uintptr_t address) INTERNAL(module_has_code_at);

/* Copies memory without a fault, and quickly if it belongs to a permanent module. `module` may be NULL. */
bool module_read(const struct module *module, void *to, uintptr_t from, size_t size) INTERNAL(module_read);

/* Returns the value of an entry of the dynamic section, or 0. */
uintptr_t module_dynamic_value(const struct module *, int64_t tag) INTERNAL(module_dynamic_value);

/* Fills in a module from its program headers. `module` comes with its bias. */
bool module_describe(struct module *module, uintptr_t headers, size_t count) INTERNAL(module_describe);

/* The same from the address of its ELF header, which also gives the bias. */
bool module_describe_at(struct module *module, uintptr_t header) INTERNAL(module_describe_at);

#endif

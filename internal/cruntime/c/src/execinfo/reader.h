/* Decoding a module's unwind tables. The first failure sticks, and every later value is 0. */
#ifndef INNARDS_READER_H
#define INNARDS_READER_H

#include "module.h"

struct reader {
    const struct module *module;
    uintptr_t at; /* may be set freely */
    bool failed;
    struct range bounds; /* the segment */
    struct range copied; /* what `copy` holds, for a module that could be unloaded meanwhile */
    unsigned char copy[128];
};

void reader_open(struct reader *, const struct module *, uintptr_t at) INTERNAL(reader_open);

/* These read a number of 1 to 8 bytes. */
uint64_t read_unsigned(struct reader *, size_t size) INTERNAL(read_unsigned);
int64_t read_signed(struct reader *, size_t size) INTERNAL(read_signed);

uint64_t read_uleb(struct reader *) INTERNAL(read_uleb);
int64_t read_sleb(struct reader *) INTERNAL(read_sleb);

/* The parts of a DW_EH_PE encoding. */
enum {
    ENCODING_FORMAT = 0x0f,
    ENCODING_SDATA4 = 0x0b,
    ENCODING_BASE = 0x70,
    ENCODING_PCREL = 0x10,
    ENCODING_DATAREL = 0x30,
    ENCODING_OMIT = 0xff,
};

uintptr_t read_encoded(struct reader *, unsigned encoding) INTERNAL(read_encoded);

#endif

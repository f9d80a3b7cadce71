/* Formatting without stdio, into memory or through a buffer to a file. */
#ifndef INNARDS_TEXT_H
#define INNARDS_TEXT_H

#include "module.h"

struct text {
    char *buffer;
    size_t capacity;
    size_t length; /* in memory it goes on counting when the buffer is full */
    bool to_file, failed;
    int fd;
};

void text_char(struct text *, char) INTERNAL(text_char);
void text_string(struct text *, const char *) INTERNAL(text_string);

/* Adds the digits of a number, with no prefix. */
void text_number(struct text *, uint64_t value, unsigned base) INTERNAL(text_number);

/* Adds a string that belongs to a module, and may go away with it. */
void text_string_at(struct text *, const struct module *, uintptr_t address) INTERNAL(text_string_at);

void text_flush(struct text *) INTERNAL(text_flush);

static inline void text_hex(struct text *text, uint64_t value)
{
    text_string(text, "0x");
    text_number(text, value, 16);
}

#endif

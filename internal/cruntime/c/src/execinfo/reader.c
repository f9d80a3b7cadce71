#include "reader.h"

#include "memory.h"

#include <elf.h>

void reader_open(struct reader *reader, const struct module *module, uintptr_t at)
{
    const struct segment *segment = module_segment(module, at);
    reader->module = module;
    reader->at = at;
    reader->failed = !segment || !(segment->flags & PF_R);
    reader->bounds = segment ? segment->range : (struct range){0};
    reader->copied = (struct range){0};
}

/* Returns where the next `size` bytes can be read, or NULL. */
static const unsigned char *peek(struct reader *reader, size_t size)
{
    uintptr_t at = reader->at, left = reader->bounds.end - at;
    if (reader->failed || !range_has(reader->bounds, at) || size > left)
        return NULL;
    if (reader->module->permanent)
        return (const unsigned char *)at;
    if (at < reader->copied.start || at + size > reader->copied.end) {
        size_t amount = left < sizeof reader->copy ? left : sizeof reader->copy;
        if (!memory_copy(reader->copy, at, amount))
            return NULL;
        reader->copied = (struct range){at, at + amount};
    }
    return reader->copy + (at - reader->copied.start);
}

uint64_t read_unsigned(struct reader *reader, size_t size)
{
    const unsigned char *bytes = peek(reader, size);
    if (!bytes) {
        reader->failed = true;
        return 0;
    }
    reader->at += size;
    uint64_t value = 0;
    while (size > 0)
        value = value << 8 | bytes[--size];
    return value;
}

static int64_t extend_sign(uint64_t value, size_t bits)
{
    uint64_t sign = (uint64_t)1 << (bits < 64 ? bits - 1 : 63);
    return (int64_t)((value ^ sign) - sign);
}

int64_t read_signed(struct reader *reader, size_t size)
{
    return extend_sign(read_unsigned(reader, size), 8 * size);
}

uint64_t read_uleb(struct reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

int64_t read_sleb(struct reader *reader)
{
    uintptr_t start = reader->at;
    uint64_t value = read_uleb(reader);
    return reader->failed ? 0 : extend_sign(value, 7 * (reader->at - start));
}

static uint64_t read_format(struct reader *reader, unsigned format)
{
    enum { WORD_SIZED = 0, LEB = 1, TWO_BYTES = 2, EIGHT_BYTES = 4, SIGNED = 8 };
    unsigned width = format & ~(unsigned)SIGNED;
    if (width == WORD_SIZED)
        return read_unsigned(reader, WORD);
    if (width == LEB)
        return format & SIGNED ? (uint64_t)read_sleb(reader) : read_uleb(reader);
    if (width > EIGHT_BYTES) {
        reader->failed = true;
        return 0;
    }
    size_t size = (size_t)2 << (width - TWO_BYTES);
    return format & SIGNED ? (uint64_t)read_signed(reader, size) : read_unsigned(reader, size);
}

uintptr_t read_encoded(struct reader *reader, unsigned encoding)
{
    uintptr_t place = reader->at, value = read_format(reader, encoding & ENCODING_FORMAT);
    if ((encoding & ENCODING_BASE) == ENCODING_PCREL)
        return place + value;
    reader->failed |= (encoding & ENCODING_BASE) != 0;
    return value;
}

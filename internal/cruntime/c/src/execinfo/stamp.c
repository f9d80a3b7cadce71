#include "stamp.h"

#include "loader.h"
#include "memory.h"

#include <elf.h>

/* Either kind of witness starts with a 32-bit length, and ends at most 12 bytes past that many. */
enum { WITNESS_EXTRA = 12, LONGEST_WITNESS = 256 };

static size_t witness_size(uint32_t length)
{
    return ((size_t)length + WITNESS_EXTRA + WORD - 1) / WORD * WORD;
}

static uint64_t hash(uintptr_t header, const unsigned char *bytes, size_t size)
{
    uint64_t state = header;
    for (size_t i = 0; i < size; i += WORD) {
        uint64_t word;
        __builtin_memcpy(&word, bytes + i, WORD);
        state = (state ^ word) * 0x9e3779b97f4a7c15;
        state ^= state >> 29;
    }
    return state | 1; /* so that it is neither STAMP_PERMANENT nor STAMP_UNREADABLE */
}

uint64_t stamp_with_care(uintptr_t header, uint32_t witness)
{
    unsigned char bytes[LONGEST_WITNESS];
    uint32_t length;
    if (!memory_copy(&length, header + witness, sizeof length) || witness_size(length) > sizeof bytes ||
        !memory_copy(bytes, header + witness, witness_size(length)))
        return STAMP_UNREADABLE;
    return hash(header, bytes, witness_size(length));
}

uint64_t stamp_quickly(uintptr_t pc, uint32_t witness)
{
    uintptr_t header = loader_header_of(pc);
    if (!header)
        return STAMP_UNREADABLE;
    if (witness > PAGE - LONGEST_WITNESS) /* only the header's page is sure to be there */
        return stamp_with_care(header, witness);
    const unsigned char *bytes = (const unsigned char *)(header + witness);
    uint32_t length;
    __builtin_memcpy(&length, bytes, sizeof length);
    return witness_size(length) <= LONGEST_WITNESS ? hash(header, bytes, witness_size(length)) : STAMP_UNREADABLE;
}

bool stamp_choose(const struct module *module, uintptr_t fde, uint32_t *witness, uint64_t *stamp)
{
    uintptr_t address = module->build_id_note ? module->build_id_note + offsetof(Elf64_Nhdr, n_descsz) : fde;
    uintptr_t offset = address - module->range.start;
    *witness = (uint32_t)offset;
    if (module->permanent)
        *stamp = STAMP_PERMANENT;
    else
        *stamp = address && offset == *witness ? stamp_with_care(module->range.start, *witness) : STAMP_UNREADABLE;
    return *stamp != STAMP_UNREADABLE;
}

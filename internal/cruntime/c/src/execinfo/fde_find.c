/* Finding the FDE of an address: through the sorted table in .eh_frame_hdr, or by going through
 * .eh_frame where the linker made no table, as with `gcc -static` and musl-gcc. */
#include "fde.h"

#include <elf.h>

static bool search_records(const struct module *module, uintptr_t first, uintptr_t pc, struct fde *fde)
{
    struct reader reader;
    reader_open(&reader, module, first);
    for (enum record kind; (kind = fde_read(&reader, fde)) != RECORD_NONE;) {
        if (kind == RECORD_FDE && range_has(fde->code, pc))
            return true;
    }
    return false;
}

static bool search_table(const struct module *module, uintptr_t pc, struct fde *fde)
{
    enum { ENTRY_SIZE = 8 }; /* a function and its FDE, as offsets from the header */
    uintptr_t header = module->eh_frame_hdr;
    struct reader reader;
    reader_open(&reader, module, header);
    if (read_unsigned(&reader, 1) != 1) /* the version */
        return false;
    unsigned section_encoding = (unsigned)read_unsigned(&reader, 1);
    unsigned count_encoding = (unsigned)read_unsigned(&reader, 1);
    unsigned entry_encoding = (unsigned)read_unsigned(&reader, 1);
    uintptr_t section = read_encoded(&reader, section_encoding);
    if (count_encoding == ENCODING_OMIT || entry_encoding != (ENCODING_DATAREL | ENCODING_SDATA4))
        return search_records(module, section, pc, fde);

    uintptr_t count = read_encoded(&reader, count_encoding);
    uintptr_t first = reader.at;
    /* A binary search for the last function that starts at or before `pc`. */
    for (; count > 1; count -= count / 2) {
        uintptr_t middle = first + count / 2 * ENTRY_SIZE;
        reader.at = middle;
        if (header + (uintptr_t)read_signed(&reader, 4) <= pc)
            first = middle;
    }
    reader.at = first + ENTRY_SIZE / 2;
    uintptr_t record = header + (uintptr_t)read_signed(&reader, 4);
    if (count == 0 || reader.failed)
        return false;
    reader_open(&reader, module, record);
    return fde_read(&reader, fde) == RECORD_FDE && range_has(fde->code, pc);
}

/* Follows records for as long as they make sense, and counts those for the module's own code. */
static size_t count_functions(struct reader *reader)
{
    struct fde fde = {0};
    size_t count = 0;
    for (enum record kind; (kind = fde_read(reader, &fde)) != RECORD_NONE;)
        count += kind == RECORD_FDE && module_has_code_at(reader->module, fde.code.start);
    reader->at = fde.address;
    reader->failed = false;
    return count;
}

struct run {
    uintptr_t start;
    size_t functions;
};

static void find_longest_run(const struct module *module, struct range segment, struct run *longest)
{
    /* After its length, a CIE has an ID of 0, a version of 1 or 3, and letters that begin with z. */
    const uint64_t mask = 0xfffdffffffff, signature = (uint64_t)('z' << 8 | 1) << 32;
    struct reader reader;
    reader_open(&reader, module, segment.start);
    for (uintptr_t at = (segment.start + 3) & ~(uintptr_t)3; !reader.failed; at += 4) {
        reader.at = at + 4;
        if ((read_unsigned(&reader, 6) & mask) != signature)
            continue;
        reader.at = at;
        size_t functions = count_functions(&reader);
        if (functions > longest->functions)
            *longest = (struct run){at, functions};
        if (functions > 0) /* go on after the run, so that the search stays linear */
            at = (reader.at - 4) & ~(uintptr_t)3;
    }
}

/* Section headers are not loaded, and the file may be gone or out of reach, so .eh_frame is known
 * by its shape: the longest run of records in memory. Returns the module's end if there is none. */
static uintptr_t locate_section(const struct module *module)
{
    static const uint32_t likeliest_first[] = {PF_R, PF_R | PF_X};
    struct run longest = {.start = module->range.end};
    for (size_t i = 0; i < COUNT_OF(likeliest_first) && longest.functions == 0; i++) {
        for (unsigned j = 0; j < module->segment_count; j++) {
            if (module->segments[j].flags == likeliest_first[i])
                find_longest_run(module, module->segments[j].range, &longest);
        }
    }
    return longest.start;
}

bool fde_find(struct module *module, uintptr_t pc, struct fde *fde)
{
    *fde = (struct fde){0};
    if (module->eh_frame_hdr)
        return search_table(module, pc, fde);
    if (!atomic_load(&module->eh_frame))
        atomic_store(&module->eh_frame, locate_section(module));
    return search_records(module, atomic_load(&module->eh_frame), pc, fde);
}

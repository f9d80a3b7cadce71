/* Reading one module's headers and memory. */
#include "module.h"

#include "memory.h"

#include <elf.h>

const struct segment *module_segment(const struct module *module, uintptr_t address)
{
    for (unsigned i = 0; i < module->segment_count; i++) {
        if (range_has(module->segments[i].range, address))
            return &module->segments[i];
    }
    return NULL;
}

bool module_has_code_at(const struct module *module, uintptr_t address)
{
    const struct segment *segment = module_segment(module, address);
    return segment && (segment->flags & PF_X);
}

bool module_read(const struct module *module, void *to, uintptr_t from, size_t size)
{
    const struct segment *segment = module && module->permanent ? module_segment(module, from) : NULL;
    /* Only a module that is never unloaded can be read without the kernel's help. */
    if (!segment || !(segment->flags & PF_R) || size > segment->range.end - from)
        return memory_copy(to, from, size);
    copy_bytes(to, (const void *)from, size);
    return true;
}

uintptr_t module_dynamic_value(const struct module *module, int64_t tag)
{
    Elf64_Dyn entry;
    for (uintptr_t at = module->dynamic; module_read(module, &entry, at, sizeof entry); at += sizeof entry) {
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
        if (entry.d_tag == DT_NULL)
            break;
    }
    return 0;
}

static uintptr_t find_build_id(struct range notes, uint64_t alignment)
{
    uintptr_t mask = alignment == 8 ? 7 : 3;
    struct {
        Elf64_Nhdr header;
        char name[4];
    } note;
    for (uintptr_t at = notes.start; at < notes.end && memory_copy(&note, at, sizeof note);) {
        if (note.header.n_type == NT_GNU_BUILD_ID && are_same_bytes(note.name, "GNU", sizeof note.name))
            return at;
        at = (at + sizeof note.header + note.header.n_namesz + mask) & ~mask;
        at = (at + note.header.n_descsz + mask) & ~mask;
    }
    return 0;
}

static void add_segment(struct module *module, struct segment segment)
{
    if (module->segment_count == 0)
        module->range.start = page_of(segment.range.start);
    module->range.end = segment.range.end;
    if (module->segment_count < COUNT_OF(module->segments))
        module->segments[module->segment_count++] = segment;
}

bool module_describe(struct module *module, uintptr_t headers, size_t count)
{
    module->is_static = module->is_program;
    for (size_t i = 0; i < count; i++) {
        Elf64_Phdr header;
        if (!memory_copy(&header, headers + i * sizeof header, sizeof header))
            return false;
        uintptr_t start = module->bias + header.p_vaddr;
        struct range range = {start, start + header.p_memsz};
        if (header.p_type == PT_LOAD)
            add_segment(module, (struct segment){range, header.p_flags});
        else if (header.p_type == PT_INTERP)
            module->is_static = false;
        else if (header.p_type == PT_DYNAMIC)
            module->dynamic = start;
        else if (header.p_type == PT_GNU_EH_FRAME && header.p_memsz > 0)
            module->eh_frame_hdr = start;
        else if (header.p_type == PT_NOTE && !module->build_id_note)
            module->build_id_note = find_build_id(range, header.p_align);
    }
    return module->segment_count > 0;
}

bool module_describe_at(struct module *module, uintptr_t address)
{
    Elf64_Ehdr file;
    if (!memory_copy(&file, address, sizeof file) || !are_same_bytes(file.e_ident, ELFMAG, SELFMAG))
        return false;
    uintptr_t headers = address + file.e_phoff;
    Elf64_Phdr header;
    for (size_t i = 0; i < file.e_phnum && memory_copy(&header, headers + i * sizeof header, sizeof header); i++) {
        if (header.p_type == PT_LOAD) {
            module->bias = address + header.p_offset - header.p_vaddr;
            return module_describe(module, headers, file.e_phnum);
        }
    }
    return false;
}

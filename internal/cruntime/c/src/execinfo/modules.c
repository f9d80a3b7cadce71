/* Finding the module that holds an address. Those that cannot be unloaded are described once, in a
 * table that only grows. Threads that race may enter one twice, which does no harm. */
#include "module.h"

#include "loader.h"
#include "memory.h"
#include "system.h"

#include <elf.h>

static struct {
    atomic_bool ready;
    struct module module;
} table[256];
static atomic_uint table_used;

static atomic_bool started;       /* the program and the vDSO are in the table */
static _Atomic uintptr_t r_debug; /* the program's DT_DEBUG */

static struct module *remember(struct module *module)
{
    unsigned slot = atomic_load(&table_used);
    do {
        if (slot == COUNT_OF(table))
            return module;
    } while (!atomic_compare_exchange_weak(&table_used, &slot, slot + 1));
    table[slot].module = *module;
    atomic_store(&table[slot].ready, true);
    return &table[slot].module;
}

static struct module *recall(uintptr_t address)
{
    for (unsigned i = 0, used = atomic_load(&table_used); i < used; i++) {
        if (atomic_load(&table[i].ready) && range_has(table[i].module.range, address))
            return &table[i].module;
    }
    return NULL;
}

/* The program headers nearly always follow the ELF header. If a tool has moved them, PT_PHDR says where to. */
static bool describe_program(struct module *program)
{
    uintptr_t headers = auxiliary_value(AT_PHDR), count = auxiliary_value(AT_PHNUM);
    Elf64_Phdr first;
    if (memory_copy(&first, headers, sizeof first) && first.p_type == PT_PHDR)
        program->bias = headers - first.p_vaddr;
    else if (module_describe_at(program, page_of(headers)))
        return true;
    return module_describe(program, headers, count);
}

static void start(struct module *scratch)
{
    *scratch = (struct module){.permanent = true, .is_program = true};
    if (describe_program(scratch))
        atomic_store(&r_debug, module_dynamic_value(remember(scratch), DT_DEBUG));
    *scratch = (struct module){.permanent = true, .name = (uintptr_t) "linux-vdso.so.1"};
    if (module_describe_at(scratch, auxiliary_value(AT_SYSINFO_EHDR)))
        remember(scratch);
    atomic_store(&started, true);
}

static struct module *describe_library(struct library library, struct module *scratch)
{
    struct module *known = recall(library.header);
    if (known)
        return known;
    *scratch = (struct module){.permanent = library.permanent, .name = library.name};
    if (!module_describe_at(scratch, library.header))
        return NULL;
    return library.permanent ? remember(scratch) : scratch;
}

struct module *module_find(uintptr_t address, struct module *scratch)
{
    if (!atomic_load(&started))
        start(scratch);
    struct module *module = recall(address);
    struct library library;
    if (!module && loader_find(atomic_load(&r_debug), address, &library))
        module = describe_library(library, scratch);
    return module && range_has(module->range, address) ? module : NULL;
}

#include "dynsym.h"

#include "reader.h"

#include <elf.h>

/* glibc adds the bias to these entries in place. musl does not, and nobody does for the vDSO. */
static uintptr_t table_address(const struct module *module, int64_t tag)
{
    uintptr_t value = module_dynamic_value(module, tag);
    return value == 0 || range_has(module->range, value) ? value : value + module->bias;
}

/* The symbols in a GNU hash table end with the chain that starts last. */
static struct range gnu_hashed_indexes(struct reader *table)
{
    uint64_t buckets = read_unsigned(table, 4);
    uint64_t first = read_unsigned(table, 4);
    uint64_t filter_words = read_unsigned(table, 4);
    table->at += 4 + filter_words * WORD; /* past the Bloom filter's shift and its words */
    uint64_t last = 0;
    for (uint64_t i = 0; i < buckets && !table->failed; i++) {
        uint64_t start = read_unsigned(table, 4);
        last = start > last ? start : last;
    }
    if (last == 0 || last < first)
        return (struct range){0};
    table->at += (last - first) * 4;
    while (read_unsigned(table, 4) % 2 == 0 && !table->failed)
        last++; /* the low bit of a hash ends its chain */
    return (struct range){first, last + 1};
}

static struct range symbol_indexes(const struct module *module)
{
    uintptr_t gnu_hash = table_address(module, DT_GNU_HASH);
    struct reader table;
    reader_open(&table, module, gnu_hash ? gnu_hash : table_address(module, DT_HASH));
    if (gnu_hash)
        return gnu_hashed_indexes(&table);
    table.at += 4; /* DT_HASH has the number of buckets, and then that of symbols */
    return (struct range){0, read_unsigned(&table, 4)};
}

static bool covers(const Elf64_Sym *symbol, uintptr_t linked)
{
    /* An undefined symbol with a value is a PLT entry that stands for the function. */
    bool is_defined = symbol->st_shndx != SHN_UNDEF;
    if (linked < symbol->st_value || symbol->st_shndx == SHN_ABS || (!is_defined && symbol->st_value == 0) ||
        ELF64_ST_TYPE(symbol->st_info) == STT_TLS || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
        return false;
    return linked == symbol->st_value || linked - symbol->st_value < symbol->st_size;
}

struct symbol dynsym_find(const struct module *module, uintptr_t address)
{
    uintptr_t symbols = table_address(module, DT_SYMTAB), names = table_address(module, DT_STRTAB);
    struct range indexes = symbol_indexes(module);
    struct symbol best = {0};
    Elf64_Sym batch[32];
    for (uintptr_t index = indexes.start; index < indexes.end; index += COUNT_OF(batch)) {
        size_t count = indexes.end - index < COUNT_OF(batch) ? indexes.end - index : COUNT_OF(batch);
        if (!module_read(module, batch, symbols + index * sizeof *batch, count * sizeof *batch))
            break;
        for (const Elf64_Sym *symbol = batch; symbol < batch + count; symbol++) {
            uintptr_t start = module->bias + symbol->st_value;
            if (covers(symbol, address - module->bias) && start > best.address)
                best = (struct symbol){names + symbol->st_name, start};
        }
    }
    return best;
}

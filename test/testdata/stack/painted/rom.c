/* With -DROM, the code of a chip's ROM. Without, a program that calls it by address. */
#include "painted.h"

typedef int (*service)(int);
int rom_leaf(int), rom_nested(int), rom_apply(service, int);
extern const service rom_table[2];

#ifdef ROM
#define zero 0
HOLDER(rom_leaf, 200)
static HOLDER(helper, 600)
int rom_nested(int x) { return helper(x) + 1; }
int rom_apply(service f, int x) { return f(x) + 1; }
const service rom_table[2] = {rom_leaf, rom_nested};
#else
static HOLDER(helper, 900)
static const service own_table[2] = {rom_leaf, rom_nested};

CASE(call_by_address) { sink = rom_nested(1); }
CASE(own_table_of_addresses) { sink = own_table[(zero + 1) & 1](1); }
CASE_WANTING(table_in_rom, "near") { sink = rom_table[(zero + 1) & 1](1); }
CASE_WANTING(callback_from_rom, "near") { sink = rom_apply(helper, 1); }
#endif

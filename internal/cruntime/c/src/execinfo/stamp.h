/* Telling whether a cached rule still holds. After dlclose another library can come to lie at the
 * same address, with the same size and the same loader records, so only its contents can tell.
 *
 * A rule from such a library has a witness: the build ID, or failing that the FDE that the rule came
 * from. It is given as an offset from the library's header. The stamp is a hash of the witness and of
 * where the library lay. */
#ifndef INNARDS_STAMP_H
#define INNARDS_STAMP_H

#include "module.h"

enum { STAMP_PERMANENT = 0, STAMP_UNREADABLE = 2 }; /* hashes are odd */

/* Fails if nothing could prove later that the rule holds. `fde` may be 0. */
bool stamp_choose(const struct module *, uintptr_t fde, uint32_t *witness, uint64_t *stamp) INTERNAL(stamp_choose);

/* Returns the stamp of the library whose header is there now. It may be unloaded meanwhile. */
uint64_t stamp_with_care(uintptr_t header, uint32_t witness) INTERNAL(stamp_with_care);

/* Returns the stamp of the library that holds `pc`, which must stay loaded, as one with a frame on
 * the stack does. Mostly without a system call; gives STAMP_UNREADABLE if the loader cannot help. */
uint64_t stamp_quickly(uintptr_t pc, uint32_t witness) INTERNAL(stamp_quickly);

#endif

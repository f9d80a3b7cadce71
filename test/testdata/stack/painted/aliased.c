/* A function gets into a member by an access that does not name the member. Build it once for each KIND, since one
   such access may make the sets of another larger. The pointers to data are lost, so only types can tell. */
#include "lost.h"
#include <stddef.h>

typedef int (*handler)(int);
void *memmove(void *, const void *, size_t);

HOLDER(small, 16)
HOLDER(large, 3000)
/* It is followed to this call, so nothing shows that it was lost on its way to another. */
static handler volatile elsewhere = large;
__attribute__((used)) OPAQUE int use_elsewhere(void) { return elsewhere(1); }

struct ops { handler open, read, close; int count; handler modes[2]; } ops = {small, small, large, 0, {small, large}};
struct job { long id; handler run; } job = {1, small};
OPAQUE void call_open(struct ops *o) { sink = o->open(1); }
OPAQUE void call_run(struct job *j) { sink = j->run(1); }

#if KIND == 0
OPAQUE void copy(handler *to, handler *from) { *to = *from; }
COVERED(address_with_index) { copy(&ops.open, &ops.modes[zero + 1]); call_open(lose(&ops)); }
#elif KIND == 1
OPAQUE void **same(void **p) { return p; }
OPAQUE void swap(void **a, void **b) { void *kept = *same(a); *a = *same(b); *b = kept; }
COVERED(swapped) { swap((void **)&ops.open, (void **)&ops.close); call_open(lose(&ops)); }
#elif KIND == 2
OPAQUE void pick(struct ops *o, size_t to, size_t from) { *(handler *)((char *)o + to) = *(handler *)((char *)o + from); }
COVERED(offsets_in_one_struct) { pick(lose(&ops), zero, offsetof(struct ops, close)); call_open(lose(&ops)); }
#elif KIND == 3
OPAQUE void shift(struct ops *o, int n) { memmove(o, (char *)o + n * sizeof(handler), (3 - n) * sizeof(handler)); }
COVERED(moved_down) { shift(lose(&ops), zero + 2); call_open(lose(&ops)); }
#elif KIND == 4
OPAQUE void bind(void *to, size_t a, void *from, size_t b) { *(handler *)((char *)to + a) = *(handler *)((char *)from + b); }
COVERED(offsets_in_two_structs) { bind(&job, offsetof(struct job, run), &ops, offsetof(struct ops, close)); call_run(lose(&job)); }
#elif KIND == 5
struct own { long number; handler compare; void *more; } own = {1, large, 0};
OPAQUE void common(void *p) { struct job *j = p; sink = j->run(1); }
COVERED(same_first_members) { common(lose(&own)); }
#elif KIND == 6
struct { handler *volatile slot; } kept;
OPAQUE void fill(handler *from) { *kept.slot = *from; }
COVERED(address_in_memory) { kept.slot = &ops.open; fill(&ops.close); call_open(lose(&ops)); }
#elif KIND == 7
OPAQUE void bytes(volatile char *to, const char *from, size_t n) { while (n--) *to++ = *from++; }
COVERED(copied_by_bytes) { bytes((char *)&job.run, (char *)&ops.close, sizeof(handler)); call_run(lose(&job)); }
#elif KIND == 8
OPAQUE void words(unsigned long *to, unsigned long *from) { *to = *from; }
COVERED(copied_as_integer) { words((unsigned long *)&ops.open, (unsigned long *)&ops.modes[zero + 1]); call_open(lose(&ops)); }
#elif KIND == 9
struct padded { char header[sizeof(long)]; handler run; };
struct own { long number; handler compare; } own = {1, large};
OPAQUE void common(void *p) { struct padded *j = p; sink = j->run(1); }
COVERED(struct_that_nothing_fills) { common(lose(&own)); }
#elif KIND == 10
OPAQUE void copy(handler *to, handler *from) { *to = *from; }
void (*volatile copier)(handler *, handler *) = copy;
COVERED(address_in_indirect_call) { copier(&ops.open, &ops.close); call_open(lose(&ops)); }
#endif

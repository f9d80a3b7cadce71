/* Local structs whose first values the compiler keeps in constants that have no symbol. Each program has one kind. */
#include "painted.h"

typedef int (*hook)(int);

HOLDER(heavy, 2000)
HOLDER(light, 16)

struct ops { hook run; };
const struct ops heavy_ops = {heavy}, light_ops = {light};

#if defined TEXT
struct job { char name[96]; hook run; int rest[60]; };
#define FIRST {"pump", heavy, {REST}}
#elif defined LETTER
struct job { int port; char host[96]; hook run; int rest[60]; };
#define FIRST {'P', "localhost", heavy, {REST}}
#elif defined OPS
struct job { char name[96]; const struct ops *ops; int rest[60]; };
#define FIRST {"pump", &heavy_ops, {REST}}
#elif defined PACKED
struct __attribute__((packed)) job { char kind; hook run; short rest[60]; };
#define FIRST {1, heavy, {REST}}
#elif defined PACKED_TEXT
struct __attribute__((packed)) job { char name[97]; hook run; short rest[60]; };
#define FIRST {"pump", heavy, {REST}}
#elif defined PACKED_OPS
struct __attribute__((packed)) job { char kind; const struct ops *ops; short rest[60]; };
#define FIRST {1, &heavy_ops, {REST}}
#endif

#define TEN 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
#define REST TEN, TEN, TEN, TEN, TEN, TEN

#if defined OPS || defined PACKED_OPS
struct job idle = {.ops = &light_ops};
#define RUN ops->run
#else
struct job idle = {.run = light};
#define RUN run
#endif

__attribute__((noipa)) void start(struct job *j) { sink = j->RUN(1); }

CASE_WANTING(from_a_variable, "covered") { start(&idle); }

CASE_WANTING(from_a_local, "covered")
{
	struct job j = FIRST;
	start(&j);
}

#ifndef PACKED
/* With this call, heavy is not found merely by being missed everywhere. */
hook volatile also = heavy;
CASE_WANTING(elsewhere, "covered") { sink = also(1); }
#endif

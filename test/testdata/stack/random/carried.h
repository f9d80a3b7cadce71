/* What the programs that carry pointers share. It is both C and C++. */
#include "painted.h"
#include "random.h"

#include <stdarg.h>
#include <stddef.h>

#ifdef __clang__
#define HIDDEN APART
#else
#define HIDDEN __attribute__((noipa))
#endif
#define BARRIER __asm__ volatile("" ::: "memory")
#define CONTAINER(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

/* A case must reach the leaf that it is meant to, or it would test nothing. */
#define LEAF(name, bytes) APART int name(int x) { HOLD(bytes); return x + (bytes); }
#define EXPECT(result, bytes) if ((result) != (bytes)) __builtin_trap(); sink = 0

#ifdef __cplusplus
#define EXTERN_C extern "C"
inline void *operator new(size_t, void *at, int) noexcept { return at; }
extern "C" {
#else
#define EXTERN_C
#endif
void *memcpy(void *, const void *, size_t), *memmove(void *, const void *, size_t);
void *malloc(size_t), *calloc(size_t, size_t), *realloc(void *, size_t), free(void *), *memchr(const void *, int, size_t);
void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
void *bsearch(const void *, const void *, size_t, size_t, int (*)(const void *, const void *));
int snprintf(char *, size_t, const char *, ...), sscanf(const char *, const char *, ...);

#if defined __aarch64__ && !defined WITH_LIBC && !defined __cpp_exceptions
/* libgcc's atomic operations ask this whether the processor has instructions for them. */
__attribute__((used)) unsigned long __getauxval(unsigned long type) { return 0; }
#endif

#if defined WITH_LIBC && !defined __linux__ && !defined __cpp_exceptions
#ifdef __arm__
#define sbrk _sbrk
#endif
__attribute__((used)) void *sbrk(ptrdiff_t bytes)
{
	_Alignas(16) static char heap[16384];
	static int used;
	used += bytes;
	return heap + used - bytes;
}
#endif
#ifdef __cplusplus
}
#endif

/* These serve several cases, as a program's own library does. */
static APART void copy_bytes(void *to, const void *from, unsigned n)
{
	volatile unsigned char *t = (unsigned char *)to;
	for (const unsigned char *f = (const unsigned char *)from; n--;)
		*t++ = *f++;
}

struct ring { unsigned char head, tail, bytes[64]; };
static APART void ring_put(struct ring *r, unsigned char byte) { r->bytes[r->head++ % 64] = byte; }
static APART int ring_get(struct ring *r) { return r->head == r->tail ? -1 : r->bytes[r->tail++ % 64]; }

struct queue { char *first, *end, *in, *out; unsigned size; };
static APART void queue_open(struct queue *q, void *room, unsigned size, unsigned count)
{
	q->first = q->in = q->out = (char *)room;
	q->end = q->first + size * count;
	q->size = size;
}
static APART void queue_put(struct queue *q, const void *item)
{
	memcpy(q->in, item, q->size);
	if ((q->in += q->size) == q->end)
		q->in = q->first;
}
static APART void queue_get(struct queue *q, void *item)
{
	memcpy(item, q->out, q->size);
	if ((q->out += q->size) == q->end)
		q->out = q->first;
}

static APART void *take(size_t bytes)
{
	_Alignas(16) static char arena[4096];
	static size_t used;
	void *block = arena + used;
	used += (bytes + 15) & -16;
	return block;
}

struct link { struct link *next, *previous; };
static APART void link_after(struct link *head, struct link *added)
{
	added->next = head->next;
	added->previous = head;
	head->next = head->next->previous = added;
}

static APART void *same(void *pointer) { __asm__ volatile("" : "+r"(pointer) :: "memory"); return pointer; }

/* Arithmetic on an address that is a constant would be done by the linker, which leaves no trace of the address. */
static APART word number_of(void *pointer) { void *volatile kept = pointer; return (word)*(void *volatile *)same((void *)&kept); }

#ifdef ON_BOARD
#include "switching.h"
#endif

/* For cases whose pointers to data are lost, so that only types can tell where their calls go. */
#include "painted.h"

#if defined __x86_64__ || defined __i386__ || defined __riscv
#define CALL "call "
#elif defined __XTENSA_WINDOWED_ABI__
#define CALL "call8 "
#elif defined __XTENSA__
#define CALL "call0 "
#else
#define CALL "bl "
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* So many calls make the program too large to follow each pointer. */
__attribute__((used)) void ballast_leaf(void) {}
__attribute__((used)) void ballast(void)
{
	__asm__ volatile(".rept 33000\n" CALL "ballast_leaf\n.endr");
}

static void *volatile lost;

/* Gives the pointer back, where the compiler cannot see that. */
__attribute__((used, noinline)) void *lose(void *p)
{
	lost = p;
	return lost;
}

#ifdef __cplusplus
}
#endif

#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

/* A case that types narrow, and one that they only must not get wrong. */
#define NARROWED(name) CASE_WANTING(name, "close")
#define COVERED(name) CASE_WANTING(name, "covered")

/* What the harness and the cases share. */
#ifndef PAINTED_H
#define PAINTED_H

/* The harness runs each of these, and passes `want` on to the test: see paintedRun. */
struct painted_case {
	void (*run)(void);
	const char *name, *want;
};

#define PAINT(function, want) \
	static struct painted_case function##_record \
		__attribute__((used, section("painted_cases"), aligned(sizeof(void *)))) = {function, #function, want}

#define CASE_WANTING(name, want) \
	void name(void); \
	PAINT(name, want); \
	void name(void)

/* A case whose worst path runs. */
#define CASE(name) CASE_WANTING(name, "tight")

/* Position-independent code keeps constant pointers in a section that only Linux protects. */
#if defined __linux__ || !defined __PIC__
#define CONSTANT_POINTERS 1
#endif

#define APART __attribute__((noinline))

/* Reading `zero` hides a value from the compiler. Writing `sink` keeps a call from being a tail call. */
extern volatile int zero, sink;

/* Takes that many bytes of the frame, and writes to both ends of them.
   An index with a sign could lead anywhere in the red zone, for all that the code shows. */
#define HOLD(bytes) \
	do { \
		volatile char held[bytes]; \
		held[(unsigned)zero] = 1; \
		held[(bytes) - 1] = 1; \
	} while (0)

/* Defines a function that needs about that many bytes. */
#define HOLDER(name, bytes) \
	APART int name(int x) \
	{ \
		HOLD(bytes); \
		return x + zero; \
	}

#endif

/* What the programs of this folder share. Each says in its first comment which tree is right. */
#define CALLED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define UNTRACED __attribute__((noinline, no_instrument_function))

/* Keeps a variable in the frame. */
#define KEEP(variable) __asm__ volatile("" : : "r"(&(variable)) : "memory")
#define WORK() __asm__ volatile("" : : : "memory")

/* Each function named big_* uses over 2000 bytes after some link, and each named dynamic_* any number. */
typedef unsigned long word;
volatile int count;
__attribute__((noinline)) void heavy(void) { volatile char room[2000]; room[count] = 1; }
__attribute__((noinline)) void light(void) { count = 1; }

extern void hook(void) __attribute__((weak));
extern char LIMIT[], FIRST[], LAST[];
void handler(void) __attribute__((weak, alias("light")));
char own[3];

#define WHEN(name, condition) void big_##name(void) { if (condition) heavy(); count++; }
#define HIDDEN(value) ({ word w = (word)(value); __asm__("" : "+r"(w)); w; })
WHEN(absent, !hook)
WHEN(small, (word)LIMIT < 4096)
WHEN(equal, HIDDEN(FIRST) == HIDDEN(LAST))
WHEN(far, HIDDEN(LAST) - HIDDEN(FIRST) > 100000 && HIDDEN(FIRST) - HIDDEN(LAST) > 100000)
WHEN(odd, HIDDEN(LIMIT) & 1)
WHEN(high, HIDDEN(own) >> 28 == 2)
WHEN(replaced, HIDDEN(handler) != HIDDEN(light))

static void (*const table[])(void) = {light, light, light, heavy};
void big_index(void) { table[HIDDEN(LIMIT) & 3](); count++; }
__attribute__((weak)) const int chosen = 0;
void big_weak_index(void) { table[*(const int *)HIDDEN(&chosen) & 3](); count++; }

#define ROOM(name, size) void dynamic_##name(void) { volatile char *room = __builtin_alloca(size); room[count] = 1; light(); count++; }
ROOM(symbol, (word)LIMIT)
ROOM(distance, HIDDEN(LAST) - HIDDEN(FIRST))
ROOM(weak, *(const int *)HIDDEN(&chosen))

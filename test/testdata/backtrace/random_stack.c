/* Overwrites the callers' frames, a signal's among them, and walks them. Plain noise stops a walk at
 * once, so most words become what could lead it on: code addresses, and addresses near bad memory. */
#include "check.h"

#include <sys/mman.h>

enum { MOST_WORDS = 2048, FENCE = 1 << 16 };

static uintptr_t saved[MOST_WORDS], *top;
static char *fenced; /* readable, between memory that is not */
static void *code[64];
static int rounds, code_count, longest;
static uint64_t state = 1;

static uint64_t next_random(void)
{
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static uintptr_t random_word(uintptr_t *near)
{
    uint64_t number = next_random();
    switch (next_random() % 8) {
    case 0: return number;
    case 1: return number % 4096;
    case 2: return (uintptr_t)near + number % 16384 - 8192;
    case 3: return (uintptr_t)(near + number % 64);
    case 4: return (uintptr_t)fenced + number % 2 * FENCE + (number >> 8) % 16 * 8 - 64;
    case 5: return (uintptr_t)code[number % code_count] + (number >> 8) % 2048 - 1024;
    default: return (uintptr_t)code[number % code_count];
    }
}

FRAME static void smash_and_walk(uintptr_t *bottom)
{
    size_t count = top - bottom < MOST_WORDS ? top - bottom : MOST_WORDS;
    code_count = backtrace(code, 64);
    memcpy(saved, bottom, count * sizeof *bottom);
    for (size_t i = 0; i < FENCE / sizeof(uintptr_t); i++)
        ((uintptr_t *)fenced)[i] = random_word(bottom);
    for (int round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++)
            bottom[i] = next_random() % (round % 16 + 1) == 0 ? random_word(bottom + i) : saved[i];
        void *frames[64];
        int found = backtrace(frames, 64);
        longest = found > longest ? found : longest;
        if (round % 64 == 0)
            backtrace_symbols_fd((void **)bottom, 16, -1);
    }
    memcpy(bottom, saved, count * sizeof *bottom);
}

FRAME static void descend(int depth, void (*last)(int))
{
    volatile char variable[depth + 1]; /* needs a frame pointer */
    variable[0] = 0;
    depth ? descend(depth - 1, last) : last(SIGUSR1);
}

FRAME static void smash(int unused)
{
    uintptr_t bottom[1];
    smash_and_walk(bottom);
}

FRAME static void in_handler(int signal) { descend(3, smash); }
FRAME static void send(int signal) { raise(signal); }

int main(int argc, char **argv)
{
    rounds = atoi(argv[1]);
    top = (uintptr_t *)argv;
    fenced = (char *)mmap(NULL, 3 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + FENCE;
    CHECK(mprotect(fenced, FENCE, PROT_READ | PROT_WRITE) == 0);
    handle(SIGUSR1, in_handler, 0);
    descend(5, send);
    CHECK(longest > 8);
    return 0;
}

/* Prints both forms of text for a real stack and for odd addresses. Each call on the way is the last
 * instruction of its function, so its return address lies in the next one. */
#include "check.h"

#include <sys/auxv.h>

int exported_data[4];

__attribute__((noinline, noreturn)) static void show(void)
{
    void *frames[32];
    int count = backtrace(frames, 16);
    void *odd[] = {(void *)0x1234, NULL, (void *)puts, (char *)getpid + 1, &exported_data[1], stdout,
                   (char *)getauxval(AT_SYSINFO_EHDR) + 16, (void *)-1};
    memcpy(frames + count, odd, sizeof odd);
    count += sizeof odd / sizeof *odd;
    char **lines = backtrace_symbols(frames, count);
    for (int i = 0; i < count; i++)
        puts(lines[i]);
    free(lines);
    fflush(stdout);
    backtrace_symbols_fd(frames, count, 1);
    exit(0);
}

__attribute__((always_inline)) static inline void inlined(void) { show(); }
__attribute__((noinline)) static void hidden(void) { inlined(); }
__attribute__((noinline)) void visible(void) { hidden(); }
__attribute__((noinline)) void next_door(void) { puts("never called"); }
int main(void) { visible(); }

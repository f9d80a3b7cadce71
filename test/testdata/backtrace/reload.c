/* Loads two libraries in turn, and prints whether one took the place of the other. */
#include "check.h"

#include "plugins.h"

int main(void)
{
    int reused = 0;
    for (uintptr_t i = 0, last = 0; i < 6; i++) {
        uintptr_t address = visit_plugin(i);
        reused |= address == last;
        last = address;
    }
    puts(reused ? "same address" : "moved");
    return 0;
}

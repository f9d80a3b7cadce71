#include "painted.h"

int getpid(void);

/* The first call through the PLT runs the dynamic linker, on this stack. */
CASE_WANTING(call_of_a_library, "unknown:external") { sink = getpid(); }

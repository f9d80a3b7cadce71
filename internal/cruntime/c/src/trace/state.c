/* The tracer's variables, and the gate that follows from them. */
#include "runtime.h"

/* The gate until the recording begins. */
static struct gate shut;

struct tracer tracer = {.gate = &shut};
THREAD_LOCAL struct thread self;

/* The fast path reads only the cycle counter, and knows nothing of pauses, of printing or of libraries that go. */
UNTRACED void innards_update_gate(void)
{
	bool open = !(tracer.pauses & 1) && !tracer.unloading && LOAD(tracer.mode) != CONFINED;
	STORE(tracer.gate->sifted, open && tracer.verdicts ? tracer.sites : NULL);
	STORE(tracer.gate->sites, open && tracer.has_counter && !tracer.is_live && !tracer.verdicts ? tracer.sites : NULL);
}

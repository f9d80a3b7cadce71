/* Calls to the assembly in routines.S and system.S. */
#include "painted.h"

void falls_through(void), calls_into_middle(void), jumps_into_middle(void), writes_below_pointer(void);
void pushes_in_loop(int times), returns_in_it_block(int way), pushes_in_it_block(int way);
void call_on_stack(void (*function)(void), void *top);

HOLDER(routine_callee, 100)

CASE(routine_falls_into_another) { falls_through(); }
CASE(call_into_another_routine) { calls_into_middle(); }
CASE(jump_into_another_routine) { jumps_into_middle(); }
CASE(store_below_stack_pointer) { writes_below_pointer(); }
CASE_WANTING(push_in_a_loop, "unknown") { pushes_in_loop(zero + 50); }

#if __ARM_ARCH_ISA_THUMB == 2
CASE(return_in_it_block)
{
	for (int way = zero; way < 3; way++)
		returns_in_it_block(way);
}

CASE_WANTING(push_in_it_block, "honest") { pushes_in_it_block(zero + 1); }
#endif

static void on_other_stack(void) { HOLD(64); }

CASE_WANTING(stack_switch, "unknown:stack-switch")
{
	static _Alignas(16) char other[512];
	call_on_stack(on_other_stack, other + sizeof other);
}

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

#ifdef __XTENSA__
typedef int callee(int);
int starts_with_zero(int way), probes_by_spilled_address(int way);
callee *passed_by_call4(callee *), *passed_by_call12(callee *), *shifts_in_loop(callee *, callee *, int turns);

HOLDER(routine_deep, 600)

CASE(label_that_starts_with_zero) { sink = starts_with_zero(zero); }
CASE(probe_by_spilled_address) { sink = probes_by_spilled_address(zero); }

/* Xtensa returns four words in registers. */
struct quad {
	int a, b, c;
	callee *last;
};
APART struct quad make_quad(int n) { return (struct quad){n, n, n, routine_deep}; }
CASE_WANTING(pointer_in_fourth_result, "known") { sink = make_quad(zero).last(1); }
#endif

#ifdef __XTENSA_WINDOWED_ABI__
CASE_WANTING(pointer_through_call4, "known") { sink = passed_by_call4(routine_deep)(1); }
CASE_WANTING(pointer_through_call12, "known") { sink = passed_by_call12(routine_deep)(1); }
CASE_WANTING(pointer_round_a_loop, "known") { sink = shifts_in_loop(routine_callee, routine_deep, zero + 2)(1); }
#endif

#if defined __arm__ && !defined __thumb__
void leaves_on_conditions(int way), calls_on_condition(int way), changes_set_midway(void);

CASE(conditional_returns)
{
	for (int way = zero; way < 5; way++)
		leaves_on_conditions(way);
}

CASE(conditional_call) { calls_on_condition(zero + 1); }
CASE(mixed_instruction_sets) { changes_set_midway(); }
#endif

static void on_other_stack(void) { HOLD(64); }

CASE_WANTING(stack_switch, "unknown:stack-switch")
{
	static _Alignas(16) char other[512];
	call_on_stack(on_other_stack, other + sizeof other - 16);
}

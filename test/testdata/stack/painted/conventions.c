/* The calling conventions of i386: callees that pop their arguments, and arguments in registers. */
#include "painted.h"

#ifdef __clang__
#define WHOLE __attribute__((noinline, used))
#else
#define WHOLE __attribute__((noipa))
#endif
#define STDCALL __attribute__((stdcall))

typedef int step(int);
struct triple { int a, b, c; };
struct wide { int words[50]; };

HOLDER(shallow, 16)
HOLDER(deep, 900)
HOLDER(never, 9000)
step *volatile spare = never;

WHOLE STDCALL int pops_wide(struct wide w) { return w.words[zero]; }
WHOLE STDCALL int pops_two(int a, int b) { return a + b + zero; }
WHOLE STDCALL int pops_five(int a, int b, int c, int d, int e) { return a + b + c + d + e + zero; }
WHOLE STDCALL int jumps_to_pop(int a, int b) { return pops_two(b, a); }
WHOLE __attribute__((fastcall)) int pops_third(int a, int b, int c) { return a + b + c + zero; }
WHOLE struct triple makes(int n) { return (struct triple){n, zero, sink}; }

static struct wide all_zeros;
static STDCALL int (*volatile to_two)(int, int) = pops_two;
static STDCALL int (*volatile to_five)(int, int, int, int, int) = pops_five;
static struct triple (*volatile to_maker)(int) = makes;
static step *volatile to_shallow = shallow;

CASE(pops_in_a_loop)
{
	for (int i = zero; i < 3; i++)
		sink = pops_wide(all_zeros) + pops_third(i, 1, 2) + jumps_to_pop(i, 3) + makes(i).b;
	sink = deep(1);
}

CASE_WANTING(pops_through_a_pointer, "near")
{
	for (int i = zero; i < 3; i++)
		sink = to_two(i, 2);
	sink = deep(1);
}

CASE_WANTING(one_of_three_pops, "near")
{
	sink = to_shallow(1);
	sink = to_maker(2).c;
	sink = deep(1);
	sink = to_shallow(3);
}

CASE_WANTING(pops_on_one_path, "near")
{
	for (int i = zero; i < 2; i++) {
		if (i)
			sink = to_maker(2).c;
		else
			sink = to_shallow(1);
		sink = deep(1);
	}
}

/* Alignment cannot show which call pops 20 bytes, and no slot may then be taken for its neighbour. */
CASE_WANTING(pops_more_than_alignment, "covered")
{
	step *volatile slots[8] = {deep, shallow, shallow, shallow, shallow, shallow, shallow, shallow};
	sink = to_five(1, 2, 3, 4, 5);
	sink = slots[0](1);
	sink = to_two(1, 2);
}

CASE_WANTING(pops_in_a_realigned_frame, "covered")
{
	_Alignas(64) step *volatile slots[4] = {shallow, deep, shallow, shallow};
	sink = to_maker(2).c;
	sink = slots[1](1);
}

/* As GCC does in main. */
void realigns(void);
PAINT(realigns, "tight");
__attribute__((force_align_arg_pointer)) void realigns(void) { sink = deep(shallow(zero)); }

WHOLE __attribute__((regparm(3))) int in_registers(int a, step *first, int b, step *second) { return first(a) + second(b); }
WHOLE __attribute__((fastcall)) int in_two_registers(int a, step *first, step *second) { return first(a) + second(a); }
WHOLE int on_the_stack(int a, step *first) { return first(a) + 1; }
WHOLE int hands_on(int a, step *first) { return on_the_stack(a, first); }
static APART int as_the_compiler_likes(step *first, int a, int b, step *second) { return first(a) + second(b); }

CASE_WANTING(pointer_by_regparm, "near") { sink = in_registers(1, deep, 2, shallow); }
CASE_WANTING(pointer_after_regparm, "near") { sink = in_registers(1, shallow, 2, deep); }
CASE_WANTING(pointer_by_fastcall, "near") { sink = in_two_registers(1, deep, shallow); }
CASE_WANTING(pointer_left_on_the_stack, "near") { sink = hands_on(1, deep); }
CASE_WANTING(pointer_to_a_static, "near")
{
	sink = as_the_compiler_likes(shallow, zero, sink, deep);
	sink = as_the_compiler_likes(to_shallow, sink, zero, shallow);
}

/* So many live values send the address of the GOT to the frame, from where the switch has to take it. */
CASE(switch_after_spill)
{
	int a = zero, b = zero, c = zero, d = zero, e = zero, f = zero;
	for (int i = zero; i < 7; i++)
		switch (i) {
		case 0: a += shallow(b); break;
		case 1: b ^= c * d; break;
		case 2: c -= deep(e); break;
		case 3: d += e << f; break;
		case 4: e |= makes(a).a; break;
		case 5: f *= a + b; break;
		case 6: sink = f; break;
		}
	sink = a + b + c + d + e + f;
}

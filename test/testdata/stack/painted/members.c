/* Calls through members of structs. Each case has its own structs, and its own function to reach. */
#include "lost.h"

typedef int (*handler)(int);

/* Every narrowed case would be far too large if it reached this. */
HOLDER(decoy, 20000)
HOLDER(small, 16)
struct spare { int number; handler run; } spare;
__attribute__((used)) OPAQUE void set_spare(struct spare *s) { s->run = decoy; }
/* A function that is followed to no call at all is taken to have been lost, and counts wherever it fits. */
__attribute__((used)) OPAQUE int use_spare(struct spare *s) { return s->run(1); }

/* Defines a struct, an object of it, a function to keep there, and one that calls what is kept. */
#define WITH_MEMBER(name, bytes, ...) \
	HOLDER(name##_target, bytes) \
	struct name { __VA_ARGS__; } name##_object; \
	OPAQUE void name##_call(struct name *s) { sink = s->run(1); }

/* Lost structs may be cast to one another, and this one holds the decoy. So it is built apart from the other narrowed cases. */
#ifndef NARROWED_ONLY
WITH_MEMBER(plain, 600, int number; handler run; handler beside)
OPAQUE void plain_set(struct plain *s, handler f, handler g) { s->run = f, s->beside = g; }
NARROWED(member_by_setter)
{
	plain_set(lose(&plain_object), plain_target, decoy);
	plain_call(lose(&plain_object));
}
#endif

#ifndef SETTER_ONLY

WITH_MEMBER(copied, 620, char name[40]; handler run)
OPAQUE void copied_set(struct copied *s) { s->run = copied_target; }
OPAQUE void copied_copy(struct copied *to, struct copied *from) { *to = *from; }
NARROWED(struct_copied)
{
	static struct copied first;
	copied_set(lose(&first));
	copied_copy(lose(&copied_object), lose(&first));
	copied_call(lose(&copied_object));
}

WITH_MEMBER(moved, 640, handler run)
struct origin { long number; handler kept; } origin = {1, moved_target};
OPAQUE void moved_set(struct moved *to, struct origin *from) { to->run = from->kept; }
NARROWED(member_to_member)
{
	moved_set(lose(&moved_object), lose(&origin));
	moved_call(lose(&moved_object));
}

/* The compiler adds the offset of the array to the index. */
HOLDER(listed_target, 660)
struct listed { struct listed *next; long count; handler all[8]; } listed;
OPAQUE void listed_add(struct listed *s, unsigned i, handler f) { s->all[i] = f; }
OPAQUE void listed_call(struct listed *s, unsigned i) { sink = s->all[i](1); }
NARROWED(array_in_struct)
{
	listed_add(lose(&listed), zero + 2, listed_target);
	listed_call(lose(&listed), zero + 2);
}

HOLDER(second_target, 680)
struct paired { handler first[4], second[4]; } paired = {{small}};
OPAQUE void paired_set(struct paired *s) { s->second[1] = second_target; }
OPAQUE void paired_call(struct paired *s, unsigned i) { sink = s->second[i](1); }
NARROWED(second_array)
{
	paired_set(lose(&paired));
	paired_call(lose(&paired), zero + 1);
}

WITH_MEMBER(alike, 720, void *data; handler run)
struct lookalike { void *other; handler callback; };
OPAQUE void lookalike_set(struct lookalike *s) { s->callback = alike_target; }
OPAQUE void alike_set(struct alike *s) { lookalike_set((struct lookalike *)s), sink = 0; }
NARROWED(struct_cast)
{
	alike_set(lose(&alike_object));
	alike_call(lose(&alike_object));
}

/* The index has more bits than the table needs, and what follows the table is no pointer to such a struct. */
HOLDER(driver_target, 920)
struct driver { long number; handler run; };
struct choice { unsigned index : 5; } choice = {1};
static const struct driver slow = {1, small}, fast = {2, driver_target};
__attribute__((section(".rodata.drivers"))) const struct driver *const drivers[] = {&slow, &fast};
OPAQUE void driver_call(struct choice *c) { sink = drivers[c->index]->run(1); }
CASE_WANTING(index_wider_than_table, "known") { driver_call(lose(&choice)); }

#ifndef NARROWED_ONLY

WITH_MEMBER(united, 700, int kind; union { handler run; void *data; long number; })
OPAQUE void united_set(struct united *s) { s->data = (void *)united_target; }
COVERED(union_punned)
{
	united_set(lose(&united_object));
	united_call(lose(&united_object));
}

/* No variable has the type that is stored through. */
WITH_MEMBER(listener, 740, long state; handler run)
struct connection { long state; short port; };
OPAQUE void connection_set(struct connection *c, handler f) { ((struct listener *)c)->run = f; }
COVERED(struct_cast_in_place)
{
	connection_set(lose(&listener_object), listener_target);
	listener_call(lose(&listener_object));
}

WITH_MEMBER(counted, 760, long state; handler run)
struct counter { long state, count; };
OPAQUE void counter_set(struct counter *c, handler f) { ((struct counted *)c)->run = f; }
COVERED(struct_cast_over_number)
{
	counter_set(lose(&counted_object), counted_target);
	counted_call(lose(&counted_object));
}

WITH_MEMBER(handed, 780, int number; handler run)
OPAQUE void fill(handler *place) { *place = handed_target; }
OPAQUE void handed_set(struct handed *s) { s->run = small, fill(&s->run), sink = 0; }
COVERED(member_address)
{
	handed_set(lose(&handed_object));
	handed_call(lose(&handed_object));
}

WITH_MEMBER(bytewise, 800, long number; handler run)
struct source { long number; handler kept; } source = {1, bytewise_target};
OPAQUE void copy_bytes(void *to, const void *from, unsigned count)
{
	while (count--)
		((volatile char *)to)[count] = ((const char *)from)[count];
}
OPAQUE void bytewise_set(struct bytewise *s, struct source *from)
{
	s->run = small;
	copy_bytes(&s->run, &from->kept, sizeof s->run);
	sink = 0;
}
COVERED(member_copied_by_bytes)
{
	bytewise_set(lose(&bytewise_object), lose(&source));
	bytewise_call(lose(&bytewise_object));
}

WITH_MEMBER(untyped, 820, long number; handler run)
OPAQUE void untyped_set(void *s) { ((struct untyped *)lose(s))->run = untyped_target; }
COVERED(stored_with_no_type)
{
	untyped_set(lose(&untyped_object));
	untyped_call(lose(&untyped_object));
}

/* The function has another prototype than the pointer. */
WITH_MEMBER(recast, 16, long number; handler run)
APART int no_parameters(void)
{
	HOLD(840);
	return zero;
}
OPAQUE void recast_set(void *s, handler f) { ((struct recast *)lose(s))->run = f; }
COVERED(prototype_cast)
{
	recast_set(lose(&recast_object), (handler)no_parameters);
	recast_call(lose(&recast_object));
}

HOLDER(numeric_target, 860)
struct numeric { unsigned long address; } numeric;
OPAQUE void numeric_set(struct numeric *s, unsigned long address) { s->address = address; }
OPAQUE unsigned long numeric_get(struct numeric *s) { return s->address; }
COVERED(kept_as_number)
{
	numeric_set(lose(&numeric), (unsigned long)numeric_target);
	sink = ((handler)numeric_get(lose(&numeric)))(1);
}

WITH_MEMBER(temporary, 880, long numbers[3]; handler run)
OPAQUE void temporary_take(void *s) { temporary_call(lose(s)), sink = 0; }
COVERED(in_a_temporary)
{
	temporary_take(&(struct temporary){{zero}, temporary_target});
}

/* Where the argument is null, the compiler may pass it on as the null of another struct. */
WITH_MEMBER(tested, 900, long number; handler run)
struct stranger { long number; handler other; } stranger = {1, small};
OPAQUE void complain(struct stranger *s) { sink = s ? s->other(1) : 0; }
OPAQUE void tested_run(void *argument)
{
	if (!argument)
		complain(0);
	else
		sink = ((struct tested *)argument)->run(1);
	sink = 0;
}
OPAQUE void tested_set(struct tested *s) { s->run = tested_target; }
COVERED(null_reused)
{
	tested_set(lose(&tested_object));
	tested_run(lose(&tested_object));
}

#endif
#endif

/* The address of one array's element is worked out from that of another's. Only one value in each map is deep,
   so a call that is thought to reach only the first, or every third, gets too low a figure. */
#include "painted.h"

typedef int action(int);
typedef __PTRDIFF_TYPE__ distance;

HOLDER(light, 16)

#define COUNT 7
#define VALUES(name) {light, light, light, light, name##_deep, light, light}

#ifdef ON_STACK
#define STORAGE static const
#define GLOBAL_KEYS(name) m->keys
#define USE(name) struct name##_map copy = name##_map; sink = name##_find(&copy, 1 + zero)
#elif defined CONSTANT
#define STORAGE static const
#define USE(name) sink = name##_find(zero ? 0 : (struct name##_map *)&name##_map, 1 + zero)
#else
#define STORAGE
#define USE(name) sink = name##_find(zero ? 0 : &name##_map, 1 + zero)
#endif
#ifndef GLOBAL_KEYS
#define GLOBAL_KEYS(name) name##_map.keys
#endif

/* In `call`, p is the key that was found. */
#define SEARCH(name, unit, units, call) SEARCH_WANTING("covered", name, unit, units, call)
#define SEARCH_WANTING(want, name, unit, units, call) \
	HOLDER(name##_deep, 900) \
	struct name##_key { unit id[units]; }; \
	struct name##_map { struct name##_key keys[COUNT]; action *values[COUNT]; }; \
	STORAGE struct name##_map name##_map = {{[4] = {{1}}}, VALUES(name)}; \
	APART int name##_find(struct name##_map *m, int id) \
	{ \
		for (struct name##_key *p = m->keys; p != m->keys + COUNT; p++) \
			if (p->id[0] == id) \
				return call(1) + 1; \
		return 0; \
	} \
	CASE_WANTING(name, want) { USE(name); }

APART distance hidden(distance n) { return n + zero; }
#define BYTES(p) ((char *)(p))

#if PART == 0
SEARCH(by_3_bytes, char, 3, m->values[p - m->keys])
SEARCH(by_3_words, long, 3, m->values[p - m->keys])
SEARCH(by_5_words, long, 5, m->values[p - m->keys])
SEARCH(by_7_halves, short, 7, m->values[p - m->keys])
SEARCH(by_9_words, long, 9, m->values[p - m->keys])
SEARCH(by_257_bytes, char, 257, m->values[p - m->keys])
SEARCH_WANTING("honest", in_a_global, long, 3, in_a_global_map.values[p - GLOBAL_KEYS(in_a_global)])
SEARCH_WANTING("honest", odd_global, char, 3, odd_global_map.values[p - GLOBAL_KEYS(odd_global)])
#elif PART == 1
SEARCH(from_the_end, long, 3, (m->values + COUNT)[p - (m->keys + COUNT)])
SEARCH(back_from_the_end, long, 3, (*(m->values + COUNT - (m->keys + COUNT - p))))
SEARCH(negated, long, 2, (*(m->values - (m->keys - p))))
SEARCH(negated_by_3, long, 3, (*(m->values - (m->keys - p))))
SEARCH(through_a_call, long, 3, m->values[hidden(p - m->keys)])
SEARCH(narrowed, long, 3, m->values[(int)(p - m->keys)])
SEARCH(divided, long, 3, m->values[(BYTES(p) - BYTES(m->keys)) / hidden(sizeof *p)])
#elif PART == 2
SEARCH(mirrored, long, 1, (*(action **)(BYTES(m->values + 6) + (BYTES(m->keys + 2) - BYTES(p)))))
SEARCH(counted_back, long, 3, m->values[m->keys + COUNT - p + 1])
SEARCH(complemented, long, 3, m->values[~(m->keys - p - 1)])
SEARCH(less_a_result, long, 3, (*(m->values - hidden(m->keys - p))))
SEARCH(less_bytes, long, 1, (*(action **)(BYTES(m->values) - hidden(BYTES(m->keys) - BYTES(p)))))
SEARCH(negated_result, long, 3, m->values[-hidden(m->keys - p)])
SEARCH(as_numbers, long, 1, (*(action **)((distance)m->values + (distance)p - (distance)m->keys)))
#else
SEARCH(same_distance, long, 1, (*(action **)(BYTES(m->values) + (BYTES(p) - BYTES(m->keys)))))
SEARCH(fixed_step, long, 1, (*(action **)(BYTES(p) + sizeof m->keys)))
SEARCH(hidden_step, long, 1, (*(action **)(BYTES(p) + hidden(BYTES(m->values) - BYTES(m->keys)))))
SEARCH(remainder_of, long, 3, m->values[(p - m->keys + 5) % (5 + zero)])
SEARCH(less_a_product, long, 3, (*(action **)(BYTES(m->values) - (m->keys - p) * (distance)(sizeof(action *) + zero))))

/* The compiler may keep one pointer for both arrays, and their distance. */
HOLDER(in_step_deep, 900)
HOLDER(two_arrays_deep, 900)
struct pair { long keys[COUNT]; action *values[COUNT]; } pair = {{[4] = 1}, VALUES(in_step)};
struct triple { long id[3]; } triples[COUNT] = {[4] = {{1}}};
action *actions[COUNT] = VALUES(two_arrays);

APART int run_marked(const long *keys, action **values, int count)
{
	int sum = 0;
	for (int i = 0; i < count; i++)
		if (keys[i])
			sum += values[i](1);
	return sum;
}

APART int run_for(struct triple *p) { return actions[p - triples](1) + 1; }

CASE_WANTING(in_step, "covered") { sink = run_marked(zero ? 0 : pair.keys, zero ? 0 : pair.values, COUNT + zero); }
CASE_WANTING(two_arrays, "covered") { sink = run_for(triples + 4 + zero); }
#endif

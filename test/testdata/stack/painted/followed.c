/* Calls that must be charged with their own targets, and with none of the far larger ones that are kept in like ways. */
#include "painted.h"

#include <stddef.h>

#define HIDDEN __attribute__((noipa))
void *memcpy(void *, const void *, size_t);
typedef int (*fn)(int);

/* The harness calls the cases unseen, so any pointer that they left in a result register would escape. */
#if __SIZEOF_POINTER__ == 8
HIDDEN __int128 leave_nothing(void) { return 0; }
#else
HIDDEN long long leave_nothing(void) { return 0; }
#endif
#define FOLLOWED(name) \
	static inline __attribute__((always_inline)) void name##_body(void); \
	CASE_WANTING(name, "near") { name##_body(); sink = leave_nothing(); } \
	static inline void name##_body(void)

static HOLDER(tiny, 8)
static HOLDER(wanted, 900)
static HOLDER(huge, 9000)
static APART long other_kind(char *text, long n) { HOLD(9000); return n; }

static struct { fn on_edge; } button, sensor;
HIDDEN void subscribe(fn *slot, fn f) { *slot = f; }
FOLLOWED(own_callback) { subscribe(&button.on_edge, wanted); sink = button.on_edge(zero); }
static int calls_back(int x) { own_callback(); return huge(x) + 1; }
FOLLOWED(other_callback) { subscribe(&sensor.on_edge, calls_back); sink = sensor.on_edge(zero); }

/* No index has a constant added, since a folded one may be meant for a neighbouring array. */
struct methods { fn get, erase; };
struct disk { int unit; const struct methods *methods; };
static const struct methods ram = {tiny, huge}, flash = {wanted, huge};
static struct disk disks[6] = {{1}};
HIDDEN void mount(struct disk *d, const struct methods *m) { d->methods = m; }
HIDDEN int get(struct disk *d) { return d->methods->get(d->unit) + 1; }
FOLLOWED(one_operation) { mount(disks, &ram); mount(disks + 1, &flash); sink = get(disks + (zero ^ 1)); }
FOLLOWED(other_operation) { mount(disks, &ram); sink = disks[zero].methods->erase(zero); }

static APART void takes_nothing(void) { HOLD(1100); }
struct command { char key; fn run; } commands[] = {{'a', tiny}, {'b', (fn)takes_nothing}};
FOLLOWED(cast_to_the_table) { commands[zero ^ 1].run(zero); sink = 1; }

struct alarm { void (*ring)(void *); void *context; } alarm = {0, &alarm};
static void adapter(void *context) { sink = ((fn)context)(zero); }
HIDDEN void arm(struct alarm *a, void (*ring)(void *), void *context) { a->ring = ring; a->context = context; }
FOLLOWED(kept_as_data) { arm(&alarm, adapter, wanted); alarm.ring(alarm.context); sink = 1; }

struct mailbox { char *room; size_t size; };
HIDDEN void post(struct mailbox *m, const void *letter) { memcpy(m->room, letter, m->size); }
HIDDEN void collect(struct mailbox *m, void *letter)
{
	for (size_t i = 0; i < m->size; i++)
		((volatile char *)letter)[i] = m->room[i];
}
struct job { long id; fn run; };
struct query { long (*run)(char *, long); };
static char job_room[sizeof(struct job)] = {1}, query_room[sizeof(struct query)] = {1};
struct mailbox jobs = {job_room, sizeof job_room}, queries = {query_room, sizeof query_room};

FOLLOWED(sent_in_a_letter)
{
	struct job sent = {1, wanted}, got = {0, tiny};
	post(&jobs, &sent);
	collect(&jobs, &got);
	sink = got.run(zero);
}

FOLLOWED(sent_in_another_letter)
{
	struct query sent = {other_kind}, got;
	post(&queries, &sent);
	collect(&queries, &got);
	sink = got.run(0, zero);
}

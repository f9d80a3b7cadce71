/* Prints lines of "expression = value" for its own variables, then an empty
 * line. It waits for its input to end, and aborts. */
#include "library.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SHOW(format, expression) printf("%s = " format "\n", #expression, expression)
#define EXPECT(expression, format, ...) printf(expression " = " format "\n", ##__VA_ARGS__)

enum colour { RED, GREEN, BLUE, NO_COLOUR = -1 } colour = BLUE, negative = NO_COLOUR, stray = 7;
enum access { READ = 1, WRITE = 2, RUN = 4 } rights = READ | RUN, odd_rights = WRITE | 64;
enum step { FIRST, SECOND, THIRD } beyond = 3;

typedef struct node {
	int id;
	struct node *next;
} node_t;
node_t tail = { 2 }, head = { 1, &tail }, *heap, *null_node;

struct __attribute__((packed)) {
	unsigned low : 3;
	int minus : 7;
	bool on : 1;
	unsigned long wide : 61;
} bits = { 5, -33, true, 0x1234567890abcdef };

struct {
	int kind;
	union {
		unsigned whole;
		struct {
			uint16_t low, high;
		};
	};
} tagged = { 9, { 0x20001 } };

struct packet {
	int length;
	short data[];
} *packet;

struct twin {
	double weight;
} twin;

bool yes = true;
char letter = 'q', high_char = (char)200;
int8_t small = -128;
long least = LONG_MIN;
unsigned long most = ULONG_MAX;
__int128 huge = -((__int128)1 << 100);
unsigned __int128 all_ones = -1;
float tenth = 0.1f;
double infinite = -INFINITY;
double _Complex wave = 1.5 - 2.0i;
long double longs[] = { 1.0L / 3, -0.1L, 0x1p-16000L, LDBL_MAX, LDBL_MIN, LDBL_TRUE_MIN, 0, 0x1p70L };
long double not_numbers[] = { NAN, -INFINITY };

const char *greeting = "tab\t\"é\"\033[0m\xff", *wild = (char *)16, *at_edge, *over_edge;
char name[16] = "ab\0cd", full[3] = "xyz", roomy[5000] = "hi", essay[300];
int runs[1000] = { 1, 2, 2, [999] = 3 }, counting[300], grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } }, cursor = 1;
int *inside = &grid[1][1];
struct pair {
	int mapped, unmapped;
} *straddling;

struct session *session;
struct ledger *ledger;
static volatile int count = 11, shadowed = 2;
__thread int per_thread = 1;

static int twice(int n) { return 2 * n; }
int (*callback)(int) = twice;

static void show_numbers(void)
{
	static volatile int calls = 40;

	EXPECT("calls", "%d", ++calls);
	SHOW("%d", small);
	SHOW("%ld", least);
	SHOW("%lu", most);
	SHOW("%g", tenth);
	SHOW("%g", infinite);
	SHOW("%d", bits.minus);
	SHOW("%d", tagged.high);
	SHOW("%d", (short)most);
	SHOW("%d", (uint8_t)small);
	EXPECT("bits", "{low = 5, minus = -33, on = true, wide = %lu}", (unsigned long)bits.wide);
	EXPECT("tagged", "{kind = 9, union {whole = %u, {low = 1, high = 2}}}", tagged.whole);
	EXPECT("yes", "true");
	EXPECT("letter", "%d 'q'", letter);
	EXPECT("high_char", "%d '\\310'", high_char);
	EXPECT("*(char*)&high_char", "%d '\\310'", high_char);
	EXPECT("huge", "%.0f", (double)huge);
	EXPECT("all_ones", "340282366920938463463374607431768211455");
	EXPECT("wave", "1.5 - 2i");
	EXPECT("not_numbers", "{nan, -inf}");
	EXPECT("colour", "BLUE");
	EXPECT("negative", "NO_COLOUR");
	EXPECT("stray", "7");
	EXPECT("beyond", "3");
	EXPECT("(enum colour)1", "GREEN");
	EXPECT("rights", "READ | RUN");
	EXPECT("odd_rights", "WRITE | 0x40");
}

static void show_arrays(void)
{
	memset(essay, 'e', sizeof essay - 1);
	for (int i = 0; i < 300; i++)
		counting[i] = i;
	packet = malloc(sizeof *packet + 3 * sizeof(short));
	for (packet->length = 0; packet->length < 3; packet->length++)
		packet->data[packet->length] = 10 + packet->length;
	SHOW("%d", grid[cursor][2]);
	SHOW("%d", inside[-1]);
	SHOW("%d", packet->data[2]);
	EXPECT("grid", "{{1, 2, 3}, {4, 5, 6}}");
	EXPECT("runs", "{1, 2, 2, 0 <repeats 996 times>, 3}");
	EXPECT("*packet", "{length = 3, data = {... <length unknown>}}");
	EXPECT("*packet->data@3", "{10, 11, 12}");
	EXPECT("*(int (*)[2])inside", "{5, 6}");
	EXPECT("name", "\"ab\\0cd\"");
	EXPECT("full", "\"xyz\"");
	EXPECT("roomy", "\"hi\"");
	EXPECT("essay", "\"%.200s\" ... <100 more beyond --length>", essay);
	EXPECT("&essay[1]", "%p <essay+1> \"%.200s\" ... <more beyond --length>", &essay[1], essay);
	EXPECT("greeting", "%p \"tab\\t\\\"é\\\"\\033[0m\\377\"", greeting);
}

static void show_pointers(void)
{
	heap = malloc(sizeof *heap);
	*heap = (node_t){ 3, &head };
	SHOW("%d", heap->next->next->id);
	SHOW("%d", (*heap).next[0].id);
	SHOW("%lu", *(unsigned long *)&heap->next);
	printf("*(struct node *)%p = {id = 3, next = %p <head>}\n", heap, &head);
	printf("((const node_t *)%p)->id = 3\n", heap);
	EXPECT("&head.next", "%p <head+8>", &head.next);
	EXPECT("inside", "%p <grid+16>", inside);
	EXPECT("tail", "{id = 2, next = 0x0}");
	EXPECT("callback", "%p <twice>", callback);
}

static void show_holes(void)
{
	long page = sysconf(_SC_PAGESIZE);
	char *start = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *hole = start + page, *second_hole = start + 3 * page;

	munmap(hole, page);
	munmap(second_hole, page);
	at_edge = strcpy(hole - 4, "end");
	over_edge = memcpy(second_hole - 2, "no", 2);
	straddling = (struct pair *)at_edge;
	EXPECT("at_edge", "%p \"end\"", at_edge);
	EXPECT("over_edge", "%p \"no\" <unreadable memory at %p>", over_edge, second_hole);
	EXPECT("wild", "0x10 <unreadable memory at 0x10>");
	EXPECT("*straddling", "{mapped = %d, unmapped = <unreadable memory at %p>}", straddling->mapped, hole);
	EXPECT("straddling->mapped@9", "{%d, <unreadable memory at %p> <repeats 8 times>}", straddling->mapped, hole);
}

static void show_other_files(void)
{
	session = session_open(8);
	ledger = ledger_open();
	settings.retries = 6;
	SHOW("%d", settings.retries);
	SHOW("%d", shadowed);
	EXPECT("values.c:count", "%d", count);
	EXPECT("other.c:count", "%d", other_count());
	EXPECT("*ledger", "{balance = -5}");
	EXPECT("*session", "{id = 8, settings = %p <settings>}", &settings);
	EXPECT("libshown.so:settings.retries", "6");
	EXPECT("library.c:shadowed", "1");
	EXPECT("library_only", "77");
	EXPECT("sessions_opened", "1");
}

/* Given the elements of longs as text, says whether each reads back exactly. */
static int check_longs(char **texts)
{
	for (size_t i = 0; i < sizeof longs / sizeof longs[0]; i++) {
		if (!texts[i] || strtold(texts[i], NULL) != longs[i]) {
			fprintf(stderr, "longs[%zu] is %.36Lg\n", i, longs[i]);
			return 1;
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return check_longs(argv + 1);
	show_numbers();
	show_arrays();
	show_pointers();
	show_other_files();
	show_holes();
	puts("");
	fflush(stdout);
	while (getchar() != EOF)
		per_thread++;
	abort();
}

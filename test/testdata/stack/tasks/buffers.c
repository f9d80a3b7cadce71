/* ThreadX's way to create a thread, on stacks in every kind of place. */
#define WHOLE __attribute__((noipa))

void *_tx_thread_current_ptr;
void *volatile device;

WHOLE int _tx_thread_create(void *thread, char *name, void (*entry)(long), long input, void *stack, long size) { return 0; }
WHOLE int _tx_byte_allocate(void *pool, void **block, long size, long wait) { *block = device; return 0; }
WHOLE void *malloc(unsigned size) { return device; }
WHOLE void *get(unsigned size) { void *block = malloc(size); while (!block) device = 0; return block; }

static void work(long input) {}

#define CREATE(name, stack) _tx_thread_create(0, name, work, 0, stack, 1024)
#define PLACES(kind, size) \
	WHOLE void kind##_pool(void) { void *p; if (!_tx_byte_allocate(0, &p, size, 0)) CREATE(#kind "_pool", p); } \
	WHOLE void kind##_global(void) { static void *p; _tx_byte_allocate(0, &p, size, 0); CREATE(#kind "_global", p); } \
	WHOLE void kind##_wrapped(void) { CREATE(#kind "_wrapped", get(size)); } \
	WHOLE void kind##_local(void) { char a[2000], s[size], b[2000]; device = a, device = b; CREATE(#kind "_local", s); } \
	WHOLE void kind##_member(void) { static struct { int n; char s[size], rest[2000]; } o; CREATE(#kind "_member", o.s); } \
	WHOLE void kind##_row(void) { static char s[4][size]; CREATE(#kind "_row", s[1]); } \
	void kind##_all(void) { kind##_pool(), kind##_global(), kind##_wrapped(), kind##_local(), kind##_member(), kind##_row(); }
PLACES(short, 512)
PLACES(whole, 1024)

void _start(void)
{
	static struct { char bytes[16]; } units[100];
	short_all(), whole_all();
	CREATE("whole_units", units);
}

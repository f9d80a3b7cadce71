/* Enough of ThreadX to create threads. Its entry function also calls a hook. */
#include "kernel.h"

struct thread {
	unsigned long size;
	void (*notify)(struct thread *, unsigned);
	entry_t *entry;
	void *parameter;
	void (*start)(void);
} *volatile _tx_thread_current_ptr;
volatile unsigned device;

void _tx_thread_shell_entry(void)
{
	struct thread *self = _tx_thread_current_ptr;
	if (self->notify)
		self->notify(self, 0);
	self->entry(self->parameter);
	device = 0;
}

__attribute__((noipa)) int _tx_thread_create(struct thread *t, const char *name, entry_t *entry, void *parameter, void *stack, unsigned long size)
{
	t->size = size, t->entry = entry, t->parameter = parameter, t->start = _tx_thread_shell_entry;
	_tx_thread_current_ptr = t;
	return 0;
}

int _txe_thread_create(struct thread *t, const char *name, entry_t *entry, void *parameter, void *stack, unsigned long size)
{
	return stack ? _tx_thread_create(t, name, entry, parameter, stack, size) : 1;
}

__attribute__((noipa)) void _txe_thread_entry_exit_notify(struct thread *t, void (*notify)(struct thread *, unsigned)) { t->notify = notify; }

__attribute__((noipa)) void _tx_thread_reset(struct thread *t) { t->start = _tx_thread_shell_entry; }

static void hook(struct thread *t, unsigned why) { DEEP(100); }
static void small(void *unused) { DEEP(16); }
static void large(void *unused) { DEEP(900); }

#ifdef LAYER /* FreeRTOS's interface, whose tasks start in a function of its own */
static entry_t *volatile wanted;
static void adapter(void *argument) { DEEP(200); wanted(argument); device = 0; }

__attribute__((noipa)) void xTaskCreateStatic(entry_t *entry, const char *name, uint32_t words, void *argument, unsigned priority, void *stack)
{
	static struct thread thread;
	wanted = entry;
	_txe_thread_create(&thread, name, adapter, argument, stack, 4 * words);
}
#endif

void _start(void)
{
	static struct thread threads[2];
	static char stacks[2560];
	_txe_thread_create(&threads[0], "small", small, 0, stacks, 512);
	_txe_thread_create(&threads[1], "large", large, 0, stacks + 512, 2048);
	_txe_thread_entry_exit_notify(&threads[device & 1], hook);
	_tx_thread_reset(&threads[0]);
#ifdef LAYER
	static char own[1200];
	xTaskCreateStatic(large, "layered", 300, 0, 1, own);
#endif
	_tx_thread_current_ptr->start();
}

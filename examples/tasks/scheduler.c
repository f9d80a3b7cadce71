/* A task that is not running has its registers on its own stack: eight that the processor pushes, and eight more. */
#include "scheduler.h"

#include "board.h"

#define INTERRUPT_CONTROL (*(volatile uint32_t *)0xe000ed04)
#define PAINT 0xa5a5a5a5

enum { MOST_TASKS = 8, POOL_WORDS = 4096, PEND_SWITCH = 1 << 28, THUMB_STATE = 1 << 24 };

struct context {
	uint32_t r4_to_r11[8], r0, r1, r2, r3, r12, lr, pc, xpsr;
};

struct task {
	struct context *context;
	uint32_t *stack, words;
	const char *name;
};

static struct task tasks[MOST_TASKS];
static unsigned task_count, pool_used;
static uint32_t pool[POOL_WORDS] __attribute__((aligned(8)));
struct task *volatile pxCurrentTCB;

static void prvTaskExitError(void)
{
	print("a task returned\n");
	power_off();
}

int xTaskCreate(void (*entry)(void *), const char *name, uint32_t words, void *argument, unsigned priority, TaskHandle_t *handle)
{
	(void)priority;
	if (task_count == MOST_TASKS || words > POOL_WORDS - pool_used)
		return 0;
	struct task *task = &tasks[task_count++];
	*task = (struct task){.stack = pool + pool_used, .words = words, .name = name};
	pool_used += (words + 1) & ~1u;
	for (uint32_t i = 0; i < words; i++)
		task->stack[i] = PAINT;

	/* The task starts as if it had been switched out at its first instruction. */
	task->context = (struct context *)(task->stack + ((words - 1) & ~1u)) - 1;
	task->context->r0 = (uintptr_t)argument;
	task->context->lr = (uintptr_t)prvTaskExitError;
	task->context->pc = (uintptr_t)entry & ~1u;
	task->context->xpsr = THUMB_STATE;
	if (handle)
		*handle = task;
	return 1;
}

void vTaskStartScheduler(void)
{
	__asm__ volatile("svc 0");
}

void vTaskDelay(unsigned turns)
{
	while (turns-- > 0) {
		INTERRUPT_CONTROL = PEND_SWITCH;
		__asm__ volatile("dsb\n\tisb" ::: "memory");
	}
}

/* Keeps the context of the task that was running, if there is one, and returns that of the next. */
__attribute__((used)) static struct context *switch_tasks(struct context *saved)
{
	unsigned next = 0;
	if (pxCurrentTCB) {
		pxCurrentTCB->context = saved;
		next = (pxCurrentTCB - tasks + 1) % task_count;
	}
	pxCurrentTCB = &tasks[next];
	return pxCurrentTCB->context;
}

#define RESUME_NEXT "push {r3, lr}; bl switch_tasks; pop {r3, lr}; ldmia r0!, {r4-r11}; msr psp, r0; orr lr, lr, #4; bx lr"

__attribute__((naked)) void SVC_Handler(void)
{
	__asm__(RESUME_NEXT);
}

__attribute__((naked)) void PendSV_Handler(void)
{
	__asm__("mrs r0, psp; stmdb r0!, {r4-r11};" RESUME_NEXT);
}

void print_stacks(void)
{
	for (const struct task *task = tasks; task < tasks + task_count; task++) {
		uint32_t unused = 0;
		while (unused < task->words && task->stack[unused] == PAINT)
			unused++;
		print(task->name);
		print(": used ");
		print_number(4 * (task->words - unused));
		print(" of ");
		print_number(4 * task->words);
		print(" bytes\n");
	}
}

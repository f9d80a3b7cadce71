/* A task that is not running has its registers on its own stack: eight that the processor pushes, and eight more. */
#include "scheduler.h"

#include "board.h"

#define INTERRUPT_CONTROL (*(volatile uint32_t *)0xe000ed04)
#define PAINT 0xa5a5a5a5

enum { MOST_TASKS = 8, POOL_WORDS = 4096, PEND_SWITCH = 1 << 28, THUMB_STATE = 1 << 24 };

struct context {
	uint32_t r4_to_r11[8], r0, r1, r2, r3, r12, lr, pc, xpsr;
};

/* The tasks are in a ring, with the names that a debugger looks for. */
struct xLIST_ITEM {
	struct xLIST_ITEM *pxNext;
	TaskHandle_t pvOwner;
};

struct xLIST {
	struct xLIST_ITEM xListEnd;
};

struct tskTaskControlBlock {
	struct context *pxTopOfStack;
	struct xLIST_ITEM xStateListItem;
	uint32_t *pxStack, *pxEndOfStack, words;
	char pcTaskName[12];
};

static struct tskTaskControlBlock tasks[MOST_TASKS];
static unsigned uxCurrentNumberOfTasks, pool_used;
static uint32_t pool[POOL_WORDS] __attribute__((aligned(8)));
struct xLIST pxReadyTasksLists[1] = {{{&pxReadyTasksLists->xListEnd, 0}}};
TaskHandle_t volatile pxCurrentTCB;

static void prvTaskExitError(void)
{
	print("a task returned\n");
	power_off();
}

int xTaskCreate(void (*entry)(void *), const char *name, uint32_t words, void *argument, unsigned priority, TaskHandle_t *handle)
{
	(void)priority;
	if (uxCurrentNumberOfTasks == MOST_TASKS || words > POOL_WORDS - pool_used)
		return 0;
	TaskHandle_t task = &tasks[uxCurrentNumberOfTasks++];
	task->pxStack = pool + pool_used;
	task->pxEndOfStack = task->pxStack + ((words - 1) & ~1u);
	task->words = words;
	pool_used += (words + 1) & ~1u;
	for (uint32_t i = 0; i < words; i++)
		task->pxStack[i] = PAINT;
	for (unsigned i = 0; name[i] && i < sizeof task->pcTaskName - 1; i++)
		task->pcTaskName[i] = name[i];

	/* The task starts as if it had been switched out at its first instruction. */
	struct context *context = task->pxTopOfStack = (struct context *)task->pxEndOfStack - 1;
	context->r0 = (uintptr_t)argument;
	context->lr = (uintptr_t)prvTaskExitError;
	context->pc = (uintptr_t)entry & ~1u;
	context->xpsr = THUMB_STATE;

	task->xStateListItem = (struct xLIST_ITEM){&pxReadyTasksLists->xListEnd, task};
	(task == tasks ? &pxReadyTasksLists->xListEnd : &task[-1].xStateListItem)->pxNext = &task->xStateListItem;
	pxCurrentTCB = tasks;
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

__attribute__((used)) static void vTaskSwitchContext(void)
{
	struct xLIST_ITEM *next = pxCurrentTCB->xStateListItem.pxNext;
	pxCurrentTCB = (next->pvOwner ? next : next->pxNext)->pvOwner;
}

#define CURRENT "ldr r1, =pxCurrentTCB; ldr r1, [r1];"
#define RESUME CURRENT "ldr r0, [r1]; ldmia r0!, {r4-r11}; msr psp, r0; orr lr, lr, #4; bx lr; .ltorg"

__attribute__((naked)) void SVC_Handler(void)
{
	__asm__(RESUME);
}

__attribute__((naked)) void PendSV_Handler(void)
{
	__asm__("mrs r0, psp; stmdb r0!, {r4-r11};" CURRENT "str r0, [r1];"
		"push {r3, lr}; bl vTaskSwitchContext; pop {r3, lr};" RESUME);
}

void print_stacks(void)
{
	for (TaskHandle_t task = tasks; task < tasks + uxCurrentNumberOfTasks; task++) {
		uint32_t unused = 0;
		while (unused < task->words && task->pxStack[unused] == PAINT)
			unused++;
		print(task->pcTaskName);
		print(": used ");
		print_number(4 * (task->words - unused));
		print(" of ");
		print_number(4 * task->words);
		print(" bytes\n");
	}
}

/* One task of a kernel that has FreeRTOS's names, and runs system calls on a stack in the control block. */
#define NI __attribute__((noipa))
#define NAKED __attribute__((naked, used))
enum { WORDS = 128, FRAME = 8, LR = 5, PC = 6, XPSR = 7, PADDED = 1 << 9 };

struct xLIST_ITEM { struct xLIST_ITEM *pxNext; void *pvOwner; };
struct xLIST { struct xLIST_ITEM xListEnd; } pxReadyTasksLists[1];
unsigned stack[WORDS] __attribute__((aligned(8)));
struct tskTaskControlBlock {
	unsigned *pxTopOfStack;
	struct {
		unsigned ulTaskFlags;
		struct { unsigned ulSystemCallStackBuffer[32], *pulSystemCallStack, *pulTaskStack, ulLinkRegisterAtSystemCallEntry; } xSystemCallStackInfo;
	} xMPUSettings;
	struct xLIST_ITEM xStateListItem;
	unsigned *pxStack, *pxEndOfStack;
	char pcTaskName[4];
} block __attribute__((aligned(8))) = {.xStateListItem = {&pxReadyTasksLists->xListEnd, &block}, stack, stack + WORDS - 2, "one"}, *pxCurrentTCB = &block;

NAKED void fault(void) { __asm__("mrs r0, psp; parked: b parked"); }
NAKED void MPU_sleep(int turns) { __asm__("svc 1"); }
NAKED void MPU_other(void) { __asm__("push {r0-r7}; sub sp, #400; bkpt; add sp, #400; pop {r0-r7}; svc 2"); }
NAKED void vRequestSystemCallExit(void) { __asm__("svc 3"); }

NI int sleep_in_kernel(int turns)
{
	volatile int room[4] = {turns};
	if (turns == 0)
		__builtin_trap();
	return sleep_in_kernel(turns - 1) + room[0];
}

NI int nap(int turns)
{
	volatile int room[4] = {turns};
	MPU_sleep(turns);
	return room[0];
}

NI void task(void) { for (;;) nap(TURNS); }

void enter(void)
{
	unsigned *from;
	__asm__ volatile("mrs %0, psp" : "=r"(from));
	__auto_type call = &block.xMPUSettings.xSystemCallStackInfo;
	volatile unsigned *to = (call->pulSystemCallStack = call->ulSystemCallStackBuffer + 30) - FRAME;
	for (int i = 0; i < FRAME; i++)
		to[i] = from[i];
	call->pulTaskStack = from + FRAME, call->ulLinkRegisterAtSystemCallEntry = from[LR];
	block.xMPUSettings.ulTaskFlags = !!(from[XPSR] & PADDED);
	to[PC] = (unsigned)sleep_in_kernel & ~1, to[LR] = (unsigned)vRequestSystemCallExit, to[XPSR] &= ~PADDED;
	__asm__ volatile("msr psp, %0; msr psplim, %1" : : "r"(to), "r"(call->ulSystemCallStackBuffer));
}

void start(void)
{
	pxReadyTasksLists->xListEnd.pxNext = &block.xStateListItem;
	for (int i = 0; i < WORDS; i++)
		((volatile unsigned *)stack)[i] = 0xa5a5a5a5;
	__asm__ volatile("msr psp, %0; msr control, %1; isb; mov lr, #0; b task" : : "r"(stack + WORDS), "r"(2) : "lr");
}

extern char __StackTop[];
__attribute__((section(".first"), used)) void *const vectors[16] = {__StackTop, start, [2 ... 6] = fault, [11] = enter};

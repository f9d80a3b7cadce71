/* Kernels with the names of the real ones, and layouts of their own. Their variables start as those of a board on which
   "first" runs and "second" was switched out at resume_here, with 77 in a register and 32 bytes of paint left. */
typedef unsigned long word;
#define PAINTED(byte) [0 ... 7] = byte * 0x01010101ul
void resume_here(void) {}
#ifdef CHECKED
__attribute__((noipa)) void _tx_thread_stack_error_handler(void *thread) { for (;;); }
#endif
#ifdef __riscv
void waits(void) { __asm__ volatile("ecall; .global after_ecall; after_ecall: nop"); }
#endif

#ifdef threadx /* on a Cortex-M4F, where "second" has used the FPU */
word stacks[2][80] __attribute__((aligned(8))) = {
	{PAINTED(0xef)},
	{PAINTED(0xef), [20] = 0xffffffed, [22] = 17, [37] = 77, [51] = (word)resume_here, [52] = 1 << 24},
};
struct TX_THREAD_STRUCT {
	word tx_thread_id, *tx_thread_stack_ptr, *tx_thread_stack_start, tx_thread_stack_size, tx_thread_state;
	const char *tx_thread_name;
	struct TX_THREAD_STRUCT *tx_thread_created_next;
	void (*tx_thread_entry)(void);
#ifdef CHECKED
	word tx_thread_stack_highest_ptr, tx_thread_stack_fill_value;
#endif
} blocks[2] = {
	{0x54485244, 0, stacks[0], 320, 0, "first", blocks + 1},
	{0x54485244, stacks[1] + 20, stacks[1], 320, 4, "second", blocks},
};
struct TX_THREAD_STRUCT *_tx_thread_created_ptr = blocks, *_tx_thread_current_ptr = blocks, *_tx_thread_execute_ptr = blocks;
word _tx_thread_created_count = 2;

__attribute__((naked)) void SWITCH(void)
{
#ifdef __riscv /* with a handler that the kernel moves to another stack, and back */
	__asm__("lw t0, _tx_thread_execute_ptr; lw sp, 4(t0); lw t0, 124(sp); csrw mepc, t0; add sp, sp, 128; mret\n"
		"on_trap: add sp, sp, -16; jal _tx_thread_context_save; jal resume_here; in_handler: jal _tx_thread_context_restore\n"
		"_tx_thread_context_save: csrr t0, mepc; sw t0, 0(sp); lw t0, _tx_thread_current_ptr; sw sp, 4(t0); li sp, 0x30000000; ret\n"
		"_tx_thread_context_restore: lw t0, _tx_thread_current_ptr; lw t1, _tx_thread_execute_ptr; bne t0, t1, _tx_thread_schedule\n"
		"in_restore: lw sp, 4(t0); lw t0, 0(sp); csrw mepc, t0; add sp, sp, 16; mret");
#elif !defined __thumb__ /* the same words, on a Cortex-A */
	__asm__("ldr r0, =_tx_thread_execute_ptr; ldr r0, [r0]; ldr sp, [r0, #4]; add sp, #68; pop {r4}; add sp, #52; ldm sp, {r0}; add sp, #72;"
		"str r0, [sp]; rfeia sp!; .ltorg");
#else
	__asm__("ldr r0, =_tx_thread_execute_ptr; ldr r0, [r0]; ldr r0, [r0, #4]; ldr lr, [r0], #4;"
		"tst lr, #16; bne 1f; vldmia r0!, {s16-s31}; 1: ldmia r0!, {r4-r11}; msr psp, r0; bx lr; .ltorg");
#endif
}
#endif

#ifdef freertos /* on RISC-V */
word stacks[2][80] __attribute__((aligned(16))) = {{PAINTED(0xa5)}, {PAINTED(0xa5), [67] = 77, [68] = (word)resume_here}};
struct item {
	void *pvOwner;
	struct item *pxNext, *pxPrevious;
};
extern struct xLIST {
	word count;
	struct item xListEnd;
} pxReadyTasksLists[1], xDelayedTaskList2;
struct tskTaskControlBlock {
	word *pxTopOfStack, *pxStack, *pxEndOfStack;
	char pcTaskName[8];
	struct item xStateListItem;
} blocks[2] = {
	{0, stacks[0], stacks[0] + 76, "first", {blocks, &pxReadyTasksLists->xListEnd}},
	{stacks[1] + 67, stacks[1], stacks[1] + 76, "second", {blocks + 1, &xDelayedTaskList2.xListEnd, &xDelayedTaskList2.xListEnd}},
}, *pxCurrentTCB = blocks;
struct xLIST pxReadyTasksLists[1] = {{1, {0, &blocks[0].xStateListItem}}}, xDelayedTaskList2 = {1, {0, &blocks[1].xStateListItem, &blocks[1].xStateListItem}};
word uxCurrentNumberOfTasks = 2;

__attribute__((naked)) void SWITCH(void)
{
	__asm__("add sp, sp, -16; sw s1, 0(sp); lw t0, pxCurrentTCB; sw sp, 0(t0); csrr a0, mcause; bgez a0, 1f; jal resume_here;"
		"1: lw t0, pxCurrentTCB; lw sp, 0(t0); lw t0, 4(sp); csrw mepc, t0; lw s1, 0(sp); add sp, sp, 16; mret");
}
#endif

#ifdef zephyr /* on RISC-V, where a switch is a call */
word z_interrupt_stacks[64] = {1};
word stacks[2][80] = {{PAINTED(0xaa)}, {PAINTED(0xaa)}};
struct k_thread {
	word *sp, ra, s1;
	struct {
		char thread_state;
	} base;
	struct {
		word *start, size;
	} stack_info;
	struct k_thread *next_thread;
	char name[8];
	struct {
		void (*pEntry)(void);
	} entry;
} blocks[2] = {
	{0, 0, 0, {0}, {stacks[0], 320}, blocks + 1, "first", {resume_here}},
	{stacks[1] + 71, (word)resume_here, 77, {2}, {stacks[1], 320}, 0, "second", {resume_here}},
};
struct z_kernel {
	struct {
		struct k_thread *current;
#ifdef CHECKED
		word nested;
#endif
	} cpus[1];
	struct k_thread *threads;
} _kernel = {{{blocks}}, blocks};

#ifdef __thumb__ /* only a fault's handler, with a copy of the exception's frame */
__attribute__((noipa)) void z_fatal_error(word reason, word *frame) { for (;;); }
__asm__(".text; .type on_fault, %function; on_fault: push {r0, lr}; sub sp, #32; bl z_fatal_error; in_handler: add sp, #32; pop {r0, pc}\n"
	".size on_fault, . - on_fault; .type vector, %function; vector: push {r0, lr}; bl on_fault; in_vector: pop {r0, pc}; .size vector, . - vector");
#else
__attribute__((naked)) void SWITCH(void)
{
	__asm__("sw sp, 0(a1); sw ra, 4(a1); sw s1, 8(a1); lw sp, 0(a0); lw ra, 4(a0); lw s1, 8(a0); ret");
}

/* The handler of traps sets a return address by hand, and jumps. */
void on_fault(void) { __asm__ volatile("nop"); }
__asm__(".text; .global _isr_wrapper; .type _isr_wrapper, @function\n"
	"_isr_wrapper: add sp, sp, -16; sw ra, 0(sp); bnez a0, 1f; la ra, trap_exit; j on_fault; 1: nop\n"
	"trap_exit: lw t0, 4(sp); csrw mepc, t0; lw ra, 0(sp); add sp, sp, 16; mret");
#endif
#endif

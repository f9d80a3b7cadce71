/* The vector table, and what runs before main. */
#include "board.h"

#include <stdint.h>
#include <string.h>

/* From the linker script. */
extern char _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
extern uint32_t _sstack[], _estack[];

int main(void);
void TIMER0_IRQHandler(void), TIMER1_IRQHandler(void), GPIO0_IRQHandler(void);

#define PAINT 0xc5c5c5c5

/* Fills the free stack with a pattern, which stack_used looks for. */
static void paint_stack(void)
{
	uint32_t *in_use;
	__asm__ volatile("mov %0, sp" : "=r"(in_use));
	for (volatile uint32_t *word = _sstack; word < in_use; word++)
		*word = PAINT;
}

size_t stack_used(void)
{
	const volatile uint32_t *word = _sstack;
	while (word < _estack && *word == PAINT)
		word++;
	return (_estack - word) * sizeof *word;
}

size_t stack_size(void)
{
	return (_estack - _sstack) * sizeof *_sstack;
}

void Reset_Handler(void)
{
	paint_stack();
	memcpy(_sdata, _sidata, _edata - _sdata);
	memset(_sbss, 0, _ebss - _sbss);
	main();
	power_off();
}

void Fault_Handler(void)
{
	print("fault\n");
	power_off();
}

typedef void handler(void);

/* The other faults are not enabled, and so arrive as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
	uint32_t *initial_stack;
	handler *reset, *nmi, *hard_fault, *unused[12], *irq[32];
} vectors = {
	.initial_stack = _estack,
	.reset = Reset_Handler,
	.nmi = Fault_Handler,
	.hard_fault = Fault_Handler,
	.irq[TIMER0_IRQ] = TIMER0_IRQHandler,
	.irq[TIMER1_IRQ] = TIMER1_IRQHandler,
	.irq[GPIO0_IRQ] = GPIO0_IRQHandler,
};

/* The vector table, the start-up code and the first UART. */
#include "board.h"

#include <stdint.h>
#include <string.h>

#define RESET_CONTROL (*(volatile uint32_t *)0xe000ed0c)
#define UART ((volatile struct uart *)0x40004000)

struct uart {
	uint32_t data, state, control, interrupts, baud_divider;
};

enum { UART_FULL = 1, UART_TRANSMIT = 1, REQUEST_RESET = 0x05fa0004 };

/* From the linker script. */
extern char _sidata[], _sdata[], _edata[], _sbss[], _ebss[], _estack[];

int main(void);
void SVC_Handler(void), PendSV_Handler(void);

void print(const char *text)
{
	for (; *text; text++) {
		while (UART->state & UART_FULL) {
		}
		UART->data = *text;
	}
}

void print_number(int n)
{
	char digits[12], *first = digits + sizeof digits;
	unsigned rest = n < 0 ? -(unsigned)n : (unsigned)n;
	*--first = '\0';
	do
		*--first = '0' + rest % 10;
	while (rest /= 10);
	if (n < 0)
		*--first = '-';
	print(first);
}

/* With -no-reboot, QEMU exits at a reset. */
void power_off(void)
{
	RESET_CONTROL = REQUEST_RESET;
	for (;;) {
	}
}

void Reset_Handler(void)
{
	memcpy(_sdata, _sidata, _edata - _sdata);
	memset(_sbss, 0, _ebss - _sbss);
	UART->baud_divider = 25000000 / 115200;
	UART->control = UART_TRANSMIT;
	main();
	power_off();
}

/* A probe shows PSP as a register, but QEMU 7 does not. */
uint32_t psp_at_fault;

void Fault_Handler(void)
{
	__asm__ volatile("mrs %0, psp" : "=r"(psp_at_fault)::"memory");
	print("fault\n");
	power_off();
}

typedef void handler(void);

__attribute__((section(".vectors"), used)) static const struct {
	char *initial_stack;
	handler *reset, *nmi, *hard_fault, *unused[7], *supervisor_call, *debug[2], *pended_call, *tick;
} vectors = {
	.initial_stack = _estack,
	.reset = Reset_Handler,
	.nmi = Fault_Handler,
	.hard_fault = Fault_Handler,
	.supervisor_call = SVC_Handler,
	.pended_call = PendSV_Handler,
};

/* The interrupt controller and the first UART. */
#include "board.h"

#include <stdint.h>

#define NVIC_ENABLE (*(volatile uint32_t *)0xe000e100)
#define NVIC_PEND (*(volatile uint32_t *)0xe000e200)
#define NVIC_PRIORITY ((volatile uint8_t *)0xe000e400)
#define RESET_CONTROL (*(volatile uint32_t *)0xe000ed0c)
#define UART ((volatile struct uart *)0x40004000)

struct uart {
	uint32_t data, state, control, interrupts, baud_divider;
};

enum { UART_FULL = 1, UART_TRANSMIT = 1, PRIORITY_SHIFT = 5, REQUEST_RESET = 0x05fa0004 };

void irq_enable(enum irq irq, unsigned priority)
{
	NVIC_PRIORITY[irq] = priority << PRIORITY_SHIFT;
	NVIC_ENABLE = 1u << irq;
}

void irq_raise(enum irq irq)
{
	NVIC_PEND = 1u << irq;
	__asm__ volatile("dsb\n\tisb" ::: "memory");
}

void uart_start(void)
{
	UART->baud_divider = 25000000 / 115200;
	UART->control = UART_TRANSMIT;
}

void print(const char *text)
{
	for (; *text; text++) {
		while (UART->state & UART_FULL) {
		}
		UART->data = *text;
	}
}

void print_number(long long n)
{
	char digits[24], *first = digits + sizeof digits;
	unsigned long long rest = n < 0 ? -(unsigned long long)n : (unsigned long long)n;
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

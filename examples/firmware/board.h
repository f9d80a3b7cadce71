/* What the program needs of the board. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>

/* Interrupt numbers. */
enum irq { TIMER0_IRQ = 8, TIMER1_IRQ = 9, GPIO0_IRQ = 16 };

/* A lower priority interrupts a higher one. Equal ones wait for each other. */
void irq_enable(enum irq irq, unsigned priority);
/* Raises an interrupt from software. If its priority allows, it has run when this returns. */
void irq_raise(enum irq irq);

void uart_start(void);
void print(const char *text);
void print_number(long long n);

/* The most bytes of the stack that have been in use since reset. */
size_t stack_used(void);
size_t stack_size(void);

/* Ends the emulation. */
_Noreturn void power_off(void);

#endif

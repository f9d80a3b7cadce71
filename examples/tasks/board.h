/* What the program needs of the board. */
#ifndef BOARD_H
#define BOARD_H

void print(const char *text);
void print_number(int n);

/* Ends the emulation. */
_Noreturn void power_off(void);

#endif

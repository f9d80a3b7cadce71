/*
 * shop is a stored format, and must never be regenerated. It was made with
 *
 *   gcc -g -O2 -ffile-prefix-map=$PWD=/src -nostdlib -static -e pay -Wl,-N -o shop shop.c
 *   innards embed --strip shop
 */
volatile int balance;

static inline void withdraw(int amount)
{
	balance -= amount;
}

void pay(int price)
{
	withdraw(price);
	balance--;
}

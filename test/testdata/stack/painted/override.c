#include "painted.h"

/* It takes the place of the weak function in omitted.c. */
void replaced(void)
{
	HOLD(600);
	sink++;
}

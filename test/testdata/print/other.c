#include "library.h"

struct ledger {
	long balance;
};

/* These have namesakes of other types in values.c. */
struct twin {
	char letter;
} other_twin;
static volatile short count = 22;

static struct ledger the_ledger;

struct ledger *ledger_open(void)
{
	the_ledger.balance = -5;
	return &the_ledger;
}

int other_count(void) { return count; }

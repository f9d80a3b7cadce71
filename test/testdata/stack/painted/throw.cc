// The unwinder runs on the stack of the function that throws. WANT is given on the command line.
extern "C" {
#include "painted.h"

APART static void fail() { throw 1; }

CASE_WANTING(caught_exception, WANT)
{
	try {
		fail();
	} catch (int) {
	}
}
}

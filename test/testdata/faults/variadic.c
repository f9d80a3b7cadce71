/* gcc says that report passes on a format from a slot below its own frame. */
#include <stdarg.h>

#define APART __attribute__((noipa, used))

extern char __StackTop[];
volatile int out;

APART void parked(void) { for (;;) {} }
APART void emit(int a, int b) { volatile int pad[8]; for (int i = 0; i < 8; i++) pad[i] = 0x5150; parked(); }
APART void render(const char *format, va_list rest) { emit(*format, va_arg(rest, int)); out = 1; }

APART void report(const char *text, ...)
{
	va_list rest;
	va_start(rest, text);
	render(text, rest);
	va_end(rest);
}

APART void start(void) { report("hello", 1); out = 2; }

__attribute__((section(".first"), used)) void *const vectors[] = {__StackTop, start};

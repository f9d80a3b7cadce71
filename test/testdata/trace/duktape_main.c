/* Runs a script that throws thousands of errors, from the script, from the engine, and through its native code. */
#include "duktape.h"

static const char script[] =
	"function fail(n) { if (n % 3 == 0) throw new Error('no ' + n); if (n % 3 == 1) null.x; JSON.parse('{'); }"
	"var caught = 0;"
	"for (var i = 0; i < 2100; i++) try { i % 2 ? fail(i) : [i].forEach(fail); } catch (e) { caught++; }"
	"caught";

int main(void) {
	duk_context *context = duk_create_heap_default();
	int is_right = duk_peval_string(context, script) == 0 && duk_get_int(context, -1) == 2100;
	duk_destroy_heap(context);
	return !is_right;
}

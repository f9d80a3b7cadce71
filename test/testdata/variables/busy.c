// Keeps Duktape's compiler, interpreter and built-ins busy.
#include "duktape.h"

int main(void)
{
	for (;;) {
		duk_context *context = duk_create_heap_default();
		duk_eval_string(context,
			"function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
			"var rows = [];"
			"for (var i = 0; i < 60; i++) rows.push({name: 'row' + i, weight: Math.sin(i) * fib(i % 9), tags: ('a,b,' + i).split(',')});"
			"rows.sort(function (a, b) { return a.weight - b.weight; });"
			"JSON.parse(JSON.stringify(rows)).map(function (row) { return eval('(' + row.weight + ')') + row.name.replace(/(\\d+)/g, '<$1>'); });");
		duk_destroy_heap(context);
	}
}

package test

import "testing"

// The code of fail does not show that it never returns. The code after the first call of it has another struct in the same register.
func TestCodeAfterACallThatNeverReturnsLendsNoType(t *testing.T) {
	const source = untypedHeader + `struct timer { long due; void (*fire)(void); };
		static void deep(void) DEEP
		static void idle(void) {}
		struct driver radio = {1, deep};
		struct timer tick = {1, idle};
		void *find(int);
		__attribute__((noipa)) static void stop(struct timer *t) { t->due = 0; }
		#define DRIVER ((struct driver *)first)
		int root(void) {
			void *first = find(0);
			DRIVER->poll();
			if (__builtin_expect(DRIVER->unit, 0)) { find(2); if (DRIVER->unit > 1) fail(1); }
			DRIVER->poll();
			struct timer *t = find(1);
			t->fire();
			if (__builtin_expect(t->due, 0)) { USE; find(3); if (t->due > 1) fail(2); }
			t->fire();
			return 1;
		}`
	const declared, own = "__attribute__((noreturn)) void fail(long);", "void leave(long); __attribute__((noipa)) static void end(long n) { leave(n); }"
	for name, c := range map[string]struct{ fail, use string }{
		"read":        {declared, ""},
		"passed":      {declared, "stop(t)"},
		"same file":   {own + "__attribute__((noipa, noreturn)) static void fail(long n) { end(n); __asm__(\"pop %rax; ret\"); }", ""},
		"unreachable": {own + "\n#define fail(n) (end(n), __builtin_unreachable())", "stop(t)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", c.fail+"\n#define USE "+c.use+"\n"+source)
			s.Do("gcc -O2 -g -w -fPIC -shared -nostdlib -o prog a.c")
			if got := s.configured("", "-u 64 -e root prog"); got.Bytes < 5000 {
				t.Errorf("got %d bytes, %s, without the 5000 of deep", got.Bytes, got.Verdict)
			}
		})
	}
}

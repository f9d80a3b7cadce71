package test

import "testing"

// In these programs a pointer takes a way that the code of the file does not show, or shows only faintly.

const unseenHeader = untypedHeader + `typedef void (*hook)(void);
	#define APART __attribute__((noipa))
	static void idle(void) {}
	static void deep(void) DEEP
`

func TestExportedFunctionsHaveOtherCallers(t *testing.T) {
	for name, source := range map[string]string{
		"another struct": `struct clock { long rate; void (*tick)(void); };
			struct driver null = {0, idle};
			struct clock slow = {1, deep};
			APART int root(void *p) { (*(hook *)((char *)p + sizeof(long)))(); return 1; }
			int own(struct driver *d) { return root(d) + 1; }`,
		"a result that is stored": `struct driver null = {0, idle};
			hook slow(void) { return deep; }
			int own(int i) { hook volatile f = i ? deep : idle; f(); return 1; }
			int root(struct driver *d) { d->poll(); return 1; }`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", unseenHeader+source)
			s.Do("gcc -O1 -g -fPIC -shared -nostdlib -Wl,-Bsymbolic -o prog a.c")
			s.wantFigure(s.configured("", "-e root prog"), "assumed", 4800, 5300)
		})
	}
}

func TestTypesTellNothingOfOtherFiles(t *testing.T) {
	const caller = unseenHeader + `struct driver null = {0, idle}, *volatile chosen = &null;
		hook volatile spare = deep;
		APART int root(void) { chosen->poll(); return 1; }
	`
	for name, c := range map[string]struct{ flags, source string }{
		"library": {"-fPIC -shared -nostdlib", "void attach(hook f) { null.poll = f; }"},
		"plugin":  {"", `void *dlsym(void *, const char *); int main(void) { null.poll = dlsym(0, "poll"); return root(); }`},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", caller+c.source)
			s.Do("gcc -O1 -g -o prog a.c " + c.flags)
			wantContains(t, s.innards("stack --json -e root prog"), `"address-taken"`)
		})
	}
}

func TestFunctionIsPassedItself(t *testing.T) {
	withEach(t, []string{"arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O2 -g"}, func(s shell, cc string) {
		s.Write("a.c", `typedef void (*state)(void *);
			state next;
			volatile int input;
			static void idle(void *self) {}
			static void deep(void *self) { volatile char room[5000]; room[0] = 0; next = self; }
			__attribute__((noipa)) int enter(state s) { s(s); return 1; }
			__attribute__((noipa)) int root(void) { next(0); return 1; }
			int main(void) { next = idle; if (input) enter(deep); return root(); }`)
		s.Do(cc + freestanding + "a.c")
		s.wantFigure(s.configured("", "-e root prog"), "assumed", 5000, 5100)
	})
}

func TestModelProvesNothing(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", unseenHeader+`static hook next = idle;
		APART void mem_free(hook f) { next = f; }
		APART int root(void) { next(); return 1; }
		int main(void) { mem_free(deep); return root(); }`)
	s.Do("gcc -O1" + freestanding + "a.c")
	wantContains(t, s.innards("stack --json -e root prog"), `"verdict":"assumed"`, `"pointer-flow"`)
}

func TestFoldedIndexTakesNoTypeFromTheNextArray(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", unseenHeader+`hook first[4] = {idle, idle, deep, idle}, second[4] = {idle, idle, idle, idle};
		volatile long input;
		APART int root(long i) { first[i + 4](); return 1; }
		APART int other(long i) { second[i](); return 1; }
		int main(void) { *(hook *volatile *)0x40000000 = first; return root(input) + other(input); }`)
	s.Do("gcc -O2 -g -fno-pie -fno-toplevel-reorder" + freestanding + "a.c")
	s.wantFigure(s.configured("", "-e root prog"), "assumed", 4800, 5300)
}

func TestBytesAreCopiedByANegativeIndex(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", unseenHeader+`struct port { hook poll; long unit; } from = {deep}, to = {idle};
		volatile long input;
		APART void copy(volatile char *end, char *other, long i) { end[i] = other[i]; }
		APART int root(void) { to.poll(); return 1; }
		int main(void) { while (input < 0) copy((char *)&to.unit, (char *)&from.unit, input++); return root(); }`)
	s.Do("gcc -O1" + freestanding + "a.c")
	s.wantFigure(s.configured("", "-e root prog"), "assumed", 4800, 5300)
}

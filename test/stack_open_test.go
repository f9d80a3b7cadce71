package test

import (
	"slices"
	"testing"
)

const deviceSource = holding + `static HOLD(small, 8)
	struct dev { int n; int (*cb)(int); };
	#define DEVICE(name, ...) static struct dev name##_dev __VA_ARGS__ = {1, small}; int name(void) { return name##_dev.cb(0) + 1; }
	`

// Each root calls through a struct that another file can change, except for private.
func TestOtherFilesReachStaticStructs(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deviceSource+`
		DEVICE(stored) DEVICE(member) DEVICE(indexed) DEVICE(passed) DEVICE(chained) DEVICE(own) DEVICE(private)
		extern struct dev *console, *all[], *last, **chain;
		extern struct { char pad[16]; struct dev *dev; } board;
		struct dev *mine;
		static __attribute__((noipa)) void set(struct dev **to, struct dev *d) { *to = d; }
		void a(void) { console = &stored_dev; }
		void b(void) { board.dev = &member_dev; }
		void c(int i) { all[i] = &indexed_dev; }
		void d(void) { set(&last, &passed_dev); }
		void e(void) { *chain = &chained_dev; }
		void f(void) { mine = &own_dev; }
		void g(void) { private_dev.cb = 0; }`)
	for _, compiler := range []string{"arm-none-eabi-gcc -O2 -mthumb", "powerpc-linux-gnu-gcc -O0", "x86_64-linux-gnu-gcc -O2"} {
		s.Do(compiler + " -g -c a.c")
		s.Do(compiler + " -g -fPIC -shared -nostdlib -Wl,-z,now -o liba.so a.c")
		for _, file := range []string{"a.o", "liba.so"} {
			for _, root := range s.stackFigures("-e stored,member,indexed,passed,chained,own,private " + file).Roots {
				isOpen := root.isUnknownFor("indirect-call", root.Name) ||
					slices.ContainsFunc(root.Assumptions, func(a stackReason) bool { return a.Kind == "address-taken" })
				if isOpen == (root.Name == "private") {
					t.Errorf("%s, %s: %+v", compiler, file, root)
				}
			}
		}
	}
}

func TestOtherObjectsReachListsAndWeakNames(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", deviceSource+`
		DEVICE(listed, __attribute__((used, section("devs")))) DEVICE(scripted, __attribute__((used, section(".devs.1"))))
		DEVICE(hooked) DEVICE(private)
		__attribute__((weak)) void hook(struct dev *d) {}
		void a(void) { hook(&hooked_dev); }
		void b(void) { private_dev.cb = 0; }
		__attribute__((weak)) const struct dev board = {1, small}, boards[2] = {{1, small}, {2, small}};
		int weak(void) { return board.cb(0) + 1; }
		int table(int i) { return boards[i & 1].cb(0) + 1; }`)
	s.Write("b.c", holding+`static HOLD(big, 2000)
		struct dev { int n; int (*cb)(int); };
		extern struct dev __start_devs[];
		const struct dev board = {1, big};
		int main(void) { __start_devs->cb = big; return 0; }`)
	for _, compiler := range []string{"arm-none-eabi-gcc -O2 -mthumb", "x86_64-linux-gnu-gcc -O2 -g"} {
		s.Do(compiler + " -c a.c b.c")
		for _, root := range s.stackFigures("-e listed,scripted,hooked,weak,table,private a.o").Roots {
			if root.isUnknownFor("indirect-call", root.Name) == (root.Name == "private") {
				t.Errorf("%s: %+v", compiler, root)
			}
		}
		for _, root := range s.stackFigures("-e listed,weak a.o b.o").Roots {
			if (root.Verdict == "unknown") != (root.Name == "listed") || (root.Name == "weak" && root.Bytes < 1800) {
				t.Errorf("%s, both objects: %+v", compiler, root)
			}
		}
	}
}

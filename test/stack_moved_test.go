package test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// In each of these programs, setup moves the address of deep to where root calls it. A run shows that it gets there.

const movedHeader = `#include <setjmp.h>
	#include <stdarg.h>
	#include <stddef.h>
	#include <stdint.h>
	#include <stdlib.h>
	#include <string.h>
	#define APART __attribute__((noinline, weak, visibility("hidden")))
	#define OUTER(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
	typedef void (*F)(void);
	struct link { struct link *next; };
	struct driver { long unit; F poll; struct link link; };
	struct timer { char *name; long due, period; F fire; struct link link; };
	volatile int ran, one = 1;
	static void deep(void) { ran = 1; }
	static void idle(void) { ran = 0; }
	struct driver radio = {1, idle}, *volatile device = &radio;
	void setup(void), root(void);
	int main(void) { setup(); root(); return !ran; }
`

const (
	withTimer = "struct timer tick = {0, 1, 2, deep};"
	withTable = "F table[] = {idle, deep}, *volatile row = table;"
	withQueue = `char ring[64]; APART void put(const void *p, size_t n) { memcpy(ring, p, n); }
		APART void get(void *p, size_t n) { memcpy(p, ring, n); }`
)

// movedFrom has ways to come by the address, as the expression VALUE.
var movedFrom = map[string]string{
	"constant":     "#define VALUE deep",
	"member":       withTimer + "struct timer *volatile timer = &tick;\n#define VALUE timer->fire",
	"table":        withTable + "\n#define VALUE row[one]",
	"const table":  "const F table[] = {idle, deep}, *volatile row = table;\n#define VALUE row[one]",
	"void table":   "void *table[] = {idle, deep}, **volatile row = table;\n#define VALUE (F)row[one]",
	"local table":  "APART F pick(F *row) { return row[one]; } APART F local(void) { F all[] = {idle, deep}; return pick(all); }\n#define VALUE local()",
	"void pointer": withTimer + "void *volatile context = &tick;\n#define VALUE ((struct timer *)context)->fire",
	"container":    withTimer + "struct link *volatile head = &tick.link;\n#define VALUE OUTER(head, struct timer, link)->fire",
	"thread-local": "__thread " + withTimer + "\n#define VALUE tick.fire",
	"tagged":       withTimer + "volatile uintptr_t tagged = (uintptr_t)&tick + 1;\n#define VALUE ((struct timer *)(tagged & ~3ul))->fire",
	"returned":     withTimer + "APART struct timer copy(void) { return tick; }\n#define VALUE copy().fire",
	"variadic":     "APART F last(int n, ...) { va_list a; va_start(a, n); F f = 0; while (n--) f = va_arg(a, F); return f; }\n#define VALUE last(2, idle, deep)",
	"exchanged":    withTimer + "struct timer *volatile timer = &tick;\n#define VALUE __atomic_exchange_n(&timer->fire, 0, __ATOMIC_SEQ_CST)",
}

// movedTo has ways to get VALUE into what device points to.
var movedTo = map[string]string{
	"member":       "void setup(void) { device->poll = VALUE; }",
	"void pointer": "void *volatile user = &radio; void setup(void) { ((struct driver *)user)->poll = VALUE; }",
	"setter":       "void *volatile user = &radio; APART void set(F f) { ((struct driver *)user)->poll = f; } void setup(void) { set(VALUE); }",
	"container":    "struct link *volatile first = &radio.link; void setup(void) { OUTER(first, struct driver, link)->poll = VALUE; }",
	"thread-local": "__thread struct driver own; void setup(void) { own.poll = VALUE; device = &own; }",
	"result":       "APART struct driver make(void) { return (struct driver){1, VALUE}; } void setup(void) { *device = make(); }",
	"callback":     "static struct driver make(void) { return (struct driver){1, VALUE}; } struct driver (*volatile maker)(void) = make; void setup(void) { *device = maker(); }",
	"by value":     "APART void keep(struct driver d) { *device = d; } void setup(void) { keep((struct driver){1, VALUE}); }",
	"atomic":       "void setup(void) { F old = idle; __atomic_compare_exchange_n(&device->poll, &old, VALUE, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); }",
	"queue":        withQueue + "void setup(void) { F f = VALUE; put(&f, sizeof f); get(&device->poll, sizeof f); }",
	"integer":      "uintptr_t word, *volatile at = &word; APART void fetch(void) { device->poll = (F)*at; } void setup(void) { *at = (uintptr_t)VALUE; fetch(); }",
	"wide integer": "struct { volatile uint64_t data; } event; void setup(void) { event.data = (uintptr_t)VALUE; device->poll = (F)(uintptr_t)event.data; }",
	"slot":         "void **volatile slot = (void **)&radio.poll; void setup(void) { *slot = (void *)VALUE; }",
	"heap":         "void setup(void) { void *p = malloc(8 * one); p = realloc(p, sizeof radio); ((struct driver *)p)->poll = VALUE; device = p; }",
	"longjmp":      "jmp_buf back; APART void leave(void) { longjmp(back, 1); } void setup(void) { F volatile f = idle; if (setjmp(back)) { device->poll = f; return; } f = VALUE; leave(); }",
}

const callsDevice = "\nAPART void root(void) { device->poll(); one = 1; }"

// movedOtherwise has whole programs.
var movedOtherwise = map[string]string{
	"array after a base": `struct base { F destroy; }; struct derived { struct base base; F on[3]; } object = {{idle}, {idle, deep}};
		struct base *volatile self = &object.base;
		void setup(void) {} APART void root(void) { ((struct derived *)self)->on[one](); one = 1; }`,
	"array before a member": `struct hook { F run; }; struct owner { F on[3]; struct hook hook; } object = {{idle, deep}, {idle}};
		struct hook *volatile self = &object.hook;
		void setup(void) {} APART void root(void) { OUTER(self, struct owner, hook)->on[one](); one = 1; }`,
	"store after a base": `struct base { F destroy; }; struct derived { struct base base; F on[3]; } object = {{idle}, {idle, idle}}, *volatile whole = &object;
		struct base *volatile self = &object.base;
		void setup(void) { ((struct derived *)self)->on[one] = deep; } APART void root(void) { whole->on[one](); one = 1; }`,
	"array after a header": `struct header { F destroy; } *volatile self;
		void setup(void) { F *all = malloc(4 * sizeof(F)); all[one + 1] = deep; self = (void *)all; self->destroy = idle; }
		APART void root(void) { ((F *)(self + 1))[one](); one = 1; }`,
	"common initial sequence": `struct other { long unit; F run; }; union { struct other other; struct driver driver; } both;
		APART void fill(struct other *o) { o->run = deep; } void setup(void) { fill(&both.other); device = &both.driver; }` + callsDevice,
	"union behind a pointer": `struct other { long unit; F run; }; union any { struct other other; struct driver driver; } *volatile both;
		APART void fill(struct other *o) { o->run = deep; }
		void setup(void) { both = malloc(sizeof *both); fill(&both->other); device = &both->driver; }` + callsDevice,
	"table through a queue": withTable + withQueue + `struct ops { F open, close; } ops = {idle, idle}, *volatile current = &ops;
		void setup(void) { put(row, sizeof table); get(current, sizeof table); } APART void root(void) { current->close(); one = 1; }`,
	"first member through a queue": withQueue + `struct job { F run; long a; } job = {deep}; struct ops { F open; char *b; } ops = {idle}, *volatile current = &ops;
		void setup(void) { put(&job.run, sizeof(F)); get(&current->open, sizeof(F)); } APART void root(void) { current->open(); one = 1; }`,
	"inner struct through a queue": withQueue + `struct pair { F a, b; }; struct job { long n; F a, b; } job = {1, idle, deep}; struct pair ops = {idle, idle}, *volatile current = &ops;
		void setup(void) { put(&job.a, sizeof ops); get(current, sizeof ops); } APART void root(void) { current->b(); one = 1; }`,
	"bytes": withTimer + `APART void copy(char *to, const char *from, size_t n) { while (n--) *(volatile char *)to++ = *from++; }
		void (*volatile copier)(char *, const char *, size_t) = copy;
		void setup(void) { copier((char *)&device->poll, (char *)&tick.fire, sizeof(F)); }` + callsDevice,
	"lanes": `struct ops { F open, close; } a = {deep, idle}, *volatile from = &a; struct other { F open, close; } b = {idle, idle}, *volatile to = &b;
		APART void cross(struct other *restrict o, struct ops *restrict p) { o->open = p->close; o->close = p->open; }
		void setup(void) { cross(to, from); } APART void root(void) { to->close(); one = 1; }`,
	"pair in registers": `struct pair { void *data; F run; }; APART struct pair make(void) { return (struct pair){&radio, deep}; }
		void setup(void) { device->poll = make().run; }` + callsDevice,
	"struct among varargs": `APART void keep(int n, ...) { va_list a; va_start(a, n); device->poll = va_arg(a, struct timer).fire; }
		void setup(void) { keep(1, (struct timer){0, 1, 2, deep}); }` + callsDevice,
	"flexible array": `struct list { long n; F on[]; } *volatile list; struct list none = {1, {idle}};
		void setup(void) { void *p = malloc(64); ((F *)((char *)p + sizeof none))[one] = deep; list = p; } APART void root(void) { list->on[one](); one = 1; }`,
	"opaque handle": `struct handle; struct handle *volatile handle = (struct handle *)&radio;` + withTable + `
		void setup(void) { ((struct driver *)handle)->poll = row[one]; }` + callsDevice,
	"members as an array": `struct ops { F open, close, more[2]; } ops = {idle, deep, {idle, idle}}, *volatile current = &ops;
		void setup(void) {} APART void root(void) { (*(F *)((char *)current + one * sizeof(F)))(); one = 1; }`,
}

func TestMovedAddressesReachTheirCalls(t *testing.T) {
	programs := maps.Clone(movedOtherwise)
	sources, isWhole := slices.Sorted(maps.Keys(movedFrom)), os.Getenv("INNARDS_INPUTS") != ""
	for i, to := range slices.Sorted(maps.Keys(movedTo)) {
		for j, from := range sources {
			if (from == "void pointer" || from == "tagged") && (to == "integer" || to == "slot") {
				continue // which breaks the assumption typed-memory
			}
			if isWhole || from == "table" || from == "void pointer" || j == i%len(sources) {
				programs[from+" to "+to] = movedFrom[from] + "\n" + movedTo[to] + callsDevice
			}
		}
	}
	builds := []string{"gcc -O2"}
	if isWhole {
		builds = append(builds, "gcc -O0", "clang -O2")
	}
	t.Parallel()
	for name, source := range programs {
		for _, build := range builds {
			t.Run(build+"/"+name, func(t *testing.T) {
				s := newShell(t)
				s.Write("a.c", movedHeader+source)
				s.Do(build + " -g -w -o prog a.c")
				s.Do(s.Path("prog"))
				s.wantRootToReachDeep()
			})
		}
	}
}

// wantInGraph checks the graph of prog, followed as a small program and as a large one.
func (s shell) wantInGraph(what string, holds func(g *graph.Graph, find func(name string) graph.ID) bool) {
	for _, isCoarse := range []bool{false, true} {
		loaded, err := stack.Load(stack.Inputs{Paths: []string{s.Path("prog")}, Source: stack.SourceCode, IsCoarse: isCoarse})
		if err != nil {
			s.t.Fatal(err)
		}
		find := func(name string) graph.ID {
			return graph.ID(slices.IndexFunc(loaded.Graph.Functions, func(f graph.Function) bool { return f.Name == name }))
		}
		if !holds(loaded.Graph, find) {
			s.t.Errorf("coarsely %v: want that %s", isCoarse, what)
		}
		loaded.Close()
	}
}

// wantRootToReachDeep checks the targets of the indirect calls in that function of prog.
func (s shell) wantRootToReachDeep() {
	s.wantInGraph("root reaches deep", func(g *graph.Graph, find func(string) graph.ID) bool {
		return slices.ContainsFunc(g.Functions[find("root")].Sites, func(site graph.Site) bool {
			return site.Rule == graph.Unresolved || slices.Contains(g.Set(site.Targets), find("deep"))
		})
	})
}

// At -Os, the call of note falls into the join of j and kept. That says nothing against the type that j had before.
func TestTypeBeforeAJoinStillCounts(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `struct job { long n; void (*run)(void); };
		struct other { void (*run)(void); };
		volatile int one = 1;
		static void idle(void) { one = 2; }
		static void deep(void) { one = 3; }
		struct job job = {1, idle};
		struct other other = {deep}, *volatile lost = &other;
		void *volatile first = &job, *volatile second = &job, *volatile kept;
		__attribute__((noipa)) void note(void) { one = 1; }
		__attribute__((noipa)) void root(void) {
			struct job *j = one ? first : second;
			j->run();
			void *last = j;
			if (one) last = kept; else note();
			kept = last;
		}
		__attribute__((used)) void ballast(void) { __asm__ volatile(".rept 33000\ncall note\n.endr"); } /* too much to follow finely */
		int main(void) { root(); lost->run(); }`)
	s.Do("gcc -Os -g -o prog a.c")
	if report := s.innards("stack -v -e root prog"); !strings.Contains(report, "(type)") || strings.Contains(report, "deep") {
		t.Errorf("want idle as the only target in\n%s", report)
	}
}

package test

import (
	"strings"
	"testing"
)

// A list of steps is declared with its own struct, and is run as another, which ends in an array that seems too short for it.
const castSteps = `typedef void step(void);
	struct plan { const char *name; step *steps[LENGTH]; };
	struct phase { const struct phase *parent; int (*guard)(int, int); };
	struct job { long id; union { const struct phase *phase; const struct plan *plan; long none; } next; const struct plan *fixed; };
	static void idle(void) {}
	static void deep(void) { volatile char room[5000]; room[0] = 0; room[room[0]] = 1; }
	static int allow(int a, int b) { return a < b; }
	const struct phase first = {0, allow};
	static const struct { const char *title; step *open, *work, *close, *end; } own = {"own", idle, idle, deep, 0};
	void enter(struct job *j) { j->next.phase = &first; }
	#define RUN(p) for (step *const *s = (p)->steps; *s; s++) (*s)()
	#define OWN ((const struct plan *)&own)
`

func TestTablesThatAreCastKeepTheirTargets(t *testing.T) {
	const (
		byUnion  = "int root(struct job *j) { RUN(j->next.plan); return 1; }\n"
		byMember = "int root(struct job *j) { RUN(j->fixed); return 1; }\n"
	)
	for name, source := range map[string]string{
		"member":          byMember + "void set(struct job *j) { j->fixed = OWN; }",
		"union":           byUnion + "void set(struct job *j) { j->next.plan = OWN; }",
		"initial member":  byMember + "struct job start = {.fixed = OWN};",
		"initial union":   byUnion + "struct job start = {.next.plan = OWN};",
		"initial pointer": "const struct plan *plans[] = {0, OWN}; int root(const struct plan *p) { RUN(p); return 1; }",
		"void pointer": byUnion + `static __attribute__((noinline)) void put(struct job *j, const void *p) { j->next.plan = p; }
			void set(struct job *j, const void *other) { put(j, &own); put(j + 1, other); }`,
		"room behind": byMember + `struct { struct plan plan; step *more[3]; } roomy = {.more = {idle, deep}};
			void set(struct job *j) { j->fixed = &roomy.plan; }`,
		"local": byUnion + "void submit(struct job *); void set(void) { struct job j; j.next.plan = OWN; submit(&j); }",
	} {
		t.Run(name, func(t *testing.T) {
			builds := []string{"gcc -O2 -DLENGTH=1", "gcc -O0 -DLENGTH=", "clang -O2 -DLENGTH=", "gcc -Os -DLENGTH=0", "clang -O1 -DLENGTH=1"}
			withEach(t, builds, func(s shell, cc string) {
				s.Write("a.c", castSteps+source)
				s.Do(cc + " -g -fPIC -shared -nostdlib -Wl,-Bsymbolic -o prog a.c")
				if report := s.try("stack -v -e root prog").Stdout; !strings.Contains(report, "deep") {
					t.Errorf("deep is no target:\n%s", report)
				}
			})
		})
	}
}

func TestPointerInAUnionIsReadAsAnother(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", untypedHeader+`struct radio { long channel; void (*listen)(void); };
		union port { struct driver *driver; struct radio *radio; };
		static void idle(void) {}
		static void deep(void) DEEP
		struct driver null = {0, idle};
		static struct radio own = {1, deep};
		void set(union port *p) { p->radio = &own; }
		__attribute__((noipa)) static void poll(struct driver *d) { d->poll(); }
		int root(union port *p) { poll(p->driver); return 1; }`)
	s.Do("gcc -O1 -g -fPIC -shared -nostdlib -o prog a.c")
	s.wantFigure(s.configured("", "-e root prog"), "assumed", 4800, 5300)
}

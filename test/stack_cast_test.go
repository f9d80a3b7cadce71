package test

import (
	"os"
	"strings"
	"testing"
)

// In each of these programs root calls deep through a pointer to a sink, which debug information says is to a source.

const castHeader = `#include <stdlib.h>
	#define APART __attribute__((noinline, weak, visibility("hidden")))
	volatile int ran, zero, one = 1;
	static int idle(int n) { return n; }
	static RESULT deep(PARAMETERS) { volatile char room[4000]; room[0] = ran = 1; return room[0]; }
	struct source_ops { long n; int (*pull)(int); } source_ops = {0, idle};
	struct sink_ops { char *s; RESULT (*push)(PARAMETERS); } sink_ops = {"", deep};
	struct source { long unit; int (*pull)(int); struct source_ops *ops; int (*late)(int); } source = {0, idle, &source_ops, idle};
	struct sink { char *name; RESULT (*push)(PARAMETERS); struct sink_ops *ops; RESULT (*late)(PARAMETERS); } sink = {"", deep, &sink_ops};
	#define SINK(p) ((struct sink *)(p))
`

var castPrototypes = map[string]string{
	"one prototype":  "#define RESULT int\n#define PARAMETERS int n\n#define ARGUMENTS 3\n",
	"two prototypes": "#define RESULT long\n#define PARAMETERS char *s, int n\n#define ARGUMENTS 0, 3\n",
}

// castUses define root, and the type of its first parameter.
var castUses = map[string]string{
	"branch": `typedef void *P;
		APART int root(P p, int k) { if (!k) { struct source *s = p; return s->pull(1) + 1; } return SINK(p)->push(ARGUMENTS) + 5; }`,
	"parameter": `typedef struct source *P;
		APART int root(P p, int k) { return k ? SINK(p)->push(ARGUMENTS) + 5 : p->pull(1) + 1; }`,
	"switch": `typedef void *P; APART int drain(struct source *s) { return s->pull(1) + 1; }
		APART int root(P p, int k) { switch (k) { case 0: return drain(p) + 2; case 1: return SINK(p)->push(ARGUMENTS) + 5; } return 0; }`,
	"table": `typedef void *P;
		APART int root(P p, int k) { if (!k) { struct source *s = p; return s->ops->pull(1) + 1; } return SINK(p)->ops->push(ARGUMENTS) + 5; }`,
	"store": `typedef void *P; struct sink *volatile last = &sink;
		APART void set(P p, int k) { if (!k) { struct source *s = p; s->late = idle; one = 1; } else SINK(p)->late = deep; }
		APART int root(P p, int k) { set(p, k); return k ? last->late(ARGUMENTS) + 5 : 0; }`,
}

// castRoutes bring the objects to root.
var castRoutes = map[string]string{
	"argument": "void run(void) { root((P)&source, zero); root((P)&sink, one); }",
	"result":   "APART P pick(int k) { return k ? (P)&sink : (P)&source; } void run(void) { root(pick(zero), zero); root(pick(one), one); }",
	"variable": "P volatile kept; APART void keep(P p) { kept = p; } void run(void) { keep((P)&source); root(kept, zero); keep((P)&sink); root(kept, one); }",
	"message": `struct message { int kind; void *body; } *volatile box;
		APART void take(int i) { root(box[i].body, box[i].kind); }
		void run(void) { box = calloc(2, sizeof *box); box[0].body = &source; box[1] = (struct message){1, &sink}; take(zero); take(one); }`,
	"callback": "int (*volatile hook)(P, int) = root; void run(void) { hook((P)&source, zero); hook((P)&sink, one); }",
	"union": `struct event { int kind; union { struct source *source; struct sink *sink; }; } events[] = {{0, {&source}}, {1, {.sink = &sink}}};
		APART void take(struct event *e) { root(e->kind ? (P)e->sink : (P)e->source, e->kind); } void run(void) { take(events + zero); take(events + one); }`,
}

const castMain = "\nint main(void) { run(); return !ran; }"

func TestCallsThroughACastInPlace(t *testing.T) {
	builds, isWhole := []string{"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"}, os.Getenv("INNARDS_INPUTS") != ""
	t.Parallel()
	for prototypes, macros := range castPrototypes {
		for use, root := range castUses {
			for route, run := range castRoutes {
				for i, build := range builds {
					if !isWhole && i != (len(prototypes)+len(use)+len(route))%len(builds) {
						continue
					}
					t.Run(strings.Join([]string{build, prototypes, use, route}, "/"), func(t *testing.T) {
						s := newShell(t)
						s.Write("a.c", macros+castHeader+root+"\n"+run+castMain)
						s.Do(build + " -g -w -o prog a.c")
						s.Do(s.Path("prog"))
						s.wantRootToReachDeep()
					})
				}
			}
		}
	}
}

func TestListOfAMemberKeepsTheTargetsOfAnother(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"argument", "message"} {
		for _, build := range []string{"gcc -O0", "gcc -O2"} {
			t.Run(build+"/"+route, func(t *testing.T) {
				s := newShell(t)
				s.Write("a.c", castPrototypes["one prototype"]+castHeader+castUses["parameter"]+"\n"+castRoutes[route]+castMain)
				s.Write("innards.toml", "[fields.\"source.pull\"]\ncalls = [\"idle\"]\n")
				s.Do(build + " -g -w -o prog a.c")
				if report := s.innards("stack -v -e root prog"); !strings.Contains(report, "user-calls") || !strings.Contains(report, "deep") {
					t.Errorf("want deep beside the list in\n%s", report)
				}
			})
		}
	}
}

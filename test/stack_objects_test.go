package test

import (
	"os"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// In each of these programs, root reaches deep through objects that have escaped. A run shows that it gets there.

const objectsHeader = `#include <new>
	#include <unistd.h>
	#define APART __attribute__((noinline))
	volatile int ran, one = 1;
	extern "C" APART void deep() { ran = 1; }
	template <class T> T *lose(T *p) { write(-1, (void *)p, 0); T *volatile kept = p; write(-1, (void *)&kept, 0); return kept; }
	struct Pad { virtual void pad() { one = 1; } long n; };
	struct Job { virtual void run() { one = 1; } };
	struct Deep : Job { void run() override { deep(); one = 1; } };
	struct Idle : Pad, Job { void run() override { one = 1; } } idle;
	struct Second : Pad, Job { void run() override { deep(); one = 1; } };
	extern "C" void root();
	int main() { root(); return !ran; }
	#define ROOT extern "C" APART void root()
`

const (
	withPlainTable = `struct table { void (*run)(void *); }; struct plugin { table *functions; };
		APART void use(plugin *p) { p->functions->run(p); one = 1; }`
	withPlainPlugin = withPlainTable + "void rest(void *) { one = 1; } table resting = {rest}; plugin plain = {&resting}; Deep object;"
	withDeepPlugin  = withPlainTable + `void dive(void *) { deep(); one = 1; } table diving = {dive}; plugin plain = {&diving};
		APART void call(Job *j) { j->run(); one = 1; }`
	withDelegate = `struct Delegate { Generic *object; void (Generic::*method)(); } d;
		APART void fire(Delegate *d) { (d->object->*d->method)(); one = 1; }
		template <class T> void bind(Generic *p, void (T::*m)()) { d.object = p; d.method = (void (Generic::*)())m; fire(lose(&d)); }
		Generic generic; Deep object; struct Plain { long n; void run() { deep(); one = 1; } } plain;
		APART void first() { bind(&generic, &Generic::rest); }`
	emptyGeneric = "struct Generic { void rest() { one = 1; } };" + withDelegate
	withEntry    = "APART void enter(void *p) { ((Job *)p)->run(); one = 1; } APART void first() { enter((Job *)lose(&idle)); }"
)

// sources makes a program that runs the results of two objects, a and b.
func sources(a, b string) string {
	return "struct Source { virtual Job *get() = 0; }; Idle *volatile spare = &idle;" + a + b +
		"APART void use(Source *s) { s->get()->run(); one = 1; } ROOT { use(lose(&a)); use(lose(&b)); }"
}

var escapedObjects = map[string]string{
	"result beside a thunk": sources("Deep d; struct A : Source { Job *get() override { return lose(&d); } } a;",
		"struct B : Pad, Source { Job *get() override { return spare; } } b;"),
	"result beside a covariant one": sources("Deep d; struct A : Source { Job *get() override { return lose(&d); } } a;",
		"struct B : Source { Idle *get() override { return spare; } } b;"),
	"two covariant results": sources("Second d; struct A : Source { APART Second *get() override { return lose(&d); } } a;",
		"struct B : Source { Idle *get() override { return spare; } } b;"),
	"result of a virtual base": sources("Second d; struct A : virtual Source { Job *get() override { return lose(&d); } } a;",
		"struct B : Pad, virtual Source { Idle *get() override { return spare; } } b;"),
	"result of a callback": withEntry + "Deep d; Job *make() { return &d; } Job *(*volatile maker)() = make; ROOT { first(); enter(maker()); one = 1; }",
	"read with no type":    withEntry + "Deep d; struct Box { Job *job; } box = {&d}; void *volatile at = &box; ROOT { first(); enter(*(void **)at); one = 1; }",
	"moved with no type":   withEntry + "Second d; APART void skip(void *p) { enter((char *)p + sizeof(Pad)); } ROOT { first(); skip(lose(&d)); }",
	"kept as bytes":        withEntry + "Deep d; char *volatile bytes = (char *)&d; ROOT { first(); enter(bytes); one = 1; }",
	"cross cast":           withEntry + "Second d; ROOT { first(); enter(dynamic_cast<Job *>(lose<Pad>(&d))); one = 1; }",
	"cross cast in place":  "Second d; APART void use(Pad *p, Idle *i) { (p ? dynamic_cast<Job *>(p) : i)->run(); one = 1; } ROOT { use(0, lose(&idle)); use(lose(&d), 0); }",
	"down cast":            "struct More : Job { virtual void more() { deep(); one = 1; } } d; ROOT { static_cast<More *>(lose<Job>(&d))->more(); one = 1; }",
	"second base":          "Second d; ROOT { lose<Job>(&idle)->run(); lose<Job>(&d)->run(); one = 1; }",
	"diamond": `struct L : virtual Job { long l; }; struct R : virtual Job { void run() override { deep(); one = 1; } }; struct D : Pad, L, R {} d;
		APART void use(L *l) { l->run(); one = 1; } ROOT { L l; use(lose(&l)); use(lose(&d)); }`,
	"construction vtable": `APART void use(Job *j) { j->run(); one = 1; } struct M : Pad, virtual Job { M() { use(lose(this)); } void run() override { deep(); one = 1; } };
		struct D : M { long more; void run() override { one = 1; } }; ROOT { D d; lose(&d); }`,
	"destructor":    "struct B { virtual ~B() {} }; struct D : Pad, B { ~D() { deep(); } }; ROOT { delete lose(new B); delete lose<B>(new D); one = 1; }",
	"placement new": "alignas(16) char room[64]; ROOT { lose(new (room) Job)->run(); new (lose(room)) Deep; ((Job *)lose(room))->run(); one = 1; }",
	"reused object": "Job j; ROOT { lose(&j)->run(); new (&j) Deep; lose(&j)->run(); one = 1; }",
	"union":         "union U { Pad p; Deep d; U() : p() {} } u; ROOT { lose(&u)->p.pad(); new (&u.d) Deep; lose<Job>(&lose(&u)->d)->run(); one = 1; }",
	"member of a derived class": `struct B { long n; }; struct D : Pad, B { virtual void go() { deep(); one = 1; } } d; void (B::*m)() = static_cast<void (B::*)()>(&D::go);
		APART void use(B *b) { (b->**lose(&m))(); one = 1; } ROOT { use(lose(&d)); }`,
	"member of a second base": `Second d; void (Second::*m)() = &Job::run; APART void use(Second *s) { (s->**lose(&m))(); one = 1; } ROOT { use(lose(&d)); }`,
	"member of a sibling": `struct Other { void go() { deep(); one = 1; } long n; }; struct D : Pad, Other {} d; void (Pad::*m)() = static_cast<void (Pad::*)()>((void (D::*)())&Other::go);
		APART void use(Pad *p) { (p->**lose(&m))(); one = 1; } ROOT { use(lose(&d)); }`,
	"delegate":                           emptyGeneric + "ROOT { first(); bind((Generic *)&object, &Deep::run); }",
	"delegate of a plain member":         emptyGeneric + "ROOT { first(); bind((Generic *)&plain, &Plain::run); }",
	"delegate by a void pointer":         emptyGeneric + "ROOT { first(); bind((Generic *)lose<void>(&object), &Deep::run); }",
	"plain member by a void pointer":     emptyGeneric + "ROOT { first(); bind((Generic *)lose<void>(&plain), &Plain::run); }",
	"delegate with a vtable":             "struct Generic { virtual void rest() { one = 1; } };" + withDelegate + "ROOT { first(); bind((Generic *)&object, &Deep::run); }",
	"class as a struct":                  withPlainPlugin + "ROOT { use(lose(&plain)); use((plugin *)lose(&object)); }",
	"class as a struct in data":          withPlainPlugin + "plugin *all[] = {&plain, (plugin *)&object}; ROOT { use(lose(all)[0]); use(lose(all)[1]); }",
	"class by a void pointer":            withPlainPlugin + "ROOT { use(lose(&plain)); use((plugin *)lose<void>(&object)); }",
	"class by an output parameter":       withPlainPlugin + "APART void query(void **out) { *out = lose(&object); } ROOT { plugin *p = &plain; use(p); query((void **)lose(&p)); use(p); }",
	"struct that is never filled":        withPlainTable + "Second object; ROOT { use((plugin *)(lose((char *)&object) + sizeof(Pad))); }",
	"struct as a class":                  withDeepPlugin + "ROOT { call(lose(&idle)); call((Job *)lose(&plain)); }",
	"struct as a class in data":          withDeepPlugin + "Job *all[] = {&idle, (Job *)&plain}; ROOT { call(lose(all)[0]); call(lose(all)[1]); }",
	"class as another":                   "struct Like { virtual void go() { deep(); one = 1; } } like; APART void call(Job *j) { j->run(); one = 1; } ROOT { call(lose(&idle)); call((Job *)lose(&like)); }",
	"callback beside another":            withEntry + "void (*volatile hook)(void *) = enter; Deep d; Job *make() { return &d; } Job *(*volatile maker)() = make; ROOT { first(); hook(maker()); one = 1; }",
	"callback of a member":               withEntry + "void (*volatile hook)(void *) = enter; Deep d; struct { void *context; } box; ROOT { first(); lose(&box)->context = (Job *)lose(&d); hook(lose(&box)->context); one = 1; }",
	"struct by a void pointer":           withDeepPlugin + "ROOT { call(lose(&idle)); call((Job *)lose<void>(&plain)); }",
	"class by a void pointer to another": "struct Like { virtual void go() { deep(); one = 1; } } like; APART void call(Job *j) { j->run(); one = 1; } APART void pass(void *p) { call((Job *)p); } ROOT { call(lose(&idle)); pass(lose(&like)); }",
	"table with no struct around it":     withPlainPlugin + "APART void direct(table **t) { (*t)->run(t); one = 1; } ROOT { direct((table **)lose(&plain)); direct((table **)lose(&object)); }",
	"callback that is lost":              withEntry + "void (*hook)(void *) = enter; Deep d; APART void pass(Job *j) { (*lose(&hook))(j); one = 1; } ROOT { first(); pass(lose(&d)); }",
	"number context":                     "APART void enter(unsigned long p) { ((Job *)p)->run(); one = 1; } void (*volatile hook)(unsigned long) = enter; Deep d; Job *make() { return &d; } Job *(*volatile maker)() = make; ROOT { enter((unsigned long)(Job *)lose(&idle)); hook((unsigned long)maker()); one = 1; }",
	"context read with no type":          withEntry + "void (*volatile hook)(void *) = enter; Deep d; struct Box { Job *job; } box = {&d}; void *volatile at = &box; ROOT { first(); hook(*(void **)at); one = 1; }",
	"context from a cross cast":          withEntry + "void (*volatile hook)(void *) = enter; Second d; ROOT { first(); hook(dynamic_cast<Job *>(lose<Pad>(&d))); one = 1; }",
	"interface with three slots": `struct U { virtual int query(int, void **) = 0; virtual int add() = 0; virtual int drop() = 0; };
		struct O : Pad, U { int query(int, void **) override { return 0; } int add() override { return 1; } int drop() override { deep(); return one; } };
		struct cu; struct ct { int (*query)(cu *, int, void **); int (*add)(cu *); int (*drop)(cu *); }; struct cu { const ct *v; };
		int none(cu *) { return one; } const ct t = {0, none, none}; cu c = {&t}; APART void *create() { return (U *)lose(new O); }
		APART void use(cu *p) { p->v->add(p); p->v->drop(p); one = 1; } ROOT { use(lose(&c)); use((cu *)create()); }`,
	"generic class with data": "struct Generic { long n; void rest() { one = 1; } };" + withDelegate + "ROOT { first(); bind((Generic *)&object, &Deep::run); }",
	"chain of results": `struct N { virtual N *next() { return lose(this); } virtual void go() { deep(); one = 1; } } n;
		struct M : Pad, N { M *next() override { return lose(this); } void go() override { one = 1; } } m;
		APART void use(N *p) { p->next()->next()->go(); one = 1; } ROOT { use(lose(&m)); use(lose(&n)); }`,
	"result in a pair": `struct Two { Job *a; long n; }; Deep d; APART Two two() { return {lose(&d), 1}; } ` + withEntry + "ROOT { first(); enter(two().a); one = 1; }",
	"exception":        "APART void fail() { throw Second(); } ROOT { lose<Job>(&idle)->run(); try { fail(); } catch (Job &j) { j.run(); } one = 1; }",
	"std::function":    "#include <functional>\nDeep d; std::function<void(Job &)> f = [](Job &) {}; ROOT { (*lose(&f))(idle); *lose(&f) = &Job::run; (*lose(&f))(*lose(&d)); one = 1; }",
	"std::any":         "#include <any>\nstd::any a = idle; ROOT { *lose(&a) = Deep(); lose<Job>(std::any_cast<Deep>(lose(&a)))->run(); one = 1; }",
	"std::variant":     "#include <variant>\nstd::variant<Idle *, Second *> v; ROOT { v = lose(new Second); std::visit([](auto *j) { j->run(); }, *lose(&v)); one = 1; }",
	"std::shared_ptr":  "#include <memory>\nstruct D { ~D() { deep(); } }; std::shared_ptr<void> p; ROOT { *lose(&p) = std::make_shared<D>(); lose(&p)->reset(); one = 1; }",
	"coroutine": `#include <coroutine>
		struct Task { std::coroutine_handle<> h; struct promise_type { Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
			std::suspend_always initial_suspend() { return {}; } std::suspend_always final_suspend() noexcept { return {}; } void return_void() {} void unhandled_exception() {} }; };
		APART Task go(Job *j) { co_await std::suspend_never(); j->run(); } Deep d; ROOT { Task t = go(lose(&d)); lose(&t)->h.resume(); one = 1; }`,
}

func TestEscapedObjectsReachTheirFunctions(t *testing.T) {
	builds := []string{"clang++ -O2"}
	if os.Getenv("INNARDS_INPUTS") != "" {
		builds = append(builds, "g++ -O2", "g++ -O0")
	}
	t.Parallel()
	for name, source := range escapedObjects {
		for _, build := range builds {
			t.Run(build+"/"+name, func(t *testing.T) {
				s := newShell(t)
				s.Write("a.cpp", objectsHeader+"\n"+source)
				s.Do(build + " -std=c++20 -g -w -o prog a.cpp")
				s.Do(s.Path("prog"))
				s.wantPath("root", "deep")
			})
		}
	}
}

// wantPath checks that a function of prog may lead to another.
func (s shell) wantPath(from, to string) {
	s.wantInGraph(from+" leads to "+to, func(g *graph.Graph, find func(string) graph.ID) bool {
		isReached := map[graph.ID]bool{}
		var visit func(id graph.ID) bool
		visit = func(id graph.ID) bool {
			if isReached[id] {
				return false
			}
			isReached[id] = true
			f := &g.Functions[id]
			return f.Name == to || slices.ContainsFunc(f.Calls, func(c graph.Call) bool { return visit(c.To) }) ||
				slices.ContainsFunc(f.Sites, func(site graph.Site) bool {
					return site.Rule == graph.Unresolved || slices.ContainsFunc(g.Set(site.Targets), visit)
				})
		}
		return visit(find(from))
	})
}

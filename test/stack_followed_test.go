package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// These tests are of what the commands make of pointers that were followed.

const followedSource = renamedHeader + `volatile int input;
struct port { int number; hook on_byte; };
struct port uart;
KEPT void parse(void) { USE(400); }
KEPT void huge(void) { USE(20000); }
KEPT void listen(struct port *p, hook f) {
	p->on_byte = f; /* stored */
}
KEPT void poll(struct port *p) {
	p->on_byte(); /* loaded */
	input = uart.on_byte == huge;
}
hook volatile spare = huge;
int main(void) {
	listen(&uart, parse); /* passed */
	poll(&uart);
	return 0;
}`

var followedBuilds = []string{"gcc -O1", "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -O1"}

func TestRoutesNameTheirLines(t *testing.T) {
	type hop struct {
		Kind, Function, Name string
		Line                 int
	}
	lineOf := func(word string) int {
		before, _, _ := strings.Cut(followedSource, "/* "+word)
		return strings.Count(before, "\n") + 1
	}
	want := []hop{
		{"taken", "main", "", 0}, {"passed", "listen", "", lineOf("passed")},
		{"stored", "", "port.on_byte of uart", lineOf("stored")}, {"loaded", "poll", "", lineOf("loaded")},
	}
	withEach(t, followedBuilds, func(s shell, cc string) {
		s.Write("a.c", followedSource)
		s.Do(cc + " -g" + freestanding + "a.c")
		var report struct {
			Calls []struct {
				Function, Rule string
				Targets        []struct {
					Function string
					Route    []hop
				}
			} `json:"followed_calls"`
		}
		text := s.innards("stack -v --json prog")
		if err := json.Unmarshal([]byte(text), &report); err != nil {
			s.t.Fatal(err)
		}
		if len(report.Calls) != 1 || len(report.Calls[0].Targets) != 1 || !slices.Equal(report.Calls[0].Targets[0].Route, want) {
			s.t.Errorf("got %+v, want the route %+v", report.Calls, want)
		}
		if s.innards("stack -j1 -v --json prog") != text {
			s.t.Error("-j changes the report")
		}
		wantContains(s.t, s.innards("stack -v --html page.html prog"), "parse: taken in main, passed to listen (", "stored in port.on_byte of uart (")
		wantContains(s.t, string(s.Read("page.html")), "stored in port.on_byte of uart (")
	})
}

func TestRoutesThroughTypes(t *testing.T) {
	s := newShell(t)
	s.Write("a.cc", `
		struct Filter { virtual int apply() = 0; };
		struct Median : Filter { int apply() override; } median;
		int Median::apply() { return 1; }
		struct Timer { long period; int (*expired)(); };
		extern "C" int tick() { return 2; }
		extern "C" void arm(Timer *t) { t->expired = tick; }
		extern "C" int root(Filter *f, Timer *t) { return f->apply() + t->expired(); }`)
	s.Do("g++ -O1 -g -fno-rtti -fno-devirtualize -fPIC -shared -nostdlib -o prog a.cc")
	wantContains(t, s.innards("stack -v -e root prog"),
		"(vtable)", "Median::apply(): in that slot of the vtable", "(type)", "tick: taken in arm, stored in Timer.expired (")
}

func TestComparedAddressIsNoTarget(t *testing.T) {
	withEach(t, followedBuilds, func(s shell, cc string) {
		s.Write("a.c", followedSource)
		s.Do(cc + freestanding + "a.c")
		s.wantFigure(s.configured("", "prog"), "assumed", 250, 600)
	})
}

func TestRootsHideNoCallbackThatReachesACall(t *testing.T) {
	const source = renamedHeader + `volatile int input;
		KEPT void callback(void) { USE(4000); }
		KEPT void task(void) { USE(20000); }
		void elsewhere(hook *table, hook entry);
		hook table[4];
		int main(void) {
			table[input] = callback;
			if (ESCAPES) elsewhere(table, task);
			table[input]();
			return 0;
		}`
	const config = "[roots.callback]\n[roots.task]\n"
	withEach(t, []string{"gcc -O1 -DESCAPES=0", "gcc -O1 -DESCAPES=1"}, func(s shell, cc string) {
		s.Write("a.c", source)
		s.Do(cc + " -fPIC -shared -nostdlib -fvisibility=hidden -Wl,-z,now -e main -o prog a.c")
		s.Write("prog.ci", s.innards("callgraph --ci prog"))
		for _, input := range []string{"prog", "prog.ci"} {
			s.wantFigure(s.configured(config, "-u 0 -e main "+input), "assumed", 3800, 4200)
		}
	})
}

func TestWrittenGraphKeepsContexts(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", renamedHeader+`volatile int input;
		KEPT void small(void) { USE(400); }
		KEPT void large(void) { USE(4000); }
		KEPT void twice(hook f) { f(); f(); input = 1; }
		KEPT void wrapper(hook f) { twice(f); input = 2; }
		KEPT void light(void) { wrapper(small); input = 3; }
		KEPT void heavy(void) { wrapper(large); input = 4; }
		int main(void) { light(); heavy(); return 0; }`)
	s.Do("gcc -O1 -g" + freestanding + "a.c")
	s.Write("prog.ci", s.innards("callgraph --ci prog"))
	for _, input := range []string{"prog", "prog.ci"} {
		roots := s.stackFigures("-e light,heavy " + input).Roots
		if roots[0].Bytes > 600 || roots[1].Bytes < 3800 {
			t.Errorf("%s gives %+v", input, roots)
		}
	}
}

func TestLargeProgramSaysThatPointersAreNotFollowed(t *testing.T) {
	s := newShell(t)
	for _, c := range []struct {
		padding int
		rule    string
	}{{1 << 20, "(flow)"}, {9 << 20, "(address-taken)"}} {
		s.Write("a.c", followedSource+fmt.Sprintf("\n__asm__(\".section .text.far,\\\"ax\\\"; .zero %d\");", c.padding))
		s.Do("gcc -O1" + freestanding + "a.c")
		text := s.innards("stack prog")
		if !strings.Contains(text, c.rule) || strings.Contains(text, "pointers are not followed") != (c.rule != "(flow)") {
			t.Errorf("with %d more bytes of code:\n%s", c.padding, text)
		}
	}
}

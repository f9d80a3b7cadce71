package value

import (
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/typeinfo"
)

func TestPrototype(t *testing.T) {
	d := testkit.NewDir(t)
	d.Write("a.c", `
		#include <stdlib.h>
		static __attribute__((noipa)) int twin(int n) { if (n == 7) abort(); return n + 1; }
		static __attribute__((noinline)) int cloned(const int *p, int unused) { return *p * 3; }
		long other(const char *, ...);
		int main(int argc, char **argv) { return twin(argc) + cloned(&argc, 1) + other(*argv); }`)
	d.Write("b.c", `
		#include <stdlib.h>
		static __attribute__((noipa)) char twin(const char *s) { if (!s) abort(); return *s; }
		long other(const char *s, ...) { return twin(s) + 1; }`)
	d.Do("gcc -g -O2 -freorder-blocks-and-partition -o prog a.c b.c")
	info, err := typeinfo.Open(d.Path("prog"), typeinfo.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := elffile.Parse("prog", d.Read("prog"))
	if err != nil {
		t.Fatal(err)
	}
	p := program.New(f, program.Options{})
	defer p.Close()
	want := map[string][]string{ // in the order of the symbol table
		"twin":      {"int twin(int)", "char twin(const char *)"},
		"twin.cold": {"int twin(int)", "char twin(const char *)"},
		"other":     {"long other(const char *, ...)"},
		"cloned":    {""},
		"_start":    {""},
	}
	for line := range strings.Lines(d.Do("nm -p --defined-only prog")) {
		fields := strings.Fields(line)
		symbol := fields[2]
		name, suffix, _ := strings.Cut(symbol, ".")
		if suffix != "cold" {
			symbol = name
		}
		if len(want[symbol]) == 0 {
			continue
		}
		address, _ := strconv.ParseUint(fields[0], 16, 64)
		for shownAs, prototype := range map[string]string{name: want[symbol][0], "main": ""} {
			if got := Prototype(p, info, address+1, shownAs); got != prototype {
				t.Errorf("%s shown as %s is %q, want %q", fields[2], shownAs, got, prototype)
			}
		}
		want[symbol] = want[symbol][1:]
	}
	for symbol, left := range want {
		if len(left) > 0 {
			t.Errorf("gcc made no %s", symbol)
		}
	}
}

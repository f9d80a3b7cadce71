package bitcode

import (
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func compile(t testing.TB, flags, source string) []byte {
	d := testkit.NewDir(t)
	d.Write("unit.c", source)
	d.Do("clang -c unit.c " + flags)
	return d.Read("unit.o")
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		flags, source     string
		defines, hasTypes bool
	}{
		{"-flto -g", "int v = 1;", true, true},
		{"-flto=thin -g -O2", "void f(void) {}", true, true},
		{"-flto -g1", "int f(int a) { return a; }", true, false},
		{"-flto", "int v;", true, false},
		{"-flto", "extern int v; int f(void);", false, false},
	} {
		got, err := Read(compile(t, c.flags, c.source))
		if want := (Module{"unit.c", c.defines, c.hasTypes}); err != nil || got != want {
			t.Errorf("%s of %q: got %+v and %v, want %+v", c.flags, c.source, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(compile(f, "-flto -g", "int v = 1;"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Read(data); err != nil && m != (Module{}) {
			t.Errorf("got %+v with %v", m, err)
		}
	})
}

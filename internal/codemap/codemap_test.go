package codemap

import (
	"cmp"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/gsym"
	"github.com/innards-dev/innards/internal/testkit"
)

func TestOneLookUpDecodesOneUnit(t *testing.T) {
	for _, cc := range []string{"gcc", "clang"} { // clang writes no .debug_aranges
		t.Run(cc, func(t *testing.T) {
			d := testkit.NewDir(t)
			for _, name := range []string{"a", "b", "main"} {
				d.Write(name+".c", "int "+name+"(void) { return 0; }")
			}
			d.Do(cc + " -g -o prog a.c b.c main.c")
			m, err := Open(d.Path("prog"), Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer m.Close()
			if at := m.Line(m.Symbols().CodeNamed("a")[0].Address); at.File != d.Path("a.c") || at.Line != 1 { // which needs no scopes
				t.Errorf("a is at %+v", at)
			}
			frames, err := m.AppendFrames(nil, m.Symbols().CodeNamed("b")[0].Address)
			decoded := 0
			for i := range m.dwarf.units {
				if m.dwarf.units[i].tables[withScopes].table != nil {
					decoded++
				}
			}
			if err != nil || len(frames) != 1 || frames[0].File != d.Path("b.c") || decoded != 1 {
				t.Errorf("%d units were decoded for %+v, %v", decoded, frames, err)
			}
		})
	}
}

// FuzzFrames covers line programs, .debug_aranges and scopes. Whatever becomes GSYM must read back.
func FuzzFrames(f *testing.F) {
	d := testkit.NewDir(f)
	d.Write("a.c", "volatile int v; static inline void set(int n) { if (v) v = n; } void run(int n) { set(n); set(2); }")
	for _, flags := range []string{"-gdwarf-2", "-gdwarf-4 -r", "-gdwarf-5"} {
		d.Do("gcc -O2 -nostdlib -static -e run -Wl,-N -o seed a.c " + flags)
		f.Add(d.Read("seed"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		t.Setenv("DEBUGINFOD_URLS", "")
		file, err := elffile.Parse("input", data)
		if err != nil {
			return
		}
		m := New(file, Options{})
		defer m.Close()
		for _, s := range m.Symbols().Code() {
			_, _ = m.AppendFrames(nil, s.Address+4)
			m.bodiesAt(s)
		}
		exported, err := m.GSYM()
		if err != nil {
			return
		}
		g, err := gsym.Parse(exported)
		for i := 0; err == nil && i < g.Len(); i++ {
			code, _, functionErr := g.Function(i)
			_, err = g.AppendLocations(nil, code.High-1)
			err = cmp.Or(functionErr, err)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

package test

import (
	"strings"
	"testing"
)

func TestMergeRefusesAnObjectThatWasCompiledAgain(t *testing.T) {
	for name, c := range map[string]struct{ source, differs string }{
		"code":   {"struct pair { int x, y; } pair; int get(void) { return pair.x * pair.y + 1; }", "the size of get"},
		"layout": {"struct pair { int y, x; } pair; int get(void) { return pair.x; }", "struct pair"},
		"same":   {"struct pair { int x, y; } pair; int get(void) { return pair.x; }", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.writeAll(map[string]string{"a.c": "struct pair { int x, y; } pair; int get(void) { return pair.x; }", "b.c": "int main(void) {}"})
			s.sh("gcc -g -c a.c b.c; gcc -o prog a.o b.o; touch -d yesterday prog")
			s.Write("a.c", c.source)
			s.Do("gcc -g -c a.c")
			if c.differs == "" {
				s.innards("ctf merge -a -o prog a.o b.o")
				return
			}
			s.unchanged("prog", func() { s.says(1, "ctf merge -a -o prog a.o b.o", "a.o is not the object", c.differs) })
		})
	}
}

func TestMergeKeepsTheTypesThatItStrips(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"a.c": "struct given { int x; } given;", "b.c": "struct other { long y; } other; int main(void) {}", "c.c": "enum idle { IDLE = 7 };",
	})
	s.sh("gcc -g -c a.c; gcc -g -fno-eliminate-unused-debug-types -o prog a.o b.c c.c")
	const names = " prog given other main IDLE"
	want := s.innards("types" + names)
	s.innards("ctf merge -a -S -o prog a.o")
	if got := s.innards("types" + names); got != want || strings.Contains(s.Do("readelf -S prog"), ".debug_info") {
		t.Errorf("got\n%s\nwant that of the DWARF, which must be gone:\n%s", got, want)
	}
}

package test

import (
	"fmt"
	"strings"
	"testing"
)

func (s shell) compileAndConvert(cc string, sources ...string) {
	s.t.Helper()
	for _, source := range sources {
		object := strings.TrimSuffix(source, ".c") + ".o"
		s.Do(fmt.Sprintf("%s -w -g -c -o %s %s", cc, object, source))
		s.innards("ctf convert -S " + object)
	}
}

var linkers = []string{"gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold"}

func TestMergeGivesEachSymbolItsOwnType(t *testing.T) {
	withEach(t, append([]string{"clang -O2", "gcc -O2 -ffunction-sections -fdata-sections", "aarch64-linux-gnu-gcc"}, linkers...), func(s shell, cc string) {
		s.writeAll(program)
		s.compileAndConvert(cc+" -fPIC", "a.c", "b.c", "main.c")
		s.Write("exports", "{ global: main; local: *; };")
		for _, flags := range []string{"", "-static", "-r", "-shared -Wl,--version-script=exports"} {
			s.Do(cc + " -o prog a.o b.o main.o " + flags)
			for _, order := range []string{"a.o b.o main.o", "main.o b.o a.o"} {
				s.innards("ctf merge -o prog " + order)
				checkProgram(s.open("prog"))
			}
			if flags == "" && !strings.HasPrefix(cc, "aarch64") {
				s.Do("./prog")
			}
		}
	})
}

func TestMergeTellsFilesOfOneNameApart(t *testing.T) {
	withEach(t, append([]string{"gcc -O2 -ffunction-sections -fdata-sections", "riscv64-unknown-elf-gcc -nostdlib -e main"}, linkers...), func(s shell, cc string) {
		types := []string{"int", "float", "unsigned int"}
		for i, name := range types {
			s.Write(fmt.Sprintf("d%d/util.c", i), fmt.Sprintf(`
static volatile %s value = 1;
static __attribute__((noinline)) int get(%[1]s *p) { return p != 0; }
__attribute__((weak)) %[1]s fallback = 1;
void *use%d(int n) { return n ? (void *)&value : (void *)get; }`, name, i))
			s.compileAndConvert(cc, fmt.Sprintf("d%d/util.c", i))
		}
		s.Write("main.c", "int main(void) { return 0; }")
		s.compileAndConvert(cc, "main.c")
		s.Do(cc + " -o prog main.o d1/util.o d2/util.o d0/util.o")
		if strings.Contains(cc, "-ffunction-sections") { // then addresses alone do not show the order
			s.innards("ctf merge -o prog d1/util.o d2/util.o d0/util.o main.o")
		} else {
			s.innards("ctf merge -o prog d0/util.o d1/util.o d2/util.o main.o")
		}
		b := s.open("prog")
		var values, gets []string
		symbols, _ := b.Symbols()
		for _, symbol := range symbols {
			switch symbol.Name {
			case "value":
				values = append(values, b.spellSymbol(symbol))
			case "get":
				gets = append(gets, b.spellSymbol(symbol))
			}
		}
		const want = "[volatile float volatile unsigned int volatile int] [func(*float) int func(*unsigned int) int func(*int) int]"
		if got := fmt.Sprint(values, gets); got != want {
			s.t.Errorf("in the order of the link, the statics are\n%s, want\n%s", got, want)
		}
		b.wantSymbols(map[string]string{"fallback": "float"})
	})
}

func TestMergeDoesNotGuess(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"x/table.c":  "__attribute__((used)) static int entry = 1;",
		"y/table.c":  "__attribute__((used)) static float entry = 1;",
		"main.c":     "__attribute__((weak)) int limit = 1; int main(void) { return 0; }",
		"override.c": "float limit = 2;",
	})
	s.compileAndConvert("gcc", "x/table.c", "y/table.c", "main.c")
	s.Do("gcc -o prog main.o x/table.o y/table.o override.c")
	for _, given := range []string{"x/table.o y/table.o", "y/table.o"} {
		s.says(0, "ctf merge -o prog main.o "+given, "warning", "2 symbols", "entry")
		b := s.open("prog")
		b.wantSymbols(map[string]string{"limit": "?", "main": "func() int"})
		symbols, _ := b.Symbols()
		for _, symbol := range symbols {
			if got := b.spellSymbol(symbol); symbol.Name == "entry" && got != "?" {
				t.Errorf("nothing shows which file entry is from, yet it is %s", got)
			}
		}
	}
}

func TestMergeTakesTheLargestCommon(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{"a.c": "int table[2];", "b.c": "int table[8]; int main(void) { return 0; }"})
	s.compileAndConvert("gcc -fcommon", "a.c", "b.c")
	s.Do("gcc -o prog a.o b.o")
	s.innards("ctf merge -o prog a.o b.o")
	s.open("prog").wantSymbols(map[string]string{"table": "[8]int"})
}

func TestPlainLinkIsRecognised(t *testing.T) {
	withEach(t, linkers, func(s shell, cc string) {
		s.writeAll(program)
		s.compileAndConvert(cc, "a.c", "b.c", "main.c")
		s.Do(cc + " -o prog a.o b.o main.o")
		s.says(1, "ctf dump prog", "prog", "ctf merge")

		// With one converted object the section is whole, but its entries are the object's.
		s.Do(cc + " -o prog a.o b.c main.c")
		s.says(0, "ctf dump -f prog", "symbol table has changed")
	})
}

func TestMergeErrors(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -c a.c b.c main.c")
	s.Do("gcc -o prog a.o b.o main.o")
	s.unchanged("prog", func() {
		s.says(1, "ctf merge -o prog a.o b.o", "none of the inputs has CTF")
		s.says(1, "ctf merge -o prog a.o absent.o", "absent.o", "no such file")
		s.says(1, "ctf merge -o prog a.c", "a.c", "not an ELF file")
		s.says(1, "ctf merge -o absent a.o", "absent", "no such file")
	})
	s.innards("ctf convert a.o")
	s.says(0, "ctf merge -o prog a.o b.o main.o", "2 inputs had DWARF but no CTF", "b.o")
	s.compileAndConvert("powerpc-linux-gnu-gcc", "b.c")
	s.unchanged("prog", func() { s.says(1, "ctf merge -o prog a.o b.o", "b.o", "32-bit big-endian") })
}

func TestMergeReadsArchivesAndLists(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Write("spare.c", "float hook(float n) { return n; }") // in the archive, but not linked
	s.compileAndConvert("gcc", "a.c", "b.c", "main.c", "spare.c")
	s.Write("notes.txt", "not an object")
	s.sh("cp b.o a-member-with-a-long-name.o; ar rc libb.a notes.txt a-member-with-a-long-name.o spare.o; ar rcT thin.a b.o; cp a.o 'with space.o'")
	s.Do("gcc -o prog a.o main.o libb.a")
	s.writeAll(map[string]string{
		"typed":  "\ufeff# objects\r\n  with space.o \r\n\r\n@nested",
		"nested": "main.o\t\"libb.a\"\n",
		"loop":   "@loop",
	})
	for _, inputs := range []string{"a.o main.o libb.a", "a.o a.o main.o thin.a", "@typed"} {
		s.innards("ctf merge -t -o prog " + inputs)
		checkProgram(s.open("prog"))
	}
	s.Write("cut.a", string(s.Read("libb.a")[:300]))
	s.unchanged("prog", func() {
		s.says(1, "ctf merge -o prog @loop", "includes itself")
		s.says(1, "ctf merge -o prog @absent", "absent: no such file")
		s.says(1, "ctf merge -o prog @a.o", "a.o: not a text file")
		s.says(1, "ctf merge -o prog cut.a", "cut.a: archive at offset")
	})
}

func TestMergeRequiresCTF(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Write("code.s", ".section .note.GNU-stack, \"\", %progbits\n")
	s.compileAndConvert("gcc", "a.c")
	s.sh("gcc -g -c b.c; gcc -c main.c code.s; ar rc libb.a b.o; gcc -o prog a.o main.o code.o libb.a")
	s.unchanged("prog", func() {
		s.says(1, "ctf merge -t -o prog a.o main.o code.o libb.a", "3 inputs: main.o, code.o, libb.a(b.o)")
		s.says(1, "ctf merge -t -i -a -o prog a.o main.o code.o libb.a", "1 input: main.o")
		s.innards("ctf merge -t -i -o prog code.o")
	})
	s.unchanged("libb.a", func() { s.innards("ctf merge -tia -o prog a.o code.o libb.a") })
	s.open("prog").wantSymbols(map[string]string{"setting": "double", "main": "?"})
}

func TestMergeIsNotMisledByOrderOrByUnlinkedObjects(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"x/u.c":  "static int s = 1; void *first(void) { return &s; }",
		"y/u.c":  "static float s = 1; void *second(void) { return &s; }",
		"main.c": "int main(void) { return 0; }",
	})
	s.compileAndConvert("gcc -ffunction-sections -fdata-sections", "x/u.c", "y/u.c", "main.c")
	s.Do("gcc -Wl,--sort-section=name -o sorted y/u.o x/u.o main.o")
	s.says(0, "ctf merge -o sorted y/u.o x/u.o main.o", "2 symbols")
	s.Do("gcc -o other y/u.o main.o")
	s.says(0, "ctf merge -o other x/u.o main.o", "none of the symbols of 1 input: x/u.o")
	s.open("other").wantSymbols(map[string]string{"s": "?"})
}

func TestMergeOfAPartialLinkWithStaleCTF(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.compileAndConvert("gcc", "main.c")
	s.sh("gcc -g -c a.c b.c; gcc -r -o part.o main.o b.o; gcc -o prog part.o a.o")
	s.says(0, "ctf merge -a -o prog part.o a.o", "part.o", "symbol table has changed")
	s.open("prog").wantSymbols(map[string]string{"use_b": "func(*const char, ...) int", "main": "?"})
	s.innards("ctf convert a.o")
	if r := s.try("ctf merge -t -o prog part.o a.o"); r.Status != 1 || !strings.Contains(r.Stderr, "1 input: part.o") {
		t.Errorf("-t gave %+v", r)
	}
}

package test

import (
	"debug/elf"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// unchanged checks that action leaves a file as it was, and no other behind.
func (s shell) unchanged(name string, action func()) {
	s.t.Helper()
	list := func() int {
		entries, _ := os.ReadDir(s.Root)
		return len(entries)
	}
	before, files := s.Read(name), list()
	action()
	if !slices.Equal(before, s.Read(name)) || files != list() {
		s.t.Errorf("%s was changed, or a file was left behind", name)
	}
}

func TestBadInputsGiveOneLine(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -c a.c")
	s.Do("gcc -c b.c")
	s.Do("ar rc lib.a a.c")
	object := string(s.Read("a.o"))
	s.writeAll(map[string]string{"empty": "", "cut.o": object[:len(object)/2], "signed.ko": object + "~Module signature appended~\n"})
	for file, cause := range map[string]string{
		"a.c": "not an ELF file", "empty": "empty", "cut.o": "truncated", "lib.a": "archive",
		"b.o": "no debug information (compile with -g", "signed.ko": "signed",
	} {
		s.unchanged(file, func() { s.says(1, "ctf convert "+file, file+": ", cause) })
	}
	s.says(1, "ctf convert absent", "absent: no such file")
	s.says(1, "ctf convert .", "is a directory")
	s.says(1, "ctf convert /dev/zero", "not a regular file")
	s.says(1, "ctf dump a.o", "a.o: no CTF")
	s.says(1, "ctf dump a.c", "a.c: not")
	s.unchanged("a.o", func() {
		s.says(1, "ctf convert --raw -o a.o a.o", "overwrite")
		s.says(1, "ctf convert -o absent/a.o a.o", "absent/a.o: no such file")
		s.innards("ctf convert -o /dev/null a.o")
	})
	s.says(0, "ctf convert -o unsigned.ko signed.ko", "not signed")
}

func TestFullDisk(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -o prog a.c b.c main.c")
	s.unchanged("prog", func() {
		s.says(1, "ctf convert -o /dev/full prog", "/dev/full: no space left")
		s.wantLine(s.Try("sh", "-c", "ulimit -f 4; exec "+innards+" ctf convert prog"), 1, "innards: prog: ", "too large")
	})
	s.innards("ctf convert prog")
	s.wantLine(s.Try("sh", "-c", "exec "+innards+" ctf dump prog >/dev/full"), 1, "innards: ", "no space left")
}

func TestDamagedDebugSections(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -O2 -r -o good.o a.c b.c")
	f, err := elf.Open(s.Path("good.o"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 120 {
		section := f.Section([]string{".debug_info", ".debug_abbrev", ".rela.debug_info", ".symtab"}[i%4])
		data := s.Read("good.o")
		for range 3 {
			data[section.Offset+random.Uint64N(section.FileSize)] = byte(random.Uint32())
		}
		s.Write("bad.o", string(data))
		r := s.try("ctf convert -S bad.o")
		if strings.Contains(r.Stderr, "internal error") {
			t.Fatal(r.Stderr)
		}
		if r.Status == 0 {
			s.open("bad.o")
			continue
		}
		refused++
		if lines := slices.Collect(strings.Lines(r.Stderr)); len(lines) > 1 && strings.Contains(lines[len(lines)-1], "would lose") {
			r.Stderr = lines[len(lines)-1] // after the warnings that say what was lost
		}
		s.wantLine(r, 1, "innards: bad.o: ")
		if !slices.Equal(data, s.Read("bad.o")) {
			t.Fatal("a refused file was changed")
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestWrongUsage(t *testing.T) {
	s := newShell(t)
	for args, phrase := range map[string]string{
		"": "command", "ctf": "command", "ctf convrt x": "did you mean convert", "ctf convert": "missing FILE",
		"ctf convert a b": `"b"`, "ctf convert --bogus a": "--bogus", "ctf convert --raw a": "-o OUT",
		"ctf convert -l a -L B c": "exclude", "ctf convert --ctf-version 4 a": "2 or 3", "ctf convert -j -1 a": "-j",
		"ctf merge a.o": "-o LINKED", "ctf merge -o a": "missing OBJ", "ctf merge --compress --no-compress -o a b": "exclude",
	} {
		s.says(2, args, phrase, "--help")
	}
}

func TestHelpEndsWithExamples(t *testing.T) {
	s := newShell(t)
	for pending := []string{""}; len(pending) > 0; pending = pending[1:] {
		help := s.innards(pending[0] + " --help")
		paragraphs := strings.Split(help, "\n\n")
		if !strings.HasPrefix(paragraphs[len(paragraphs)-1], "Examples:\n") {
			t.Errorf("innards %s --help:\n%s", pending[0], help)
		}
		for _, paragraph := range paragraphs {
			if list, ok := strings.CutPrefix(paragraph, "Commands:\n"); ok {
				for line := range strings.Lines(list) {
					pending = append(pending, pending[0]+" "+strings.Fields(line)[0])
				}
			}
		}
	}
}

func TestBinaryIsStatic(t *testing.T) {
	skipWithRaceDetector(t)
	f, err := elf.Open(innards)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if f.Section(".interp") != nil || f.Section(".dynamic") != nil {
		t.Error("the binary needs a dynamic linker")
	}
}

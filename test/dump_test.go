package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestDumpEqualsFreeBSDs(t *testing.T) {
	s := newShell(t)
	dumps, _ := filepath.Glob(filepath.Join(testkit.Samples(t), "*", "*.dump"))
	if len(dumps) == 0 {
		t.Fatal("there are no samples")
	}
	for _, dump := range dumps {
		sample := strings.TrimSuffix(dump, ".dump") + ".o"
		if _, err := os.Stat(sample); err != nil {
			sample = strings.TrimSuffix(dump, ".dump") + ".ctf"
		}
		if diff := cmp.Diff(string(s.Read(dump)), s.Run(innards, "ctf", "dump", sample)); diff != "" {
			t.Errorf("%s:\n%s", sample, diff)
		}
	}
}

func pointProgram(t *testing.T) shell {
	s := newShell(t)
	s.Write("point.c", "struct point { int x; char name[2]; } origin; int area(struct point *p, ...) { return p->x; }")
	s.Do("gcc -g -c point.c")
	s.innards("ctf convert --compress -l v1 point.o")
	return s
}

func TestDumpParts(t *testing.T) {
	s := pointProgram(t)
	var joined string
	for _, part := range [][2]string{
		{"-h", "  cth_flags    = 0x01\n"}, {"-l", " v1\n"}, {"-d", " origin ("}, {"-f", "FUNC (area) returns: "},
		{"-t", "STRUCT point (8 bytes)\n\tx type="}, {"-s", "] point\n"}, {"-S", "total number of structs             = 1\n"},
	} {
		text := s.innards("ctf dump point.o " + part[0])
		wantContains(t, text, part[1])
		joined += text
	}
	if diff := cmp.Diff(s.innards("ctf dump point.o"), joined); diff != "" {
		t.Errorf("the parts do not add up to the whole:\n%s", diff)
	}
}

func TestDumpSavesUncompressed(t *testing.T) {
	s := pointProgram(t)
	if text := s.innards("ctf dump -u saved.ctf point.o"); text != "" {
		t.Errorf("-u alone printed %q", text)
	}
	s.innards("ctf convert --raw -l v1 -o raw.ctf point.o")
	if string(s.Read("saved.ctf")) != string(s.Read("raw.ctf")) {
		t.Error("-u and --raw differ")
	}
	s.unchanged("point.o", func() { s.says(1, "ctf dump -u point.o point.o", "overwrite") })
}

func TestDumpJSON(t *testing.T) {
	s := pointProgram(t)
	var dump struct {
		Schema  int
		Header  struct{ Version int }
		Objects []struct {
			Name string
			Type int
		}
		Functions []struct {
			Name     string
			Params   []int
			Variadic bool
		}
		Types []struct {
			ID, Size, Count int
			Kind, Name      string
			Members         []struct {
				Name      string
				Type      int
				BitOffset int `json:"bit_offset"`
			}
		}
	}
	if err := json.Unmarshal([]byte(s.innards("ctf dump --json point.o")), &dump); err != nil {
		t.Fatal(err)
	}
	point := dump.Types[dump.Objects[0].Type-1]
	area, name := dump.Functions[0], dump.Types[point.Members[1].Type-1]
	got := []any{dump.Schema, dump.Header.Version, dump.Objects[0].Name, point.Kind, point.Name, point.Size, point.Members[1].BitOffset, name.Kind, name.Count, area.Name, len(area.Params), area.Variadic}
	if diff := cmp.Diff([]any{1, 2, "origin", "struct", "point", 8, 32, "array", 2, "area", 1, true}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDumpEscapesControlCharacters(t *testing.T) {
	s := pointProgram(t)
	s.Run(innards, "ctf", "convert", "-l", "red\x1b[31m\n", "point.o")
	wantContains(t, s.innards("ctf dump -l point.o"), `red\x1b[31m\x0a`)
}

func TestClosedPipeIsQuiet(t *testing.T) {
	s := newShell(t)
	s.Write("many.c", bigEnum(30000))
	s.Do("gcc -g -c many.c")
	s.innards("ctf convert --ctf-version 3 many.o")
	if r := s.Try("sh", "-c", innards+" ctf dump many.o | head -c 1"); r.Stderr != "" || r.Stdout != "\n" {
		t.Errorf("got %+v", r)
	}
}

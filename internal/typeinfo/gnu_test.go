package typeinfo

import (
	"errors"
	"testing"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

// FuzzGNU checks that whatever translates can be written as Sun CTF.
func FuzzGNU(f *testing.F) {
	d := testkit.NewDir(f)
	d.Write("a.c", "enum e { A = -1 }; struct s { struct s *next; const int grid[2][3]; enum e bits:2; int (*call)(int, ...); } a;")
	d.Write("b.c", "struct s { long other[4][5]; } b; int use(struct s *p) { return p != 0; }")
	if d.Try("gcc", "-gctf", "-fPIC", "-c", "a.c", "b.c").Status != 0 {
		testkit.Missing(f, "gcc with -gctf")
	}
	d.Do("gcc -r -o archive.o a.o b.o")
	for _, name := range []string{"a.o", "archive.o"} {
		file, err := elffile.Parse(name, d.Read(name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file.Raw(file.Section(".ctf")))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		info, err := fromRawGNU("input", data, status.Log{})
		if err != nil {
			return
		}
		info.Narrow()
		if _, err := (&ctf.File{Types: info.Types}).Encode(); err != nil && !errors.Is(err, ctf.ErrDoesNotFit) {
			t.Fatal(err)
		}
	})
}

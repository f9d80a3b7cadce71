package typeinfo

import (
	"errors"
	"testing"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

// FuzzFromDWARF checks that whatever converts can be written, and read again.
func FuzzFromDWARF(f *testing.F) {
	d := testkit.NewDir(f)
	d.Write("seed.c", `
enum e { A = -1 };
struct s { struct s *next; const int grid[2][3]; enum e bits:2; union { _Float128 q; int (*call)(int, ...); }; } value;
static inline int twice(int n) { static int calls; return 2 * n + calls++; }
int use(struct s *p) { return twice(p->bits); }`)
	for _, flags := range []string{"-gdwarf-2", "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -O2", "-g -gz", "-g -O2 -flto -r -flinker-output=nolto-rel"} {
		d.Do("gcc -o seed.o -r seed.c " + flags)
		f.Add(d.Read("seed.o"))
	}
	d.Write("seed.cc", `
template <class T, int N> struct Box { Box(const Box &); alignas(16) T all[N]; };
struct Root { virtual void f(int, ...); }; struct Leaf : virtual Root { void f(int, ...) {} } leaf;
Box<int (Root::*)() const, 2> first(Box<char &(*)(), 1> *p); enum : __int128 { far = (__int128)1 << 90 } wide;
int size(Box<long, 3> b) { return sizeof b; }`)
	for _, cc := range []string{"g++", "clang -gsimple-template-names -fstandalone-debug"} {
		d.Do(cc + " -g -c -o seed.o seed.cc")
		f.Add(d.Read("seed.o"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("input", data)
		if err != nil {
			return
		}
		symbols, err := ctfelf.ReadSymbols(file, ctfelf.DefaultTable(file))
		if err != nil {
			return
		}
		info, err := FromDWARF(file, symbols, Options{})
		if err != nil {
			return
		}
		info.Narrow()
		encoded, err := (&ctf.File{Types: info.Types, Objects: info.Objects, Functions: info.Functions}).Encode()
		if errors.Is(err, ctf.ErrDoesNotFit) {
			return
		}
		if err == nil {
			_, err = ctf.Decode(encoded, ctf.DecodeOptions{})
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

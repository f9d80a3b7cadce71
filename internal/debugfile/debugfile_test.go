package debugfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

// scratch is a folder with two sources, whose path has no symbolic links in it.
type scratch struct {
	*testkit.Dir
	t *testing.T
}

func newScratch(t *testing.T) scratch {
	t.Parallel()
	s := scratch{testkit.NewDir(t), t}
	var err error
	s.Root, err = filepath.EvalSymlinks(s.Root)
	s.check(err)
	const shared = "struct pair { long first, second, third; struct pair *next; };\n"
	s.Write("a.c", shared+"struct pair a; int work(struct pair *); int main(void) { return work(&a); }")
	s.Write("b.c", shared+`
static inline int walk(struct pair *p) { int n = 0; for (; p; p = p->next) { if (p->first < 0) __builtin_abort(); n += p->second; } return n; }
int work(struct pair *p) { return walk(p) * walk(p->next); }`)
	return s
}

func (s scratch) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s scratch) move(from, to string) {
	s.t.Helper()
	s.check(os.MkdirAll(filepath.Dir(s.Path(to)), 0o777))
	s.check(os.Rename(s.Path(from), s.Path(to)))
}

// open searches the folders "one" and "two".
func (s scratch) open(name string) (*Debug, error) {
	s.t.Helper()
	f, err := elffile.Open(s.Path(name))
	s.check(err)
	s.t.Cleanup(f.Close)
	d, err := Open(f, []string{s.Path("one"), s.Path("two")})
	if err == nil {
		s.t.Cleanup(d.Close)
	}
	return d, err
}

func (s scratch) mustOpen(name string) *Debug {
	s.t.Helper()
	d, err := s.open(name)
	s.check(err)
	return d
}

func (s scratch) wantError(err error, phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "\n") {
			s.t.Errorf("got %v, want one line with %q", err, phrase)
		}
	}
}

func (s scratch) buildSeparately(idStyle string) {
	s.Do("gcc -g -o prog a.c b.c -Wl,--build-id=" + idStyle)
	s.Do("objcopy --only-keep-debug prog prog.debug")
	s.Do("objcopy --strip-all --add-gnu-debuglink prog.debug prog")
	s.move("prog", "bin/prog")
}

func TestOrderOfPlaces(t *testing.T) {
	s := newScratch(t)
	s.buildSeparately("0x0123456789abcdef")
	s.check(os.Symlink("bin/prog", s.Path("alias")))
	places := []string{
		"one/.build-id/01/23456789abcdef.debug", "two/.build-id/01/23456789abcdef.debug",
		"bin/prog.debug", "bin/.debug/prog.debug", "prog.debug", ".debug/prog.debug",
		"one" + s.Path("bin/prog.debug"), "one" + s.Path("prog.debug"), "one/prog.debug", "two" + s.Path("bin/prog.debug"), "two/prog.debug",
	}
	contents := string(s.Read("prog.debug"))
	for _, place := range places {
		s.Write(place, contents)
	}
	for _, place := range places {
		if got := s.mustOpen("alias").File.Name; got != s.Path(place) {
			t.Errorf("got %s, want %s", got, place)
		}
		s.check(os.Remove(s.Path(place)))
	}
	_, err := s.open("alias")
	s.wantError(err, "alias: ", "prog.debug with build ID 0123456789abcdef is missing", "--debug-dir")
	if !errors.Is(err, dwarf.ErrNoDebugInfo) {
		t.Errorf("%v is not ErrNoDebugInfo", err)
	}
}

func TestBadCandidatesAreNamedAndPassedOver(t *testing.T) {
	for cause, command := range map[string]string{
		"build ID 9999 does not match 1234": "gcc -g a.c b.c -Wl,--build-id=0x9999 -o",
		"CRC":                               "gcc -g a.c b.c -Wl,--build-id=none -o",
		"holds no DWARF":                    "gcc a.c b.c -Wl,--build-id=0x1234 -o",
		"32-bit":                            "powerpc-linux-gnu-gcc -g -c a.c -o",
		"not an ELF file":                   "cp a.c",
		"not a regular file":                "mkfifo",
		"is a directory":                    "mkdir",
	} {
		t.Run(cause, func(t *testing.T) {
			s := newScratch(t)
			s.buildSeparately("0x1234")
			s.Do(command + " bin/prog.debug")
			_, err := s.open("bin/prog")
			s.wantError(err, "bin/prog.debug", cause)
			s.move("prog.debug", "two/prog.debug")
			if got := s.mustOpen("bin/prog").File.Name; got != s.Path("two/prog.debug") {
				t.Errorf("used %s", got)
			}
		})
	}
}

func TestFileThatPointsNowhere(t *testing.T) {
	s := newScratch(t)
	s.Do("gcc -c a.c")
	if _, err := s.open("a.o"); err == nil || err.Error() != s.Path("a.o")+": no debug information (compile with -g or -gctf)" {
		t.Errorf("got %v", err)
	}
}

func TestPlacesOfSupplements(t *testing.T) {
	for name, places := range map[string][]string{
		"../shared/common":                        {"shared/common", "bin/common", "two/.dwz/common", "one/common"},
		"/usr/lib/debug/.dwz/innards-test/common": {"two/.dwz/innards-test/common", "one/usr/lib/debug/.dwz/innards-test/common"},
		"/innards-test/common":                    {"two/innards-test/common"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScratch(t)
			s.Do("gcc -g -o prog a.c b.c")
			s.Do("cp prog twin")
			s.Do("dwz -m common -M " + name + " prog twin")
			s.move("prog", "bin/prog")
			s.check(os.Symlink("bin/prog", s.Path("alias")))
			f, err := elffile.Parse("common", s.Read("common"))
			s.check(err)
			id, at := BuildID(f), "common"
			for _, place := range append(places, fmt.Sprintf("two/.build-id/%x/%x.debug", id[:1], id[1:])) {
				s.move(at, place)
				at = place
				if !slices.ContainsFunc(s.mustOpen("alias").Data.Units, (*dwarf.Unit).InSupplement) {
					t.Errorf("no unit came from %s", place)
				}
			}
			s.check(os.Remove(s.Path(at)))
			_, err = s.open("alias")
			s.wantError(err, name+" is missing")
			if errors.Is(err, dwarf.ErrNoDebugInfo) {
				t.Error("incomplete DWARF counts as none")
			}
		})
	}
}

// code lists the address ranges of every entry of a unit, split or not.
func code(d *Debug, u *dwarf.Unit) ([]dwarf.Range, error) {
	c := dwarf.NewCursor()
	c.Start(u)
	c.Next()
	if skeleton, ok := c.Skeleton(); ok {
		split, err := d.Split(skeleton)
		if err != nil {
			return nil, err
		}
		defer split.Close()
		c.Start(split.Unit)
		c.Next()
	}
	var ranges []dwarf.Range
	for c.Next() {
		c.Decode()
		ranges = c.AppendRanges(ranges)
	}
	// Call sites have an address but no length, and differ between the two forms.
	return slices.DeleteFunc(ranges, func(r dwarf.Range) bool { return r.Low == r.High }), c.Err()
}

func TestSplitUnitsHaveTheAddressesOfPlainOnes(t *testing.T) {
	for _, cc := range []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5"} {
		t.Run(cc, func(t *testing.T) {
			s := newScratch(t)
			// Two units with range lists, so that the second has bases other than zero.
			s.Write("c.c", strings.ReplaceAll(string(s.Read("b.c")), "work", "more"))
			s.Do(cc + " -O2 -o plain a.c b.c c.c")
			s.Do(cc + " -O2 -gsplit-dwarf -c a.c b.c c.c")
			s.Do(cc + " -o prog a.o b.o c.o")
			plain := s.mustOpen("plain")
			compare := func() {
				d := s.mustOpen("prog")
				var readers sync.WaitGroup
				for i := range 4 * len(plain.Data.Units) {
					i %= len(plain.Data.Units)
					readers.Go(func() {
						want, _ := code(plain, plain.Data.Units[i])
						if got, err := code(d, d.Data.Units[i]); err != nil || len(got) == 0 || !slices.Equal(got, want) {
							t.Errorf("unit %d: got %x, %v; want %x", i, got, err, want)
						}
					})
				}
				readers.Wait()
			}
			compare()
			s.Do("llvm-dwp -o prog.dwp a.dwo b.dwo c.dwo")
			s.Do("rm a.dwo b.dwo c.dwo")
			compare()
		})
	}
}

func TestPlacesOfSplitFiles(t *testing.T) {
	s := newScratch(t)
	s.Do("mkdir obj bin")
	s.Do("gcc -g -gsplit-dwarf -c a.c -o obj/a.o")
	s.Do("gcc -g -gsplit-dwarf -c b.c -o obj/b.o")
	s.Do("gcc -o bin/prog obj/a.o obj/b.o -Wl,--build-id=0x1234")
	s.Do("llvm-dwp -o package obj/a.dwo")
	s.Do("rm obj/b.dwo")
	s.move("obj/a.dwo", "single")
	for file, places := range map[string][]string{
		"single":  {"obj/a.dwo", "bin/obj/a.dwo", "bin/a.dwo", "one" + s.Path("obj/a.dwo"), "two/obj/a.dwo", "two/a.dwo"},
		"package": {"bin/prog.dwp", "one/.build-id/12/34.dwp", "two" + s.Path("bin/prog.dwp"), "two/prog.dwp"},
	} {
		for _, place := range places {
			s.move(file, place)
			d := s.mustOpen("bin/prog")
			if _, err := code(d, d.Data.Units[0]); err != nil {
				t.Errorf("%s: %v", place, err)
			}
			_, err := code(d, d.Data.Units[1])
			s.wantError(err, s.Path("obj/b.dwo")+" is missing")
			s.move(place, file)
		}
	}
}

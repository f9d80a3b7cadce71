package dwarf

import (
	"bytes"
	std "debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

// build runs a command that writes "out" from first.c and second.c.
func build(t testing.TB, command string) (*testkit.Dir, *Sections) {
	t.Helper()
	dir := testkit.NewDir(t)
	for _, name := range []string{"first.c", "second.c"} {
		source, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		dir.Write(name, string(source))
	}
	dir.Do(command + " -o out")
	f, err := elffile.Parse("out", dir.Read("out"))
	if err != nil {
		t.Fatal(err)
	}
	sections, err := ReadSections(f)
	if err != nil || !Present(f) {
		t.Fatalf("no debug data: %v", err)
	}
	return dir, sections
}

func open(t testing.TB, sections *Sections) *Data {
	t.Helper()
	d, err := New(sections)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// standard gives debug/dwarf the same bytes, since it cannot relocate for every target.
func standard(t testing.TB, s *Sections) *std.Data {
	t.Helper()
	d, err := std.New(s.Abbrev, nil, nil, s.Info, nil, nil, s.Ranges, s.Str)
	if err != nil {
		t.Fatal(err)
	}
	// It reads a unit's first strings before it knows their base, and so takes the header for offsets.
	offsets := slices.Clone(s.StrOffsets)
	clear(offsets[:min(len(offsets), 2*int(open(t, s).Units[0].OffsetSize))])
	for name, data := range map[string][]byte{"addr": s.Addr, "line_str": s.LineStr, "str_offsets": offsets, "rnglists": s.RngLists} {
		if err := d.AddSection(".debug_"+name, data); err != nil {
			t.Fatal(err)
		}
	}
	return d
}

type standardEntry struct {
	*std.Entry
	depth int
}

func standardEntries(t *testing.T, d *std.Data) (entries []standardEntry, attrs []Attr) {
	t.Helper()
	for r, depth := d.Reader(), 0; ; {
		e, err := r.Next()
		switch {
		case err != nil:
			t.Fatal(err)
		case e == nil:
			slices.Sort(attrs)
			return entries, slices.Compact(attrs)
		case e.Tag == 0:
			depth--
			continue
		}
		entries = append(entries, standardEntry{e, depth})
		for _, f := range e.Field {
			attrs = append(attrs, standardName(Attr(f.Attr)))
		}
		if e.Children {
			depth++
		}
	}
}

// compare checks .debug_info entry by entry. It returns the number of references between units.
func compare(t *testing.T, sections *Sections) (crossing int) {
	t.Helper()
	d, oracle := open(t, sections), standard(t, sections)
	entries, all := standardEntries(t, oracle)
	// Short lists leave most attributes to be skipped.
	lists := slices.Concat(slices.Collect(slices.Chunk(all, 50)), slices.Collect(slices.Chunk(all, 3)))
	for _, attrs := range lists {
		c, rest := NewCursor(attrs...), entries
		for _, u := range d.Units {
			if u.section != ".debug_info" {
				continue
			}
			for c.Start(u); c.Next(); rest = rest[1:] {
				if len(rest) == 0 {
					t.Fatalf("an extra entry at %#x", c.Offset())
				}
				e := rest[0]
				got := fmt.Sprint(c.Offset(), c.Tag, c.Depth, c.HasChildren)
				if want := fmt.Sprint(e.Offset, uint32(e.Tag), e.depth, e.Children); got != want {
					t.Fatalf("offset, tag, depth, children = %s, want %s", got, want)
				}
				if len(attrs) <= 3 && len(rest)%2 == 0 {
					continue // leave it to Next to pass over
				}
				c.Decode()
				crossing += compareValues(t, c, attrs, e.Entry)
				compareRanges(t, c, oracle, e.Entry)
			}
			if c.Err() != nil {
				t.Fatal(c.Err())
			}
		}
		if len(rest) > 0 || len(entries) == 0 {
			t.Fatalf("%d of %d entries were not reached", len(rest), len(entries))
		}
	}
	return crossing
}

func compareValues(t *testing.T, c *Cursor, attrs []Attr, e *std.Entry) (crossing int) {
	t.Helper()
	for i, attr := range attrs {
		f := Field(i)
		at := slices.IndexFunc(e.Field, func(f std.Field) bool { return standardName(Attr(f.Attr)) == attr })
		if c.Has(f) != (at >= 0) {
			t.Fatalf("entry %#x: Has(%#x) = %t", e.Offset, attr, c.Has(f))
		}
		if at < 0 || c.get(f).class == classListIndex {
			continue
		}
		var same bool
		switch want := e.Field[at].Val.(type) {
		case string:
			key, keyed := c.StringKey(f)
			same = c.String(f) == want && (!keyed || c.unit.data.String(key) == want)
		case bool:
			same = c.Flag(f) == want
		case []byte:
			got, ok := c.Block(f)
			same = ok && bytes.Equal(got, want)
		case int64:
			got, ok := c.Const(f)
			if !ok {
				got, ok = c.SectionOffset(f)
			}
			same = ok && int64(got) == want
		case std.Offset:
			got, ok := c.Ref(f)
			same = ok && got == Offset(want)
			if c.unit.data.UnitAt(got) != c.unit {
				crossing++
			}
		case uint64:
			got, ok := c.Address(f)
			if e.Field[at].Class == std.ClassReferenceSig {
				target, found := c.Ref(f)
				got, ok = c.unit.data.UnitAt(target).signature, found
			}
			same = ok && got == want
		}
		if !same {
			t.Fatalf("entry %#x: got %+v, want %+v", e.Offset, c.get(f), e.Field[at])
		}
	}
	return crossing
}

func compareRanges(t *testing.T, c *Cursor, oracle *std.Data, e *std.Entry) {
	t.Helper()
	pairs, err := oracle.Ranges(e)
	if err != nil {
		t.Fatal(err)
	}
	var want []Range
	for _, p := range pairs {
		want = append(want, Range{p[0], p[1]})
	}
	empty := func(r Range) bool { return r.Low == r.High }
	if got := c.AppendRanges(nil); !slices.Equal(slices.DeleteFunc(got, empty), slices.DeleteFunc(want, empty)) {
		t.Fatalf("entry %#x: ranges %x, want %x", e.Offset, got, want)
	}
}

func TestCursorAgreesWithStandardLibrary(t *testing.T) {
	t.Parallel()
	var commands []string
	for _, compiler := range []string{"gcc", "clang"} {
		for _, flags := range []string{"-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5"} {
			commands = append(commands, compiler+" first.c second.c "+flags)
		}
		for _, flags := range []string{"-gdwarf-4", "-gdwarf-5"} {
			commands = append(commands, compiler+" -c first.c -gdwarf64 "+flags)
		}
	}
	for _, toolchain := range testkit.Toolchains() {
		for _, flags := range []string{"-gdwarf-2", "-gdwarf-5"} {
			commands = append(commands, toolchain.Command+" -c first.c "+flags)
		}
	}
	commands = append(commands, "clang --target=powerpc64-linux-gnu -c first.c -gdwarf-5 -gdwarf64")
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			_, sections := build(t, command+" -O2")
			compare(t, sections)
		})
	}
}

func TestReferencesBetweenUnits(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"gcc -gdwarf-2", "gcc -gdwarf-5", "clang -fuse-ld=lld -gdwarf-5"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(command, "lld") {
				testkit.Tool(t, "ld.lld")
			}
			if _, sections := build(t, command+" -O2 -flto first.c second.c"); compare(t, sections) == 0 {
				t.Error("no reference leaves its unit")
			}
		})
	}
}

// debug/dwarf cannot walk .debug_types, so here the source and readelf are the oracles.
func TestTypeUnits(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", "clang -xc++"} {
		for _, flags := range []string{"-gdwarf-4 -c", "-gdwarf-5 -c", "-gdwarf-4 second.c", "-gdwarf-5 second.c"} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				dir, sections := build(t, compiler+" -fdebug-types-section first.c "+flags)
				compare(t, sections)
				d, c := open(t, sections), NewCursor(AttrName, AttrType, AttrSignature)
				names, targets, count := map[Offset]string{}, []Offset(nil), 0
				for _, u := range d.Units {
					for c.Start(u); c.Next(); count++ {
						c.Decode()
						names[c.Offset()] = c.String(0)
						for _, f := range []Field{1, 2} {
							if target, ok := c.Ref(f); ok && c.get(f).class == classSignature {
								targets = append(targets, target)
							}
						}
					}
					if c.Err() != nil {
						t.Fatal(c.Err())
					}
				}
				for _, want := range []string{"node", "level"} {
					if !slices.ContainsFunc(targets, func(o Offset) bool { return names[o] == want && d.UnitAt(o).Type == UnitTypeDef }) {
						t.Errorf("no signature leads to %s", want)
					}
				}
				dump := dir.Do("readelf --debug-dump=info out")
				if want := len(regexp.MustCompile(`Abbrev Number: [1-9]`).FindAllString(dump, -1)); count != want {
					t.Errorf("%d entries, but readelf has %d", count, want)
				}
			})
		}
	}
}

func TestStaticAddressIsTheSymbols(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			dir, sections := build(t, compiler+" -g first.c second.c")
			f, err := elf.NewFile(bytes.NewReader(dir.Read("out")))
			if err != nil {
				t.Fatal(err)
			}
			symbols, _ := f.Symbols()
			c, found := NewCursor(AttrName, AttrLocation), 0
			for _, u := range open(t, sections).Units {
				for c.Start(u); c.Next(); {
					c.Decode()
					if address, ok := c.StaticAddress(1); ok {
						found++
						if !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == c.String(0) && s.Value == address }) {
							t.Errorf("no symbol %s at %#x", c.String(0), address)
						}
					}
				}
			}
			if found != 2 {
				t.Errorf("%d static variables, want 2", found)
			}
		})
	}
}

package dwarf

import (
	"errors"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// walker reads every entry as a converter would.
type walker struct {
	c      *Cursor
	ranges []Range
}

func newWalker() *walker {
	return &walker{c: NewCursor(AttrName, AttrType, AttrByteSize, AttrLocation, AttrDataMemberLocation)}
}

func (w *walker) walk(d *Data) (entries int, err error) {
	c := w.c
	for _, u := range d.Units {
		for c.Start(u); c.Next(); entries++ {
			c.Decode()
			c.StringKey(0)
			_ = c.String(0)
			c.Ref(1)
			c.Signed(2)
			c.StaticAddress(3)
			c.MemberOffset(4)
			w.ranges = c.AppendRanges(w.ranges[:0])
		}
		if c.Err() != nil {
			return entries, c.Err()
		}
	}
	return entries, nil
}

func TestWalkingAllocatesNothing(t *testing.T) {
	for _, command := range []string{"gcc -gdwarf-2", "gcc -gdwarf-5", "clang -gdwarf-5"} {
		t.Run(command, func(t *testing.T) {
			_, sections := build(t, command+" -O2 first.c second.c")
			d, w := open(t, sections), newWalker()
			allocations := testing.AllocsPerRun(20, func() {
				if entries, err := w.walk(d); err != nil || entries == 0 {
					t.Fatal(entries, err)
				}
			})
			if allocations != 0 {
				t.Errorf("%v allocations in a walk", allocations)
			}
		})
	}
}

func BenchmarkCursor(b *testing.B) {
	// With no unused type left out, the headers outweigh the start of each unit.
	_, sections := build(b, "gcc -g -O2 -fno-eliminate-unused-debug-types -include elf.h -include stdio.h -include pthread.h -c first.c")
	b.Run("cursor", func(b *testing.B) {
		d, w := open(b, sections), newWalker()
		b.SetBytes(int64(len(sections.Info)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := w.walk(d); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("standard", func(b *testing.B) {
		d := standard(b, sections)
		b.SetBytes(int64(len(sections.Info)))
		b.ReportAllocs()
		for b.Loop() {
			for r := d.Reader(); ; {
				if e, err := r.Next(); err != nil {
					b.Fatal(err)
				} else if e == nil {
					break
				}
			}
		}
	})
}

func FuzzCursor(f *testing.F) {
	for _, flags := range []string{"-gdwarf-2", "-gdwarf-4 -fdebug-types-section", "-gdwarf-5 -fdebug-types-section"} {
		_, s := build(f, "gcc -O2 -c first.c "+flags)
		f.Add(s.Info, s.Types, s.Abbrev, s.Str, append(s.Ranges, s.RngLists...), s.Order == binio.Big)
	}
	s := assemble(binio.Big, []any{9, 0x11, 0, 3, 0x16, 0x55, 0x23, 0x11, 0x1b, 0, 0, 0}, []any{9, 0x25, 1, 0, 0})
	f.Add(s.Info, s.Types, s.Abbrev, s.Str, s.StrOffsets, true)
	f.Fuzz(func(t *testing.T, info, types, abbrev, str, other []byte, big bool) {
		s := &Sections{Info: info, Types: types, Abbrev: abbrev, Str: str, LineStr: str, StrOffsets: other, Addr: other, Ranges: other, RngLists: other}
		if big {
			s.Order = binio.Big
		}
		d, err := New(s)
		if err == nil {
			var entries int
			entries, err = newWalker().walk(d)
			if entries > len(info)+len(types) {
				t.Errorf("%d entries are more than there are bytes", entries)
			}
		}
		if _, placed := errors.AsType[*binio.Error](err); err != nil && !placed {
			t.Errorf("an error with no position: %v", err)
		}
	})
}

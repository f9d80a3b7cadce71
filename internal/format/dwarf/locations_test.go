package dwarf

import (
	"errors"
	"fmt"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// onList returns a cursor on a unit at 0x100 whose location is the first of some lists.
func onList(t testing.TB, order binio.Order, version uint8, split bool, lists []byte) *Cursor {
	t.Helper()
	s := assemble(order, []any{1, 0x11, 0, int(AttrLowPC), 0x01, int(AttrLocation), 0x17, 0, 0, 0}, []any{1, word{8, 0x100}, word{4, 0}})
	s.loc = func() ([]byte, error) { return lists, nil }
	s.locLists, s.split = s.loc, split
	u := open(t, s).Units[0]
	u.Version, u.skeleton = version, &Skeleton{baseAddress: 0x100}
	c := NewCursor(AttrLocation)
	c.Start(u)
	c.Next()
	c.Decode()
	return c
}

type sampleList struct {
	version uint8
	split   bool
	items   []any
	want    string
}

func sampleLists() []sampleList {
	address := func(n uint64) word { return word{8, n} }
	return []sampleList{
		{5, false, []any{
			locationOffsetPair, 1, 2, 1, "a",
			locationGNUViewPair, 300, 1, locationOffsetPair, 2, 2, 1, "b",
			locationBaseAddressx, 1, locationOffsetPair, 1, 2, 1, "c",
			locationBaseAddress, address(0x3000), locationOffsetPair, 1, 2, 0,
			locationDefault, 1, "d",
			locationStartxEndx, 0, 1, 1, "e",
			locationStartxLength, 1, 4, 1, "f",
			locationStartEnd, address(5), address(6), 1, "g",
			locationStartLength, address(7), 2, 2, "hi",
			locationEndOfList,
		}, "101-102:a 102-102:b 2001-2002:c 3001-3002: 0-0:d 1000-2000:e 2000-2004:f 5-6:g 7-9:hi "},
		{4, true, []any{
			locationStartxLength, 1, word{4, 4}, word{2, 1}, "a", locationStartxEndx, 0, 1, word{2, 1}, "b", locationEndOfList,
		}, "2000-2004:a 1000-2000:b "},
		{2, false, []any{
			address(0), address(2), word{2, 1}, "a",
			address(1<<64 - 1), address(0x3000), address(1), address(1), word{2, 2}, "bc",
			address(0), address(0),
		}, "100-102:a 3001-3001:bc "},
	}
}

func TestLocationLists(t *testing.T) {
	t.Parallel()
	for _, order := range []binio.Order{binio.Little, binio.Big} {
		for _, sample := range sampleLists() {
			list, got := encode(order, sample.items...), ""
			c := onList(t, order, sample.version, sample.split, list)
			for _, l := range c.AppendLocations(nil, 0) {
				got += fmt.Sprintf("%x-%x:%s ", l.Low, l.High, l.Expr)
			}
			if got != sample.want || c.Err() != nil {
				t.Errorf("version %d, %s: got %s (%v), want %s", sample.version, order, got, c.Err(), sample.want)
			}
			for length := range list {
				c := onList(t, order, sample.version, sample.split, list[:length])
				if got := c.AppendLocations(nil, 0); len(got) > 0 || c.Err() == nil {
					t.Errorf("version %d, cut at %d: got %v (%v)", sample.version, length, got, c.Err())
				}
			}
		}
	}
}

func TestLocationAt(t *testing.T) {
	t.Parallel()
	locations := onList(t, binio.Little, 5, false, encode(binio.Little, sampleLists()[0].items...)).AppendLocations(nil, 0)
	for pc, want := range map[uint64]string{0x101: "a", 0x102: "d", 0x3001: "", 0x1fff: "e", 8: "hi"} {
		if got := LocationAt(locations, pc).Expr; string(got) != want {
			t.Errorf("at %#x: got %q, want %q", pc, got, want)
		}
	}
}

func TestLocationAtEntry(t *testing.T) {
	t.Parallel()
	locations := []Location{{Range: Range{4, 4}, Expr: []byte("passed")}, {Range: Range{4, 8}, Expr: []byte("changed")}}
	for entry, want := range map[uint64]string{4: "passed", 6: "changed", 8: ""} {
		if got := LocationAtEntry(locations, entry).Expr; string(got) != want {
			t.Errorf("at %#x: got %q, want %q", entry, got, want)
		}
	}
}

func TestPlaces(t *testing.T) {
	t.Parallel()
	c := onList(t, binio.Little, 5, false, nil)
	for expr, want := range map[string]string{ // piece, size, kind, register, offset
		"\x53":             "[{0 0 0 3 0}]",
		"\x90\x40":         "[{0 0 0 64 0}]",
		"\x77\x78":         "[{0 0 1 7 -8}]",
		"\x92\x21\x04\x9f": "[{0 0 0 33 4}]",
		"\x91\x68":         "[{0 0 2 0 -24}]",
		"\x91\x68\x9f":     "[]", // the address of a slot
		"\x77\x08\x06":     "[]",
		"\x53\xf0":         "[]", // not yet initialized
		"\x91":             "[]",
		"\x53\x93\x08\x30\x9f\x93\x08\x91\x68\x93\x04": "[{0 8 0 3 0} {16 4 2 0 -24}]",
		"\x93\x04\x51\x93\x04":                         "[{4 4 0 1 0}]",
		"\x08\x93\x9f\x93\x04\x51\x93\x04":             "[{4 4 0 1 0}]", // an operand that looks like a piece
		"\xa3\x01\x55\x9f\x93\x08\x51\x93\x08":         "[{8 8 0 1 0}]",
		"\x50\x9d\x20\x08\x51\x9d\x20\x00":             "[{4 4 0 1 0}]",
		"\x50\x9d\x03\x00\x51\x93\x04":                 "[]",
		"\x50\x93\x04\xee\x93\x04\x51\x93\x04":         "[{0 4 0 0 0}]", // an unknown operation
		"\x50\x93\x04\x51":                             "[{0 4 0 0 0}]",
	} {
		if got := fmt.Sprint(c.AppendPlaces(nil, []byte(expr))); got != want {
			t.Errorf("%x: got %s, want %s", expr, got, want)
		}
	}
}

func FuzzLocations(f *testing.F) {
	for _, sample := range sampleLists() {
		f.Add(encode(binio.Little, sample.items...), sample.version, sample.split)
	}
	f.Add([]byte("\x05\x09\xa3\x01\x55\x9f\x93\x08\x51\x93\x08\x00"), uint8(5), false)
	f.Fuzz(func(t *testing.T, lists []byte, version uint8, split bool) {
		c := onList(t, binio.Little, 2+(version-2)%4, split, lists)
		locations := c.AppendLocations(nil, 0)
		if _, placed := errors.AsType[*binio.Error](c.Err()); c.Err() != nil && (!placed || len(locations) > 0) {
			t.Errorf("%d locations, with the error %v", len(locations), c.Err())
		}
		for _, l := range locations {
			end := int64(0)
			for _, p := range c.AppendPlaces(nil, l.Expr) {
				if p.Piece < end || p.Size < 0 {
					t.Errorf("%x: the piece %v overlaps the one before", l.Expr, p)
				}
				end = p.Piece + p.Size
			}
		}
	})
}

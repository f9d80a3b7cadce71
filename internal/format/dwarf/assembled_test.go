package dwarf

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
)

// word is an integer in the unit's byte order.
type word struct {
	width int
	value uint64
}

// encode takes a word as it says, an int as a ULEB and a string as raw bytes.
func encode(order binio.Order, items ...any) []byte {
	w := binio.Writer{Order: order}
	for _, item := range items {
		switch item := item.(type) {
		case word:
			w.Uint(item.width, item.value)
		case int:
			w.ULEB(uint64(item))
		case string:
			w.Data = append(w.Data, item...)
		}
	}
	return w.Data
}

// assemble returns one DWARF 5 unit, whose first entry is at offset 12.
func assemble(order binio.Order, abbrevs, entries []any) *Sections {
	body := encode(order, entries...)
	return &Sections{
		Order:      order,
		Abbrev:     encode(order, abbrevs...),
		Info:       encode(order, word{4, uint64(8 + len(body))}, word{2, 5}, 1, 8, word{4, 0}, string(body)),
		Str:        []byte("zero\x00one\x00"),
		LineStr:    []byte("line\x00"),
		StrOffsets: encode(order, word{4, 0}, word{4, 5}),
		Addr:       encode(order, word{8, 0x1000}, word{8, 0x2000}),
	}
}

// describe reads a value through whichever method takes it.
func describe(c *Cursor, f Field) string {
	if n, ok := c.Signed(f); ok {
		return fmt.Sprint(n)
	} else if b, ok := c.Block(f); ok {
		return fmt.Sprintf("block %s", b)
	} else if a, ok := c.Address(f); ok {
		return fmt.Sprintf("address %#x", a)
	} else if s := c.String(f); s != "" {
		return s
	} else if c.get(f).class == classFlag {
		return fmt.Sprint(c.Flag(f))
	}
	target, _ := c.Ref(f)
	return fmt.Sprint("ref ", target)
}

func TestForms(t *testing.T) {
	t.Parallel()
	type items = []any
	for name, test := range map[string]struct {
		form, value items
		want        string
	}{
		"data2":             {items{0x05}, items{word{2, 0xfffe}}, "65534"},
		"data4":             {items{0x06}, items{word{4, 0xfffffffe}}, "-2"},
		"data8":             {items{0x07}, items{word{8, 1 << 40}}, "1099511627776"},
		"data16":            {items{0x1e}, items{"0123456789abcdef"}, "block 0123456789abcdef"},
		"udata":             {items{0x0f}, items{300}, "300"},
		"sdata":             {items{0x0d}, items{"\x80\x7f"}, "-128"},
		"implicit_const":    {items{0x21, "\x7e"}, nil, "-2"},
		"flag":              {items{0x0c}, items{0}, "false"},
		"flag_present":      {items{0x19}, nil, "true"},
		"block":             {items{0x09}, items{2, "ab"}, "block ab"},
		"block2":            {items{0x03}, items{word{2, 2}, "ab"}, "block ab"},
		"block4":            {items{0x04}, items{word{4, 2}, "ab"}, "block ab"},
		"line_strp":         {items{0x1f}, items{word{4, 0}}, "line"},
		"strx":              {items{0x1a}, items{1}, "one"},
		"strx3":             {items{0x27}, items{word{3, 1}}, "one"},
		"GNU_str_index":     {items{0x1f02}, items{1}, "one"},
		"LLVM_addrx_offset": {items{0x2001}, items{1, word{4, 0x34}}, "address 0x2034"},
		"addrx3":            {items{0x2b}, items{word{3, 1}}, "address 0x2000"},
		"ref1":              {items{0x11}, items{12}, "ref 12"},
		"ref2":              {items{0x12}, items{word{2, 12}}, "ref 12"},
		"ref8":              {items{0x14}, items{word{8, 12}}, "ref 12"},
		"ref_udata":         {items{0x15}, items{"\x8c\x00"}, "ref 12"},
		"indirect":          {items{0x16}, items{0x05, word{2, 7}}, "7"},
		"indirect twice":    {items{0x16}, items{0x16, 0x08, "text\x00"}, "text"},
		"indirect flag":     {items{0x16}, items{0x19}, "true"},
		"indirect implicit": {items{0x16}, items{0x21, "\x7e"}, "-2"},
	} {
		for _, order := range []binio.Order{binio.Little, binio.Big} {
			// The last eight bytes of a unit are read by other code than the rest.
			for _, padding := range []string{"", strings.Repeat("\x00", 8)} {
				abbrevs := slices.Concat(items{1, 0x11, 0, int(AttrName)}, test.form, items{int(AttrCount), 0x0b, 0, 0, 0})
				unit := open(t, assemble(order, abbrevs, slices.Concat(items{1}, test.value, items{42, padding}))).Units[0]
				both, skipping := NewCursor(AttrCount, AttrName), NewCursor(AttrCount)
				for _, c := range []*Cursor{both, skipping} {
					c.Start(unit)
					c.Next()
					c.Decode()
					if describe(c, 0) != "42" || c.Err() != nil {
						t.Errorf("%s, %s: the next value is %s (%v)", name, order, describe(c, 0), c.Err())
					}
				}
				if got := describe(both, 1); got != test.want {
					t.Errorf("%s, %s: got %s, want %s", name, order, got, test.want)
				}
			}
		}
	}
}

func TestSparseAbbreviationCodes(t *testing.T) {
	t.Parallel()
	compare(t, assemble(binio.Little,
		[]any{1, 0x11, 1, 0, 0, 70000, 0x13, 1, 3, 8, 0, 0, 2, 0x0d, 0, 0, 0, 200, 0x24, 0, 0, 0, 0},
		[]any{1, 70000, "s\x00", 2, 0, 200, 0}))
}

func TestRangeLists(t *testing.T) {
	t.Parallel()
	for _, order := range []binio.Order{binio.Little, binio.Big} {
		s := assemble(order, []any{1, 0x11, 0, int(AttrLowPC), 0x01, int(AttrRanges), 0x17, 0, 0, 0}, []any{1, word{8, 0x100}, word{4, 0}})
		s.RngLists = encode(order,
			rangeOffsetPair, 1, 2,
			rangeBaseAddressx, 1, rangeOffsetPair, 1, 2,
			rangeBaseAddress, word{8, 0x3000}, rangeOffsetPair, 1, 2,
			rangeStartxEndx, 0, 1,
			rangeStartxLength, 1, 4,
			rangeStartEnd, word{8, 5}, word{8, 6},
			rangeStartLength, word{8, 7}, 2,
			rangeEndOfList)
		c := NewCursor()
		c.Start(open(t, s).Units[0])
		c.Next()
		c.Decode()
		want := []Range{{0x101, 0x102}, {0x2001, 0x2002}, {0x3001, 0x3002}, {0x1000, 0x2000}, {0x2000, 0x2004}, {5, 6}, {7, 9}}
		if got := c.AppendRanges(nil); !slices.Equal(got, want) || c.Err() != nil {
			t.Errorf("%s: got %x (%v), want %x", order, got, c.Err(), want)
		}
	}
}

func TestMemberOffset(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"\x23\x80\x01":     "128 true",
		"\x0a\x01\x02\x22": "513 true",
		"\x35\x22\x23\x01": "6 true",
		"\x12\x06\x22":     "0 false", // reads memory, as for a virtual base
		"\x10\x05":         "0 false",
		"\x23\x80":         "0 false",
	} {
		c := NewCursor(AttrDataMemberLocation)
		c.Start(open(t, assemble(binio.Little, []any{1, 0x0d, 0, 0x38, 0x18, 0, 0}, []any{1, len(expr), expr})).Units[0])
		c.Next()
		c.Decode()
		if fmt.Sprint(c.MemberOffset(0)) != want {
			t.Errorf("%x: got %s, want %s", expr, fmt.Sprint(c.MemberOffset(0)), want)
		}
	}
}

func TestErrorsGiveSectionAndOffset(t *testing.T) {
	t.Parallel()
	one := func(attr Attr, form int, value ...any) *Sections {
		return assemble(binio.Little, []any{1, 0x11, 0, int(attr), form, 0, 0, 0}, append([]any{1}, value...))
	}
	patched := func(at int, b byte) *Sections {
		s := one(AttrName, 0x0b, 0)
		s.Info[at] = b
		return s
	}
	inTypes := one(AttrName, 0x0b, 0)
	inTypes.Types = encode(binio.Little, word{4, 20}, word{2, 4}, word{4, 0}, 8, word{8, 1}, word{4, 23}, 9)
	const entry = ".debug_info at offset 0xc: "
	for _, test := range []struct {
		sections *Sections
		want     string
	}{
		{patched(0, 99), ".debug_info at offset 0x0: a unit of 99 bytes"},
		{patched(4, 6), ".debug_info at offset 0x0: DWARF version 6"},
		{patched(6, 9), ".debug_info at offset 0xc: unknown unit type"},
		{patched(7, 9), ".debug_info at offset 0x0: addresses of 9 bytes"},
		{patched(8, 99), ".debug_abbrev at offset 0x63: beyond the end"},
		{patched(12, 2), entry + "abbreviation 2 does not exist"},
		{inTypes, ".debug_types at offset 0x17: abbreviation 9"},
		{one(AttrName, 0x7f), ".debug_abbrev at offset 0x5: unknown attribute form 0x7f"},
		{one(AttrName, 0x16, 0x7f), entry + "unknown attribute form 0x7f"},
		{one(AttrName, 0x08, "endless"), entry + "an entry runs past"},
		{one(AttrLocation, 0x18, 100), entry + "an entry runs past"},
		{one(AttrProducer, 0x07, 1), entry + "an entry runs past"},
		{one(AttrName, 0x0e, word{4, 99}), entry + "there is no string at offset 0x63 of .debug_str"},
		{one(AttrName, 0x1a, 1<<30), entry + "there is no entry 1073741824"},
		{one(AttrName, 0x1f21, word{4, 0}), entry + "refers to a supplementary"},
		{one(AttrType, 0x11, 99), entry + "a reference points outside its unit"},
		{one(AttrType, 0x10, word{4, 99}), entry + "a reference points outside .debug_info"},
		{one(AttrType, 0x20, word{8, 1}), entry + "the type unit with signature"},
		{one(AttrType, 0x0b, 1), entry + "an attribute that should be a reference"},
		{one(AttrRanges, 0x17, word{4, 9}), ".debug_rnglists at offset 0x9: beyond the end"},
	} {
		d, err := New(test.sections)
		if err == nil {
			_, err = newWalker().walk(d)
		}
		if err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestPaddingBetweenUnits(t *testing.T) {
	t.Parallel()
	s := assemble(binio.Little, []any{1, 0x11, 0, 0, 0, 0}, []any{1})
	unit := s.Info
	s.Info = slices.Concat(unit, make([]byte, 8), unit)
	d := open(t, s)
	if len(d.Units) != 2 || d.UnitAt(12) != d.Units[0] || d.UnitAt(13) != nil || d.UnitAt(21) != d.Units[1] || d.UnitAt(34) != nil {
		t.Errorf("wrong units: %v", d.Units)
	}
	if got := d.Between(21, 34); !bytes.Equal(got, unit) || d.Between(5, 4) != nil {
		t.Errorf("Between gives %x", got)
	}
}

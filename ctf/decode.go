package ctf

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// DecodeOptions is what CTF leaves to the ELF file around it.
type DecodeOptions struct {
	// PointerSize is in bytes. If it is 0, pointers have no size.
	PointerSize int
	// SymbolNames is the string table of the ELF symbols, which some writers
	// take names from.
	SymbolNames []byte
}

// Decode reads the bytes of a CTF section. The result shares no memory with them.
func Decode(data []byte, options DecodeOptions) (*File, error) {
	c, err := ctfwire.Unpack(data)
	if err != nil {
		return nil, err
	}
	f := &File{Version: int(c.Version), BigEndian: c.Order == binio.Big, Compressed: c.Flags&ctfwire.FlagCompressed != 0}
	d := decoder{
		Reader: binio.Reader{Order: c.Order, Section: "CTF"},
		Widths: ctfwire.WidthsOf(f.Version),
		names:  ctfwire.NewNames(c.Strings(), options.SymbolNames),
	}
	f.ParentName, f.ParentLabel = d.names.At(&d.Reader, c.ParentName), d.names.At(&d.Reader, c.ParentLabel)
	f.Types = ctype.New(options.PointerSize)
	if f.ParentName != "" || f.ParentLabel != "" {
		f.Types = ctype.NewChild(options.PointerSize)
	}
	for d.enter(c.Body, c.LabelOffset, c.ObjectOffset); d.Len() > 0; {
		f.Labels = append(f.Labels, Label{Name: d.name(), Last: ctype.ID(d.Widen(d.Uint32()))})
	}
	for d.enter(c.Body, c.ObjectOffset, c.FunctionOffset); d.Len() > 0; {
		f.Objects = append(f.Objects, d.id())
	}
	for d.enter(c.Body, c.FunctionOffset, c.TypeOffset); d.Len() > 0; {
		f.Functions = append(f.Functions, d.functionEntry())
	}
	d.enter(c.Body, c.TypeOffset, c.StringOffset)
	for f.Types.Grow(d.Len() / typicalRecordSize); d.Len() > 0; {
		f.Types.Add(d.typeRecord())
		if uint32(f.Types.Len()) >= d.ChildBit {
			d.Failf("more types than version %d can number", f.Version)
		}
	}
	if d.Err != nil {
		return nil, d.Err
	}
	mendOpenBSD(f.Types)
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("damaged CTF: %w", err)
	}
	return f, nil
}

const typicalRecordSize = 22

type decoder struct {
	binio.Reader
	ctfwire.Widths
	names ctfwire.Names
}

// enter limits reading to one part of the body.
func (d *decoder) enter(body []byte, start, end uint32) {
	if d.Err == nil {
		d.Data, d.Pos = body[:end], int(start)
	}
}

func (d *decoder) word() uint32 { return uint32(d.Uint(d.Word)) }
func (d *decoder) id() ctype.ID { return ctype.ID(d.Widen(d.word())) }
func (d *decoder) name() string { return d.names.At(&d.Reader, d.Uint32()) }

// count returns vlen if that many items of at least the given size can follow, else 0.
func (d *decoder) count(vlen uint32, itemSize int) int {
	if int(vlen) > d.Len()/itemSize {
		d.Truncated()
		return 0
	}
	return int(vlen)
}

func (d *decoder) functionEntry() ctype.Type {
	info := d.Info(d.word())
	if info.Kind == 0 && info.Vlen == 0 {
		return ctype.Type{}
	}
	if ctype.Kind(info.Kind) != ctype.Function {
		d.Failf("a function entry is of kind %d", info.Kind)
	}
	t := ctype.Type{Kind: ctype.Function, Ref: d.id()}
	d.params(&t, info.Vlen)
	return t
}

func (d *decoder) params(t *ctype.Type, vlen uint32) {
	n := d.count(vlen, d.Word)
	t.Params = slices.Grow(t.Params, n)
	for i := range n {
		if id := d.id(); id == ctype.None && i == n-1 {
			t.Variadic = true
		} else {
			t.Params = append(t.Params, id)
		}
	}
}

func (d *decoder) typeRecord() ctype.Type {
	name, info, third := d.name(), d.Info(d.word()), d.word()
	t := ctype.Type{Name: name, Kind: ctype.Kind(info.Kind), Hidden: !info.Root}
	readByteOrder(&t)
	size := uint64(third)
	if third == d.Sentinel {
		size = uint64(d.Uint32())<<32 | uint64(d.Uint32())
	}
	switch t.Kind {
	case ctype.Unknown:
	case ctype.Integer, ctype.Float:
		d.number(&t, size)
	case ctype.Pointer, ctype.Typedef, ctype.Volatile, ctype.Const, ctype.Restrict:
		t.Ref = ctype.ID(d.Widen(third))
	case ctype.Array:
		t.Ref, t.Index, t.Count = d.id(), d.id(), uint64(d.Uint32())
	case ctype.Function:
		t.Ref = ctype.ID(d.Widen(third))
		d.params(&t, info.Vlen)
		if d.Word == 2 && info.Vlen%2 == 1 {
			d.Uint16()
		}
	case ctype.Struct, ctype.Union:
		t.Size = size
		d.members(&t, info.Vlen)
	case ctype.Enum:
		t.Size = size
		n := d.count(info.Vlen, 8)
		t.Enumerators = slices.Grow(t.Enumerators, n)
		for range n {
			t.Enumerators = append(t.Enumerators, ctype.Enumerator{Name: d.name(), Value: int64(int32(d.Uint32()))})
		}
	case ctype.Forward:
		// The Sun lineage writes 0 for every tag.
		t.Tag = ctype.Struct
		if third == uint32(ctype.Union) || third == uint32(ctype.Enum) {
			t.Tag = ctype.Kind(third)
		}
	default:
		d.Failf("unknown kind of type %d", info.Kind)
	}
	return t
}

func (d *decoder) number(t *ctype.Type, size uint64) {
	encoding := ctfwire.EncodingOf(d.Uint32())
	t.Size, t.BitOffset, t.Bits = size, encoding.Offset, encoding.Bits
	if t.Kind == ctype.Integer {
		t.Flags = ctype.IntFlags(encoding.Format)
	} else {
		t.Format = ctype.FloatFormat(encoding.Format)
	}
}

// mendOpenBSD corrects the one writer that gives the sizes of numbers in bits.
// It is told by that, and by its having no root types. It writes no children
// and no bit-fields, where a four-bit int would pass for one of its numbers.
func mendOpenBSD(g *ctype.Graph) {
	if g.IsChild() {
		return
	}
	isNumber := func(t *ctype.Type) bool { return t.Kind == ctype.Integer || t.Kind == ctype.Float }
	for _, t := range g.All() {
		if !t.Hidden || (isNumber(t) && (t.Size != uint64(t.Bits) || t.Bits%8 != 0)) {
			return
		}
	}
	for _, t := range g.All() {
		if isNumber(t) {
			t.Size /= 8
		}
	}
}

func (d *decoder) members(t *ctype.Type, vlen uint32) {
	n := d.count(vlen, 4+2*d.Word)
	t.Members = slices.Grow(t.Members, n)
	for range n {
		m := ctype.Member{Name: d.name(), Type: d.id()}
		if t.Size < d.LongStruct {
			m.Offset = uint64(d.word())
		} else {
			d.Bytes(uint64(4 - d.Word))
			m.Offset = uint64(d.Uint32())<<32 | uint64(d.Uint32())
		}
		t.Members = append(t.Members, m)
	}
}

package ctf

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
)

// Encode returns the bytes of a CTF section. It changes no value to make it
// fit, but fails with [ErrDoesNotFit].
//
// In version 2, padding may add one unknown entry to the end of Functions.
func (f *File) Encode() ([]byte, error) {
	if f.Types == nil {
		return nil, errors.New("the file has no type graph")
	}
	if f.Types.IsChild() != (f.ParentName != "" || f.ParentLabel != "") {
		return nil, errors.New("a child graph, and no other, must name its parent")
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	switch f.Version {
	case 0:
		if data, err := f.encodeAs(2); !errors.Is(err, ErrDoesNotFit) {
			return data, err
		}
		return f.encodeAs(3)
	case 2, 3:
		return f.encodeAs(f.Version)
	}
	return nil, fmt.Errorf("CTF version %d is not 2 or 3", f.Version)
}

func (f *File) encodeAs(version int) ([]byte, error) {
	e := encoder{Widths: ctfwire.WidthsOf(version), version: version, strings: []byte{0}}
	if _, ok := e.Narrow(uint32(f.Types.Last())); !ok {
		e.overflow("a total of %d types", f.Types.Len())
		return nil, e.err
	}
	if f.BigEndian {
		e.Order = binio.Big
	}
	e.offsets = make(map[string]uint32, 2*f.Types.Len())
	e.Data = make([]byte, 0, 2*typicalRecordSize*f.Types.Len())
	h := ctfwire.Header{Order: e.Order, Version: uint8(version), ParentLabel: e.intern(f.ParentLabel), ParentName: e.intern(f.ParentName)}
	if f.Compressed {
		h.Flags = ctfwire.FlagCompressed
	}
	for _, label := range f.Labels {
		e.name(label.Name)
		e.Uint32(e.narrow(label.Last))
	}
	h.ObjectOffset = uint32(len(e.Data))
	for _, id := range f.Objects {
		e.id(id)
	}
	h.FunctionOffset = uint32(len(e.Data))
	for i := range f.Functions {
		e.functionEntry(&f.Functions[i])
	}
	e.Align(4)
	h.TypeOffset = uint32(len(e.Data))
	for _, t := range f.Types.All() {
		e.typeRecord(t)
	}
	h.StringOffset, h.StringLength = uint32(len(e.Data)), uint32(len(e.strings))
	if total := uint64(len(e.Data)) + uint64(len(e.strings)); total > math.MaxInt32 {
		e.overflow("a total of %d bytes", total)
	}
	if e.err != nil {
		return nil, e.err
	}
	return (&ctfwire.Container{Header: h, Body: append(e.Data, e.strings...)}).Pack(), nil
}

type encoder struct {
	binio.Writer
	ctfwire.Widths
	version int
	strings []byte
	offsets map[string]uint32
	err     error
}

func (e *encoder) failf(format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf(format, args...)
	}
}

func (e *encoder) overflow(format string, args ...any) {
	if e.err == nil {
		e.failf("%s %w in CTF version %d", fmt.Sprintf(format, args...), ErrDoesNotFit, e.version)
	}
}

func (e *encoder) intern(s string) uint32 {
	if s == "" {
		return 0
	}
	offset, ok := e.offsets[s]
	if !ok {
		if strings.IndexByte(s, 0) >= 0 {
			e.failf("the name %q has a NUL in it", s)
		}
		offset = uint32(len(e.strings))
		e.offsets[s] = offset
		e.strings = append(append(e.strings, s...), 0)
	}
	return offset
}

func (e *encoder) narrow(id ctype.ID) uint32 {
	narrow, ok := e.Narrow(uint32(id))
	if !ok {
		e.overflow("type ID %d", id&^ctype.ChildBase)
	}
	return narrow
}

func (e *encoder) name(s string)  { e.Uint32(e.intern(s)) }
func (e *encoder) word(v uint32)  { e.Uint(e.Word, uint64(v)) }
func (e *encoder) id(id ctype.ID) { e.word(e.narrow(id)) }

func (e *encoder) info(t *ctype.Type, root bool) {
	vlen, items := 0, ""
	switch t.Kind {
	case ctype.Function:
		vlen, items = len(t.Params), "parameters"
		if t.Variadic {
			vlen++
		}
	case ctype.Struct, ctype.Union:
		vlen, items = len(t.Members), "members"
	case ctype.Enum:
		vlen, items = len(t.Enumerators), "enumerators"
	}
	if vlen > int(e.MaxVlen) {
		e.overflow("%s with %d %s", title(t), vlen, items)
	}
	e.word(e.InfoWord(ctfwire.Info{Kind: uint8(t.Kind), Root: root, Vlen: uint32(vlen)}))
}

func title(t *ctype.Type) string {
	if t.Name == "" {
		return "an anonymous " + t.Kind.String()
	}
	return t.Kind.String() + " " + t.Name
}

func (e *encoder) functionEntry(t *ctype.Type) {
	if t.Kind != ctype.Function {
		e.word(0)
		return
	}
	e.info(t, false)
	e.signature(t)
}

func (e *encoder) signature(t *ctype.Type) {
	e.id(t.Ref)
	for _, id := range t.Params {
		e.id(id)
	}
	if t.Variadic {
		e.id(ctype.None)
	} else if n := len(t.Params); n > 0 && t.Params[n-1] == ctype.None {
		e.failf("a last parameter of no type would read as an ellipsis")
	}
}

func (e *encoder) size(size uint64) {
	if size < uint64(e.Sentinel) {
		e.word(uint32(size))
		return
	}
	e.word(e.Sentinel)
	e.split(size)
}

// split writes a 64-bit value as two words, the high one first in either byte order.
func (e *encoder) split(v uint64) {
	e.Uint32(uint32(v >> 32))
	e.Uint32(uint32(v))
}

func (e *encoder) typeRecord(t *ctype.Type) {
	e.name(storedName(t))
	e.info(t, !t.Hidden && !t.Reversed)
	switch t.Kind {
	case ctype.Unknown:
		e.word(0)
	case ctype.Integer:
		e.number(t, uint8(t.Flags))
	case ctype.Float:
		e.number(t, uint8(t.Format))
	case ctype.Pointer, ctype.Typedef, ctype.Volatile, ctype.Const, ctype.Restrict:
		e.id(t.Ref)
	case ctype.Array:
		if t.Count > math.MaxUint32 {
			e.overflow("an array of %d elements", t.Count)
		}
		e.word(0) // readers work the size out from the element
		e.id(t.Ref)
		e.id(t.Index)
		e.Uint32(uint32(t.Count))
	case ctype.Function:
		e.signature(t)
		e.Align(4)
	case ctype.Struct, ctype.Union:
		e.members(t)
	case ctype.Enum:
		e.enumerators(t)
	case ctype.Forward:
		e.word(uint32(t.Tag))
	}
}

func (e *encoder) number(t *ctype.Type, encoding uint8) {
	if t.BitOffset > math.MaxUint8 {
		e.overflow("%s at bit offset %d", title(t), t.BitOffset)
	}
	e.size(t.Size)
	e.Uint32(uint32(encoding)<<24 | uint32(t.BitOffset)<<16 | uint32(t.Bits))
}

func (e *encoder) members(t *ctype.Type) {
	e.size(t.Size)
	for _, m := range t.Members {
		e.name(m.Name)
		e.id(m.Type)
		if t.Size >= e.LongStruct {
			e.Align(4)
			e.split(m.Offset)
			continue
		}
		if m.Offset > uint64(e.Sentinel) {
			e.overflow("member %s of %s at bit %d", m.Name, title(t), m.Offset)
		}
		e.word(uint32(m.Offset))
	}
}

func (e *encoder) enumerators(t *ctype.Type) {
	e.size(t.Size)
	for _, item := range t.Enumerators {
		value, ok := ctfwire.EnumeratorValue(item.Value, t.Size)
		if !ok {
			e.overflow("enumerator %s = %#x", item.Name, item.Value)
		}
		e.name(item.Name)
		e.Uint32(uint32(value))
	}
}

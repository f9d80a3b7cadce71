package gnuctf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfwire"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// Header is the first 52 bytes of a dictionary, less its names. Offsets count
// from its end, after inflating.
type Header struct {
	Order          binio.Order
	Version, Flags uint8

	LabelOffset, ObjectOffset, FunctionOffset uint32
	ObjectIndexOffset, FunctionIndexOffset    uint32
	VariableOffset, TypeOffset                uint32
	StringOffset, StringLength                uint32
}

// The flags of a header.
const (
	FlagCompressed    = 1
	flagFunctionTypes = 2 // function entries are type IDs
	flagDynamicNames  = 8 // external names are in .dynstr
	knownFlags        = 0x1f
)

const storedVersion = 4 // which GNU calls version 3

// inflateBudget holds all the members of an archive to one limit.
type inflateBudget struct {
	packed int
	spent  uint64
}

func decodeDict(data []byte, around *surroundings, parent *ctype.Graph, budget *inflateBudget) (*Dict, error) {
	d := &Dict{}
	body, nameRefs, err := d.unpack(data, budget)
	if err != nil {
		return nil, err
	}
	table := around.static
	if d.Flags&flagDynamicNames != 0 {
		table = around.dynamic
	}
	d.Strings = slices.Clone(body[d.StringOffset:])
	r := &decoder{Reader: binio.Reader{Order: d.Order, Section: "GNU CTF"}, body: body, names: ctfwire.NewNames(d.Strings, table.names)}
	d.ParentLabel, d.ParentName, d.Source = r.nameAt(nameRefs[0]), r.nameAt(nameRefs[1]), r.nameAt(nameRefs[2])
	d.Objects = r.entries(d.ObjectOffset, d.FunctionOffset, d.ObjectIndexOffset, d.FunctionIndexOffset)
	if d.Flags&flagFunctionTypes != 0 { // no released compiler wrote the older form
		d.Functions = r.entries(d.FunctionOffset, d.ObjectIndexOffset, d.FunctionIndexOffset, d.VariableOffset)
	}
	for r.enter(d.VariableOffset, d.TypeOffset); r.Len() > 0; {
		d.Variables = append(d.Variables, Entry{r.name(), r.id()})
	}
	d.Types = ctype.New(around.pointerSize)
	if d.ParentName != "" {
		d.Types = ctype.NewChild(around.pointerSize)
		if parent == nil {
			return nil, fmt.Errorf("its parent %q is missing", d.ParentName)
		}
	}
	for r.enter(d.TypeOffset, d.StringOffset); r.Len() > 0; {
		d.Types.Add(r.typeRecord(d.Types.Len()))
	}
	if r.Err != nil {
		return nil, r.Err
	}
	if err := d.check(parent); err != nil {
		return nil, fmt.Errorf("damaged GNU CTF: %w", err)
	}
	sizeSlices(d.Types, r.slices)
	if d.ObjectIndexOffset == d.FunctionIndexOffset {
		d.nameObjects(&table)
	}
	if d.FunctionIndexOffset == d.VariableOffset {
		nameInTurn(d.Functions, table.functions)
	}
	return d, nil
}

func (d *Dict) unpack(data []byte, budget *inflateBudget) (body []byte, nameRefs [3]uint32, err error) {
	var ok bool
	d.Order, ok = ctfwire.OrderOf(data, Magic)
	if !ok {
		return nil, nameRefs, ctfwire.ErrNotCTF
	}
	r := binio.Reader{Data: data, Pos: 2, Order: d.Order}
	d.Version, d.Flags = r.Uint8(), r.Uint8()
	nameRefs = [3]uint32{r.Uint32(), r.Uint32(), r.Uint32()}
	inOrder, previous := true, uint32(0)
	for _, offset := range []*uint32{
		&d.LabelOffset, &d.ObjectOffset, &d.FunctionOffset, &d.ObjectIndexOffset,
		&d.FunctionIndexOffset, &d.VariableOffset, &d.TypeOffset, &d.StringOffset,
	} {
		*offset = r.Uint32()
		inOrder, previous = inOrder && *offset >= previous, *offset
	}
	d.StringLength = r.Uint32()
	size := uint64(d.StringOffset) + uint64(d.StringLength)
	budget.spent += size
	switch {
	case r.Err != nil:
		err = errors.New("the GNU CTF header is truncated")
	case d.Version != storedVersion:
		err = fmt.Errorf("GNU CTF version %d is %w", int(d.Version)-1, binio.ErrUnsupported)
	case d.Flags&^knownFlags != 0:
		err = fmt.Errorf("the GNU CTF header has unknown flags %#02x", d.Flags)
	case !inOrder:
		err = errors.New("the GNU CTF header is damaged: its parts are out of order")
	case d.Flags&FlagCompressed != 0:
		err = inflate.Check(budget.packed, budget.spent)
	}
	if err != nil {
		return nil, nameRefs, err
	}
	body, rest, err := ctfwire.ReadBody(data[r.Pos:], size, d.Flags&FlagCompressed != 0)
	if err == nil && followedByAnother(rest) {
		err = ctfwire.ErrConcatenated
	}
	return body, nameRefs, err
}

func (d *Dict) check(parent *ctype.Graph) error {
	check := d.Types.Check
	if d.Types.IsChild() {
		check = func() error { return d.Types.SetParent(parent) }
	}
	if err := check(); err != nil {
		return err
	}
	for _, e := range slices.Concat(d.Objects, d.Functions, d.Variables) {
		if !d.Types.CanName(e.Type) {
			return fmt.Errorf("symbol %q has type %d, which does not exist", e.Name, e.Type&^ctype.ChildBase)
		}
	}
	return nil
}

// entries reads a part and the names in its index, if it has one.
func (r *decoder) entries(start, end, indexStart, indexEnd uint32) []Entry {
	var entries []Entry
	for r.enter(start, end); r.Len() > 0; {
		entries = append(entries, Entry{Type: r.id()})
	}
	r.enter(indexStart, indexEnd)
	for i := range entries {
		if indexStart != indexEnd {
			entries[i].Name = r.name()
		}
	}
	return entries
}

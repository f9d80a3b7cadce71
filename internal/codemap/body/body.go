// Package body reads what DWARF says of the inside of a function: its variables, and the calls that it makes.
// It reads only the functions that it is asked for. All addresses are those that the file was linked at.
package body

import (
	"errors"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// The attributes that are read, in the order of newCursor's list.
const (
	fieldName dwarf.Field = iota
	fieldType
	fieldOrigin
	fieldLocation
	fieldConstValue
	fieldDeclaration
	fieldArtificial
	fieldFrameBase
	fieldLowPC
	fieldRanges
	fieldProducer
	fieldByteSize
	fieldEncoding
	fieldCount
	fieldUpperBound
	fieldAllCalls
	fieldAllTailCalls
	fieldReturnPC
	fieldCallPC
	fieldTailCall
	fieldCallOrigin
	fieldCallTarget
	fieldCallValue
	fieldCallDataValue
	fieldCallParameter
	fieldDeclFile
	fieldDeclLine
	fieldPrototyped
	fieldLanguage
)

func newCursor() *dwarf.Cursor {
	return dwarf.NewCursor(
		dwarf.AttrName, dwarf.AttrType, dwarf.AttrAbstractOrigin, dwarf.AttrLocation, dwarf.AttrConstValue, dwarf.AttrDeclaration,
		dwarf.AttrArtificial, dwarf.AttrFrameBase, dwarf.AttrLowPC, dwarf.AttrRanges, dwarf.AttrProducer, dwarf.AttrByteSize,
		dwarf.AttrEncoding, dwarf.AttrCount, dwarf.AttrUpperBound, dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls,
		dwarf.AttrCallReturnPC, dwarf.AttrCallPC, dwarf.AttrCallTailCall, dwarf.AttrCallOrigin, dwarf.AttrCallTarget,
		dwarf.AttrCallValue, dwarf.AttrCallDataValue, dwarf.AttrCallParameter, dwarf.AttrDeclFile, dwarf.AttrDeclLine,
		dwarf.AttrPrototyped, dwarf.AttrLanguage,
	)
}

// mostSteps bounds a chain of origins or of types, and mostDepth the nesting of scopes.
const mostSteps, mostDepth = 32, 1 << 10

// Reader reads the functions of one file, each once. Neither it nor they are safe for concurrent use.
type Reader struct {
	code      *codemap.Map
	units     map[*dwarf.Unit]*Unit
	splits    map[*dwarf.Unit]*debugfile.Split // by skeleton
	functions map[codemap.FunctionEntry]*Function
	variables map[Entry]*Variable
}

// NewReader reads nothing yet.
func NewReader(code *codemap.Map) *Reader {
	return &Reader{
		code: code, units: map[*dwarf.Unit]*Unit{}, splits: map[*dwarf.Unit]*debugfile.Split{},
		functions: map[codemap.FunctionEntry]*Function{}, variables: map[Entry]*Variable{},
	}
}

// Close ends the life of all that was read.
func (r *Reader) Close() {
	for _, split := range r.splits {
		split.Close()
	}
}

// Unit is a unit of DWARF, with a cursor that is kept in it.
type Unit struct {
	*dwarf.Unit
	Name, Producer string

	isC      bool
	reader   *Reader
	cursor   *dwarf.Cursor
	declared map[dwarf.Offset]*Declaration // nil until they are asked for
}

// Entry is an entry of DWARF. The zero Entry is none.
type Entry struct {
	Unit   *Unit
	Offset dwarf.Offset
}

func (r *Reader) unit(raw *dwarf.Unit) *Unit {
	u := r.units[raw]
	if u == nil {
		u = &Unit{Unit: raw, reader: r, cursor: newCursor()}
		r.units[raw] = u
		u.cursor.Start(raw)
		if u.cursor.Next() {
			u.cursor.Decode()
			u.Name, u.Producer = u.cursor.String(fieldName), u.cursor.String(fieldProducer)
			language, _ := u.cursor.Const(fieldLanguage)
			u.isC = dwarf.Language(language).IsC()
		}
	}
	return u
}

// At returns an entry that the unit refers to, which may be in another.
func (u *Unit) At(offset dwarf.Offset) Entry {
	if offset < u.Offset || offset >= u.End() {
		if other := u.Data().UnitAt(offset); other != nil {
			u = u.reader.unit(other)
		}
	}
	return Entry{u, offset}
}

// ref returns the entry that an attribute of the current one names.
func (u *Unit) ref(f dwarf.Field) Entry {
	if offset, ok := u.cursor.Ref(f); ok {
		return u.At(offset)
	}
	return Entry{}
}

// seek moves the unit's cursor to the entry. A fault elsewhere in the unit is forgotten.
func (e Entry) seek() (*dwarf.Cursor, error) {
	c := e.Unit.cursor
	if c.Err() != nil {
		c.Start(e.Unit.Unit)
	}
	if !c.Seek(e.Offset) && c.Err() == nil {
		c.Failf("a reference leads to no entry")
	}
	return c, c.Err()
}

// ErrOnlyLines is the cause given for a function whose debug information leaves out its variables.
var ErrOnlyLines = errors.New("the debug information has only lines (compile with -g, not -g1)")

// FunctionAt returns the function whose code holds an address. If DWARF has none, it fails with dwarf.ErrNoDebugInfo.
func (r *Reader) FunctionAt(address uint64) (*Function, error) {
	at, err := r.code.FunctionEntry(address)
	if err != nil {
		return nil, err
	}
	if f := r.functions[at]; f != nil {
		return f, nil
	}
	u, err := r.pastSkeleton(at.Unit)
	if err != nil {
		return nil, err
	}
	f := &Function{Unit: u, Start: at.Start, Body: at.Body, calls: map[uint64]dwarf.Offset{}, levels: map[uint64][][]*Variable{}}
	if err := f.read(Entry{u, at.Offset}); err != nil {
		return nil, err
	}
	r.functions[at] = f
	return f, nil
}

func (r *Reader) pastSkeleton(raw *dwarf.Unit) (*Unit, error) {
	if split := r.splits[raw]; split != nil {
		return r.unit(split.Unit), nil
	}
	if u := r.units[raw]; u != nil {
		return u, nil
	}
	c := dwarf.NewCursor()
	c.Start(raw)
	if !c.Next() {
		return r.unit(raw), nil
	}
	c.Decode()
	skeleton, isSplit := c.Skeleton()
	if !isSplit {
		return r.unit(raw), nil
	}
	debug, _ := r.code.Program.DWARF() // which the unit is from
	split, err := debug.Split(skeleton)
	if err != nil {
		return nil, err
	}
	r.splits[raw] = split
	return r.unit(split.Unit), nil
}

// IsByGCC reports whether GCC compiled the unit.
func (u *Unit) IsByGCC() bool { return strings.HasPrefix(u.Producer, "GNU ") }

// IsUnoptimized reports whether GCC compiled the unit, and recorded no switch that optimizes.
func (u *Unit) IsUnoptimized() bool {
	return u.IsByGCC() && strings.LastIndex(u.Producer, " -O") == strings.LastIndex(u.Producer, " -O0")
}

// hasOnlyLines goes by the last level among the switches that GCC records.
func (u *Unit) hasOnlyLines() (only bool) {
	for word := range strings.FieldsSeq(u.Producer) {
		switch word {
		case "-g1", "-ggdb1":
			only = true
		case "-g", "-g2", "-g3", "-ggdb", "-ggdb2", "-ggdb3":
			only = false
		}
	}
	return only
}

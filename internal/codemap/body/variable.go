package body

import (
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// Variable is a parameter or variable, with what its origins say of it.
type Variable struct {
	Name                      string
	IsParameter, IsArtificial bool
	Type                      Entry
	// Locations are in terms of Unit. A variable that has neither them nor a Constant was optimized away.
	Locations []dwarf.Location
	Unit      *Unit
	Constant  *Constant

	// IsDeclaration says that it only brings a variable of the file or namespace into scope, as extern does.
	IsDeclaration bool

	root Entry // the last of its origins, or itself
	// Line and file are where it is declared. The file is an index in the line table of declaredIn.
	Line, file uint64
	declaredIn *Unit
}

// IsStatic reports whether it has its value before its declaration is reached: it is a constant, or is not in the frame.
func (v *Variable) IsStatic() bool {
	return v.Constant != nil || (len(v.Locations) == 1 && v.Locations[0].IsDefault && expr.IsStatic(v.Locations[0].Expr))
}

// Constant is a value that never changes: Bytes, or if that is nil a Number.
type Constant struct {
	Bytes      []byte
	Number     uint64
	IsNegative bool
}

// Variable reads the entry as one.
func (e Entry) Variable() (*Variable, error) {
	known := e.Unit.reader.variables
	if v := known[e]; v != nil {
		return v, nil
	}
	v := &Variable{}
	for at, steps := e, 0; at.Unit != nil && steps < mostSteps; steps++ {
		c, err := at.seek()
		if err != nil {
			return nil, err
		}
		v.inherit(at.Unit, c)
		v.root, at = at, at.Unit.ref(fieldOrigin)
		if err := c.Err(); err != nil {
			return nil, err
		}
	}
	known[e] = v
	return v, nil
}

// inherit takes from the current entry what is not yet known.
func (v *Variable) inherit(u *Unit, c *dwarf.Cursor) {
	v.IsParameter = v.IsParameter || c.Tag == dwarf.TagFormalParameter
	v.IsArtificial = v.IsArtificial || c.Flag(fieldArtificial)
	v.IsDeclaration = v.IsDeclaration || c.Flag(fieldDeclaration)
	if v.Name == "" {
		v.Name = strings.Clone(c.String(fieldName))
	}
	if line, hasLine := c.Const(fieldDeclLine); hasLine && v.declaredIn == nil {
		v.file, _ = c.Const(fieldDeclFile)
		v.Line, v.declaredIn = line, u
	}
	if v.Type.Unit == nil {
		v.Type = u.ref(fieldType)
	}
	switch {
	case v.Unit != nil:
	case c.Has(fieldLocation):
		v.Unit, v.Locations = u, c.AppendLocations(nil, fieldLocation)
	case c.Has(fieldConstValue):
		v.Unit, v.Constant = u, readConstant(c)
	}
}

func readConstant(c *dwarf.Cursor) *Constant {
	if n, isNumber := c.Const(fieldConstValue); isNumber {
		return &Constant{Number: n, IsNegative: c.IsSigned(fieldConstValue) && int64(n) < 0}
	}
	if block, isBlock := c.Block(fieldConstValue); isBlock {
		return &Constant{Bytes: block}
	}
	return &Constant{Bytes: append([]byte(c.String(fieldConstValue)), 0)}
}

// Indexed returns an entry of the unit's table of addresses.
func (u *Unit) Indexed(index uint64) (uint64, error) {
	address := u.cursor.IndexedAddress(index)
	return address, u.cursor.Err()
}

// BaseType reads the entry as a number's type, through any typedefs and qualifiers.
func (e Entry) BaseType() (expr.Type, error) {
	for steps := 0; e.Unit != nil && steps < mostSteps; steps++ {
		c, err := e.seek()
		if err != nil {
			return expr.Type{}, err
		}
		if size, isSized := c.Const(fieldByteSize); isSized {
			code, _ := c.Const(fieldEncoding)
			encoding := dwarf.BaseEncoding(code)
			isSigned := encoding == dwarf.EncodingSigned || encoding == dwarf.EncodingSignedChar
			return expr.Type{Size: int(size), IsSigned: isSigned, IsFloat: encoding == dwarf.EncodingFloat}, nil
		}
		e = e.Unit.ref(fieldType)
	}
	return expr.Type{}, expr.ErrOptimizedOut
}

// Bound is how the length of a dimension of an array is found at run time: by Expr, or in a Variable.
// It has neither if the length is fixed or not given.
type Bound struct {
	Unit     *Unit
	Expr     []byte
	Variable Entry
	IsLast   bool // that gives the last index, and not the length
}

// Bounds returns one for each dimension of the arrays that a type is or points to, outermost first.
func (e Entry) Bounds() (bounds []Bound, _ error) {
	for steps := 0; e.Unit != nil && steps < mostSteps; steps++ {
		c, err := e.seek()
		if err != nil {
			return nil, err
		}
		u, isArray := e.Unit, c.Tag == dwarf.TagArrayType
		e = u.ref(fieldType)
		for top := c.Depth; isArray && c.Next() && c.Depth > top; {
			if c.Tag == dwarf.TagSubrangeType {
				bounds = append(bounds, u.readBound())
			}
		}
	}
	return bounds, nil
}

func (u *Unit) readBound() Bound {
	c := u.cursor
	c.Decode()
	b, field := Bound{Unit: u, IsLast: !c.Has(fieldCount)}, fieldCount
	if b.IsLast {
		field = fieldUpperBound
	}
	_, isFixed := c.Const(field)
	if code, isComputed := c.Block(field); isComputed {
		b.Expr = code
	} else if !isFixed {
		b.Variable = u.ref(field)
	}
	return b
}

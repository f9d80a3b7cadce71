package codemap

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
)

// The attributes that are read, in the order of newCursor's list.
const (
	fieldName dwarf.Field = iota
	fieldLinkageName
	fieldAbstractOrigin
	fieldSpecification
	fieldCallFile
	fieldCallLine
	fieldCallColumn
	fieldDiscriminator
	fieldLowPC
	fieldRanges
	fieldSibling
	fieldStmtList
	fieldCompDir
	fieldLanguage
	fieldDeclLine
	fieldDeclaration
	fieldInline
)

func newCursor() *dwarf.Cursor {
	return dwarf.NewCursor(
		dwarf.AttrName, dwarf.AttrLinkageName, dwarf.AttrAbstractOrigin, dwarf.AttrSpecification,
		dwarf.AttrCallFile, dwarf.AttrCallLine, dwarf.AttrCallColumn, dwarf.AttrGNUDiscriminator,
		dwarf.AttrLowPC, dwarf.AttrRanges, dwarf.AttrSibling, dwarf.AttrStmtList, dwarf.AttrCompDir, dwarf.AttrLanguage,
		dwarf.AttrDeclLine, dwarf.AttrDeclaration, dwarf.AttrInline,
	)
}

// decoder turns a unit into a unitTable, in buffers that the next unit reuses.
type decoder struct {
	*dwarfSource
	cursor   *dwarf.Cursor
	program  dwarf.LineProgram
	language dwarf.Language
	wanted   detail

	scopes  []scope
	ranges  []dwarf.Range
	open    []openScope
	unnamed []unnamedScope
	rows    []dwarf.Row
}

type openScope struct {
	index uint32
	depth int
}

// unnamedScope is a scope whose best name may be in the entry that it refers to.
type unnamedScope struct {
	origin dwarf.Offset
	index  uint32
}

func newDecoder(d *dwarfSource) *decoder { return &decoder{dwarfSource: d, cursor: newCursor()} }

func (d *decoder) decode(u *dwarf.Unit, wanted detail) *unitTable {
	t, c := &unitTable{unit: u}, d.cursor
	c.Start(u)
	if !c.Next() {
		t.err = c.Err()
		return t
	}
	c.Decode()
	lineOffset, hasLines := c.SectionOffset(fieldStmtList)
	compDir := c.String(fieldCompDir)
	d.wanted, t.isLTO = wanted, c.String(fieldName) == dwarf.LTOUnitName
	if wanted != linesAlone {
		d.findScopes(t)
	}
	if hasLines {
		t.err = cmp.Or(t.err, d.readLines(t, u, lineOffset, compDir))
	}
	t.dropTwins()
	if t.assembly {
		d.addLabels(t)
	}
	return t
}

// findScopes reads those of the current unit, or of the split one that it stands for.
func (d *decoder) findScopes(t *unitTable) {
	c := d.cursor
	if skeleton, isSplit := c.Skeleton(); !isSplit {
		d.readScopes(t)
	} else if split, err := d.debug.Split(skeleton); err != nil {
		d.readScopes(t) // clang may repeat the inlined calls in the skeleton
		t.err = err
	} else {
		c.Start(split.Unit)
		if c.Next() {
			d.readScopes(t)
		}
		t.err = c.Err()
		for i := range t.scopes {
			t.scopes[i].name = strings.Clone(t.scopes[i].name) // it must outlive the split file
		}
		split.Close()
	}
}

// readScopes starts on the unit's own entry.
func (d *decoder) readScopes(t *unitTable) {
	c := d.cursor
	c.Decode()
	code, _ := c.Const(fieldLanguage)
	d.language = dwarf.Language(code)
	version := c.Unit().Version
	d.scopes, d.ranges, d.open, d.unnamed = d.scopes[:0], d.ranges[:0], d.open[:0], d.unnamed[:0]
	if d.wanted == withDiscarded {
		d.readDefinitions(t)
		return
	}
	deadBelow := -1 // the depth of a discarded function, while inside it
	for c.Next() {
		for len(d.open) > 0 && c.Depth <= d.open[len(d.open)-1].depth {
			d.closeScope()
		}
		if c.Depth <= deadBelow {
			deadBelow = -1
		}
		switch c.Tag {
		case dwarf.TagSubprogram:
			if d.readScope(t) {
				break
			}
			d.noteBodiless(t)
			if deadBelow < 0 {
				deadBelow = c.Depth
			}
		case dwarf.TagInlinedSubroutine:
			// A live function may be nested in a discarded one.
			if len(d.open) > 0 && (deadBelow < 0 || d.open[len(d.open)-1].depth > deadBelow) {
				d.readScope(t)
			}
		case dwarf.TagStructureType, dwarf.TagUnionType:
			if d.language.IsC() { // elsewhere a type may hold code
				c.SkipChildren(fieldSibling)
			}
		case dwarf.TagEnumerationType, dwarf.TagSubroutineType, dwarf.TagArrayType, dwarf.TagCallSite, dwarf.TagGNUCallSite:
			if d.language.IsC() || c.Tag != dwarf.TagEnumerationType {
				c.SkipChildren(fieldSibling)
			}
		}
	}
	for len(d.open) > 0 {
		d.closeScope()
	}
	t.err = cmp.Or(c.Err(), d.nameScopes())
	if t.err != nil {
		// Half a tree would give frames that look whole.
		t.functions = spans{}
		return
	}
	if version < 3 {
		d.widenCallers(t)
	}
	d.nameFromSymbols()
	t.scopes, t.ranges, t.assembly = slices.Clone(d.scopes), slices.Clone(d.ranges), d.language.IsAssembly()
	t.functions.sort()
}

// widenCallers gives each scope the code of the calls inside it. Strict DWARF 2
// has one range for a scope, so gcc names only the first part of a scattered one.
func (d *decoder) widenCallers(t *unitTable) {
	for i := len(d.scopes) - 1; i >= 0; i-- {
		s, first := &d.scopes[i], uint32(len(d.ranges))
		if s.end == uint32(i)+1 { // it has no scopes inside
			continue
		}
		d.ranges = append(d.ranges, d.ranges[s.first:s.first+s.count]...)
		for child := uint32(i) + 1; child < s.end && len(d.ranges) < maxWidenedRanges; child = d.scopes[child].end {
			if inner := &d.scopes[child]; !inner.isFunction {
				d.ranges = append(d.ranges, d.ranges[inner.first:inner.first+inner.count]...)
			}
		}
		for _, r := range d.ranges[first+s.count:] {
			own := d.ranges[first]
			isOutside := r.Low < own.Low || r.Low >= own.High
			if s.isFunction && isOutside && r.Low > 0 && d.inCode(r) {
				t.functions.add(r.Low, r.High, i) // in its cold part
			}
		}
		s.first, s.count = first, uint32(len(d.ranges))-first
	}
}

// maxWidenedRanges keeps absurdly deep nesting from taking quadratic memory.
const maxWidenedRanges = 1 << 22

func (d *decoder) closeScope() {
	top := len(d.open) - 1
	d.scopes[d.open[top].index].end, d.open = uint32(len(d.scopes)), d.open[:top]
}

// readScope reports whether the current entry has code.
func (d *decoder) readScope(t *unitTable) bool {
	c := d.cursor
	if !c.Has(fieldLowPC) && !c.Has(fieldRanges) {
		return false
	}
	c.Decode()
	s := scope{entry: c.Offset(), first: uint32(len(d.ranges)), isFunction: c.Tag == dwarf.TagSubprogram}
	index := uint32(len(d.scopes))
	d.ranges = c.AppendRanges(d.ranges)
	kept := d.ranges[:s.first]
	for _, r := range d.ranges[s.first:] {
		r = dwarf.Range{Low: d.owner.File.CodeAddress(r.Low), High: r.High}
		if s.isFunction && d.isLive(r) {
			kept = append(kept, r)
			t.functions.add(r.Low, r.High, int(index))
		} else if !s.isFunction && r.Low < r.High {
			kept = append(kept, r)
		}
	}
	d.ranges, s.count = kept, uint32(len(kept))-s.first
	if s.count == 0 {
		return false
	}
	if !s.isFunction {
		s.call = source{d.number(fieldCallFile), d.number(fieldCallLine), d.number(fieldCallColumn), d.number(fieldDiscriminator)}
	}
	if origin, more := d.readName(&s); more {
		d.unnamed = append(d.unnamed, unnamedScope{origin, index})
	}
	d.scopes = append(d.scopes, s)
	d.open = append(d.open, openScope{index, c.Depth})
	return true
}

// noteBodiless takes a function without code. Only C's are needed, as other names show by themselves that they are twins.
func (d *decoder) noteBodiless(t *unitTable) {
	if c := d.cursor; d.language.IsC() && !c.Has(fieldDeclaration) && !c.Has(fieldInline) && c.Has(fieldName) {
		c.Decode()
		t.bodiless = append(t.bodiless, scope{name: strings.Clone(c.String(fieldName)), call: source{line: d.number(fieldDeclLine)}})
	}
}

func (d *decoder) number(field dwarf.Field) uint32 {
	n, _ := d.cursor.Const(field)
	return uint32(n)
}

// isLive tells real code at address zero, as in firmware, from the discarded
// functions that a linker puts there: only the real one has a symbol of its size.
func (d *decoder) isLive(r dwarf.Range) bool {
	if !d.inCode(r) {
		return false
	}
	if r.Low > 0 {
		return true
	}
	s, ok := d.owner.symbols().CodeAt(0)
	name := d.cursor.String(fieldName)
	return ok && s.Size == r.High && strings.Contains(s.Name, name)
}

package dwarf

import "github.com/innards-dev/innards/internal/binio"

// abbrev is an abbreviation compiled for one cursor's attributes. Runs of unwanted attributes
// of a fixed size become one skip. For a cursor that wants the name and the type:
//
//	DW_AT_name       strp     a step: skip 0, read 4 bytes
//	DW_AT_decl_file  data1
//	DW_AT_decl_line  data2
//	DW_AT_type       ref4     a step: skip 3, read 4 bytes
//	DW_AT_external   flag     the tail: skip 1
//
// All these sizes are fixed, so an entry that is not decoded is passed in one step of 12 bytes.
type abbrev struct {
	present     uint64 // a bit for each Field
	first, last uint32 // its steps
	size        int32  // of the attributes in bytes, or -1 if that varies
	tail        int32  // bytes to skip after the last step
	tag         Tag
	children    bool
}

// step skips attributes of a fixed size that nobody asked for, then reads one.
type step struct {
	operand uint64 // the mask of a fixed-size value, or an implicit value
	skip    int32
	field   Field
	layout
}

// abbrevTable holds one unit's abbreviations, in buffers that the next unit reuses.
type abbrevTable struct {
	source  abbrevSource
	abbrevs []abbrev
	steps   []step
	dense   uint64         // codes 1 to dense are at index code-1, as compilers write them
	sparse  map[uint64]int // the rest
}

type abbrevSource struct {
	sections *Sections
	offset   uint64
	encoding Encoding
}

func (t *abbrevTable) load(u *Unit, fields *fieldMap) error {
	source := abbrevSource{u.sections, u.abbrevOffset, u.Encoding}
	if t.source == source {
		return nil
	}
	t.source, t.abbrevs, t.steps, t.dense = abbrevSource{}, t.abbrevs[:0], t.steps[:0], 0
	clear(t.sparse)
	r := binio.Reader{Data: u.sections.Abbrev, Section: u.sections.label(".debug_abbrev")}
	r.Seek(u.abbrevOffset)
	for r.Len() > 0 {
		code := r.ULEB()
		if code == 0 {
			break
		}
		if index := len(t.abbrevs); code == t.dense+1 && uint64(index) == t.dense {
			t.dense++
		} else {
			if t.sparse == nil {
				t.sparse = map[uint64]int{}
			}
			t.sparse[code] = index
		}
		t.abbrevs = append(t.abbrevs, t.compile(&r, u.Encoding, fields))
	}
	if r.Err == nil {
		t.source = source
	}
	return r.Err
}

func (t *abbrevTable) compile(r *binio.Reader, encoding Encoding, fields *fieldMap) abbrev {
	a := abbrev{tag: Tag(r.ULEB()), children: r.Uint8() != 0, first: uint32(len(t.steps))}
	fixed := true
	for {
		attr, form := r.ULEB(), r.ULEB()
		if attr == 0 && form == 0 {
			break
		}
		s := step{operand: 1, skip: a.tail, field: fields.of(Attr(attr)), layout: layoutOf(form, encoding)}
		if s.class == classUnknown {
			r.Failf("unknown attribute form %#x", form)
			break
		}
		if form == formImplicitConst {
			s.operand = uint64(r.SLEB())
		}
		if a.present&(1<<s.field) != 0 { // of a repeated attribute, the first counts
			s.field = unwanted
		}
		if s.storage == storedFixed || s.storage == storedNowhere {
			a.size += int32(s.width)
			if a.size > maxEntrySize {
				r.Failf("an abbreviation has too many attributes")
			}
			if s.field == unwanted {
				a.tail += int32(s.width)
				continue
			}
		} else {
			fixed = false
		}
		if s.storage == storedFixed {
			s.operand = 1<<(8*s.width) - 1
		}
		a.present |= 1 << s.field
		a.tail = 0
		t.steps = append(t.steps, s)
	}
	a.last = uint32(len(t.steps))
	if !fixed {
		a.size = -1
	}
	return a
}

const maxEntrySize = 1 << 24

func (t *abbrevTable) lookupSparse(code uint64) *abbrev {
	if index, ok := t.sparse[code]; ok {
		return &t.abbrevs[index]
	}
	return nil
}

// Field is the position of an attribute in the list given to NewCursor.
type Field uint8

// unwanted is where the values that nobody asked for go.
const unwanted Field = 63

// fieldMap finds the Field of an attribute.
type fieldMap struct {
	attrs    []Attr
	standard [0x100]Field // plus one, so that zero means none
}

func (m *fieldMap) of(a Attr) Field {
	a = standardName(a)
	if a < Attr(len(m.standard)) {
		return (m.standard[a] - 1) & unwanted // zero wraps around to unwanted
	}
	for i, wanted := range m.attrs {
		if a == wanted {
			return Field(i)
		}
	}
	return unwanted
}

func (m *fieldMap) add(a Attr) Field {
	if f := m.of(a); f != unwanted {
		return f
	}
	if len(m.attrs) == int(unwanted) {
		panic("dwarf: too many attributes for one cursor")
	}
	m.attrs = append(m.attrs, a)
	if a < Attr(len(m.standard)) {
		m.standard[a] = Field(len(m.attrs))
	}
	return Field(len(m.attrs) - 1)
}

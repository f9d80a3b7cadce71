package info

import (
	"cmp"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// census is what the start of each unit shows, and that of its line table.
type census struct {
	versions              map[uint8]bool
	units                 int // of compilation
	skeletons, lostSplits int
	bytes                 int // of all units, split ones included
	hasTypes, hasLines    bool
	hasForeign            bool // a unit in Ada, Rust or another language whose types are passed over

	entriesErr, lineTableErr, splitErr error // the first of each
}

// The attributes that are read, in the order of the cursor's list.
const (
	fieldLanguage dwarf.Field = iota
	fieldStmtList
	fieldType
)

type censusTaker struct {
	census
	debug   *debugfile.Debug
	cursor  *dwarf.Cursor
	program dwarf.LineProgram
}

func takeCensus(debug *debugfile.Debug) census {
	t := censusTaker{debug: debug, cursor: dwarf.NewCursor(dwarf.AttrLanguage, dwarf.AttrStmtList, dwarf.AttrType)}
	t.versions = map[uint8]bool{}
	for _, u := range debug.Data.Units {
		if !u.InSupplement() {
			t.bytes += len(u.Bytes)
			t.countUnit(u)
			t.entriesErr = cmp.Or(t.entriesErr, t.cursor.Err())
		}
	}
	return t.census
}

func (t *censusTaker) countUnit(u *dwarf.Unit) {
	c := t.cursor
	c.Start(u)
	if !c.Next() || u.DefinesType() || c.Tag == dwarf.TagPartialUnit {
		return
	}
	c.Decode()
	t.units++
	t.versions[u.Version] = true
	if offset, ok := c.SectionOffset(fieldStmtList); ok {
		section, err := t.debug.Lines()
		if err == nil {
			err = t.program.Load(section, offset, u)
		}
		t.hasLines, t.lineTableErr = t.hasLines || err == nil, cmp.Or(t.lineTableErr, err)
	}
	skeleton, isSplit := c.Skeleton()
	if !isSplit {
		t.lookForType()
		return
	}
	t.skeletons++
	split, err := t.debug.Split(skeleton)
	if err != nil {
		t.lostSplits, t.splitErr = t.lostSplits+1, cmp.Or(t.splitErr, err)
		return
	}
	defer split.Close()
	t.bytes += len(split.Unit.Bytes)
	c.Start(split.Unit)
	if c.Next() {
		t.lookForType()
	}
	t.entriesErr = cmp.Or(t.entriesErr, c.Err()) // while its file is open
}

// lookForType tells -g from -g1. It starts on a unit's own entry, and one find does for the whole file.
func (t *censusTaker) lookForType() {
	c := t.cursor
	c.Decode()
	code, known := c.Const(fieldLanguage)
	language := dwarf.Language(code)
	t.hasForeign = t.hasForeign || (known && language.IsForeign())
	if language.IsC() || language.IsCPlusPlus() {
		for !t.hasTypes && c.Next() {
			t.hasTypes = c.Has(fieldType)
		}
	}
}

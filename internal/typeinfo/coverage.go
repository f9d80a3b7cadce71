package typeinfo

import (
	"iter"
	"path"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Coverage says of each source that DWARF names, by its base name, whether it is C or C++ and was compiled with -g, not -g1.
type Coverage map[string]bool

// Lacks reports whether the DWARF has a unit for a source, and no types in it.
func (coverage Coverage) Lacks(source string) bool {
	hasTypes, isThere := coverage[source]
	return isThere && !hasTypes
}

// The attributes that are read, in the order of the cursor's list.
const (
	fieldName dwarf.Field = iota
	fieldLanguage
	fieldProducer
	fieldType
	fieldPrototyped
	fieldFrameBase
)

// CoverageOf reads the start of each unit of the DWARF of f. If there is none, it fails with dwarf.ErrNoDebugInfo.
func CoverageOf(f *elffile.File, debugDirs []string) (Coverage, error) {
	coverage := Coverage{}
	if err := eachUnit(f, debugDirs, coverage.add); err != nil {
		return nil, err
	}
	return coverage, nil
}

// Producers gives the base name of the source, and the DW_AT_producer, of each unit of C or C++ that can be read.
func Producers(f *elffile.File, debugDirs []string) iter.Seq2[string, string] {
	return func(yield func(source, producer string) bool) {
		isWanted := true
		_ = eachUnit(f, debugDirs, func(c *dwarf.Cursor) {
			code, _ := c.Const(fieldLanguage)
			name := path.Base(c.String(fieldName))
			// LTO's own units have the switches of the link, and each function keeps those of its source.
			if language := dwarf.Language(code); isWanted && (language.IsC() || language.IsCPlusPlus()) && name != dwarf.LTOUnitName {
				isWanted = yield(strings.Clone(name), strings.Clone(c.String(fieldProducer)))
			}
		})
	}
}

// eachUnit gives visit a cursor on the entry of each compilation unit.
func eachUnit(f *elffile.File, debugDirs []string, visit func(*dwarf.Cursor)) error {
	debug, err := debugfile.Open(f, debugDirs)
	if err != nil {
		return err
	}
	defer debug.Close()
	c := dwarf.NewCursor(dwarf.AttrName, dwarf.AttrLanguage, dwarf.AttrProducer, dwarf.AttrType, dwarf.AttrPrototyped, dwarf.AttrFrameBase)
	for _, u := range debug.Data.Units {
		c.Start(u)
		if u.InSupplement() || u.DefinesType() || !c.Next() || c.Tag == dwarf.TagPartialUnit {
			continue
		}
		c.Decode()
		// A unit that cannot be read covers nothing, and converting it says why.
		if skeleton, isSplit := c.Skeleton(); !isSplit {
			visit(c)
		} else if split, err := debug.Split(skeleton); err == nil {
			c.Start(split.Unit)
			if c.Next() {
				c.Decode()
				visit(c)
			}
			split.Close()
		}
	}
	return nil
}

// add takes a cursor on a unit's own entry.
func (coverage Coverage) add(c *dwarf.Cursor) {
	code, known := c.Const(fieldLanguage)
	name := strings.Clone(path.Base(c.String(fieldName)))
	language := dwarf.Language(code)
	coverage[name] = coverage[name] || ((!known || language.IsC() || language.IsCPlusPlus()) && isFullDebug(c))
}

// isFullDebug tells -g from -g1. A unit may have no types even so, if all that it defines is like
// "void f() {}". Then gcc's record of its switches tells, or the frame bases that clang leaves out at -g1.
func isFullDebug(c *dwarf.Cursor) bool {
	producer := c.String(fieldProducer)
	byClang, bySwitches := strings.Contains(producer, "clang"), asksForTypes(producer)
	for !bySwitches && c.Next() {
		if c.Has(fieldType) || c.Has(fieldPrototyped) || (byClang && c.Has(fieldFrameBase)) || c.Tag == dwarf.TagImportedUnit {
			return true
		}
	}
	return bySwitches
}

// asksForTypes reports whether a compiler's switches ask for debug information, and for no level below 2.
func asksForTypes(producer string) (asks bool) {
	for word := range strings.FieldsSeq(producer) {
		switch word {
		case "-g1", "-ggdb1", "-gmlt", "-gline-tables-only", "-gline-directives-only":
			return false
		case "-g", "-g2", "-g3", "-ggdb", "-ggdb2", "-ggdb3":
			asks = true
		}
	}
	return asks
}

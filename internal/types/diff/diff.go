// Package diff compares the types of two files by structure, and says what changed.
//
// Two declarations are the same if they are spelt alike down to the names of
// their structs, unions, enums and typedefs. The two definitions behind each
// such name are then a pair, to be compared in its turn. So a change is reported
// once, where it was made, and where a name has several definitions, each meets
// the one that is used in the same place.
package diff

import (
	"cmp"
	"fmt"
	"io"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Options says how to read the two files, and what to print.
type Options struct {
	Inputs [2]typeinfo.Options
	All    bool     // count the types that only one file has, even if no symbol reaches them
	Ignore []string // patterns of symbols
	JSON   bool
	Quiet  bool
}

// Diff prints how the types at the second path differ from those at the first, and reports
// whether they do. It fails if it finds no difference, but could not compare all that matters.
func Diff(w io.Writer, paths [2]string, o Options) (differ bool, err error) {
	inputs, err := loadBoth(paths, o.Inputs)
	if err != nil {
		return false, err
	}
	for i, in := range inputs {
		if in.isRaw && !inputs[1-i].isRaw { // of two raw files, nobody expects more than their types
			o.Inputs[i].Log.Warnf(paths[i], "no symbols in raw CTF, so variables and functions were not compared")
		}
	}
	r := &compare(inputs, &o).result
	if detailed, ok := loadDWARF(paths, inputs, o.Inputs); ok {
		r.addDetails(compare(detailed, &o))
	}
	switch {
	case o.Quiet:
	case o.JSON:
		err = r.writeJSON(w)
	default:
		err = r.writeText(w)
	}
	switch shortfall := r.shortfall(); {
	case err != nil, shortfall == nil:
	case len(r.changes) > 0:
		o.Inputs[1].Log.Warnf(paths[1], "%v", shortfall)
	default:
		err = fmt.Errorf("%s: no difference was found, but %w", paths[1], shortfall)
	}
	return len(r.changes) > 0, err
}

// loadDWARF reads the files again if they gave CTF, and both have DWARF too.
func loadDWARF(paths [2]string, inputs [2]*input, options [2]typeinfo.Options) (detailed [2]*input, ok bool) {
	if !usesCTF(inputs) || inputs[0].isRaw || inputs[1].isRaw {
		return detailed, false
	}
	for i, o := range options {
		options[i] = typeinfo.Options{Source: typeinfo.DWARFSource, DebugDirs: o.DebugDirs}
	}
	detailed, err := loadBoth(paths, options)
	return detailed, err == nil
}

// compare finds the changes from one input to the other, which must be canonical.
func compare(inputs [2]*input, o *Options) *comparer {
	adoptSpellings(inputs)
	a, b := inputs[0], inputs[1]
	c := &comparer{sides: [2]*side{newSide(a, 0), newSide(b, 1)}, seen: map[visit]bool{}, alike: map[pair]bool{}}
	for _, text := range o.Ignore {
		c.ignore = append(c.ignore, symname.NewPattern(text))
	}
	if x, y := a.Types.PointerSize(), b.Types.PointerSize(); x != y && x != 0 && y != 0 {
		c.resized("pointers", uint64(x), uint64(y))
	}
	all := o.All || a.isRaw || b.isRaw
	if !a.isRaw && !b.isRaw {
		c.compareSymbols()
		c.skipUnread()
		all = all || (c.symbols == 0 && (!a.hasAllSymbols() || !b.hasAllSymbols()))
	}
	c.compareConventions()
	c.compareNamesakes()
	isWhole := a.LostUnits == 0 && b.LostUnits == 0 // or what one side lacks may be in a unit that was not read
	c.compareConstants(all && isWhole)
	if isWhole {
		c.reportOneSided(all)
	}
	if len(c.changes) == 0 { // any other change may be the cause, and says more
		c.compareRegisters()
	}
	c.changes, c.skipped = tidy(c.changes), withoutRepeats(c.skipped)
	return c
}

// skipUnread notes the parts of the files that gave nothing to compare. What a
// library or an object lacks shows in its exports, but a program has none.
func (c *comparer) skipUnread() {
	for _, s := range c.sides {
		for _, member := range s.Unread {
			c.skip(member, "it holds only code for LTO")
		}
		if s.LostUnits > 0 {
			c.skip("(units)", "some of the DWARF cannot be read")
		}
		if s.form == otherForm && s.PassedOver > 0 {
			c.skip("(units)", "some are in languages other than C and C++")
		}
		if s.lostVersions && c.haveOneForm() {
			c.skip("(versions)", "a debug file does not hold the versions of exports, so compare the libraries")
		}
		if s.form != library && !s.hasAllSymbols() {
			c.skip("(symbols)", "the symbol table was stripped or changed")
		}
	}
}

// side is one of the two files.
type side struct {
	*input
	index       int // 0 or 1
	definitions map[name][]*ctype.Type
	declared    map[name]bool // by a forward
	paired      map[*ctype.Type]bool
	// loose holds the types of what was added, removed or changed: the only
	// ways from a symbol to a type that the other side lacks.
	loose []*ctype.Type

	byAddress, inDoubt, withForward map[*ctype.Type]bool // made when first needed; see passingOf

	occupants map[place]int  // made when first needed; see isFolded
	typedCode map[place]bool // made when first needed; see isBorrowedDestructor
}

// name is that of a typedef, struct, union or enum.
type name struct {
	kind ctype.Kind
	text string
}

func (n name) String() string { return n.kind.String() + " " + n.text }

func compareNames(a, b name) int {
	return cmp.Or(cmp.Compare(a.text, b.text), cmp.Compare(a.kind, b.kind))
}

func nameOf(t *ctype.Type) (name, bool) {
	if t.Kind == ctype.Forward {
		return name{t.Tag, t.Name}, true
	}
	return name{t.Kind, t.Name}, t.Name != "" && (t.Kind == ctype.Typedef || t.Kind.IsTagged())
}

func newSide(in *input, index int) *side {
	s := &side{input: in, index: index, definitions: map[name][]*ctype.Type{}, declared: map[name]bool{}, paired: map[*ctype.Type]bool{}}
	for _, t := range in.Types.All() {
		if n, named := nameOf(t); t.Kind == ctype.Forward {
			s.declared[n] = true
		} else if named {
			s.definitions[n] = append(s.definitions[n], t)
		}
	}
	return s
}

package typeinfo

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
)

type (
	// Routine is the code of one function.
	Routine = fromdwarf.Routine
	// Local is a place where a Routine keeps a parameter or variable.
	Local = fromdwarf.Local
	// LocalKind says how a Local is found.
	LocalKind = fromdwarf.LocalKind
	// Variable is a global or static.
	Variable = fromdwarf.Variable
)

// The kinds of Local.
const (
	InRegister = fromdwarf.InRegister
	InFrame    = fromdwarf.InFrame
	AtRegister = fromdwarf.AtRegister
)

// Program is the types of a linked file, with the places that have them. It shares no memory with the file.
type Program struct {
	Types *ctype.Graph
	// Routines and Variables are in order of address. Where several were folded into one, each is there.
	Routines  []Routine
	Variables []Variable
	// UsesCTF says that no Routine has Locals.
	UsesCTF bool
}

// ReadProgram reads the DWARF of f, or else its CTF. If it has neither, the error is dwarf.ErrNoDebugInfo.
// Of the options, it uses those that say where files are, and the log.
func ReadProgram(f *elffile.File, o Options) (*Program, error) {
	o = Options{Source: DWARFSource, Parent: o.Parent, DebugDirs: o.DebugDirs, Log: o.Log, withRoutines: true}
	info, err := fromELF(f, o)
	if FallsBackFromDWARF(err == nil && info.hasPlaces(), err) {
		o.Source = CTFSource
		if other, otherErr := fromELF(f, o); !errors.Is(otherErr, ctf.ErrNoCTF) {
			info, err = other, otherErr
		} else if err == nil {
			err = f.Errorf("%w about types", dwarf.ErrNoDebugInfo)
		}
	}
	if err != nil {
		return nil, err
	}
	p := &Program{Types: info.Types, Routines: info.routines, Variables: info.variables(f), UsesCTF: info.UsesCTF}
	if p.UsesCTF {
		p.Routines = info.prototypes(f)
	}
	return p, nil
}

func (info *Info) hasPlaces() bool {
	return len(info.routines) > 0 || slices.ContainsFunc(info.Objects, func(id ctype.ID) bool { return id != ctype.None })
}

func (info *Info) variables(f *elffile.File) []Variable {
	variables := info.labelled
	for i, id := range info.Objects {
		s := &info.Symbols.Objects[i]
		if address, ok := f.Address(&s.Symbol); ok && id != ctype.None {
			variables = append(variables, Variable{Address: address, Size: s.Size, Type: id})
		}
	}
	slices.SortFunc(variables, func(a, b Variable) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Size, b.Size))
	})
	return slices.Compact(variables)
}

// prototypes returns all that CTF says of routines.
func (info *Info) prototypes(f *elffile.File) (routines []Routine) {
	for i := range info.Functions {
		t, s := &info.Functions[i], &info.Symbols.Functions[i]
		entry, ok := f.Address(&s.Symbol)
		switch {
		case !ok || t.Kind != ctype.Function:
		case symname.IsClone(s.Name):
			routines = append(routines, Routine{Entry: entry, Result: t.Ref})
		default:
			routines = append(routines, fromdwarf.RoutineOf(entry, t))
		}
	}
	return fromdwarf.SortRoutines(routines)
}

// RoutinesAt returns the routines whose code starts at an address, which has no Thumb bit.
func (p *Program) RoutinesAt(entry uint64) []Routine {
	rest := p.Routines[sort.Search(len(p.Routines), func(i int) bool { return p.Routines[i].Entry >= entry }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Entry > entry })]
}

// Package fromdwarf turns DWARF into a graph of C types, and finds the type of
// each ELF symbol.
//
// Each unit is read once, in parallel, into flat buffers that the next unit
// reuses, and handed to package dedup. Units that refer to one another, as
// after LTO or with type units, are then read together as if they were one.
// A partial unit, which dwz makes of what several share, is read only then, and
// only if one of them leads to it. A .dwo file is opened, read with its type
// units and closed by the worker that meets its skeleton.
package fromdwarf

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Result is a file's types. Objects and Functions follow the symbols given to Convert.
type Result struct {
	Types     *ctype.Graph
	Objects   []ctype.ID
	Functions []ctype.Type
	Reshaped  []Reshaped // from ConvertDetailed
	Labelled  []Variable // likewise: those whose symbols are bare labels
	Routines  []Routine  // from ConvertWithRoutines

	WideValues []string // enumerators left out for needing more than 64 bits
	LostUnits  int      // how many could not be read
	// PassedOver counts the units that may describe types, and were not converted.
	PassedOver int
}

// conversion is what the workers share.
type conversion struct {
	file  *elffile.File
	debug *debugfile.Debug
	data  *dwarf.Data
	set   *dedup.Set
	// detailed asks for what CTF cannot hold; see detail.go.
	detailed         bool
	withTargets      bool // of pointers to members
	withReferences   bool // and not pointers in their place
	withRoutines     bool // see locals.go
	pointerSize      int  // of the graph
	usualPointerSize int  // of the processor
	// Symbols' names are the first that the set sees, so a name up to this one is a symbol's.
	lastSymbolName dedup.Name
	asked          map[unitKey][]askedType // see entries.go
	outcomes       []outcome               // by unit, then one for the units that were read together
}

// outcome is what is kept of a unit beside its types.
type outcome struct {
	definitions          []definition
	params               []dedup.Ref
	reshaped             []reshaped
	claims               []claim
	lostLocals           faults
	wideValues           []string
	readUnits            int // in C or C++
	lostUnits, lostTypes faults
	importsModules       bool
	typelessUnits        int
	foreignUnits         int
	partial              bool
	postponed            *dwarf.Unit // it refers to others, and is read with them
	shared               *dwarf.Data // the .dwp file that it came from
}

// Convert reads the types of f from its DWARF, as far as CTF can tell them apart.
func Convert(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	return convert(&conversion{file: f, debug: debug}, symbols, log)
}

// ConvertDetailed is Convert with virtual bases and methods, calling conventions, 16-bit pointers and wide enumerators.
func ConvertDetailed(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	return convert(&conversion{file: f, debug: debug, detailed: true}, symbols, log)
}

// ConvertWithReferences is ConvertDetailed with C++'s references told from pointers.
func ConvertWithReferences(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	return convert(&conversion{file: f, debug: debug, detailed: true, withReferences: true}, symbols, log)
}

// ConvertWithTargets is ConvertDetailed with the types that pointers to members lead to.
func ConvertWithTargets(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	return convert(&conversion{file: f, debug: debug, detailed: true, withTargets: true}, symbols, log)
}

// ConvertWithRoutines is ConvertDetailed with the places where each function keeps its variables.
func ConvertWithRoutines(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	return convert(&conversion{file: f, debug: debug, detailed: true, withRoutines: true}, symbols, log)
}

func convert(c *conversion, symbols *ctfelf.Symbols, log status.Log) (*Result, error) {
	f, slots := c.file, len(c.debug.Data.Units)+1
	c.data, c.set, c.outcomes = c.debug.Data, dedup.NewSet(slots), make([]outcome, slots)
	c.usualPointerSize = arch.Of(f).PointerSize
	c.pointerSize = c.findPointerSize()
	matcher := newMatcher(c, symbols)
	if err := c.readUnits(log); err != nil {
		return nil, f.Errorf("%w", err)
	}
	lostUnits, err := c.checkUnits(log)
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	merged := c.set.Merge(c.pointerSize)
	if err := c.checkTypes(merged.Types, log); err != nil {
		return nil, f.Errorf("damaged debug information: %w", err)
	}
	result := &Result{Types: merged.Types, Reshaped: c.allReshaped(merged), LostUnits: lostUnits}
	result.Objects, result.Functions = matcher.match(merged)
	if c.withRoutines {
		result.Routines = SortRoutines(matcher.addPrototypes(c.liveRoutines(merged, symbols, log), result.Functions))
		result.Labelled = matcher.labelled()
	}
	var typeless, foreign int
	for _, o := range c.outcomes {
		typeless, foreign = typeless+o.typelessUnits, foreign+o.foreignUnits
		result.WideValues = append(result.WideValues, o.wideValues...)
	}
	result.PassedOver += foreign
	if foreign > 0 {
		log.Warnf(f.Name, "passed over %s in languages other than C and C++", status.Count(foreign, "unit"))
	}
	if typeless > 0 && merged.Types.Len() == 0 && len(symbols.Objects)+len(symbols.Functions) > 0 {
		log.Warnf(f.Name, "its debug information describes no types (compile with -g, not -g1)")
	}
	slices.Sort(result.WideValues)
	result.WideValues = slices.Compact(result.WideValues)
	return result, nil
}

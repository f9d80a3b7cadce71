// Package stack finds the most stack that a program can use. Load turns the
// inputs into a call graph, and Analyze adds up its frames from each root.
package stack

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
)

// DefaultSection is where a build puts the text of a .ci in its object.
const DefaultSection = ".GNU.callgraph"

// Inputs says what to read.
type Inputs struct {
	Paths   []string // .ci files, folders, @lists, objects, archives, linked programs
	Section string   // DefaultSection if empty

	Project         string            // a GNAT project file
	Scenario        map[string]string // its external variables
	Target, Runtime string            // locate the .ci files of GNAT's run-time library

	Source          string         // "code", "compiler", or "" for the best that the inputs allow
	MatchTypes      bool           // narrow indirect calls by prototype
	MatchTypesIfAny bool           // the same, for a caller that does not know whether the file has type ids
	FindsRoutes     bool           // say how each target gets to its indirect call
	Creators        []rtos.Creator // the functions that create tasks, besides those of the known kernels
	IsCoarse        bool           // follow pointers as in a large program, for tests
	SkipsPointers   bool           // for a caller that wants only the direct calls
	DebugDirs       []string
	Log             status.Log
}

// Loaded is what the inputs hold.
type Loaded struct {
	Graph   *graph.Graph
	Program *program.Program // the first linked one among the inputs, or nil
	// Switches are those of the project's package Stack, not yet applied. The .ci files among them are read, and left out.
	Switches []string
	Files    []string // all that were read, lists too

	files []*program.Program
}

// Close releases the linked program, after which the graph must not be used.
func (l *Loaded) Close() {
	for _, p := range l.files {
		p.Close()
		p.File.Close()
	}
}

// Load reads the inputs into one graph, with their annotations applied.
// A linked program stays mapped, since the graph looks its symbols up.
func Load(in Inputs) (*Loaded, error) {
	in.Section = cmp.Or(in.Section, DefaultSection)
	list, switches, err := in.listFiles()
	if err != nil {
		return nil, err
	}
	found, err := in.readFiles(list.paths)
	if err != nil {
		return nil, err
	}
	linked := found.program
	in.decideOnTypes(linked)
	g, err := in.bestGraph(found)
	if err != nil {
		return nil, err
	}
	if whole := cmp.Or(found.whole, linked); whole != nil {
		g.Symbol = func(name string) (graph.Symbol, error) { return findSymbol(whole.First(), name) }
		sources := newInlining(whole)
		g.Inlining, g.DroppedTwins = sources, sources.droppedTwins
		g.Build = whole.Build
		g.PointerSize, g.ClassDepth = whole.Processor.PointerSize, sync.OnceValue(func() int { return classDepth(whole) })
	}
	if err := ci.Annotate(g, found.texts, in.Log); err != nil {
		return nil, err
	}
	return &Loaded{Graph: g, Program: found.program, Switches: switches, Files: slices.Concat(list.paths, list.lists), files: found.files}, nil
}

func (in *Inputs) decideOnTypes(linked *program.Program) {
	if linked == nil {
		return // LLVM's records of objects are always matched
	}
	hasTypes := llvm.HasTypes(linked.File)
	if in.MatchTypes && !hasTypes {
		in.Log.Warnf(linked.File.Name, "--match-types does nothing, since the file has no type ids (compile with clang -fexperimental-call-graph-section)")
	}
	in.MatchTypes = hasTypes && (in.MatchTypes || in.MatchTypesIfAny)
}

// contents is what some input files hold.
type contents struct {
	program    *program.Program   // the first linked file, if one is among them
	further    []*program.Program // the others
	files      []*program.Program // those, and the objects whose code may be read, in their order
	hasArchive bool
	whole      *program.Program // the files as one, once their code is read
	texts      []*ci.File       // graphs and annotations
	decoded    []decoded        // from LLVM's sections
	bare       []string         // the ELF files that have neither
}

// needsLink reports whether there are records that are not one ELF file's own LLVM sections, with no other code beside them.
func (c *contents) needsLink() bool {
	if len(c.decoded) == 1 && len(c.bare) > 0 && (c.program == nil || c.program.File.Name != c.decoded[0].name) {
		return true
	}
	return len(c.decoded) > 1 || slices.ContainsFunc(c.texts, (*ci.File).HasGraph)
}

// compilerGraph joins all that compilers recorded. It returns nil if there is nothing.
func (in *Inputs) compilerGraph(found *contents) (*graph.Graph, error) {
	switch {
	case found.needsLink():
		return in.link(found)
	case len(found.decoded) == 0:
		return nil, nil
	}
	return found.decoded[0].graph, nil
}

func (in *Inputs) link(found *contents) (*graph.Graph, error) {
	var symbols *ci.Symbols
	var err error
	if found.program != nil {
		symbols, err = ci.ReadSymbols(found.program)
		if err != nil {
			return nil, err
		}
	}
	texts := slices.Clone(found.texts)
	var notes []string
	for _, d := range distinctGraphs(found.decoded) {
		texts = append(texts, d.forLinking())
		notes = append(notes, d.graph.Notes...)
	}
	g, err := ci.Link(texts, symbols, in.Log)
	if err != nil {
		return nil, err
	}
	slices.Sort(notes)
	g.Notes = append(g.Notes, slices.Compact(notes)...)
	return g, nil
}

func (in *Inputs) noGraph(found *contents) error {
	switch {
	case len(found.bare) > 0:
		return mapfile.Errorf(found.bare[0], "no call graph in %s or in LLVM's sections (%s)", in.Section, howToRecord)
	case len(found.texts) > 0:
		return mapfile.Errorf(found.texts[0].Name, "no call graph here, only annotations at most (give the .ci files from -fcallgraph-info=su,da too)")
	}
	return errors.New("no input files")
}

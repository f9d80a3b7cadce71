// Package code makes a call graph from the machine code of a linked file.
//
// It works in three phases:
//
//  1. List the routines, from the symbols and the call frame information (routines.go),
//     and the words of data that look like addresses (pointers.go).
//  2. Have package frame walk each routine, and walk again those that depend on what
//     was learnt of their callees, up to a fixed point (rounds.go).
//  3. Build the graph (build.go): resolve the indirect calls (indirect.go), and check each
//     frame against the compiler's records and the call frame information (crosscheck.go).
//
// A walk is an abstract interpretation of one routine. A site is an indirect call or tail call.
// A foreign address is one that comes from memory which the file does not describe.
package code

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
)

// Options is what else is known of the file.
type Options struct {
	// Compiler is the graph from the compiler's records, or nil. It is a cross-check, and it has Ada's classes.
	Compiler     *graph.Graph
	CompilerName string // such as ".ci"
	// CorrectCompiler asks for Compiler to be given what the code has beyond it.
	CorrectCompiler bool
	// Types narrows indirect calls by prototype. It may be nil.
	Types *llvm.Records
	// FindsRoutes asks for the graph's Routes.
	FindsRoutes bool
	// Creators are the functions that create tasks, besides those of the known kernels.
	Creators []rtos.Creator
	// SkipsPointers leaves each indirect call that no table explains to the rule address-taken.
	SkipsPointers bool
	IsCoarse      bool // see pointers.Input
	DebugDirs     []string
	Log           status.Log
}

// Obstacle says why a program's code cannot be read, or returns "".
func Obstacle(p *program.Program) string {
	switch processor := p.Processor; {
	case processor.Machine == nil && processor.Order == binio.Big:
		return "big-endian " + processor.Name + " code is not decoded"
	case processor.Machine == nil:
		return processor.Name + " code is not decoded"
	case p.File.Type == elf.ET_REL && processor.Linking.Fixups == nil:
		return processor.Name + " code is read only once it is linked"
	case Size(p) == 0 && !program.IsModule(p.File): // a module may have only tables for others
		return "the file has no section of code"
	}
	return ""
}

// Size returns how many bytes of code a program has.
func Size(p *program.Program) (bytes int64) {
	for _, s := range p.File.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && s.InFile() {
			bytes += int64(s.Size)
		}
	}
	return bytes
}

// Read returns the graph of a linked program that has no Obstacle. The program must stay open while the graph is in use.
func Read(p *program.Program, o Options) (*graph.Graph, error) {
	machine := p.Processor.Machine
	a := &analysis{
		program: p, log: o.Log, sources: codemap.OfAll(p, o.Log), convention: frame.Convention{Machine: machine},
		order: p.Processor.Order, word: machine.WordSize, codeBit: machine.CodeBit, foreignVariables: map[uint64]bool{},
	}
	err := a.loadImage()
	if err != nil {
		return nil, err
	}
	a.convention.Placement = p.Placement(a.Image)
	parallel.Do(func() { err = a.findRoutines() }, func() {
		_, _ = p.CallFrames() // while the symbols are read
		a.findPointersInData()
	})
	if err != nil {
		return nil, err
	}
	a.findROM()
	a.findUnreadData()
	a.distrustRAMCode()
	a.distrustWeakConstants()
	parallel.Do(a.resolveStubs, a.findPointersInCode)
	a.walkAll()
	return a.build(o)
}

// loadImage refuses a file in which an address could stand for the wrong bytes.
func (a *analysis) loadImage() (err error) {
	a.Image, err = a.program.Image()
	if err != nil {
		return err
	}
	f := a.program.File
	for i := range a.Sections {
		s := &a.Sections[i]
		if !s.IsOverlay() {
			continue
		}
		isLoaders := func(layer program.Section) bool { return layer.IsGOT() || layer.IsFunctionArray() }
		if s.IsCode || a.IsMovable || slices.ContainsFunc(s.Layers, isLoaders) {
			return f.Errorf("sections %s share addresses, and overlays are not followed (use --source compiler)", s.Name)
		}
		a.overlay = s
	}
	switch {
	case len(a.Sections) == 0:
		return f.Errorf("no section is loaded")
	case a.UnreadRelocations != "":
		return f.Errorf("%s has Android's packed relocations, which are not read (link with --pack-dyn-relocs=relr or none)", a.UnreadRelocations)
	}
	return nil
}

func (a *analysis) findRoutines() (err error) {
	a.symbols, err = a.program.Symbols()
	if err != nil {
		return err
	}
	a.objects = a.symbols.Objects()
	a.findListEdges()
	a.unwind, err = a.program.CallFrames()
	if err != nil {
		a.log.Warn(fmt.Errorf("%w; the rest of the call frame information is not used", err))
	}
	a.findPlainSet()
	a.convention.BasedStubs = a.BasedStubs()
	a.listRoutines()
	a.findGlobalPointers()
	a.findGOT()
	a.findVectorTable()
	a.findBankedVectors()
	a.findKernel()
	a.findModeKernel()
	a.readPatches()
	a.lullKernel()
	return nil
}

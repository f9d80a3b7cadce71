package stack

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/code"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// readsObjects reports whether the inputs start with an object whose machine code is meant. An object may also be given
// for what its compiler recorded, or for its symbols, beside .ci files or the program that it went into.
func (in *Inputs) readsObjects(found *contents, recorded *graph.Graph) bool {
	if len(found.files) == 0 || isLinked(found.files[0].File) || found.hasArchive || code.Obstacle(found.files[0]) != "" {
		return false
	}
	wantsRecords := in.Source == SourceCompiler || in.Section != DefaultSection || recorded != nil
	if wantsRecords && in.Source != SourceCode {
		return false
	}
	return found.program == nil || program.IsModule(found.files[0].File) || !mayBeLinkedFrom(found.program, found.files[0])
}

func mayBeLinkedFrom(linked, object *program.Program) bool {
	theirs, _ := linked.Symbols()
	if linked.IsProgram() || theirs.Table == program.NoTable {
		return true
	}
	ours, _ := object.Symbols()
	return slices.ContainsFunc(ours.Functions(), func(s program.Symbol) bool { return s.Bind() == elf.STB_GLOBAL && theirs.Named(s.Name) != nil })
}

func (in *Inputs) objectGraph(found *contents) (g *graph.Graph, err error) {
	found.program, found.further = nil, nil
	found.whole, err = program.Link(found.files)
	if err != nil {
		return nil, err
	}
	return code.Read(found.whole, code.Options{FindsRoutes: in.FindsRoutes, Creators: in.Creators, IsCoarse: in.IsCoarse, SkipsPointers: in.SkipsPointers, DebugDirs: in.DebugDirs, Log: in.Log})
}

package stack

import (
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/code"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
)

// The values of Inputs.Source.
const (
	SourceCode     = "code"
	SourceCompiler = "compiler"
	// SourceRecorded is the compiler's data if there is any, and else the machine code.
	SourceRecorded = "recorded"
)

const howToRecord = "compile with gcc -fcallgraph-info=su,da and give the .ci files, " +
	"or with clang -fexperimental-call-graph-section -fstack-size-section"

func hasCode(p *program.Program) bool { return code.Size(p) > 0 }

// bestGraph reads the machine code of a linked program where it can, and else what the compiler recorded.
func (in *Inputs) bestGraph(found *contents) (*graph.Graph, error) {
	recorded, err := in.compilerGraph(found)
	if err != nil {
		return nil, err
	}
	wantsRecorded := in.Source == SourceCompiler || (in.Source == SourceRecorded && recorded != nil)
	switch {
	case in.readsObjects(found, recorded):
		return in.objectGraph(found)
	case found.program == nil && in.Source == SourceCode && found.files != nil && !found.hasArchive:
		return nil, found.files[0].File.Errorf("%s", CodeObstacle(found.files[0]))
	case found.further != nil && wantsRecorded:
		return nil, found.further[0].File.Errorf("%s is a linked file too, and the compiler's records are read from only one", found.program.File.Name)
	case found.program == nil && in.Source == SourceCode:
		return nil, errors.New("machine code is read only from a program, a library or objects, and not from archives or .ci files")
	case found.program == nil && recorded == nil && !found.hasArchive && len(found.files) > 0 && !slices.ContainsFunc(found.files, hasCode):
		return nil, found.files[0].File.Errorf("the file has no code")
	case (found.program == nil || wantsRecorded) && recorded == nil:
		return nil, in.noGraph(found)
	case found.program == nil:
		return recorded, nil
	case wantsRecorded:
		return recorded, in.holdToCode(found, recorded)
	}
	obstacle := CodeObstacle(found.program)
	if obstacle == "" && recorded != nil && in.Source != SourceCode {
		obstacle = code.UnreadCode(found.program)
	}
	switch {
	case obstacle == "":
		return in.codeGraph(found, recorded)
	case in.Source == SourceCode || found.further != nil:
		return nil, found.program.File.Errorf("%s", obstacle)
	case recorded == nil:
		return nil, found.program.File.Errorf("%s, and there is no call graph (%s)", obstacle, howToRecord)
	}
	recorded.Notes = append(recorded.Notes, obstacle+", so the compiler's figures are used")
	return recorded, nil
}

// holdToCode corrects records that came apart from the program, and so may be of another build.
func (in *Inputs) holdToCode(found *contents, recorded *graph.Graph) error {
	if !found.needsLink() || CodeObstacle(found.program) != "" || code.UnreadCode(found.program) != "" {
		return nil
	}
	_, err := code.Read(found.program, code.Options{Compiler: recorded, CorrectCompiler: true})
	return err
}

func (in *Inputs) codeGraph(found *contents, recorded *graph.Graph) (g *graph.Graph, err error) {
	options := code.Options{Compiler: recorded, CompilerName: ".stack_sizes", FindsRoutes: in.FindsRoutes, Creators: in.Creators, DebugDirs: in.DebugDirs, Log: in.Log}
	options.IsCoarse, options.SkipsPointers = in.IsCoarse, in.SkipsPointers
	if slices.ContainsFunc(found.texts, (*ci.File).HasGraph) {
		options.CompilerName = ".ci"
	}
	if in.MatchTypes && llvm.Has(found.program.File) {
		options.Types, err = llvm.Decode(found.program)
		if err != nil {
			return nil, err
		}
	}
	found.whole = found.program
	if found.further != nil {
		found.whole, err = program.Link(append([]*program.Program{found.program}, found.further...))
		if err != nil {
			return nil, err
		}
	}
	return code.Read(found.whole, options)
}

package stack

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/ci"
	"github.com/innards-dev/innards/internal/stack/code"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
)

// CodeObstacle says why the machine code of a file cannot be analysed, or returns "".
func CodeObstacle(p *program.Program) string {
	if !isLinked(p.File) && p.File.Type != elf.ET_REL {
		return "it is no program, library or object"
	}
	return code.Obstacle(p)
}

func isLinked(f *elffile.File) bool { return f.Type == elf.ET_EXEC || f.Type == elf.ET_DYN }

// Records is what a compiler wrote into one ELF file of its calls and frames.
type Records struct {
	GCC  *ci.File     // empty if there is no such section, and nil only if it cannot be read
	LLVM *graph.Graph // nil if there are no such sections, or GCC's has a graph
}

// ReadRecords reads GCC's records from the named section and, if they hold no graph, LLVM's.
func ReadRecords(p *program.Program, section string, log status.Log) (Records, error) {
	f := p.File
	data, err := f.DebugSection(section)
	if err != nil {
		return Records{}, err
	}
	text, err := ci.Parse(f.Name+":"+section, string(data))
	if err != nil {
		return Records{}, err
	}
	records := Records{GCC: text}
	if !text.HasGraph() && llvm.Has(f) {
		records.LLVM, err = llvm.Read(p, log)
	}
	return records, err
}

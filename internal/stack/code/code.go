// Package code makes a call graph from the machine code of a linked file.
//
// It lists the routines from the symbols and the call frame information, has
// package frame walk each, and walks again those that depend on what was learnt
// of their callees. Then it settles the indirect calls, and holds the frames
// against every other figure in reach.
package code

import (
	"debug/elf"
	"fmt"
	"strings"
	"sync"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/riscv"
	"github.com/innards-dev/innards/internal/arch/thumb"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
)

// Options is what else is known of the file.
type Options struct {
	// Compiler is the graph from the compiler's records, or nil. It is a cross-check,
	// it has Ada's classes, and it stands in for code of another instruction set.
	Compiler     *graph.Graph
	CompilerName string // such as ".ci"
	// CorrectCompiler asks for Compiler to be given what the code has beyond it.
	CorrectCompiler bool
	// Types narrows indirect calls by prototype. It may be nil.
	Types     *llvm.Records
	DebugDirs []string
	Log       status.Log
}

// Obstacle says why a file's code cannot be read, or returns "".
func Obstacle(f *elffile.File) string {
	switch {
	case machineOf(f) == nil && f.Order.Uint16([]byte{1, 0}) != 1:
		return "big-endian " + strings.TrimPrefix(f.Machine.String(), "EM_") + " code is not decoded"
	case machineOf(f) == nil:
		return strings.TrimPrefix(f.Machine.String(), "EM_") + " code is not decoded"
	case Size(f) == 0:
		return "the file has no section of code"
	}
	return ""
}

// Size returns how many bytes of code a file has.
func Size(f *elffile.File) (bytes int64) {
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Flags&elf.SHF_EXECINSTR != 0 && s.InFile() {
			bytes += int64(s.Size)
		}
	}
	return bytes
}

func machineOf(f *elffile.File) *insn.Machine {
	switch {
	case f.Order.Uint16([]byte{1, 0}) != 1:
		return nil
	case f.Machine == elf.EM_X86_64 && f.WordSize == 8:
		return amd64.Machine()
	case f.Machine == elf.EM_AARCH64 && f.WordSize == 8:
		return arm64.Machine()
	case f.Machine == elf.EM_ARM && f.WordSize == 4:
		return thumb.Machine()
	case f.Machine == elf.EM_RISCV:
		var arch string
		if s := f.Section(".riscv.attributes"); s != nil {
			arch = riscv.ArchAttribute(f.Raw(s))
		}
		return riscv.Machine(f.WordSize, arch)
	}
	return nil
}

// Read returns the graph of a linked file that has no Obstacle. The file must stay open while the graph is in use.
func Read(f *elffile.File, o Options) (*graph.Graph, error) {
	p := &program{file: f, debugDirs: o.DebugDirs, log: o.Log, convention: frame.Convention{Machine: machineOf(f)}}
	p.foreignVariables = map[uint64]bool{}
	p.sources = codemap.New(f, codemap.Options{DebugDirs: o.DebugDirs, Log: o.Log})
	var err error
	p.image, err = newImage(f, p.convention.CodeBit)
	if err != nil {
		return nil, err
	}
	unwind := sync.OnceValues(func() (*cfi.Table, error) { return cfi.Read(f) })
	parallel.Do(func() { err = p.findRoutines(unwind) }, func() {
		_, _ = unwind() // while the symbols are read
		p.findPointersInData()
	})
	if err != nil {
		return nil, err
	}
	p.findROM()
	p.findUnreadData()
	p.distrustRAMCode()
	parallel.Do(p.resolveStubs, p.findPointersInCode)
	p.walkAll()
	return p.build(o), nil
}

func (p *program) findRoutines(unwind func() (*cfi.Table, error)) (err error) {
	p.symbols, err = readSymbols(p.file, p.debugDirs, p.sources)
	if err != nil {
		return err
	}
	p.unwind, err = unwind()
	if err != nil {
		p.log.Warn(fmt.Errorf("%w; the rest of the call frame information is not used", err))
	}
	p.listRoutines()
	p.findGlobalPointer()
	p.findGOT()
	p.findVectorTable()
	return nil
}

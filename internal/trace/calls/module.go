package calls

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Module is a program or a library. One serves every process that loads it.
type Module struct {
	path        string
	id          file.ModuleID // 0 until it is written
	points      map[uint64]*point
	subprograms map[uint64]*subprogram // by the start of each part
	contents

	catchers []*subprogram  // among those
	chains   map[chain]bool // whether each exists, since the last subprogram lost its hooks

	identity  string // known once it is written or released
	wasTraced bool   // when it was released
}

// contents is a module's file, and what has been read from it.
type contents struct {
	file *elffile.File
	// program is nil until an address in the module is first asked about.
	program *program.Program
	// code is nil for a library that only calls back, such as libc, whose debug data is not worth reading.
	code      *codemap.Map
	twins     map[uint64][]twin  // by entry
	callSites *program.CallSites // nil until twins are to be told apart

	// These are nil until crossjump.go needs them.
	mergings  map[*subprogram]*merging
	sources   map[string]*sourceText
	bareNames map[string]string
	bodies    *body.Reader

	machine          *insn.Machine // nil if its code cannot be read, and then so is the rest
	image            *program.Image
	frames           *cfi.Table
	walker           *frame.Walker
	hasImports       bool
	catches          answer // whether code with no hooks may hold a function that a jump or an exception comes back to
	callsMakecontext answer
	onlyGCC          bool // so an exception runs every exit hook
}

// Module adds a program or a library, and takes over its file. That is nil if it is gone or has been
// rebuilt: its functions are then named by address, and their calls are inferred.
func (b *Builder) Module(path string, f *elffile.File) *Module {
	m := &Module{path: path, contents: contents{file: f}, points: map[uint64]*point{}, subprograms: map[uint64]*subprogram{}}
	b.modules = append(b.modules, m)
	return m
}

// moduleOf returns the module of a place, ready for use.
func (b *Builder) moduleOf(p Place) *Module {
	m := cmp.Or(p.Module, b.nowhere)
	if m.file != nil && m.program == nil {
		m.open(program.Options{IsAlone: true, Log: b.options.Debug.Log})
	}
	return m
}

// tracedModuleOf is moduleOf for a place in instrumented code.
func (b *Builder) tracedModuleOf(p Place) *Module {
	m := cmp.Or(p.Module, b.nowhere)
	if m.file != nil && m.code == nil {
		debug := b.options.Debug
		m.open(program.Options{DebugDirs: debug.DebugDirs, Log: debug.Log})
		m.code, m.twins = codemap.Of(m.program, debug.Log), map[uint64][]twin{}
	}
	return m
}

// open may be called again, when a library that has called back proves to be instrumented.
// What load read stays, since it does not depend on a debug file.
func (m *Module) open(o program.Options) {
	isFirst := m.program == nil
	m.program = program.New(m.file, o)
	if isFirst && m.program.Processor.Linux != nil {
		m.load(o.Log)
	}
}

func (m *Module) load(log status.Log) {
	image, err := m.program.Image()
	if err != nil {
		log.Warn(err)
	}
	if image == nil {
		return
	}
	m.machine, m.image = m.program.Processor.Machine, image
	m.frames, err = m.program.CallFrames()
	if err != nil {
		log.Warn(err)
		m.frames = &cfi.Table{}
	}
	m.hasImports = slices.ContainsFunc(image.Relocations, func(r program.Relocation) bool { return r.Symbol != "" })
	m.onlyGCC = m.program.IsCompiledByGCC()
	m.walker = frame.NewWalker(frame.Convention{Machine: m.machine}, walkedModule{Module: m})
}

// bytesAt returns the constant contents of the module from an address to the end of its section.
func (m *Module) bytesAt(address uint64) []byte { return m.image.ReadOnlyFrom(address) }

// nameOf names the function that starts at an address, or that a slot or a PLT entry there leads to.
func (m *Module) nameOf(address uint64) string {
	if m.image != nil {
		if name := m.image.ImportAt(address); name != "" {
			return name
		}
	}
	if s, ok := m.symbolAt(address); ok && s.Address == address {
		return s.Name
	}
	return ""
}

// importOf returns the name that a call or a jump leaves to the loader, or "".
func (m *Module) importOf(b branch) string {
	isFixed := (*program.Section).IsPLT
	if b.isIndirect {
		isFixed = (*program.Section).IsGOT
	}
	if section := m.image.SectionAt(b.target); section == nil || !isFixed(section) {
		return ""
	}
	return strings.Clone(m.image.ImportAt(b.target))
}

func (m *Module) isStub(address uint64) bool {
	return m.image != nil && m.program.IsInSection(address, (*program.Section).IsPLT)
}

// framesAt returns the source of an address in an instrumented module, innermost first.
func (m *Module) framesAt(address uint64) (frames []codemap.Frame) {
	if m.code != nil {
		frames, _ = m.code.AppendFrames(nil, address) // damaged debug data gives the symbol, and so no scope
	}
	return frames
}

// frameAt returns the innermost, or an empty one.
func (m *Module) frameAt(address uint64) codemap.Frame {
	return append(m.framesAt(address), codemap.Frame{})[0]
}

// symbolAt knows only the symbols of instrumented modules.
func (m *Module) symbolAt(address uint64) (program.Symbol, bool) {
	if m.code == nil {
		return program.Symbol{}, false
	}
	return m.code.SymbolAt(address)
}

// ownNameAt names the function around an address in a library that only calls back, from the file's own symbols.
func (m *Module) ownNameAt(address uint64) string {
	symbols, _ := m.program.Symbols() // those that could be read serve
	s, _ := symbols.CodeAt(address)
	return s.Name
}

func (m *Module) close() {
	if m.bodies != nil {
		m.bodies.Close()
	}
	if m.program != nil {
		m.program.Close()
	}
	if m.file != nil {
		m.file.Close()
	}
}

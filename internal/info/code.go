package info

import (
	"cmp"
	"debug/elf"
	"errors"
	"strings"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/llvm"
	"github.com/innards-dev/innards/internal/status"
)

// mostCodeRead is the bytes of machine code up to which it is all walked, which takes about a fifth of a second.
const mostCodeRead = 1 << 20

const (
	callsSection, callsFlag = ".llvm.callgraph", "-fexperimental-call-graph-section"
	sizesSection, sizesFlag = ".stack_sizes", "-fstack-size-section"
)

// codeFacts is what describes the file's frames and calls.
type codeFacts struct {
	obstacle           string // to reading the machine code
	hasCalls, hasSizes bool   // that the compiler recorded
	unwindErr          error
	err                error        // that stops innards stack
	graph              *graph.Graph // nil unless all the machine code was read
}

func isCode(section *elffile.Section) bool { return section.Flags&elf.SHF_EXECINSTR != 0 }

func (s *survey) lookAtCode() {
	c := &s.code
	s.lookAtUnwindTables()
	c.err = s.lookAtRecords()
	c.obstacle = stack.CodeObstacle(s.program)
	if c.obstacle == "" && s.Kind == Object && (c.hasCalls || c.hasSizes) {
		c.obstacle = "its machine code is read only with --source code"
	}
	if c.obstacle == "" {
		c.err = cmp.Or(c.err, s.symbols.fault(), c.unwindErr)
	}
	switch {
	case c.err != nil:
	case c.obstacle == "" && s.bytesOf(isCode) <= mostCodeRead:
		c.graph, c.err = s.loadGraph()
	case c.obstacle != "" && (c.hasCalls || c.hasSizes):
		_, c.err = s.loadGraph()
	}
}

func (s *survey) loadGraph() (*graph.Graph, error) {
	loaded, err := stack.Load(stack.Inputs{Paths: []string{s.path}, DebugDirs: s.DebugDirs, SkipsPointers: true})
	if err != nil {
		return nil, err
	}
	return loaded.Graph, nil
}

func (s *survey) lookAtUnwindTables() {
	item := Item{Name: "unwind-tables", State: Present}
	var sections []string
	for _, name := range [...]string{".eh_frame", ".debug_frame", ".ARM.exidx"} {
		// Each function of an object may have an index of its own.
		const terminator = 4
		if size := s.bytesOf(func(section *elffile.Section) bool {
			return section.PlainName() == name || strings.HasPrefix(section.Name, name+".")
		}); size > terminator {
			item.Bytes, sections = item.Bytes+size, append(sections, name)
		}
	}
	table, err := cfi.Read(s.file)
	item.Detail = strings.Join(sections, " and ")
	switch {
	case err != nil:
		s.code.unwindErr = err
		s.addFault(item, err)
	case sections == nil && s.hasGoTable(): // which serves in their place
		s.addAbsent(item.Name, "")
	case sections == nil:
		s.addAbsent(item.Name, s.compileWith("-fasynchronous-unwind-tables"))
	case s.Kind != Object:
		item.Detail += ", for " + status.Count(max(len(table.FDEs), len(table.ARMIndex)), "region") + " of code"
		fallthrough
	default:
		s.add(item)
	}
}

// lookAtRecords adds what a compiler wrote down of calls and frames, and returns any fault in it.
func (s *survey) lookAtRecords() error {
	c := &s.code
	records, err := stack.ReadRecords(s.program, stack.DefaultSection, status.Log{})
	item := Item{Name: "call-graph", State: Present, Bytes: s.bytesOf(named(stack.DefaultSection)), Detail: "GCC's, with frame sizes"}
	switch {
	case records.GCC == nil:
		s.addFault(item, err)
		return err
	case records.GCC.HasGraph():
		c.hasCalls, c.hasSizes = true, true
		s.add(item)
		return nil
	}
	c.hasCalls = s.addLLVMSection("call-graph", callsSection, callsFlag, err)
	c.hasSizes = s.addLLVMSection("stack-sizes", sizesSection, sizesFlag, err)
	return err
}

// addLLVMSection takes the error of reading both sections, and reports whether this one is there.
func (s *survey) addLLVMSection(name, section, flag string, err error) bool {
	item := Item{Name: name, State: Present, Bytes: s.bytesOf(named(section)), Detail: section}
	switch fault, isInSection := errors.AsType[*llvm.SectionError](err); {
	case s.file.Section(section) == nil:
		s.addAbsent(name, s.compileWith("clang "+flag))
		return false
	case err == nil:
		s.add(item)
	case isInSection && fault.Section == section:
		s.addFault(item, err)
	default:
		item.State, item.Detail = Unusable, "it is read together with something damaged"
		s.add(item)
	}
	return true
}

func (s *survey) stackClaim() Claim {
	switch c := &s.code; {
	case s.Kind == DebugFile:
		return Claim{Works: No, Detail: "a debug file has no code"}
	case c.err != nil:
		return s.refusal(c.err)
	case c.obstacle == "":
		return s.withRoots(s.machineCodeClaim())
	case c.hasCalls && c.hasSizes:
		return s.withRoots(Claim{Works: Partly, Detail: "on the compiler's word, as " + c.obstacle})
	case c.hasCalls:
		return s.withRoots(Claim{Works: Partly, Detail: "calls, but no frame sizes", Remedy: s.compileWith("clang " + sizesFlag)})
	case c.hasSizes:
		return s.withRoots(Claim{Works: Partly, Detail: "frame sizes, but no calls", Remedy: s.compileWith("clang " + callsFlag)})
	case len(s.file.Sections) == 0:
		return Claim{Works: No, Detail: "it has no section table"}
	default:
		return Claim{Works: No, Detail: c.obstacle, Remedy: s.compileWith("gcc -fcallgraph-info=su,da") + ", then give stack the .ci files"}
	}
}

func (s *survey) machineCodeClaim() Claim {
	if !s.namesForStack() {
		return Claim{Works: Partly, Detail: "from its machine code, with addresses for names", Remedy: keepSymbols}
	}
	return Claim{Works: Yes, Detail: "from its machine code"}
}

func (s *survey) namesForStack() bool {
	return s.functionNames() != "" || s.compact.gsym.functions > 0
}

func (s *survey) withRoots(c Claim) Claim {
	if s.Kind != Program && c.Works != No && !s.symbols.full.definesMain && !s.symbols.dynamic.definesMain {
		c.Detail += "; give stack its roots with -e or -a"
	}
	return c
}

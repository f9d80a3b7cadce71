package info

import (
	"bytes"
	"debug/elf"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Each C library has one of these strings, even when it is stripped. The NUL tells it from the source that innards carries.
const (
	traceMark = "INNARDS_TRACE_RING=\x00"
	crashMark = "INNARDS_CRASH_DIR\x00"
)

const (
	onlyLinux64    = "only for x86-64 and AArch64 Linux"
	noPreload      = "it is static"
	instrumentFlag = "-finstrument-functions"
	linkTrace      = "link with libinnards-trace.a from innards runtime build"
	linkHandler    = "link with -u innards_install_crash_handler libexecinfo.a from innards runtime build"
)

// runtimeFacts is what the file has of the hooks, and of our C libraries.
type runtimeFacts struct {
	instrumentation       State
	hasTracer, hasHandler bool
	hasOwnHooks           bool
}

func (s *survey) lookAtRuntimes() {
	r := &s.runtimes
	r.hasTracer, r.hasHandler = s.loads(traceMark), s.loads(crashMark)
	defines := s.symbols.full.definesHook || s.symbols.dynamic.definesHook || s.dwarf.symbols.definesHook
	r.hasOwnHooks = defines && !r.hasTracer
	item := s.instrumentation(defines)
	item.Name, r.instrumentation = "instrumentation", item.State
	s.add(item)
	if r.hasTracer {
		s.add(Item{Name: "trace-runtime", State: Present, Detail: "libinnards-trace is linked in"})
	}
	if r.hasHandler {
		s.add(Item{Name: "crash-handler", State: Present, Detail: "libexecinfo is linked in"})
	}
}

// loads reports whether a string is in the program's memory.
func (s *survey) loads(mark string) bool {
	f := s.file
	holds := func(r elffile.Range) bool {
		data, _ := binio.Slice(f.Data, r.Offset, r.Size)
		return bytes.Contains(data, []byte(mark))
	}
	if len(f.Sections) == 0 {
		return slices.ContainsFunc(f.Segments, func(p elffile.Segment) bool { return p.Type == elf.PT_LOAD && holds(p.Range) })
	}
	return slices.ContainsFunc(f.Sections, func(section elffile.Section) bool {
		return strings.HasPrefix(section.Name, ".rodata") && section.InFile() && holds(section.Range)
	})
}

// instrumentation goes by the calls to the entry hook: a file may define that without having been compiled to call it.
func (s *survey) instrumentation(definesHook bool) Item {
	present := Item{State: Present, Detail: "it calls " + entryHook}
	absent := Item{State: Absent, Remedy: s.compileWith(instrumentFlag)}
	tables := &s.symbols
	hasAllNames := (tables.full.exists && tables.full.err == nil) || (s.dwarf.symbols.exists && s.dwarf.symbols.err == nil)
	switch {
	case tables.full.importsHook || tables.dynamic.importsHook:
		return present
	case definesHook && s.code.graph != nil && callsHook(s.code.graph):
		return present
	case definesHook && s.code.graph != nil:
		return absent
	case definesHook:
		return Item{State: Undecided, Detail: "it defines " + entryHook + ", and calls to that were not looked for"}
	case hasAllNames, tables.dynamic.exists && tables.dynamic.err == nil && !s.runtimes.hasTracer && (s.interpreter != "" || s.Kind == Library):
		return absent
	}
	return Item{State: Undecided, Detail: "there are no symbols to tell by"}
}

func callsHook(g *graph.Graph) bool {
	isHook := func(call graph.Call) bool {
		callee := &g.Functions[call.To]
		return callee.Name == entryHook || slices.Contains(callee.Aliases, entryHook)
	}
	return slices.ContainsFunc(g.Functions, func(f graph.Function) bool { return slices.ContainsFunc(f.Calls, isHook) })
}

// claimProcesses is about the commands that run the file, or read a process that has loaded it.
func (s *survey) claimProcesses() {
	if !s.isForLinux64() {
		s.claim(Claim{Works: No, Detail: onlyLinux64}, "trace record", "trace run", "catch", "backtrace", "print")
		return
	}
	s.claim(s.ifPreloaded(s.traceClaim()), "trace record", "trace run")
	frames := s.framesClaim()
	if s.isStatic() && !s.runtimes.hasHandler {
		s.claim(Claim{Works: No, Detail: noPreload, Remedy: linkHandler}, "catch")
	} else {
		s.claim(s.ifPreloaded(frames), "catch")
	}
	s.claim(frames, "backtrace")
	s.claim(s.variablesClaim(), "print")
}

func (s *survey) isForLinux64() bool {
	abi, loader := elf.OSABI(s.file.Data[elf.EI_OSABI]), path.Base(s.interpreter)
	return s.program.Processor.Linux != nil && (abi == elf.ELFOSABI_NONE || abi == elf.ELFOSABI_LINUX) &&
		(s.interpreter == "" || strings.HasPrefix(loader, "ld-linux") || strings.HasPrefix(loader, "ld-musl"))
}

func (s *survey) isStatic() bool { return s.Kind == Program && s.interpreter == "" }

// ifPreloaded doubts a claim that the loader may overrule.
func (s *survey) ifPreloaded(c Claim) Claim {
	if c.Works != No && !s.program.Processor.IsHost() {
		c.Detail += "; on a Linux machine of its own kind"
	}
	if info, err := os.Stat(s.path); c.Works != No && err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return Claim{Works: Unknown, Detail: "not where its set-user-ID or set-group-ID bit takes effect"}
	}
	return c
}

func (s *survey) traceClaim() Claim {
	switch r := &s.runtimes; {
	case s.isStatic() && !r.hasTracer && r.instrumentation == Present:
		return Claim{Works: No, Detail: noPreload, Remedy: linkTrace}
	case s.isStatic() && !r.hasTracer:
		return Claim{Works: No, Detail: noPreload, Remedy: s.compileWith(instrumentFlag) + ", then " + linkTrace}
	case r.hasOwnHooks && s.Kind == Program:
		return Claim{Works: No, Detail: "its own " + entryHook + " is called instead of ours", Remedy: "remove its hooks"}
	case r.instrumentation == Absent:
		return Claim{Works: No, Detail: "none of its own functions is instrumented", Remedy: s.compileWith(instrumentFlag)}
	case r.instrumentation == Undecided:
		return Claim{Works: Unknown, Detail: "only if it was compiled with " + instrumentFlag}
	case s.functionNames() == "" && s.linesClaim().Works != Yes:
		return Claim{Works: Partly, Detail: "its calls, with addresses for names", Remedy: keepSymbols}
	}
	return Claim{Works: Yes, Detail: "the calls of its instrumented functions"}
}

// framesClaim is about the file's frames in a backtrace.
func (s *survey) framesClaim() Claim {
	c := s.linesClaim()
	if c.Works == No {
		c.Works, c.Detail = Partly, "addresses alone: "+c.Detail
	}
	if unwind := s.item("unwind-tables"); unwind.State != Present {
		c.Works, c.Detail = Partly, c.Detail+"; callers may have to be inferred"
		if c.Remedy == "" {
			c.Remedy = unwind.Remedy
		}
	}
	return c
}

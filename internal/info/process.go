package info

import (
	"debug/elf"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/trace/record"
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
	traceErr              error // from record.Check
}

func (s *survey) lookAtRuntimes() {
	r := &s.runtimes
	r.hasTracer, r.hasHandler = cruntime.Trace.IsLinkedInto(s.file), cruntime.Execinfo.IsLinkedInto(s.file)
	defines := s.symbols.full.definesHook || s.symbols.dynamic.definesHook || s.dwarf.symbols.definesHook
	r.traceErr = record.Check(s.file, defines)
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
	if s.isFirmware() {
		s.claim(Claim{Works: No, Detail: onlyLinux64}, "trace record", "trace run", "catch")
		s.claim(s.framesClaim(), "backtrace")
		s.claim(s.variablesClaim(), "print")
		return
	}
	if !s.isForLinux64() {
		s.claim(Claim{Works: No, Detail: onlyLinux64}, "trace record", "trace run", "catch", "backtrace", "print")
		return
	}
	s.claim(s.ifPreloaded(s.traceClaim(), s.runtimes.traceErr), "trace record", "trace run")
	frames := s.framesClaim()
	if err := cruntime.Execinfo.Check(s.file); s.keepsOut(err, cruntime.ErrStatic) {
		s.claim(Claim{Works: No, Detail: noPreload, Remedy: linkHandler}, "catch")
	} else {
		s.claim(s.ifPreloaded(frames, err), "catch")
	}
	s.claim(frames, "backtrace")
	s.claim(s.variablesClaim(), "print")
}

func (s *survey) isForLinux64() bool {
	abi, loader := elf.OSABI(s.file.Data[elf.EI_OSABI]), path.Base(s.interpreter)
	return s.program.Processor.Linux != nil && (abi == elf.ELFOSABI_NONE || abi == elf.ELFOSABI_LINUX) &&
		(s.interpreter == "" || strings.HasPrefix(loader, "ld-linux") || strings.HasPrefix(loader, "ld-musl"))
}

// keepsOut reports whether a check gave that reason for a program. For a library, it depends on the program that loads it.
func (s *survey) keepsOut(check, reason error) bool {
	return s.Kind == Program && errors.Is(check, reason)
}

// ifPreloaded doubts a claim that the loader may overrule.
func (s *survey) ifPreloaded(c Claim, check error) Claim {
	if c.Works != No && !s.program.Processor.IsHost() {
		c.Detail += "; on a Linux machine of its own kind"
	}
	if c.Works != No && errors.Is(check, cruntime.ErrChangesUser) {
		return Claim{Works: Unknown, Detail: "not where its set-user-ID or set-group-ID bit takes effect"}
	}
	return c
}

func (s *survey) traceClaim() Claim {
	switch r := &s.runtimes; {
	case s.keepsOut(r.traceErr, cruntime.ErrStatic) && r.instrumentation == Present:
		return Claim{Works: No, Detail: noPreload, Remedy: linkTrace}
	case s.keepsOut(r.traceErr, cruntime.ErrStatic):
		return Claim{Works: No, Detail: noPreload, Remedy: s.compileWith(instrumentFlag) + ", then " + linkTrace}
	case s.keepsOut(r.traceErr, record.ErrOwnHooks):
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
	if unwind := s.item("unwind-tables"); unwind.State != Present && !s.hasGoTable() {
		c.Works, c.Detail = Partly, c.Detail+"; callers may have to be inferred"
		if c.Remedy == "" {
			c.Remedy = unwind.Remedy
		}
	}
	return c
}

package record

import (
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/trace/raw"
)

const entryHook = "__cyg_profile_func_enter"

// traceability is what a file shows of whether it can be traced.
type traceability struct {
	obstacles                        error // from Check
	hasRuntime, hasSanitizer         bool
	importsTheHooks, definesTheHooks bool
}

func examine(path string) (p traceability) {
	f, err := elffile.Open(path)
	if err != nil {
		return p
	}
	defer f.Close()
	p.hasRuntime = cruntime.Trace.IsLinkedInto(f)
	p.readSymbols(f)
	p.obstacles = Check(f, p.definesTheHooks)
	return p
}

func (p *traceability) readSymbols(f *elffile.File) {
	symbols, _ := program.New(f, program.Options{IsAlone: true}).Symbols() // those that could be read serve
	p.definesTheHooks, p.importsTheHooks = symbols.Defines(entryHook), symbols.Imports(entryHook)
	sanitizers := []string{"__asan_init", "__tsan_init", "__msan_init", "__hwasan_init", "__lsan_init"}
	p.hasSanitizer = slices.ContainsFunc(sanitizers, func(name string) bool { return symbols.Defines(name) || symbols.Imports(name) })
}

// diagnose says why a command gave no calls.
func (s *session) diagnose(path string) string {
	const linkIn = "(link it with libinnards-trace.a, which innards runtime build makes)"
	if s.events > 0 {
		return "--own-code, --only or --exclude left out every call (* in a pattern stands for any text)"
	}
	if stop := s.whyStopped(); stop != raw.ByRecorder {
		return stop.String()
	}
	switch p := examine(path); {
	case s.folder.Process(1) != nil:
		return "the program paused the recording before its first call, and made none after resuming"
	case errors.Is(p.obstacles, cruntime.ErrChangesUser):
		return "a set-user-ID or set-group-ID program is not traced"
	case errors.Is(p.obstacles, cruntime.ErrStatic):
		return "it is statically linked, so the hooks cannot be preloaded " + linkIn
	case errors.Is(p.obstacles, ErrOwnHooks):
		return "it has its own " + entryHook + ", which is called instead of ours (remove it)"
	case p.importsTheHooks && p.hasSanitizer:
		return "it has a sanitizer, which may not start with a library preloaded " + linkIn
	case p.importsTheHooks:
		return "it has the hooks, but ended before its first call or could not preload them " + linkIn
	case p.hasRuntime:
		return "no function that was compiled with -finstrument-functions ran"
	}
	return "it was not compiled with -finstrument-functions, and ran no dynamically linked program that was"
}

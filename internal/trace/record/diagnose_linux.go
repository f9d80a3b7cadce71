package record

import (
	"debug/elf"
	"errors"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/raw"
)

const entryHook = "__cyg_profile_func_enter"

// program is what a file shows of whether it can be traced.
type program struct {
	obstacles                        error // from Check
	hasRuntime, hasSanitizer         bool
	importsTheHooks, definesTheHooks bool
}

func examine(path string) (p program) {
	f, err := elffile.Open(path)
	if err != nil {
		return p
	}
	defer f.Close()
	p.hasRuntime = cruntime.Trace.IsLinkedInto(f)
	for _, kind := range []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
		if section := f.SectionOfType(kind); section != nil {
			p.readSymbols(f, section)
		}
	}
	p.obstacles = Check(f, p.definesTheHooks)
	return p
}

func (p *program) readSymbols(f *elffile.File, section *elffile.Section) {
	table, err := f.SymbolTable(section)
	for i := 0; err == nil && i < table.Len(); i++ {
		var s elffile.Symbol
		s, err = table.At(i)
		switch name := symname.Unversioned(s.Name); name {
		case entryHook:
			p.definesTheHooks = p.definesTheHooks || s.InSection()
			p.importsTheHooks = p.importsTheHooks || !s.InSection()
		case "__asan_init", "__tsan_init", "__msan_init", "__hwasan_init", "__lsan_init":
			p.hasSanitizer = true
		}
	}
}

// diagnose says why a command gave no events.
func (s *session) diagnose(path string) string {
	const linkIn = "(link it with libinnards-trace.a, which innards runtime build makes)"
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

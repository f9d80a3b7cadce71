package calls

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// function is an instrumented function, whether inlined or not.
type function struct {
	id      file.FunctionID // 0 if it is not kept
	isNamed bool
}

// call is a place in the source from which a function is called.
type call struct{ function, from Place }

func (b *Builder) functionAt(p Place) *function {
	f := b.functions[p]
	if f == nil {
		f = &function{}
		b.functions[p] = f
	}
	return f
}

// siteID adds the names of an entry to the trace. It returns 0 for a function that is not kept.
func (b *Builder) siteID(s *Site) file.SiteID {
	f := s.function
	if !f.isNamed {
		f.isNamed = true
		if named := b.nameFunction(s.places.entered); b.options.Keep == nil || b.options.Keep(&named) {
			f.id = b.out.AddFunction(named)
		}
	}
	if f.id == 0 {
		return 0
	}
	from, source := s.origin()
	key := call{s.places.entered, from}
	if b.calls[key] == 0 {
		site := file.Site{Function: f.id, Caller: shownName(source, from), Address: from.Address + from.Bias}
		if source.Line != 0 {
			site.File, site.Line = strings.Clone(source.File), int(source.Line)
		}
		b.calls[key] = b.out.AddSite(site)
	}
	return b.calls[key]
}

// origin returns where an entry's call is. The hook of an inlined function is told its subprogram's call site instead.
func (s *Site) origin() (Place, codemap.Frame) {
	if !s.isOutermost && s.hook.subprogram != nil {
		if frames := s.hook.sourceFrames(); len(frames) > 0 {
			return s.places.hook, frames[max(len(frames)-2, 0)]
		}
	}
	if m := s.caller.module; m.file != nil && m.code == nil {
		return s.places.caller, codemap.Frame{Name: m.ownNameAt(s.caller.address - 1)}
	}
	if frames := s.caller.sourceFrames(); len(frames) > 0 {
		return s.places.caller, frames[len(frames)-1]
	}
	return s.places.caller, codemap.Frame{}
}

func (b *Builder) nameFunction(p Place) file.Function {
	m := b.tracedModuleOf(p)
	f := file.Function{Module: m.path, Address: p.Address + p.Bias}
	var source codemap.Frame
	if m.code != nil {
		if frames, _ := m.code.AppendFrames(nil, p.Address); len(frames) > 0 {
			source = frames[len(frames)-1]
		}
	}
	if source.Line != 0 {
		f.File, f.Line = strings.Clone(source.File), int(source.Line)
	}
	// gcc's DWARF has only the bare name of a C++ function that is static, and a symbol may have a linker's suffix.
	if name := m.nameOf(p.Address); source.Name == "" || (strings.HasPrefix(name, "_Z") && !strings.HasPrefix(source.Name, "_Z")) {
		source.Name = name
	}
	f.Name = shownName(source, p)
	return f
}

// shownName returns the name of the function at a place, or the place itself if that has none.
func shownName(f codemap.Frame, at Place) string {
	switch {
	case f.Name == "" && at.Module != nil && at.Module.path != "":
		return fmt.Sprintf("%s+%#x", filepath.Base(at.Module.path), at.Address)
	case f.Name == "":
		return fmt.Sprintf("%#x", at.Address)
	}
	return strings.Clone(symname.Source(f.Name, f.Ada))
}

package calls

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// function is an instrumented function, whether inlined or not, as its hooks tell it: by its address.
type function struct {
	named file.Function // with no Name until it is first entered
	twins []twin

	wasLeft bool // a call of it has ended without its exit
	usage
}

// call is a place in the source from which a function is called.
type call struct {
	function   file.FunctionID
	from, back Place // they differ for a tail call
	tail       file.TailCall
	caller     caller
}

// origin is where an entry was reached from.
type origin struct {
	place  Place // just after the call or the jump
	caller caller
	tail   file.TailCall
}

// caller is a function of the source, and a line of it if that is known.
type caller struct {
	name, file string
	line       int
}

// pastThunk names the method that gcc copied into a C++ thunk, unless the thunk calls that method.
// Such a copy may have only the thunk's line.
func (c caller) pastThunk(callee string) caller {
	for _, prefix := range []string{"non-virtual thunk to ", "virtual thunk to ", "covariant return thunk to "} {
		if method, ok := strings.CutPrefix(c.name, prefix); ok && !strings.Contains(callee, method) {
			return caller{name: method}
		}
	}
	return c
}

func (b *Builder) functionAt(p Place) *function {
	f := b.functions[p]
	if f == nil {
		f = &function{}
		b.functions[p] = f
	}
	return f
}

// addSite adds the names of an entry to the trace. It returns 0 for a function that is not kept.
func (b *Builder) addSite(s *Site, from origin) file.SiteID {
	key := call{b.functionID(s, from), from.place, from.place, from.tail, from.caller}
	if key.function == 0 {
		return 0
	}
	if from.tail != file.NoTailCall {
		key.back = s.places.caller
	}
	if b.calls[key] == 0 {
		from.caller = from.caller.pastThunk(s.function.named.Name)
		b.calls[key] = b.out.AddSite(file.Site{
			Function: key.function, Address: key.back.Address + key.back.Bias, Tail: from.tail,
			Caller: from.caller.name, File: from.caller.file, Line: from.caller.line,
		})
	}
	return b.calls[key]
}

func (b *Builder) functionID(s *Site, from origin) file.FunctionID {
	f := s.function
	if s.isInterposed() {
		f = b.functionAt(s.definition())
	}
	if f.named.Name == "" {
		definition := s.definition()
		f.named = b.nameFunction(definition)
		f.twins = b.tracedModuleOf(definition).twinsAt(definition.Address)
	}
	named := f.named
	if f.twins != nil {
		named = asTwins(named, s.narrow(f.twins, from))
	}
	id, isKnown := b.functionIDs[named]
	if !isKnown {
		if b.options.Keep == nil || b.options.Keep(&named) {
			id = b.out.AddFunction(named)
		}
		b.functionIDs[named] = id
	}
	return id
}

// definition returns where the entered function's code starts. The hook may be told of a stub in a PLT instead: for
// one of gcc's target_clones, or for a library's function whose address is taken by a program that cannot be moved.
func (s *Site) definition() Place {
	entered, own := s.places.entered, s.places.hook
	if entered.Module == nil || s.hook.subprogram == nil || (!entered.Module.isStub(entered.Address) && !s.isInterposed()) {
		return entered
	}
	if s.isOutermost {
		own.Address = s.hook.subprogram.body.Entry
		return own
	}
	if found := own.Module.code.Symbols().CodeNamed(entered.Module.nameOf(entered.Address)); len(found) == 1 {
		own.Address = found[0].Address
		return own
	}
	return entered
}

// isInterposed reports whether a library's function runs, and tells the hook the address of its namesake in another
// file. That is what the name means there, as where a program wraps the function and calls it through RTLD_NEXT.
func (s *Site) isInterposed() bool {
	entered, own := s.places.entered, s.places.hook
	if !s.isOutermost || entered.Module == nil || entered.Module == own.Module {
		return false
	}
	name := entered.Module.nameOf(entered.Address)
	return name != "" && own.Module.code != nil && slices.ContainsFunc(own.Module.code.Symbols().CodeNamed(name), func(f program.Symbol) bool {
		return f.Address == s.hook.subprogram.body.Entry
	})
}

// originOf returns where an entry's call is. The hook of an inlined function is told its subprogram's call site instead.
func (b *Builder) originOf(s *Site) origin {
	if !s.isOutermost && s.hook.subprogram != nil && len(s.hook.sourceFrames()) > 0 {
		return origin{place: s.places.hook, caller: b.callerAt(s.places.hook, 1)}
	}
	if o, found := b.tailOrigin(s); found {
		return o
	}
	return origin{place: s.places.caller, caller: b.callerAt(s.places.caller, 0)}
}

// callerAt names the function whose call or jump ends at a place, or one that is some levels of inlining further out.
func (b *Builder) callerAt(p Place, levels int) caller {
	m := b.moduleOf(p)
	var source codemap.Frame
	if m.code == nil && m.file != nil {
		source.Name = m.ownNameAt(p.Address - 1)
	} else if twins := m.twinsAt(p.Address - 1); twins != nil {
		return caller{name: joinTwins(twinNames(twins))}
	} else if frames := m.framesAt(p.Address - 1); len(frames) > 0 {
		source = frames[min(levels, len(frames)-1)]
	}
	if source.Line == 0 || m.mayServeOtherLine(p.Address, levels > 0) {
		source.File, source.Line = "", 0
	}
	return caller{shownName(source, p) + symname.VariantMark(source.Name, nil), strings.Clone(source.File), int(source.Line)}
}

func (b *Builder) nameFunction(p Place) file.Function {
	m := b.tracedModuleOf(p)
	f := file.Function{Module: m.path, Address: p.Address + p.Bias}
	var source codemap.Frame
	if frames := m.framesAt(p.Address); len(frames) > 0 {
		source = frames[len(frames)-1]
	}
	if source.Line != 0 {
		f.File, f.Line = strings.Clone(source.File), int(source.Line)
	}
	// gcc's DWARF has only the bare name of a C++ function that is static, and a symbol may have a linker's suffix.
	if name := m.nameOf(p.Address); source.Name == "" || (strings.HasPrefix(name, "_Z") && !strings.HasPrefix(source.Name, "_Z")) {
		source.Name = name
	}
	f.Name = shownName(source, p) + m.variantMark(source.Name, p.Address)
	return f
}

// variantMark keeps apart the functions that one constructor or destructor became, since one may call another.
func (m *Module) variantMark(link string, address uint64) string {
	if m.code == nil {
		return symname.VariantMark(link, nil)
	}
	return symname.VariantMark(link, func(variant string) (exists, isHere bool) {
		found := m.code.Symbols().CodeNamed(variant)
		return len(found) > 0, slices.ContainsFunc(found, func(s program.Symbol) bool { return s.Address == address })
	})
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

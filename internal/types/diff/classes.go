package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// comparePassing takes two function types that are spelt alike, and compares how each class that they take or return is passed.
func (c *comparer) comparePassing(function pair) {
	if c.usesCTF() {
		return
	}
	a, b := function[0], function[1]
	others := append([]ctype.ID{b.Ref}, b.Params...)
	for i, id := range append([]ctype.ID{a.Ref}, a.Params...) {
		before, after := c.sides[0].passingOf(id), c.sides[1].passingOf(others[i])
		if before == inDoubt || after == inDoubt {
			_, name, _ := strings.Cut(c.sides[0].subjectOf(id), " ")
			c.skip(name, passingInDoubt)
		} else if before != after && before != "" && after != "" {
			c.report(c.sides[0].subjectOf(id), "passing-changed", "", before, after, "is now passed by %s, not by %s", after, before)
		}
	}
}

const inDoubt = "either"

// passingOf returns "value", "address" or inDoubt for a struct or union, or "" if a part of it is only declared.
func (s *side) passingOf(id ctype.ID) string {
	t := s.Types.Type(s.Types.Resolve(id))
	if !cdecl.IsAggregate(t) {
		return ""
	}
	if s.byAddress == nil {
		s.byAddress = cdecl.Holders(s.Types, cdecl.IsPassedByAddress)
		s.inDoubt = cdecl.Holders(s.Types, func(t *ctype.Type) bool { return t.InDoubt })
		s.withForward = cdecl.Holders(s.Types, func(t *ctype.Type) bool { return t.Kind == ctype.Forward })
	}
	switch {
	case s.byAddress[t]:
		return "address"
	case s.inDoubt[t]:
		return inDoubt
	case s.withForward[t]:
		return ""
	}
	return "value"
}

// subjectOf names a struct or union by its tag, or else by the last typedef on the way to it.
func (s *side) subjectOf(id ctype.ID) (subject string) {
	for t := s.Types.Type(id); t != nil; t = s.Types.Type(t.Ref) {
		if n, named := nameOf(t); named {
			subject = n.String()
		}
	}
	return cmp.Or(subject, "struct {...}")
}

// Why a class cannot be compared.
const (
	onlyDeclared   = "the class is only declared (define it with -fstandalone-debug or -femit-class-debug-always)"
	passingUnknown = "CTF does not say how a C++ class is passed"
	passingInDoubt = "the DWARF does not tell whether the class is passed by value or by address"
	slotsUnknown   = "CTF does not hold virtual methods"
)

// skipUnseenClasses notes what the files do not tell of the C++ classes that their exports reach. A struct that
// C only declares is opaque to the code too. But a C++ compiler describes a class only where it emits its vtable
// or, for clang, a constructor, so the code may depend on a layout that the file does not have.
func (c *comparer) skipUnseenClasses() {
	unseen := map[string]string{} // the reason, by name
	for i, s := range c.sides {
		var all, roots []*ctype.Type
		for _, e := range c.exports[i] {
			all = append(all, e.typ)
			if c.usesCTF() && !strings.HasPrefix(e.name, "_Z") { // nothing else tells its language
				continue
			}
			roots = append(roots, e.typ)
			if c.usesCTF() && s.passesAggregate(e.typ) {
				c.skip(e.name, passingUnknown)
			}
		}
		for t := range s.reached(roots, func(t *ctype.Type) bool { return !isImplementations(t.Name) || t.Kind != ctype.Forward }) {
			if t.Kind == ctype.Forward && (t.FromCXX || c.usesCTF()) {
				unseen[t.Name] = onlyDeclared
			}
			if t.Target != ctype.None {
				s.noteClassesIn(t.Source, unseen)
			}
		}
		if c.usesCTF() {
			s.noteBeyondCTF(all, roots, unseen)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		c.skip(name, unseen[name])
	}
}

// noteClassesIn takes the type of a pointer to a member, whose values depend on the layout of its class.
func (s *side) noteClassesIn(source string, unseen map[string]string) {
	before, _, _ := strings.Cut(source, "::*")
	for i := range before {
		n := name{ctype.Struct, before[i:]}
		if (i == 0 || before[i-1] == ' ' || before[i-1] == '(' || before[i-1] == '*') && s.declared[n] && len(s.definitions[n]) == 0 && !isImplementations(n.text) {
			unseen[n.text] = onlyDeclared
		}
	}
}

// noteBeyondCTF finds the classes with a vtable that any export reaches, and those that go by value to the callbacks of C++ exports.
func (s *side) noteBeyondCTF(all, ofCXX []*ctype.Type, unseen map[string]string) {
	isOwn := func(t *ctype.Type) bool { return !isImplementations(t.Name) || t.Kind != ctype.Forward }
	for t := range s.reached(ofCXX, isOwn) {
		if callback := s.Types.Type(s.Types.Resolve(t.Ref)); t.Kind == ctype.Pointer && callback != nil && callback.Kind == ctype.Function {
			callback.Refs(func(id *ctype.ID) {
				if class := s.Types.Type(s.Types.Resolve(*id)); cdecl.IsAggregate(class) {
					unseen[cmp.Or(class.Name, s.Types.Type(*id).Name, "(anonymous)")] = passingUnknown
				}
			})
		}
	}
	for t := range s.reached(all, isOwn) {
		if !isImplementations(t.Name) && slices.ContainsFunc(t.Members, func(m ctype.Member) bool { return hasPrefix(m.Name, "_vptr.", "_vptr$") }) {
			unseen[cmp.Or(t.Name, "(anonymous)")] = slotsUnknown
		}
	}
	for _, sym := range s.symbols() { // an exported vtable is skipped under its own name
		if sym.isExport && strings.HasPrefix(sym.name, "_ZTV") {
			class := strings.TrimPrefix(symname.Source(sym.name, false), "vtable for ")
			if unseen[class] == slotsUnknown {
				delete(unseen, class)
			}
		}
	}
}

func (s *side) passesAggregate(t *ctype.Type) (passes bool) {
	if t.Kind == ctype.Function {
		t.Refs(func(id *ctype.ID) { passes = passes || cdecl.IsAggregate(s.Types.Type(s.Types.Resolve(*id))) })
	}
	return passes
}

// isImplementations recognises the names that the language keeps for its own libraries, which define those classes.
func isImplementations(name string) bool { return hasPrefix(name, "std::", "__", "_IO_", "_Unwind_") }

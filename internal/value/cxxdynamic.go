package value

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// An object with virtual methods begins with a pointer into the vtable of the complete object that it is part of:
//
//	Shape *s          0x5000   ->  0x3d48, in the symbol "vtable for Circle"
//	the word at 0x3d38         -16, the distance to the start of the Circle
//
// The symbol gives the dynamic type, with or without RTTI.

// isPolymorphic reports whether a class begins with a pointer to a vtable.
func isPolymorphic(class cType) bool {
	for range mostSubobjects {
		t := class.resolved()
		if t.Kind != ctype.Struct {
			return false
		}
		if t.Virtuals != nil || slices.ContainsFunc(t.Members, func(m ctype.Member) bool { return cdecl.IsVtablePointer(m.Name) }) {
			return true
		}
		i := slices.IndexFunc(t.Members, func(m ctype.Member) bool {
			return m.Offset == 0 && isBase(class, m) && class.related(m.Type).resolved().Size > 1
		})
		if i < 0 {
			return false
		}
		class = class.related(t.Members[i].Type)
	}
	return false
}

// vtablePointer is that of an object, and the class that the object is known to be of.
type vtablePointer struct {
	address uint64 // 0 if there is none
	class   cType
}

// vtableOf also tries a class that is only declared, as compilers often leave one with virtual methods.
func (r *reader) vtableOf(class cType, memory source, object uint64) vtablePointer {
	if object == 0 || (!isPolymorphic(class) && !class.resolved().FromCXX) {
		return vtablePointer{}
	}
	p := place{process: memory}
	return vtablePointer{p.word(object), class}
}

// ownerOfVtable returns the name of the complete object's class, or "" if that is not known or is the class that was expected.
func (s *scope) ownerOfVtable(v vtablePointer) string {
	m := s.modules[s.target.ModuleAt(s.target.StripTag(v.address))]
	if m == nil || v.address == 0 {
		return ""
	}
	table, err := m.symbols()
	if err != nil {
		return ""
	}
	// The pointer is after two words, and so at the very end of a table with no methods.
	symbol := table.Objects().Around(s.target.StripTag(v.address) - m.Bias - 1)
	if symbol == nil {
		return ""
	}
	name, isVtable := strings.CutPrefix(symname.Demangle(symname.Origin(symname.Unversioned(symbol.Name))), "vtable for ")
	if !isVtable || squeeze(name) == squeeze(v.class.resolved().Name) {
		return ""
	}
	return strings.Clone(name)
}

// readWhole is read for the object that an expression or a reference stands for, which may be part of a larger one.
func (r *reader) readWhole(o object, address uint64, depth int) Value {
	v := r.read(o, address, depth)
	s := r.process.library.scope
	if s == nil || r.limits.Style == Raw || r.isReshaped || !isPolymorphic(o.cType) || v.Error != "" {
		return v
	}
	v.vtable = r.vtableOf(o.cType, r.process, address)
	class, isKnown := s.dynamicClass(v.vtable)
	if !isKnown {
		return v
	}
	p := place{process: r.process}
	start := address + p.word(v.vtable.address-2*p.wordSize())
	start &= ^uint64(0) >> (numberBits - 8*p.wordSize())
	all, _ := subobjectsOf(class, asDeclared)
	isThis := func(base subobject) bool {
		at, err := base.address(r.process, start)
		return err == nil && at == address && isSameClass(base.cType, o.cType)
	}
	if p.err == nil && slices.ContainsFunc(all, isThis) {
		defer r.enter(true)()
		v.Target = new(r.read(object{cType: class}, start, depth))
	}
	return v
}

// dynamicClass finds the type that a vtable is for. It opens no file while a live process waits.
func (s *scope) dynamicClass(v vtablePointer) (class cType, isKnown bool) {
	m := s.modules[s.target.ModuleAt(s.target.StripTag(v.address))]
	if m == nil || (!s.isCore && m.graph == nil && m.otherGraphs == nil) {
		return cType{}, false
	}
	name := s.ownerOfVtable(v)
	if name == "" {
		return cType{}, false
	}
	found := classesNamed(v.class.graph, name)
	if found == nil && (s.isCore || m.graph != nil) {
		if info, err := m.types(); err == nil {
			found = classesNamed(info.Types, name)
		}
	}
	if found == nil {
		return cType{}, false
	}
	class, err := agreed(name, found)
	return class, err == nil
}

// classesNamed takes a demangled name, which spaces a template's arguments in its own way.
func classesNamed(g *ctype.Graph, name string) []cType {
	if found := definitionsIn(g, "struct "+name); found != nil || !strings.Contains(name, "<") {
		return found
	}
	return definitionsLike(g, name)
}

// dynamicType is ownerOfVtable where that is sure. A class that is only declared may have no vtable, and begin with a member that has.
func (s *scope) dynamicType(v vtablePointer) string {
	name := s.ownerOfVtable(v)
	if name == "" || v.class.resolved().Kind != ctype.Forward {
		return name
	}
	if class, isKnown := s.dynamicClass(v); isKnown {
		all, _ := subobjectsOf(class, asDeclared)
		if slices.ContainsFunc(all, func(base subobject) bool { return isSameClass(base.cType, v.class) }) {
			return name
		}
	}
	return ""
}

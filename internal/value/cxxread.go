package value

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// Style says how the classes of C++'s standard library are read.
type Style uint8

// The styles.
const (
	Readable    Style = iota // as their strings and elements
	WithMembers              // likewise, and with the members too of those that are not elements themselves
	Raw                      // as any other structs, with references as pointers
)

// readClass reads a struct or union, which may be one of the standard library's.
func (r *reader) readClass(v *Value, o object, address uint64, depth int) {
	var s shape
	if r.limits.Style != Raw {
		s = r.process.library.shapeOf(o.cType)
	}
	if s == nil {
		r.readStruct(v, o, address, depth)
		return
	}
	if _, isPair := s.(pair); !isPair && r.limits.Style == WithMembers {
		r.limits.Style = Raw
		r.readStruct(v, o, address, depth)
		r.limits.Style, v.Cut = WithMembers, ""
	}
	p := &place{own: r.memory, process: r.process, address: address, isVirtual: r.isReshaped}
	v.class, v.isStandard = o.cType, true
	s.read(r, v, p, depth)
	v.class = cType{}
	if p.err != nil {
		v.Error = p.err.Error()
	}
}

// enter starts on what a container or a reference holds, which may be elsewhere in the process. It returns the way back.
func (r *reader) enter(isElsewhere bool) (leave func()) {
	memory, isReshaped, style := r.memory, r.isReshaped, r.limits.Style
	r.limits.Style = Readable
	if isElsewhere {
		r.memory, r.isReshaped = r.process, false
	}
	return func() { r.memory, r.isReshaped, r.limits.Style = memory, isReshaped, style }
}

func (t cType) isReference() bool {
	r := t.resolved()
	return r.Kind == ctype.Pointer && strings.HasPrefix(r.Source, "&")
}

// readPointee adds what C++ says of the target of a pointer or reference. A reference within another
// value is followed only to a number or a string, since classes often refer to one another.
func (r *reader) readPointee(v *Value, pointer cType, depth int) {
	if r.limits.Style == Raw {
		return
	}
	if !pointer.isReference() {
		v.vtable = r.vtableOf(pointer.inner(), r.process, v.target)
		return
	}
	v.isReference = true
	referent := pointer.inner()
	if depth == 0 {
		referent = r.process.library.defined(referent)
	}
	_, isString := r.process.library.shapeOf(referent).(*text)
	switch kind := kindOf(referent.resolved()); {
	case kind == Function || kind == Unknown || referent.isReference():
	case depth > 0 && !isString && (kind == Array || kind == Struct || kind == Union):
		v.vtable = r.vtableOf(referent, r.process, v.target)
	default:
		defer r.enter(true)()
		v.Target = new(r.readWhole(object{cType: referent}, v.target, depth))
		v.String = v.Target.String
		if depth == 0 {
			v.Elements = v.Target.Elements
		}
	}
}

package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// A C++ object is made of subobjects: itself and those of its bases, which share the virtual ones.
//
//	struct A { long a; };
//	struct B : virtual A { long b; };
//	struct C : virtual A { long c; };
//	struct D : B, C {};
//
// In a D, the B is at 0 and the C at 16. Where the A is depends on what the D is a base of, so the
// vtable says: the way to it is "go to B, then add the word 24 bytes before the target of its vtable pointer".
// The way through C ends at the same A, so a subobject is known by the last virtual base on the way and the offset from that.

// mostSubobjects is far above what real classes have. Repeated bases can double their number at each level.
const mostSubobjects = 1 << 12

// subobject is an object or one of its bases.
type subobject struct {
	cType
	hops   []hop  // to the last virtual base on the way
	offset uint64 // from that, or else from the object
}

// hop leads to a virtual base.
type hop struct {
	base     string
	owner    uint64 // the offset of the subobject whose vtable tells
	offsetAt uint64 // see ctype.VirtualBase
}

func (s subobject) name() string { return s.resolved().Name }

func (s subobject) isVirtualBase() bool {
	return s.hops != nil && s.lastVirtualBase() == s.name()
}

// within turns a subobject of another into one of the whole object. Only its last hop is then of use.
func (s subobject) within(other subobject) subobject {
	if s.hops == nil {
		s.hops, s.offset = other.hops, other.offset+s.offset
	}
	return s
}

// is reports whether two subobjects of one type are at one place.
func (s subobject) is(other subobject) bool {
	return s.offset == other.offset && s.lastVirtualBase() == other.lastVirtualBase()
}

func (s subobject) lastVirtualBase() string {
	if s.hops == nil {
		return ""
	}
	return s.hops[len(s.hops)-1].base
}

// hasVtable goes by the member that compilers add for its pointer.
func (s subobject) hasVtable() bool {
	return slices.ContainsFunc(s.resolved().Members, func(m ctype.Member) bool { return strings.HasPrefix(m.Name, "_vptr") })
}

// maySharePointer reports whether no member is at the start of a class, where a virtual base may keep the vtable pointer for it.
func (s subobject) maySharePointer() bool {
	t := s.resolved()
	return t.Size > 1 && !slices.ContainsFunc(t.Members, func(m ctype.Member) bool { return m.Offset == 0 })
}

// hasRoomAtEnd reports whether an object goes on after the data of all its subobjects, as it does if a virtual base has data.
func hasRoomAtEnd(all []subobject) bool {
	var end uint64
	for _, s := range all {
		for _, m := range s.resolved().Members {
			if place := cdecl.PlaceOf(s.graph, m); !isBase(s.cType, m) {
				end = max(end, s.offset+(place.Offset+place.Bits+7)/8)
			}
		}
	}
	return end < all[0].resolved().Size
}

// address finds the subobject in the object at an address.
func (s subobject) address(memory source, object uint64) (uint64, error) {
	word := memory.keywords("long")
	for _, h := range s.hops {
		if h.offsetAt == 0 {
			return 0, fmt.Errorf("the place of the virtual base %s is not described", h.base)
		}
		object += h.owner
		vtable, err := stored(word, constant(object)).value()(memory)
		var distance uint64
		if err == nil {
			distance, err = stored(word, constant(vtable-h.offsetAt)).value()(memory)
		}
		if err != nil {
			return 0, fmt.Errorf("the virtual base %s cannot be found: %w", h.base, err)
		}
		object += distance
	}
	return object + s.offset, nil
}

// isBase tells a base class from the anonymous structs and unions of C, which have no tag either.
func isBase(owner cType, m ctype.Member) bool {
	if m.Name != "" {
		return false
	}
	t := owner.related(m.Type).resolved()
	return t.Kind == ctype.Forward || (t.Kind == ctype.Struct && (t.Name != "" || owner.graph.Type(m.Type).Kind == ctype.Typedef))
}

// subobjectsOf lists those of a class, itself first. define may replace a base that is only declared.
func subobjectsOf(class cType, define func(cType) cType) ([]subobject, error) {
	all, shared := []subobject{{cType: class}}, map[string]bool{}
	for i := 0; i < len(all); i++ {
		if len(all) > mostSubobjects {
			return nil, fmt.Errorf("%s has more than %d bases", class, mostSubobjects)
		}
		s := all[i]
		t := s.resolved()
		for _, m := range t.Members {
			if isBase(s.cType, m) {
				all = append(all, subobject{define(s.related(m.Type)), s.hops, s.offset + m.Offset/8})
			}
		}
		if t.Virtuals == nil {
			continue
		}
		for _, virtual := range t.Virtuals.Bases {
			base := subobject{cType: define(s.related(virtual.Type))}
			if name := base.name(); !shared[name] {
				shared[name] = true
				base.hops = append(slices.Clip(s.hops), hop{name, s.offset, virtual.OffsetAt})
				all = append(all, base)
			}
		}
	}
	return all, nil
}

func hasVirtualBase(class cType) bool {
	all, _ := subobjectsOf(class, asDeclared)
	return slices.ContainsFunc(all, subobject.isVirtualBase)
}

func asDeclared(t cType) cType { return t }

// defined is complete for where a declaration will do.
func (s *scope) defined(t cType) cType {
	if whole, err := s.complete(t); err == nil {
		return whole
	}
	return t
}

func isSameClass(a, b cType) bool {
	x, y := a.resolved(), b.resolved()
	return x == y || (x.Name != "" && x.Name == y.Name)
}

// basesOfType returns the subobjects of a class that are of another.
func (s *scope) basesOfType(class, base cType) ([]subobject, error) {
	all, err := subobjectsOf(class, s.defined)
	return slices.DeleteFunc(all, func(o subobject) bool { return !isSameClass(o.cType, base) }), err
}

// checkBasesKnown fails if a class may have more subobjects than those listed.
func (s *scope) checkBasesKnown(all []subobject) error {
	for _, o := range all[1:] {
		if o.resolved().Kind == ctype.Forward {
			return fmt.Errorf("no module with types defines the base class %s", o.name())
		}
	}
	if m := s.moduleOf(all[0].graph); m != nil && m.mayHideVirtualBases(all) {
		return fmt.Errorf("%s may have virtual bases, which CTF does not hold", all[0].name())
	}
	return nil
}

// convertPointer moves a pointer that is cast between a class and its base, as static_cast does.
func (s *scope) convertPointer(pointer number, from, to cType) (number, error) {
	isClass := func(t cType) bool { return t.resolved().Kind == ctype.Struct || t.resolved().Kind == ctype.Forward }
	if !isClass(from) || !isClass(to) || isSameClass(from, to) {
		return pointer, nil
	}
	from, to = s.defined(from), s.defined(to)
	var unknown error
	for _, pair := range [][2]cType{{from, to}, {to, from}} {
		derived, isUp := pair[0], pair[0] == from
		all, err := subobjectsOf(derived, s.defined)
		if err != nil {
			return nil, err
		}
		bases := slices.DeleteFunc(slices.Clone(all), func(o subobject) bool { return !isSameClass(o.cType, pair[1]) })
		switch {
		case len(bases) == 0:
			if err := s.checkBasesKnown(all); err != nil {
				unknown = err
			}
		case len(bases) > 1:
			return nil, fmt.Errorf("%s has %d bases of the type %s (cast by way of a class between them)", derived, len(bases), pair[1])
		case !isUp && bases[0].hops != nil:
			return nil, fmt.Errorf("%s is in a virtual base of %s, so its place depends on the complete object", from, to)
		case bases[0].hops == nil && bases[0].offset > 0 && !s.moduleOf(derived.graph).hasCPlusPlus():
			return nil, fmt.Errorf("the pointer would move by %d bytes in C++ but not in C, and the language of %s is not known", bases[0].offset, derived)
		default:
			return pointer.then(bases[0].conversion(isUp)), nil
		}
	}
	return pointer, unknown
}

func (s subobject) conversion(isToBase bool) func(source, uint64) (uint64, error) {
	return func(memory source, address uint64) (uint64, error) {
		switch {
		case address == 0:
			return 0, nil
		case isToBase:
			return s.address(memory, address)
		}
		return address - s.offset, nil
	}
}

func mayHaveVirtualBases(t cType) bool {
	return slices.ContainsFunc(t.resolved().Members, func(m ctype.Member) bool { return isBase(t, m) }) ||
		t.resolved().Virtuals != nil || subobject{cType: t}.hasVtable() || subobject{cType: t}.maySharePointer()
}

// readVirtualBases adds them to a complete object, after its other members and like its other bases.
func (r *reader) readVirtualBases(v *Value, class cType, address uint64, depth int) {
	all, err := subobjectsOf(class, asDeclared)
	if err != nil {
		v.Cut = err.Error()
	}
	for _, base := range all {
		if !base.isVirtualBase() || r.valuesLeft <= 0 {
			continue
		}
		if at, err := base.address(r.process, address); err != nil {
			v.Members = append(v.Members, Value{Type: base.String(), Kind: Struct, Error: err.Error()})
		} else {
			v.Members = append(v.Members, r.read(object{cType: base.cType, isBase: true}, at, depth))
		}
	}
	v.class = class
}

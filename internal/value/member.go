package value

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// C++ finds a member in three steps.
//
//	struct A { int x; };
//	struct B : A { int x; };
//	struct C : B { using A::x; } c;
//
// It lists the subobjects that declare the name: C, B and A. It drops those that are bases of another, which
// leaves C. And it follows using-declarations, here to A. All that are left must lead to one member.

func (b *binder) member(x operand, name string) (operand, error) {
	if t := x.resolved(); t.Kind == ctype.Pointer {
		return operand{}, fmt.Errorf("%s is a pointer (use ->%s)", x, name)
	} else if !cdecl.IsAggregate(t) {
		return operand{}, fmt.Errorf("%s is not a struct or union", x)
	}
	m, isOwn := ownMember(x.cType, name)
	if !isOwn {
		var err error
		m, err = x.graph.Member(x.id, name) // C with -fms-extensions has what looks like bases
		if errors.Is(err, ctype.ErrNotFound) || hasVirtualBase(x.cType) || b.moduleOf(x.graph).hasCPlusPlus() {
			return b.inheritedMember(x, name)
		} else if err != nil {
			return operand{}, err
		}
	}
	part, offset := memberOf(x.cType, m)
	return operand{part, true, x.number.then(func(_ source, base uint64) (uint64, error) { return base + offset, nil }), x.within}, nil
}

// ownMember finds a member that a class stores and does not inherit. It may be in an anonymous union.
func ownMember(class cType, name string) (ctype.Member, bool) {
	for _, m := range class.resolved().Members {
		if m.Name == name {
			return m, true
		}
		if m.Name != "" || isBase(class, m) {
			continue
		}
		if inner, err := class.graph.Member(m.Type, name); err == nil {
			inner.Offset += m.Offset
			return inner, true
		}
	}
	return ctype.Member{}, false
}

func stores(class cType, name string) bool {
	_, found := ownMember(class, name)
	return found
}

// inheritedMember finds a member that a class does not itself store.
func (b *binder) inheritedMember(x operand, name string) (operand, error) {
	all, err := subobjectsOf(x.cType, b.defined)
	if err != nil {
		return operand{}, err
	}
	declaring := slices.DeleteFunc(slices.Clone(all), func(o subobject) bool {
		return !stores(o.cType, name) && !b.declaresStatic(o.cType, name) && b.usedClass(o.cType, name) == ""
	})
	var owners []subobject
	for _, o := range declaring {
		if slices.ContainsFunc(declaring, func(other subobject) bool { return b.isBaseOf(o, other) }) {
			continue
		}
		meant, err := b.followUsing(o, declaring, name)
		if err != nil {
			return operand{}, err
		}
		owners = append(owners, meant...)
	}
	if owners == nil {
		if err := b.checkBasesKnown(all); err != nil {
			return operand{}, fmt.Errorf("%s has no member %s that is known: %w", x, name, err)
		}
		return operand{}, fmt.Errorf("%s has no member %s", x, name)
	}
	owner := owners[0]
	isStored := stores(owner.cType, name)
	// A static member is the same in every subobject of its class.
	if slices.ContainsFunc(owners, func(o subobject) bool { return !isSameClass(o.cType, owner.cType) || (isStored && !o.is(owner)) }) {
		return operand{}, fmt.Errorf("member %q of %s is ambiguous", name, x)
	}
	b.doubt = cmp.Or(b.doubt, b.doubtOfLookup(all, declaring, owner, name))
	if !isStored {
		return b.staticMember(owner.cType, name)
	}
	return b.member(operand{object{cType: owner.cType}, true, x.number.then(owner.address), x.within}, name)
}

// isBaseOf reports whether one subobject is a base of another.
func (s *scope) isBaseOf(base, derived subobject) bool {
	if isSameClass(base.cType, derived.cType) {
		return false
	}
	bases, _ := s.basesOfType(derived.cType, base.cType)
	return slices.ContainsFunc(bases, func(o subobject) bool { return base.is(o.within(derived)) })
}

// followUsing returns the subobjects whose member one that declares a name means by it.
func (s *scope) followUsing(o subobject, declaring []subobject, name string) ([]subobject, error) {
	used := s.usedClass(o.cType, name)
	if used == "" || s.declaresStatic(o.cType, name) { // which are overloads of a method
		return []subobject{o}, nil
	}
	meant := slices.DeleteFunc(slices.Clone(declaring), func(base subobject) bool {
		return !slices.Contains(namesInDWARF(base.cType), used) || s.usedClass(base.cType, name) != "" || !s.isBaseOf(base, o)
	})
	if len(meant) == 0 {
		return nil, fmt.Errorf("%s has a using-declaration of %s, which leads to no variable that is known", o.name(), name)
	}
	return meant, nil
}

// doubtOfLookup says what the debug information may lack that would make a name mean another member than the owner's.
func (s *scope) doubtOfLookup(all, declaring []subobject, owner subobject, name string) string {
	isRival := func(o subobject) bool { return !isSameClass(o.cType, owner.cType) }
	m := s.moduleOf(all[0].graph)
	if m != nil && isRival(all[0]) && slices.ContainsFunc(declaring, isRival) && !m.lookUp(name).recordsUsing {
		return fmt.Sprintf("taken from %s, but a using-declaration, which only GCC's DWARF records, could name another base's", owner.name())
	}
	for _, o := range all {
		if o.resolved().Kind == ctype.Forward && owner.hops != nil && !s.isBaseOf(o, owner) {
			return fmt.Sprintf("taken from %s, but the base %s, which no module with types defines, could hide it", owner.name(), o.name())
		}
	}
	return ""
}

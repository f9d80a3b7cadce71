package value

import (
	"fmt"

	"github.com/innards-dev/innards/ctype"
)

// referent gives what a reference refers to, and any other operand as it is.
func (b *binder) referent(x operand) operand {
	if !x.isReference() {
		return x
	}
	if implied, isImplied := x.impliedTarget(b.memory()); isImplied {
		return implied
	}
	return stored(b.defined(x.inner()), x.value())
}

// followable gives the referent of a reference to something that "*" or "[]" applies to. Any other reference serves as a pointer.
func (b *binder) followable(x operand) operand {
	if !x.isReference() {
		return x
	}
	referent := b.referent(x)
	switch b.library.shapeOf(referent.cType).(type) {
	case *owner, *optional, *sequence, *text:
		return referent
	}
	if kind := referent.resolved().Kind; kind == ctype.Pointer || kind == ctype.Array {
		return referent
	}
	return x
}

// follow is "*" with the operators of the standard library.
func (b *binder) follow(x operand) (operand, error) {
	inner := b.followable(x)
	switch s := b.library.shapeOf(inner.cType).(type) {
	case *owner:
		return b.dereference(inner.owned(s))
	case *optional:
		return operand{s.value.object, true, inner.with(s.follow), inner.within}, nil
	case *sequence, *text:
		return b.dereference(x)
	}
	return b.dereference(inner)
}

// with works out a number from an object of the standard library.
func (x operand) with(find func(*place) (uint64, error)) number {
	return x.number.then(func(memory source, address uint64) (uint64, error) { return find(x.place(memory, address)) })
}

// owned gives the plain pointer in a smart one.
func (x operand) owned(o *owner) operand { return computed(o.pointer.cType, x.with(o.follow)) }

// element is "[]" with the containers of the standard library. All are indexed by position.
func (b *binder) element(x operand, subscript *node) (operand, error) {
	x = b.followable(x)
	s := b.library.shapeOf(x.cType)
	if o, isOwner := s.(*owner); isOwner {
		return b.index(x.owned(o), subscript)
	}
	if t, isText := s.(*text); isText {
		s = t.asSequence()
	}
	container, isContainer := s.(*sequence)
	if !isContainer {
		return b.index(x, subscript)
	}
	i, err := b.subscript(subscript)
	if err != nil {
		return operand{}, err
	}
	found := x.with(func(p *place) (uint64, error) {
		n, err := i.value()(p.process)
		if err != nil {
			return 0, err
		}
		return container.at(p, n)
	})
	if container.areBits {
		return computed(b.abi.boolType(), found), nil
	}
	element := stored(container.element.cType, found)
	if container.isInside {
		element.within = x.within
	}
	return element, nil
}

func (b *binder) subscript(n *node) (operand, error) {
	i, err := b.bind(n)
	if err != nil {
		return operand{}, err
	}
	i = b.referent(i)
	if !i.isInteger() {
		return operand{}, fmt.Errorf("an index must be an integer, not %s", i)
	}
	return i, nil
}

func (t *text) asSequence() *sequence {
	return &sequence{element: t.character, start: func(p *place) walk {
		c, _ := t.find(p)
		if c.areInside && p.isVirtual && p.err == nil {
			p.err = errOptimizedOut
		}
		return oneRun(c.address, c.count)
	}}
}

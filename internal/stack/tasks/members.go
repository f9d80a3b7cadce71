package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
)

type member struct {
	offset int64
	size   int // 0 for an array, which stands for its address
}

func memberKey(a rtos.Argument) string { return fmt.Sprint(a.Number, ".", a.Member) }

// prototype is that of one function. It is empty if the file has none.
type prototype struct {
	types      *ctype.Graph
	parameters []ctype.ID
	numbers    []int
}

func (f *finder) prototypeOf(id graph.ID) prototype {
	if id == graph.NoFunction || f.Types() == nil {
		return prototype{}
	}
	program, function := f.Types(), &f.Graph.Functions[id]
	for _, r := range program.RoutinesAt(function.Place.Address) {
		if len(r.Parameters) > 0 {
			return prototype{program.Types, r.Parameters, f.numbersOf(program.Types, r.Result, r.Parameters)}
		}
	}
	return prototype{}
}

// typeOf returns that of the parameter which starts at a number, or nil.
func (p prototype) typeOf(number int) *ctype.Type {
	if i := slices.Index(p.numbers, number); i >= 0 && number != 0 {
		return p.types.Type(p.types.Resolve(p.parameters[i]))
	}
	return nil
}

// readPrototype finds the members that the configuration names, and refuses a size that is an address.
func (f *finder) readPrototype(c *creator, id graph.ID) {
	p := f.prototypeOf(id)
	c.members, c.numbers = map[string]member{}, p.numbers
	for _, a := range []rtos.Argument{c.Entry, c.Argument, c.Size, c.Name} {
		if a.Member == "" {
			continue
		}
		m, _, err := p.memberOf(a, f.Convention.WordSize)
		if err == nil {
			c.members[memberKey(a)] = m
		} else if note := fmt.Sprintf("creates_task of %s: %s is not read: %v", c.Function, memberKey(a), err); !slices.Contains(f.Graph.Notes, note) {
			f.Graph.Notes = append(f.Graph.Notes, note)
		}
	}
	size, what := p.typeOf(c.Size.Number), fmt.Sprint("argument ", c.Size.Number)
	if c.Size.Member != "" {
		_, size, _ = p.memberOf(c.Size, f.Convention.WordSize)
		what = memberKey(c.Size)
	}
	if size != nil && size.Kind != ctype.Integer && size.Kind != ctype.Enum && (c.Size.Member != "" || size.Kind == ctype.Pointer) {
		f.err = cmp.Or(f.err, fmt.Errorf("creates_task of %s: the size of a stack must be an integer, but %s is of %s type", c.Function, what, size.Kind))
	}
}

func (p prototype) memberOf(a rtos.Argument, word int) (member, *ctype.Type, error) {
	pointer := p.typeOf(a.Number)
	switch {
	case p.types == nil:
		return member{}, nil, fmt.Errorf("the file has no type for argument %d (compile with -g)", a.Number)
	case pointer == nil && slices.Contains(p.numbers, 0):
		return member{}, nil, errors.New("it is not known which parameter has that number")
	case pointer == nil:
		return member{}, nil, fmt.Errorf("no parameter starts at argument %d: they start at %v", a.Number, p.numbers)
	case pointer.Kind != ctype.Pointer:
		return member{}, nil, fmt.Errorf("argument %d is no pointer", a.Number)
	}
	m, err := p.types.Member(p.types.Resolve(pointer.Ref), a.Member)
	if err != nil {
		return member{}, nil, err
	}
	size, err := p.types.Size(m.Type)
	t := p.types.Type(p.types.Resolve(m.Type))
	if err != nil || t == nil || t.IsBitField() || m.Offset%8 != 0 || size == 0 {
		return member{}, nil, fmt.Errorf("%s is not a whole number of bytes", a.Member)
	}
	if t.Kind == ctype.Array {
		size = 0
	}
	return member{int64(m.Offset / 8), int(min(size, uint64(word)))}, t, nil
}

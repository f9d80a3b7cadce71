package ctype

import "fmt"

// Check returns an error if a type refers to one that does not exist, or is
// made of itself: C allows a cycle only through a pointer and a struct or
// union. So is a run of more than 1,000 typedefs, qualifiers and arrays, which
// every question about a size would have to walk. References into a parent
// that is not attached are taken on trust.
func (g *Graph) Check() error {
	for id, t := range g.All() {
		if t.Kind > Restrict || (t.Kind == Forward && !t.Tag.IsTagged()) {
			return fmt.Errorf("type %d is of an unknown kind", id&^ChildBase)
		}
		missing := None
		t.Refs(func(ref *ID) {
			if !g.CanName(*ref) {
				missing = *ref
			}
		})
		if missing != None {
			return fmt.Errorf("type %d refers to type %d, which does not exist", id&^ChildBase, missing&^ChildBase)
		}
	}
	// A declaration is spelt out through everything but a struct; a value is
	// laid out through everything but a pointer or a function.
	if err := g.checkAcyclic(func(k Kind) bool { return k != Struct && k != Union }); err != nil {
		return err
	}
	if err := g.checkAcyclic(func(k Kind) bool { return k != Pointer && k != Function }); err != nil {
		return err
	}
	return g.checkRuns()
}

// CycleError is the fault that [Graph.Check] finds in a type that is made of itself.
type CycleError struct {
	ID   ID
	Kind Kind
	Name string
}

func (e *CycleError) Error() string {
	return fmt.Sprintf("type %d (%s %q) is made of itself", e.ID&^ChildBase, e.Kind, e.Name)
}

const longestRun = 1000

// checkRuns needs a graph without cycles.
func (g *Graph) checkRuns() error {
	lengths := make([]uint16, len(g.types)) // 0 until it is known
	var run []int
	for first := range g.types {
		length := 0
		for id := g.base + ID(first+1); id != None && id&ChildBase == g.base; {
			index := int(id-g.base) - 1
			t := &g.types[index]
			length = int(lengths[index])
			if length > 0 || (t.Kind != Typedef && t.Kind != Array && !t.Kind.IsQualifier()) {
				break
			}
			run, id = append(run, index), t.Ref
		}
		length += len(run)
		if length > longestRun {
			t := &g.types[first]
			return fmt.Errorf("type %d (%s %q) is nested in more than %d typedefs, qualifiers and arrays", first+1, t.Kind, t.Name, longestRun)
		}
		for i, index := range run {
			lengths[index] = uint16(length - i)
		}
		run = run[:0]
	}
	return nil
}

// CanName reports whether a reference to id is sound: it is None, or names a
// type, or lies in a parent that is not attached.
func (g *Graph) CanName(id ID) bool {
	return id == None || g.Type(id) != nil || (g.IsChild() && g.parent == nil && id < ChildBase)
}

// checkAcyclic searches depth first, with a stack of its own, along the
// references of the kinds that follows accepts.
func (g *Graph) checkAcyclic(follows func(Kind) bool) error {
	const unseen, open, done = 0, 1, 2
	state := make([]uint8, len(g.types))
	var stack []int
	cycle := -1
	push := func(ref *ID) {
		if *ref == None || *ref&ChildBase != g.base {
			return
		}
		switch index := int(*ref-g.base) - 1; {
		case state[index] == open:
			cycle = index
		case state[index] == unseen && follows(g.types[index].Kind):
			stack = append(stack, index)
		}
	}
	for root := range g.types {
		if state[root] == unseen && follows(g.types[root].Kind) {
			stack = append(stack, root)
		}
		for len(stack) > 0 && cycle < 0 {
			if top := stack[len(stack)-1]; state[top] == unseen {
				state[top] = open
				g.types[top].Refs(push)
			} else {
				state[top] = done
				stack = stack[:len(stack)-1]
			}
		}
		if cycle >= 0 {
			t := &g.types[cycle]
			return &CycleError{g.base + ID(cycle+1), t.Kind, t.Name}
		}
	}
	return nil
}

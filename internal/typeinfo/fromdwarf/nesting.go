package fromdwarf

import (
	"errors"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// C++ types are named in full, as in "std::locale::id". Under their bare names,
// a forward in one namespace could resolve to a definition in another.

// nesting is where a node gets its full name from. builder.nestings is indexed
// by Ref, and is as long as it needs to be.
type nesting struct {
	parent   dedup.Ref // the enclosing namespace or type
	namesake dedup.Ref // a pending reference to another entry for the same type
	named    bool
	level    uint16     // once named: how many scopes are around it
	prefix   dedup.Name // once named: what the names of its own children start with
}

const maxNesting, maxNameLength = 1000, 16 << 20

var errNameTooComplex = errors.New("the name of a type is above the limit of 1000 levels or 16 MiB")

func (b *builder) readNamespace() {
	b.cursor.Decode()
	name := b.name(fieldName)
	if name == 0 {
		name = b.set.Name("(anonymous namespace)")
	}
	ref := b.types.Add(dedup.Node{Kind: dedup.Omitted, Name: name})
	b.nest(ref, 0)
	b.openScope(scope{kind: inNamespace, node: ref})
}

// nest notes the scope around the node that the current entry became.
func (b *builder) nest(ref, namesake dedup.Ref) {
	var parent dedup.Ref
	if b.scoped {
		if top := &b.scopes[len(b.scopes)-1]; top.kind == inNamespace || top.kind == inStruct {
			parent = top.node
		}
	}
	if top := &b.scopes[len(b.scopes)-1]; b.detailed && top.kind == inFunction {
		b.types.Traits = append(b.types.Traits, dedup.Trait{Node: ref, Function: b.settled(b.decls[top.decl].name)})
	}
	if parent != 0 || namesake != 0 {
		b.place(ref, nesting{parent: parent, namesake: namesake})
	}
}

// place gives the newest node its nesting.
func (b *builder) place(ref dedup.Ref, n nesting) {
	b.nestings = append(b.nestings, make([]nesting, int(ref)+1-len(b.nestings))...)
	b.nestings[ref] = n
}

// fullName renames a node, and returns the prefix for the names inside it.
func (b *builder) fullName(ref dedup.Ref, depth int) (dedup.Name, error) {
	n := &b.types.Nodes[ref]
	if int(ref) >= len(b.nestings) {
		return n.Name, nil
	}
	place := &b.nestings[ref]
	if place.named {
		return place.prefix, nil
	}
	if depth > maxNesting {
		return 0, errNameTooComplex
	}
	err := b.addArguments(ref, depth)
	if err != nil {
		return 0, err
	}
	switch namesake := b.nodeAt(place.namesake); {
	case namesake != 0:
		place.prefix, err = b.fullName(namesake, depth+1)
		n.Name, place.level = b.types.Nodes[namesake].Name, b.levelOf(namesake)
	case place.parent != 0:
		place.prefix, err = b.fullName(place.parent, depth+1)
		place.level = b.levelOf(place.parent) + 1
		if n.Name != 0 {
			n.Name = b.join(place.prefix, n.Name)
			place.prefix = n.Name
		} else if n.Kind == ctype.Enum { // its enumerators are all that can tell its scope
			for i := range n.Len - n.Extras {
				enumerator := &b.types.FieldsOf(n)[i]
				enumerator.Name = b.join(place.prefix, enumerator.Name)
			}
		}
	default:
		place.prefix = n.Name
	}
	if place.level > maxNesting || len(b.set.Text(n.Name)) > maxNameLength {
		return 0, errNameTooComplex
	}
	place.named = true
	return place.prefix, err
}

func (b *builder) levelOf(ref dedup.Ref) uint16 {
	if int(ref) >= len(b.nestings) {
		return 0
	}
	return b.nestings[ref].level
}

func (b *builder) join(prefix, name dedup.Name) dedup.Name {
	if prefix == 0 {
		return name
	}
	return b.set.Name(b.set.Text(prefix) + "::" + b.set.Text(name))
}

package fromdwarf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// Only clang says outright how a class is passed. For other compilers it follows from the methods. The Itanium ABI
// passes a class by address if the source provides a destructor or a copy or move constructor, or if none of those
// constructors is left:
//
//	struct a { ~a(); };                                      by address
//	struct b { b(const b &) = delete; };                     by address
//	struct c { c(const c &) = delete; c(c &&) = default; };  by value
//	struct d { d &operator=(d &&); };                        by address, since that deletes the copy constructor
//
// DWARF has no default arguments, so e(const e &, int) counts as a copy constructor.

// copier is a constructor or an assignment whose parameters are still to be read, as those of a declaration.
type copier struct {
	owner                  dedup.Ref
	decl                   uint32
	isAssignment           bool
	isDefaulted, isDeleted bool
}

// reference is a pointer that the source has as a reference.
type reference struct {
	node     dedup.Ref
	isRvalue bool
}

func (b *builder) noteReference(node dedup.Ref) {
	if b.detailed && !b.byClang {
		b.references = append(b.references, reference{node, b.cursor.Tag == dwarf.TagRvalueReferenceType})
	}
}

func (b *builder) noteSpecialMethod(owner dedup.Ref, decl uint32) {
	const defaultedInClass = 1 // DW_DEFAULTED_
	c := b.cursor
	if b.byClang || c.Flag(fieldArtificial) {
		return
	}
	defaulted, _ := c.Const(fieldDefaulted)
	name := c.String(fieldName)
	method := copier{owner, decl, name == "operator=", defaulted == defaultedInClass, c.Flag(fieldDeleted)}
	class, _, _ := strings.Cut(b.set.Text(b.settled(b.types.Nodes[owner].Name)), "<")
	if name == class || method.isAssignment {
		b.copiers = append(b.copiers, method)
	} else if strings.HasPrefix(name, "~") && !method.isDefaulted && !method.isDeleted {
		b.noteNonTrivial(owner)
	}
}

// judgeCopiers needs the types to be linked and named.
func (b *builder) judgeCopiers() {
	slices.SortStableFunc(b.copiers, func(x, y copier) int { return cmp.Compare(x.owner, y.owner) })
	var provided, deleted, defaulted bool
	for i, c := range b.copiers {
		source, takesOwn := b.sourceOfCopy(c)
		switch {
		case !takesOwn:
		case c.isAssignment:
			deleted = deleted || source.isRvalue
		case c.isDeleted:
			deleted = true
		case c.isDefaulted:
			defaulted = true
		default:
			provided = true
		}
		if i+1 < len(b.copiers) && b.copiers[i+1].owner == c.owner {
			continue
		}
		if provided || (deleted && !defaulted) {
			b.noteNonTrivial(c.owner)
		}
		provided, deleted, defaulted = false, false, false
	}
}

// sourceOfCopy returns a method's first parameter, if that is a reference to its own class.
func (b *builder) sourceOfCopy(c copier) (reference, bool) {
	this := b.decls[c.decl].next
	first := b.decls[b.decls[this].next].typ
	if first == 0 {
		return reference{}, false
	}
	nodes, node := b.types.Nodes, b.nodeAt(first)
	for range maxNesting { // gcc may qualify a reference
		if nodes[node].Kind != ctype.Typedef && !nodes[node].Kind.IsQualifier() {
			break
		}
		node = nodes[node].Ref
	}
	i, found := slices.BinarySearchFunc(b.references, node, func(r reference, node dedup.Ref) int { return cmp.Compare(r.node, node) })
	if !found {
		return reference{}, false
	}
	return b.references[i], b.rewriter.Underlying(nodes[node].Ref).Name == nodes[c.owner].Name
}

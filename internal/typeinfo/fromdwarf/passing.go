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
// Some classes are left in doubt, since DWARF has no default arguments or constraints, and has "= default" and
// "= delete" before version 5 only as an extension:
//
//	struct e { e(const e &, int); };                         a copy constructor only if the int has a default
//	struct f { ~f() requires big<T> {} ~f() = default; };    both are listed, and one is chosen
//	struct g { ~g() = default; };                            the same as a, in strict DWARF 4

// dialect is what a unit's account of methods may leave out.
type dialect struct {
	lacksMarks     bool // "= default" and "= delete"
	lacksRvalues   bool // && is given as &
	hasConstraints bool
}

// dialectOf takes a unit for strict if it records no switches.
func dialectOf(producer string, version uint8) dialect {
	isStrict := !strings.Contains(producer, " -") ||
		strings.LastIndex(producer, " -gstrict-dwarf") > strings.LastIndex(producer, " -gno-strict-dwarf")
	return dialect{
		lacksMarks: isStrict && version < 5, lacksRvalues: isStrict && version < 4,
		hasConstraints: strings.HasPrefix(producer, "GNU C++2") || strings.Contains(producer, " -fconcepts"),
	}
}

type methodKind uint8

const (
	constructor methodKind = iota
	assignment
	destructor
)

// methodBodies is a set of the ways in which methods are, or may be, defined.
type methodBodies uint8

const (
	provided methodBodies = 1 << iota
	defaulted
	deleted
	absent // it may be no special method at all
)

// copier is a constructor, an assignment or a destructor whose parameters are still to be read, as those of a declaration.
type copier struct {
	owner dedup.Ref
	decl  uint32
	kind  methodKind
	body  methodBodies
	dialect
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
	method := copier{owner: owner, decl: decl, body: provided, dialect: b.dialect}
	if where, _ := c.Const(fieldDefaulted); c.Flag(fieldDeleted) {
		method.body = deleted
	} else if where == defaultedInClass {
		method.body = defaulted
	}
	class, _, isTemplate := strings.Cut(b.set.Text(b.settled(b.types.Nodes[owner].Name)), "<")
	method.hasConstraints = method.hasConstraints && isTemplate
	switch name := c.String(fieldName); {
	case name == class:
		method.kind = constructor
	case name == "operator=":
		method.kind = assignment
	case strings.HasPrefix(name, "~"):
		method.kind = destructor
	default:
		return
	}
	b.copiers = append(b.copiers, method)
}

// judgeCopiers needs the types to be linked and named.
func (b *builder) judgeCopiers() {
	slices.SortStableFunc(b.copiers, func(x, y copier) int { return cmp.Compare(x.owner, y.owner) })
	hasMarks := slices.ContainsFunc(b.copiers, func(c copier) bool { return c.lacksMarks && c.body != provided })
	first := 0
	for i, c := range b.copiers {
		if i+1 < len(b.copiers) && b.copiers[i+1].owner == c.owner {
			continue
		}
		if must, may := goesByAddress(b.specialsOf(b.copiers[first:i+1], hasMarks)); may {
			b.types.Traits = append(b.types.Traits, dedup.Trait{Node: c.owner, NonTrivial: must, InDoubt: !must})
		}
		first = i + 1
	}
}

// special is a method that bears on passing. Those of one signature differ in their constraints, and count as one.
type special struct {
	signature
	bodies methodBodies
}

type signature struct {
	kind     methodKind
	source   dedup.Ref // what its first parameter refers to
	isRvalue bool
	hasMore  bool // parameters
}

// specialsOf takes the methods of one class.
func (b *builder) specialsOf(methods []copier, hasMarks bool) (specials []special) {
	hasDefaulted := slices.ContainsFunc(methods, func(c copier) bool { return c.kind == constructor && c.body == defaulted })
	for _, c := range methods {
		s := special{signature{kind: c.kind}, c.body}
		if c.lacksMarks && !hasMarks {
			s.bodies = provided | defaulted | deleted
		}
		if c.kind != destructor {
			source, takesOwn := b.sourceOfCopy(c)
			if !takesOwn || (c.kind == assignment && !source.isRvalue && !c.lacksRvalues) {
				continue
			}
			first := b.decls[b.decls[c.decl].next].next
			s.source, s.isRvalue, s.hasMore = b.types.Nodes[source.node].Ref, source.isRvalue, b.decls[first].next != 0
			if s.hasMore || (c.kind == assignment && !source.isRvalue) || (c.hasConstraints && hasDefaulted && c.body == provided) {
				s.bodies |= absent
			}
		}
		if i := slices.IndexFunc(specials, func(other special) bool { return other.signature == s.signature }); i >= 0 {
			specials[i].bodies |= s.bodies
		} else {
			specials = append(specials, s)
		}
	}
	return specials
}

// goesByAddress tells whether a class does so however its methods are defined, and whether it does for some choice.
func goesByAddress(specials []special) (must, may bool) {
	var mustLose, mayLose, mustKeep, mayKeep bool // the implicit copy constructor, and a trivial one
	for _, s := range specials {
		if s.kind != assignment {
			must, may = must || s.bodies == provided, may || s.bodies&provided != 0
		}
		if s.kind != destructor {
			mustLose, mayLose = mustLose || s.bodies&absent == 0, true
		}
		if s.kind == constructor {
			mustKeep, mayKeep = mustKeep || s.bodies == defaulted, mayKeep || s.bodies&defaulted != 0
		}
	}
	return must || (mustLose && !mayKeep), may || (mayLose && !mustKeep)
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

package fromdwarf

import (
	"sort"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// finish does what needs every entry to have been read.
func (b *builder) finish() error {
	b.addVirtuals()
	b.settleNames()
	late := b.link()
	b.restoreTypedefs()
	first := b.sources[0].unit
	if len(b.arguments) > 0 {
		b.nestings = append(b.nestings, make([]nesting, len(b.types.Nodes)-len(b.nestings))...)
	}
	for ref := range b.nestings {
		if _, err := b.fullName(dedup.Ref(ref), 0); err != nil {
			return first.Errorf(first.Offset, "%w", err)
		}
	}
	b.spellSources(late)
	b.mendByteOrders()
	b.rewriter.Start(&b.types)
	for _, ref := range late {
		switch n := &b.types.Nodes[ref]; n.Kind {
		case ctype.Enum:
			n.Size = b.rewriter.Underlying(n.Ref).Size
		case clangAtomic:
			b.lowerAtomic(ref)
		default:
			b.lowerMemberPointer(ref)
		}
	}
	for _, array := range b.sizedArrays {
		b.fitArray(array)
	}
	for _, old := range b.oldFields {
		m := &b.types.FieldsOf(&b.types.Nodes[old.parent])[old.member]
		m.Value += 8 * b.rewriter.Underlying(b.types.Nodes[m.Type].Ref).Size
	}
	b.addWideConstants()
	b.noteEnumSigns()
	b.judgeCopiers()
	b.narrowPointerMembers()
	if err := b.rewriter.Rewrite(); err != nil {
		return first.Errorf(first.Offset, "%w", err)
	}
	b.collectDefinitions()
	b.collectRoutines()
	b.collectAsked()
	return nil
}

// link replaces the pending references in types. It returns the nodes whose
// size depends on what they refer to.
func (b *builder) link() (late []dedup.Ref) {
	for i, count := 0, len(b.types.Nodes); i < count; i++ {
		ref := b.types.Nodes[i].Ref
		if ref&pending != 0 {
			ref = b.typeAt(ref)
		}
		n := &b.types.Nodes[i]
		n.Ref = ref
		if n.Kind == memberPointer || n.Kind == clangAtomic || (n.Kind == ctype.Enum && n.Size == 0) {
			late = append(late, dedup.Ref(i))
		}
	}
	for i := range b.types.Fields {
		if f := &b.types.Fields[i]; f.Type&pending != 0 {
			f.Type = b.typeAt(f.Type)
		}
	}
	return late
}

// nodeAt returns the node at a pending reference, or 0.
func (b *builder) nodeAt(ref dedup.Ref) dedup.Ref {
	if t := b.index.find(ref); t&isDeclaration == 0 {
		return dedup.Ref(t)
	}
	return 0
}

func (b *builder) typeAt(ref dedup.Ref) dedup.Ref {
	if node := b.nodeAt(ref); node != 0 {
		return node
	}
	return b.strayType(ref)
}

// sourceAt returns the index of the source that a pending reference points into.
func (b *builder) sourceAt(ref dedup.Ref) int {
	return sort.Search(len(b.sources), func(i int) bool { return b.sources[i].base > uint32(ref&^pending) }) - 1
}

// strayType stands in for an entry that was not read as a type, such as one with a vendor's tag.
func (b *builder) strayType(ref dedup.Ref) dedup.Ref {
	position := uint32(ref &^ pending)
	s := b.sources[b.sourceAt(ref)]
	if !s.foreign && !b.strays[ref] {
		b.strays[ref] = true
		b.out.lostTypes.note(s.unit.Errorf(s.unit.Offset+dwarf.Offset(position-s.base), "this is not a known kind of type"))
	}
	return b.types.Add(unknown(0))
}

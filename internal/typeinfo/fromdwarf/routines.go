package fromdwarf

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// LocalKind says how a Local is found.
type LocalKind uint8

// The kinds of Local.
const (
	InRegister LocalKind = iota // its value is Register+Offset
	InFrame                     // it is in memory at Offset from the canonical frame address
	AtRegister                  // it is in memory at Register+Offset
)

// Local is a place where a function keeps a parameter or variable, its own or an inlined callee's, during a range of code.
type Local struct {
	// Start and End have no Thumb bit. If they are equal, the place holds just before the instruction there.
	// Where a call clobbers a place, gcc ends its range at the call's last byte, so either may be odd in Thumb code too.
	Start, End  uint64
	Piece, Size int64 // the bytes of the variable that are here; Size is 0 for all of it
	Offset      int64
	Type        ctype.ID // of the whole variable
	Register    uint32   // by its DWARF number
	Kind        LocalKind
	// IsFrameBase says that Register is the function's frame base. Compilers give that
	// for the whole function, though it is right only between the prologue and the epilogue.
	IsFrameBase bool
}

// Routine is the code of one function, with its cold parts.
type Routine struct {
	Entry  uint64
	Result ctype.ID
	// Parameters is those of the source, "this" included. It is empty, and HasPrototype
	// is false, where the code is not called as the source declares it, as in "f.isra.0".
	Parameters             []ctype.ID
	HasPrototype, Variadic bool
	// TakesThis says that it is a member function, and not a static one.
	TakesThis bool
	// Locals has only variables whose type is or holds a pointer, in the order of their entries.
	Locals []Local
}

// claim is a Routine whose code may have been discarded, and whose IDs are still the Refs of its unit.
type claim struct {
	Routine
	size uint64
	name dedup.Name
	unit uint32
}

// collectRoutines needs the unit's types in their final form.
func (b *builder) collectRoutines() {
	l := b.locals
	if l == nil {
		return
	}
	pointers := pointerFinder{&b.types, make([]answer, len(b.types.Nodes))}
	count, kept := 0, l.variables[:0]
	for _, v := range l.variables {
		v.typ = b.typeOfLocal(v)
		if v.typ != 0 && pointers.in(v.typ, 0) {
			count, kept = count+int(v.locals.end-v.locals.first), append(kept, v)
		}
	}
	// One function's entry may lie among the variables of another.
	slices.SortStableFunc(kept, func(x, y variable) int { return cmp.Compare(x.body, y.body) })
	locals := make([]Local, 0, count)
	b.out.claims, b.out.lostLocals = make([]claim, 0, len(l.bodies)), l.lost
	for i, body := range l.bodies {
		first := len(locals)
		for ; len(kept) > 0 && kept[0].body == uint32(i); kept = kept[1:] {
			for _, local := range l.locals[kept[0].locals.first:kept[0].locals.end] {
				local.Type = ctype.ID(kept[0].typ)
				locals = append(locals, local)
			}
		}
		if c, ok := b.claimOf(body); ok {
			c.Locals = slices.Clip(locals[first:])
			b.out.claims = append(b.out.claims, c)
		}
	}
}

// chainAt is origins for the declaration at a pending reference. It returns nil if any of them was not read.
func (b *builder) chainAt(ref dedup.Ref, buffer *[maxOrigins]*declaration) []*declaration {
	t := b.index.find(ref)
	if t&isDeclaration == 0 {
		return nil
	}
	chain, _ := b.origins(&b.decls[t&^isDeclaration], buffer)
	return chain
}

func (b *builder) typeOfLocal(v variable) dedup.Ref {
	if v.origin != 0 {
		var buffer [maxOrigins]*declaration
		for _, d := range b.chainAt(v.origin, &buffer) {
			v.typ = cmp.Or(v.typ, d.typ)
		}
	}
	if v.typ == 0 {
		return 0
	}
	return b.finalTypeAt(v.typ)
}

func (b *builder) claimOf(body body) (claim, bool) {
	var buffer [maxOrigins]*declaration
	chain := b.chainAt(body.entry, &buffer)
	if chain == nil {
		return claim{}, false
	}
	def, signature := b.inherit(chain)
	root, hasSignature := chain[len(chain)-1], b.sources[signature.source].typed
	if !hasSignature && !b.sources[root.source].typed {
		return claim{}, false
	}
	c := claim{Routine: Routine{Entry: body.start}, size: body.size, name: def.name, unit: def.unit}
	if def.typ != 0 {
		c.Result = ctype.ID(b.finalTypeAt(def.typ))
	} else if def.flags&isMisleading == 0 {
		c.Result = ctype.ID(b.voidType())
	}
	params, ok := b.appendParams(b.params[:0], signature, root.flags&isOldStyle != 0)
	if ok && hasSignature && def.flags&isMisleading == 0 {
		c.HasPrototype, c.Variadic, c.Parameters = true, def.flags&isVariadic != 0, make([]ctype.ID, len(params))
		for i, ref := range params {
			c.Parameters[i] = ctype.ID(ref)
		}
	}
	if signature.next != 0 {
		var first [maxOrigins]*declaration
		chain, _ := b.origins(&b.decls[signature.next], &first)
		c.TakesThis = slices.ContainsFunc(chain, func(d *declaration) bool { return d.flags&isHidden != 0 })
	}
	return c, true
}

// pointerFinder tells which of a unit's types are or hold a pointer. One that is not fully known may.
type pointerFinder struct {
	types   *dedup.Unit
	answers []answer // by Ref
}

type answer struct{ known, yes bool }

func (p pointerFinder) in(ref dedup.Ref, depth int) bool {
	if int(ref) >= len(p.answers) || depth > maxNesting {
		return true
	}
	a := &p.answers[ref]
	if a.known {
		return a.yes
	}
	*a = answer{known: true, yes: true}
	switch n := &p.types.Nodes[ref]; n.Kind {
	case ctype.Integer, ctype.Float, ctype.Enum:
		a.yes = false
	case ctype.Array, ctype.Typedef, ctype.Const, ctype.Volatile, ctype.Restrict:
		a.yes = p.in(n.Ref, depth+1)
	case ctype.Struct, ctype.Union:
		a.yes = n.Extras > 0 || slices.ContainsFunc(p.types.FieldsOf(n), func(f dedup.Field) bool { return p.in(f.Type, depth+1) })
	}
	return a.yes
}

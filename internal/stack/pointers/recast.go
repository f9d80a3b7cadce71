package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// An object may be called as something that its class does not derive from. COM and plug-in interfaces spell a vtable
// out as a C struct, and a delegate keeps each object as one generic class:
//
//	struct Plugin { virtual void run(); };      struct plugin { struct table { void (*run)(void *); } *table; };
//	p = (struct plugin *)&object;               p->table->run(p) reaches Plugin::run and its overrides
//
// So a call also reaches the functions of whatever the file casts to its type. Where the object goes by way of a void
// pointer there is no such cast, and a struct stands for the vtables whose functions take as many parameters as its own.

// recasts is the state of that.
type recasts struct {
	isWanted bool // the program has C++ in it
	all      []cast
	isNoted  map[cast]bool
	// tables are the first words of those of all that have a table at both ends. They are known once the first solution is.
	tables []tableCast
	read   int // how many of all are in tables
	// untyped has the classes that are handed on with no type.
	untyped     set
	alike       map[base][]base // see tablesLike
	hasVariable map[ctype.ID]bool
}

// tableCast has a class or a plainTable at each end.
type tableCast struct{ from, to base }

// noteRecast keeps a cast in a program that has classes.
func (t *typedSolver) noteRecast(from members.Place, to ctype.ID) {
	from.Stride = 0
	if c := (cast{from, to}); t.recasts.isWanted && !t.recasts.isNoted[c] && !t.index.Starts(from, to) {
		t.recasts.isNoted[c], t.recasts.all = true, append(t.recasts.all, c)
	}
}

// noteStoredRecast is for a pointer that a variable starts with.
func (b *body) noteStoredRecast(value lift.Term, words []members.Word) {
	if haveOneTarget(words) {
		b.placesOf(value, func(p members.Place, _ bool) { b.noteRecast(p, words[0].Target) })
	}
}

// tablesAt returns the vtables and the structs of functions that the word at a place points to.
func (t *typedSolver) tablesAt(p members.Place) (tables []base) {
	for _, w := range t.index.Words(p) {
		if w.Kind == members.VTable {
			tables = append(tables, base{w.Class, w.ClassOffset})
		} else if t.hasFunctionMember(w.Target) {
			tables = append(tables, base{w.Target, plainTable})
		}
	}
	return tables
}

func (t *typedSolver) areRelated(a, b ctype.ID) bool {
	return t.index.Relate(a, b).MayDerive() || t.index.Relate(b, a).MayDerive()
}

// tableCasts leaves out the casts between two structs, whose members are joined, and those between related classes.
func (t *typedSolver) tableCasts() []tableCast {
	r := &t.recasts
	for ; r.read < len(r.all); r.read++ {
		for _, from := range t.tablesAt(r.all[r.read].from) {
			for _, to := range t.tablesAt(members.Place{Type: r.all[r.read].to}) {
				if (from.offset != plainTable || to.offset != plainTable) && !t.areRelated(from.class, to.class) {
					r.tables = append(r.tables, tableCast{from, to})
				}
			}
		}
	}
	return r.tables
}

// loadRecastSlot gives a node a slot of the tables that are cast to the class of a virtual call.
func (b *body) loadRecastSlot(address lift.Term, to *node) {
	b.eachLeaf(address, func(slot lift.Term) {
		for _, declared := range b.basesOf(slot.From) {
			for _, c := range b.tableCasts() {
				if c.to.offset != plainTable && b.areRelated(c.to.class, declared.class) {
					b.loadSlot(c.from, slot, to)
				}
			}
			for _, table := range b.tablesLike(declared) {
				b.loadSlot(table, slot, to)
			}
		}
	})
}

// tablesLike returns the plain tables of objects that are handed on with no type, if they spell out a whole vtable of a class.
func (t *typedSolver) tablesLike(class base) []base {
	tables, isKnown := t.recasts.alike[class]
	if isKnown {
		return tables
	}
	for e := range t.recasts.untyped.all() {
		table := t.classOf(e)
		isSpelled := func(point *addressPoint) bool {
			return int64(point.end-point.address) == t.index.SizeOf(table.class) && t.spells(table.class, point)
		}
		if table.offset == plainTable && t.isAllFunctions(table.class) && slices.ContainsFunc(t.pointsOf(class), isSpelled) {
			tables = append(tables, table)
		}
	}
	t.recasts.alike[class] = tables
	return tables
}

func (t *typedSolver) isAllFunctions(table ctype.ID) bool {
	for at := int64(0); at < t.index.SizeOf(table); at += t.word {
		if prototypesOf(t.index.Words(members.Place{Type: table, Offset: at})) == nil {
			return false
		}
	}
	return true
}

// loadSpelledSlot gives a node the virtual functions that a member of a struct may stand for.
func (b *body) loadSpelledSlot(v lift.Var, w members.Word, to *node) {
	address := b.Code.Vars[v].Address
	if !b.isOfKind(address, lift.Load) || !b.isCalledOn(v, b.Code.Vars[address.From].Address) {
		return
	}
	slot := lift.Term{Offset: address.Offset, Stride: address.Stride}
	for _, c := range b.tableCasts() {
		if c.to.offset == plainTable && b.index.Relate(c.to.class, w.Owner).MayDerive() {
			b.loadSlot(c.from, slot, to)
		}
	}
	if !w.IsInTable {
		return
	}
	if !b.isWritten[w.Member] && !b.isInVariable(w.Owner) {
		b.loadSlot(base{}, slot, to)
		return
	}
	for e := range b.recasts.untyped.all() {
		for _, point := range b.pointsOf(b.classOf(e)) {
			if b.spells(w.Owner, point) {
				b.takeOverrides(b.appendSlots(nil, point, slot), to)
			}
		}
	}
}

func (t *typedSolver) isInVariable(table ctype.ID) bool {
	has, isKnown := t.recasts.hasVariable[table]
	if !isKnown {
		has = t.hasVariable(table)
		t.recasts.hasVariable[table] = has
	}
	return has
}

// spells reports whether a vtable has a slot for each function of a struct, with the same number of parameters.
func (t *typedSolver) spells(table ctype.ID, point *addressPoint) bool {
	for at := int64(0); at < min(t.index.SizeOf(table), largestCast*t.word); at += t.word {
		for _, p := range prototypesOf(t.index.Words(members.Place{Type: table, Offset: at})) {
			isOther := func(id graph.ID) bool {
				f := &t.flow.functions[id]
				return f.takesThis() && len(p.Params) > 0 &&
					!slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool { return len(r.Parameters) == len(p.Params) })
			}
			if point.address+uint64(at) >= point.end || slices.ContainsFunc(t.appendSlots(nil, point, lift.Term{Offset: at}), isOther) {
				return false
			}
		}
	}
	return true
}

// recastMethods returns the members of other classes that a pointer to a member of a class may hold.
// A class with no data may be a generic one, which objects reach by way of a void pointer.
func (t *typedSolver) recastMethods(class ctype.ID) (targets []graph.ID) {
	sources := t.index.Derived(class) // a pointer may go down to one of those, and up to another of its bases
	for _, c := range t.recasts.all {
		if t.index.IsStruct(c.to) && t.areRelated(c.to, class) {
			sources = t.index.AppendStructs(sources, c.from)
		}
	}
	for _, source := range sources {
		targets = append(targets, t.methodsOf(source)...)
	}
	if t.index.SizeOf(class) > 1 {
		return targets
	}
	for e := range t.recasts.untyped.all() {
		for _, point := range t.pointsOf(t.classOf(e)) {
			targets = t.appendSlots(targets, point, lift.Term{Stride: 1})
		}
	}
	return append(targets, t.vtables.methods...)
}

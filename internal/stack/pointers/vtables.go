package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/symname"
)

// A virtual call loads the object's vtable pointer, and then a slot of the table. The class that the pointer is declared
// with limits the tables to those of the classes that derive from it, and only a table that is referred to can be in use:
//
//	int run(Filter &f) { return f.apply(); }     ldr r3, [r0]; ldr r3, [r3, #4]; bx r3
//
// reaches word 1 from the address points of the vtables of Filter, Average and Median, but not of Screen.

// vtables are the address points that code or data refers to.
type vtables struct {
	points  []addressPoint
	areas   map[*area]bool
	byClass map[base][]*addressPoint
	// passed are the classes that elements stand for, from the first location on. stray has those that were stored with no type.
	passed    []base
	stray     *node
	rustSlots map[int64][]graph.ID // by offset
	// methods are the functions whose address is taken other than for a vtable.
	methods     []graph.ID
	hasFunction map[ctype.ID]bool // see hasFunctionMember
}

// addressPoint is where an object's vtable pointer points. A class has one for each base that is not at its start.
type addressPoint struct {
	*area
	address, end    uint64
	classes         []ctype.ID // that have the name in its symbol
	offset          int64      // of the vtable pointer in the object
	hasVirtualBases bool
	isOfAnyClass    bool // see addUnnamedPoints
}

// base is a class, and the offset of one of its vtable pointers.
type base struct {
	class  ctype.ID
	offset int64
}

func (v *vtables) holds(a *area) bool { return v.areas[a] }

func isVTable(a *area) bool {
	return a != nil && a.section != nil && isVTableName(a.name)
}

func isVTableName(name string) bool {
	return strings.HasPrefix(name, "_ZTV") || strings.HasPrefix(name, "_ZTC")
}

func (t *typedSolver) findVTables() {
	t.vtables = vtables{areas: map[*area]bool{}, byClass: map[base][]*addressPoint{}, stray: t.newNode(), rustSlots: map[int64][]graph.ID{}}
	t.vtables.hasFunction = map[ctype.ID]bool{}
	isShared := map[*area]bool{}
	for _, address := range t.Shared {
		isShared[t.areaAt(address)] = true
	}
	for i := range t.areas {
		a := &t.areas[i]
		if !isVTable(a) {
			continue
		}
		t.vtables.areas[a] = true
		if a.isReferenced || isShared[a] {
			for _, name := range t.namesOfVTable(a) {
				t.addPoints(a, name)
			}
		}
	}
	if len(t.vtables.areas) > 0 { // otherwise no call is taken for a virtual one
		t.addUnnamedPoints(isShared)
	}
	if slices.ContainsFunc(t.Functions, func(f Function) bool { return strings.HasPrefix(f.Names[0], "_ZN") }) {
		t.vtables.methods = sortedKeys(t.flow.slots().isElsewhere)
	}
}

// namesOfVTable returns several symbols where the linker has folded the equal tables of several classes into one.
func (t *typedSolver) namesOfVTable(a *area) []string {
	names := []string{a.name}
	for _, s := range t.Symbols.Objects().At(a.Start) {
		if isVTableName(s.Name) && !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// addPoints finds each address point by the two words before it: the distance to the top of the object, and its type information.
// With no type information, the offsets of virtual bases may look the same. Then each place counts that something refers to.
func (t *typedSolver) addPoints(a *area, symbol string) {
	name, _, _ := strings.Cut(symname.Demangle(symbol), "-in-")
	_, name, _ = strings.Cut(name, "vtable for ")
	word, first := uint64(t.word), len(t.vtables.points)
	for at := a.Start + 2*word; at < a.End; at += word {
		offset, isPoint := t.offsetOfPoint(a, at)
		isFirst := len(t.vtables.points) == first
		switch {
		case !isPoint, isFirst && (offset != 0 || t.hasOffsetsBefore(a, at)):
			continue
		case !isFirst && offset == 0 && !t.flow.slots().isPointedTo[at]:
			continue
		}
		for i := first; offset != 0 && i < len(t.vtables.points); i++ {
			t.vtables.points[i].end = min(t.vtables.points[i].end, at-2*word)
		}
		t.vtables.points = append(t.vtables.points, addressPoint{area: a, address: at, end: a.End, classes: t.index.Named(name), offset: offset})
	}
	own := t.vtables.points[first:]
	if isLocalClass(name) && !slices.ContainsFunc(own, t.hasMethodOfClass) {
		for i := range own {
			own[i].classes = nil
		}
	}
	hasVirtualBases := slices.ContainsFunc(own, func(p addressPoint) bool { return p.offset == 0 && p.address > a.Start+2*word })
	for i := range own {
		own[i].hasVirtualBases = hasVirtualBases
	}
}

// addUnnamedPoints covers the functions in tables that may be vtables, though no symbol has led to an address point for them.
// Link-time optimization leaves vtables with no symbol, or splits them into parts. From each such function it goes back over
// all that may be slots, and every place that follows the two words of a header serves any class.
func (t *typedSolver) addUnnamedPoints(isShared map[*area]bool) {
	word, isCovered := uint64(t.word), map[uint64]bool{}
	for _, point := range t.vtables.points {
		for at := point.address; at < point.end; at += word {
			isCovered[at] = true
		}
	}
	for _, last := range slices.Backward(t.pointers) {
		a := t.areaAt(last)
		if isCovered[last] || !t.mayBeInVTable(a, last) || (!a.isGap && !a.isReferenced && !isShared[a]) {
			continue
		}
		for at := last; at >= a.Start+2*word && !isCovered[at]; at -= word {
			isCovered[at] = true
			if offset, isPoint := t.offsetOfPoint(a, at); isPoint {
				t.vtables.points = append(t.vtables.points, addressPoint{area: a, address: at, end: last + word, offset: offset, isOfAnyClass: true})
			}
			if n, _, isKnown := t.wordAt(a.section, at-word); isKnown && n != 0 && !t.Image.Allocated.Holds(n) {
				break
			}
		}
	}
}

// mayBeInVTable reports whether a word has a function, and nothing shows that it is part of something else than a vtable.
func (t *typedSolver) mayBeInVTable(a *area, at uint64) bool {
	if a == nil || a.section == nil || a.isCode || a.section.IsGOT() || a.section.IsFunctionArray() || t.IsVector(at) {
		return false
	}
	n, _, _ := t.wordAt(a.section, at)
	id, isFunction := t.FunctionAt(n)
	if !isFunction || a.isGap || isVTable(a) {
		return isFunction
	}
	return !t.isDeclared(a) && slices.ContainsFunc(t.Functions[id].Names, func(name string) bool { return strings.HasPrefix(name, "_Z") })
}

// isLocalClass reports whether each unit may have a class of its own by some name.
func isLocalClass(name string) bool { return strings.ContainsAny(name, "({$") }

// hasMethodOfClass reports whether debug information describes the class of a vtable itself, and not only another of its name.
func (t *typedSolver) hasMethodOfClass(point addressPoint) bool {
	return slices.ContainsFunc(t.appendSlots(nil, &point, lift.Term{Stride: 1}), func(id graph.ID) bool {
		f := &t.flow.functions[id]
		return len(f.Names) == 1 && slices.ContainsFunc(t.parameterTypes(f, t.registers[0]), func(class ctype.ID) bool { return slices.Contains(point.classes, class) })
	})
}

// offsetOfPoint returns where objects have their pointer to a place in a vtable, if the words before it allow for one.
func (t *typedSolver) offsetOfPoint(a *area, at uint64) (offset int64, isPoint bool) {
	word := uint64(t.word)
	top, _, isKnown := t.wordAt(a.section, at-2*word)
	offset = -int64(top) << (64 - 8*word) >> (64 - 8*word)
	information, _, _ := t.wordAt(a.section, at-word)
	_, followsFunction := t.FunctionAt(information)
	// While a base is being constructed it counts as the top, and its own virtual bases may lie before it.
	isNear := offset <= largestBlock && (offset >= 0 || (offset >= -largestBlock && strings.HasPrefix(a.name, "_ZTC")))
	return offset, isKnown && !followsFunction && (information == 0 || t.Image.Allocated.Holds(information)) && isNear
}

// hasOffsetsBefore reports whether the real address point comes later, after offsets to virtual bases that happen to be 0.
func (t *typedSolver) hasOffsetsBefore(a *area, at uint64) bool {
	n, _, _ := t.wordAt(a.section, at)
	target := t.areaAt(n)
	return target != nil && strings.HasPrefix(target.name, "_ZTI")
}

// overrides returns the functions that a load from a vtable may give, if the address is in one.
func (b *body) overrides(address lift.Term) (targets []graph.ID, isVirtual bool) {
	if b.isDynamic(address) {
		return b.rustSlot(address.Offset), true
	}
	if !b.isInVTable(address) {
		return nil, false
	}
	b.eachLeaf(address, func(t lift.Term) {
		for _, declared := range b.basesOf(t.From) {
			for _, point := range b.pointsOf(declared) {
				targets = b.appendSlots(targets, point, t)
			}
		}
	})
	return targets, true
}

// isVirtual is overrides with no search for the functions.
func (b *body) isVirtual(address lift.Term) bool {
	return b.isDynamic(address) || b.isInVTable(address)
}

// isInVTable reports whether an address is surely in the vtable of a C++ object.
func (b *body) isInVTable(address lift.Term) bool {
	if len(b.vtables.points) == 0 || address.From < lift.FirstVar {
		return false
	}
	hasBase, hasOther := false, false
	b.eachLeaf(address, func(t lift.Term) {
		if b.basesOf(t.From) != nil {
			hasBase = true
		} else if !b.isAside(t) {
			hasOther = true
		}
	})
	return hasBase && !hasOther
}

// isDynamic reports whether an address is in the vtable of one of Rust's trait objects.
func (b *body) isDynamic(address lift.Term) bool {
	if address.From < lift.FirstVar || address != (lift.Term{From: address.From, Offset: address.Offset}) || !b.flow.slots().isRust {
		return false
	}
	isTable := func(t lift.Term) bool {
		b.viewsOf(t.From)
		return b.isRustTable[t.From] && t.Offset == address.Offset
	}
	all := true
	b.eachLeaf(address, func(t lift.Term) { all = all && (isTable(t) || (b.isOfKind(t, lift.Slot) && b.isAside(t))) })
	return all && b.anyLeaf(address, isTable)
}

// passRustTables reports whether each of some calls passes the vtable of a trait object in a place.
func (t *typedSolver) passRustTables(calls []directCall, place lift.Place) bool {
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(c directCall) bool {
		caller, a := t.bodies[c.caller], c.Argument(place)
		if caller == nil || a == nil {
			return true
		}
		if a.From == lift.Constant {
			return a.Stride != 0 || !t.flow.slots().startsRustVTable(t.Unsigned(a.Offset))
		}
		return a.Offset != 0 || !caller.isDynamic(a.Term)
	})
}

func (y *typing) anyLeaf(t lift.Term, is func(lift.Term) bool) (found bool) {
	y.eachLeaf(t, func(leaf lift.Term) { found = found || is(leaf) })
	return found
}

func (t *typedSolver) rustSlot(offset int64) []graph.ID {
	targets, isKnown := t.vtables.rustSlots[offset]
	if !isKnown {
		targets = t.flow.slots().inRustSlot(offset)
		t.vtables.rustSlots[offset] = targets
	}
	return targets
}

// basesOf returns the classes whose vtable pointer a Var is loaded from, or nil if it may be anything else.
func (b *body) basesOf(v lift.Var) (bases []base) {
	if v < lift.FirstVar || b.Code.Vars[v].Kind != lift.Load {
		return nil
	}
	isWhole := true
	b.eachLeaf(b.Code.Vars[v].Address, func(t lift.Term) {
		var declared, cast []base
		b.placesOf(t, func(p members.Place, isDeclared bool) {
			for _, w := range b.index.Words(p) {
				found := base{w.Class, w.ClassOffset}
				if w.Kind == members.VTable && isDeclared {
					declared = append(declared, found)
				} else if w.Kind == members.VTable {
					cast = append(cast, found)
				}
			}
		})
		if declared == nil {
			declared = cast
		}
		bases, isWhole = append(bases, declared...), isWhole && (declared != nil || b.isAside(t))
	})
	if !isWhole {
		return nil
	}
	return bases
}

// anyBase is the offset of a base that may be any of a class's.
const anyBase = -1

func (t *typedSolver) pointsOf(declared base) []*addressPoint {
	points, isKnown := t.vtables.byClass[declared]
	if isKnown {
		return points
	}
	for i := range t.vtables.points {
		if point := &t.vtables.points[i]; t.mayServe(point, declared) {
			points = append(points, point)
		}
	}
	t.vtables.byClass[declared] = points
	return points
}

func (t *typedSolver) mayServe(point *addressPoint, declared base) bool {
	if declared.offset == plainTable {
		return false
	}
	if point.isOfAnyClass || declared.class == ctype.None {
		return true
	}
	// CTF does not say which virtual bases a class has, so they may be any.
	if t.Types.UsesCTF && point.hasVirtualBases {
		return true
	}
	for _, class := range point.classes {
		r := t.index.Relate(class, declared.class)
		if r.IsUnclear || (declared.offset == anyBase && r.MayDerive()) || slices.Contains(r.Offsets, point.offset-declared.offset) {
			return true
		}
	}
	if len(point.classes) > 0 {
		return false
	}
	// Debug information spells the class in another way, so the classes of its functions must tell.
	hasStranger := false
	for _, id := range t.appendSlots(nil, point, lift.Term{Stride: 1}) {
		f := &t.flow.functions[id]
		if len(t.parameterTypes(f, t.registers[0])) == 0 && !runtimeName.MatchString(f.Names[0]) {
			return true // it may be of a class with any bases
		}
		for _, class := range t.parameterTypes(f, t.registers[0]) {
			if t.index.Relate(class, declared.class).MayDerive() {
				return true
			}
			hasStranger = hasStranger || !t.index.Relate(declared.class, class).MayDerive()
		}
	}
	return !hasStranger
}

func (t *typedSolver) appendSlots(targets []graph.ID, point *addressPoint, slot lift.Term) []graph.ID {
	first, end := point.address+uint64(slot.Offset), point.address+uint64(slot.Offset)+1
	if slot.Stride != 0 {
		first, end = point.address, point.end
	}
	for at := first; at < min(end, point.end) && at >= point.address; at += uint64(t.word) {
		n, _, _ := t.wordAt(point.section, at)
		if id, isFunction := t.FunctionAt(n); isFunction {
			targets = append(targets, id)
		}
	}
	return targets
}

package pointers

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// Declared is what debug information says of one function.
type Declared struct {
	Routines []typeinfo.Routine // several if they were folded
	// Probes are for lift.Lifter.Lift. Each is of one of the Locals.
	Probes []lift.Probe
	locals []*typeinfo.Local
	// inMemory are the other Locals.
	inMemory []*typeinfo.Local
}

// Declare looks a function up. Where the variables of a folded twin are not known, those of the others do not count.
func Declare(types *typeinfo.Program, entry uint64, registers int) *Declared {
	d := &Declared{Routines: types.RoutinesAt(entry), Probes: []lift.Probe{}}
	if len(d.Routines) > 1 && slices.ContainsFunc(d.Routines, func(r typeinfo.Routine) bool { return r.Locals == nil }) {
		return d
	}
	for _, r := range d.Routines {
		d.Probes, d.locals = slices.Grow(d.Probes, len(r.Locals)), slices.Grow(d.locals, len(r.Locals))
		for i := range r.Locals {
			switch local := &r.Locals[i]; {
			case local.Kind != typeinfo.InRegister:
				d.inMemory = append(d.inMemory, local)
			case int(local.Register) < registers:
				d.Probes = append(d.Probes, lift.Probe{Start: local.Start, End: local.End, Register: insn.Reg(local.Register + 1)})
				d.locals = append(d.locals, local)
			}
		}
	}
	return d
}

// view says that there is something of a type where a Var points, plus an offset.
type view struct {
	of           ctype.ID
	offset, size int64
	// isDeclared says that it holds wherever the Var is used, and not only after a cast.
	isDeclared bool
	// scope is the code in which a variable in the frame has its slot.
	scope program.Range
	// stride is the step of the pointer that it was seen by. If that is more than size, it is part of each element of an array.
	stride uint32
}

// typing finds the types of one function's pointers. They come from its variables, from where each
// pointer was loaded or returned from, and from where it is passed or stored to.
type typing struct {
	*typedSolver
	*function
	views [][]view // by Var
	// isTraced says, by Var, that the views from its definition have been added.
	isTraced []bool
	// isRustTable has the Vars that are declared as the second half of a trait object.
	isRustTable map[lift.Var]bool
	// prototypes has those that Vars are declared with.
	prototypes map[lift.Var][]*ctype.Type
	leaves     map[lift.Term][]lift.Term // see leavesOf
	// costlyWords keeps what wordsAt finds in the frame and in unions. It is nil while views are being added.
	costlyWords map[lift.Term]foundWords
}

func (s *typedSolver) newTyping(f *function) *typing {
	y := &typing{typedSolver: s, function: f, views: make([][]view, len(f.Code.Vars)), isTraced: make([]bool, len(f.Code.Vars))}
	if f.Declared == nil {
		return y
	}
	y.prototypes, y.isRustTable = map[lift.Var][]*ctype.Type{}, map[lift.Var]bool{}
	for v, d := range f.Code.Vars {
		if d.Kind == lift.Parameter {
			y.declareParameter(lift.Var(v), d.Place)
		}
	}
	for _, local := range f.Declared.inMemory {
		if offset, isInFrame := y.frameOffset(local); isInFrame {
			scope := program.Range{Start: local.Start, End: local.End}
			y.views[lift.Frame] = append(y.views[lift.Frame], view{local.Type, offset - local.Piece, y.index.SizeOf(local.Type), true, scope, 0})
		}
	}
	for _, seen := range f.Code.Sightings {
		if seen.Probe != lift.InSlot {
			local := f.Declared.locals[seen.Probe]
			seen.Offset += local.Offset
			y.addPointer(seen.Term, members.Place{Type: local.Type, Offset: local.Piece})
			continue
		}
		for _, local := range f.Declared.inMemory {
			if seen.At < local.Start || seen.At >= local.End {
				continue
			}
			if offset, isInFrame := y.frameOffset(local); isInFrame && seen.Slot >= offset {
				y.addPointer(seen.Term, members.Place{Type: local.Type, Offset: seen.Slot - offset + local.Piece})
			}
		}
	}
	return y
}

// declareParameter notes the prototypes of a parameter. One on the stack is known as a variable that lies there.
func (y *typing) declareParameter(v lift.Var, place lift.Place) {
	words, _ := y.parameterWords(y.function, place)
	for _, local := range y.Declared.inMemory {
		if offset, isInFrame := y.frameOffset(local); isInFrame && place >= lift.OnStack && offset == int64(place-lift.OnStack) {
			y.addPointer(lift.Term{From: v}, members.Place{Type: local.Type, Offset: local.Piece})
			words = append(words, y.index.Words(members.Place{Type: local.Type, Offset: local.Piece})...)
		}
	}
	if !slices.ContainsFunc(words, func(w members.Word) bool { return w.Prototype == nil }) {
		y.prototypes[v] = prototypesOf(words)
	}
}

func (y *typing) frameOffset(local *typeinfo.Local) (int64, bool) {
	if local.Kind == typeinfo.InFrame {
		return local.Offset, true
	}
	base, isKnown := y.Code.Bases[insn.Reg(local.Register+1)]
	return base + local.Offset, isKnown && (local.IsFrameBase || insn.Reg(local.Register+1) == y.Program.Processor.Machine.SP)
}

// addPointer notes that a term is the value of what is declared at a place.
func (y *typing) addPointer(t lift.Term, declared members.Place) {
	for _, w := range y.index.Words(declared) {
		y.addView(t, w.Target, false)
		y.noteRustTable(t, w)
	}
}

func (y *typing) noteRustTable(t lift.Term, w members.Word) {
	if w.Member != nil && w.IsRustTable && t.IsPlain() && y.isRustTable != nil {
		y.isRustTable[t.From] = true
	}
}

func (y *typing) addView(t lift.Term, of ctype.ID, isDeclared bool) {
	if of == ctype.None || t.Flags&lift.Mangled != 0 || t.From == lift.Hardware {
		return
	}
	if y.isNumber(t) {
		return
	}
	if v := (view{of: of, offset: t.Offset, size: y.index.SizeOf(of), isDeclared: isDeclared, stride: t.Stride}); !slices.Contains(y.views[t.From], v) {
		if y.isOpenUnion(t) {
			y.leaves = nil
		}
		y.views[t.From] = append(y.views[t.From], v)
	}
}

// isNumber reports whether a term is a constant that is no address in the image, such as a null pointer plus an offset.
func (y *typing) isNumber(t lift.Term) bool {
	n := y.Unsigned(t.Offset)
	return t.From == lift.Constant && (!y.mayBeAddress(n, t.Flags&lift.IsAddress != 0) || !y.Image.Allocated.Holds(n))
}

// eachLeaf visits the terms of a union, and of the unions in it, as another term moves them. Past a limit, a union is a leaf itself.
func (y *typing) eachLeaf(t lift.Term, visit func(lift.Term)) {
	if !y.isOpenUnion(t) {
		visit(t)
		return
	}
	for _, leaf := range y.leavesOf(t) {
		visit(leaf)
	}
}

// eachLeafOnce is eachLeaf for a term that will not be asked about again, whose leaves are not worth keeping.
func (y *typing) eachLeafOnce(t lift.Term, visit func(lift.Term)) {
	f := &y.leafFinder
	first := len(f.visited)
	f.visited = append(f.visited, f.find(y, t)...)
	for _, leaf := range f.visited[first:] {
		visit(leaf)
	}
	f.visited = f.visited[:first]
}

func (y *typing) isOpenUnion(t lift.Term) bool {
	return y.isOfKind(t, lift.Union) && len(y.views[t.From]) == 0
}

// leavesOf keeps its answers until a union gets a type.
func (y *typing) leavesOf(union lift.Term) []lift.Term {
	leaves, isKnown := y.leaves[union]
	if isKnown {
		return leaves
	}
	leaves = slices.Clone(y.leafFinder.find(y, union))
	if y.leaves == nil {
		y.leaves = map[lift.Term][]lift.Term{}
	}
	y.leaves[union] = leaves
	return leaves
}

// leafFinder keeps its memory from one union to the next.
type leafFinder struct {
	// seen is a hash table, which is several times as quick to empty and to search as a map.
	seen    [1 << 9][]lift.Term
	touched []uint64 // its buckets that have any
	leaves  []lift.Term
	visited []lift.Term // see eachLeafOnce
	unions  int
}

// find returns leaves that last until the next call.
func (f *leafFinder) find(y *typing, union lift.Term) []lift.Term {
	for _, bucket := range f.touched {
		f.seen[bucket] = f.seen[bucket][:0]
	}
	f.touched, f.leaves, f.unions = f.touched[:0], f.leaves[:0], 0
	f.walk(y, union)
	return f.leaves
}

func (f *leafFinder) walk(y *typing, t lift.Term) {
	const mostUnions = 256
	bucket := (uint64(t.From)*67 + uint64(t.Offset)) % uint64(len(f.seen))
	seen := f.seen[bucket]
	if slices.Contains(seen, t) {
		return
	}
	if len(seen) == 0 {
		f.touched = append(f.touched, bucket)
	}
	f.seen[bucket] = append(seen, t)
	if !y.isOpenUnion(t) || f.unions > mostUnions {
		f.leaves = append(f.leaves, t)
		return
	}
	f.unions++
	for _, inner := range y.Code.Vars[t.From].Terms {
		inner.Offset, inner.Stride, inner.Flags = inner.Offset+t.Offset, frame.GCD(inner.Stride, t.Stride), inner.Flags|t.Flags
		f.walk(y, inner)
	}
}

// parameterTypes returns what a function takes a parameter to point to.
func (t *typedSolver) parameterTypes(f *function, place lift.Place) (types []ctype.ID) {
	words, _ := t.parameterWords(f, place)
	for _, w := range words {
		if w.Target != ctype.None {
			types = append(types, w.Target)
		}
	}
	return types
}

// directCall is a call of a function by its address.
type directCall struct {
	caller graph.ID
	*lift.Call
}

// inheritViews gives a parameter that is declared as a void pointer, or not at all, the struct that every caller passes.
func (y *typing) inheritViews(calls []directCall) {
	if y.IsTaken || y.IsExported || y.IsHandler || y.model != nil || !y.hasTypes() {
		return
	}
	for v, d := range y.Code.Vars {
		if d.Kind != lift.Parameter || len(y.viewsOf(lift.Var(v))) > 0 {
			continue
		}
		if isRustName(y.Names[0]) && y.passRustTables(calls, d.Place) {
			y.isRustTable[lift.Var(v)] = true
		}
		for _, p := range y.placesPassed(calls, d.Place) {
			y.addView(lift.Term{From: lift.Var(v), Offset: -p.Offset}, p.Type, true)
		}
	}
}

// placesPassed returns nothing unless the callers agree.
func (t *typedSolver) placesPassed(calls []directCall, place lift.Place) (agreed []members.Place) {
	for _, c := range calls {
		caller, a := t.bodies[c.caller], c.Argument(place)
		if caller == nil || a == nil {
			return nil
		}
		if a.IsNull {
			continue
		}
		agrees := true
		caller.eachLeaf(a.Term, func(leaf lift.Term) {
			var own []members.Place
			caller.placesOf(leaf, func(p members.Place, _ bool) {
				if p.Stride == 0 && t.index.IsStruct(p.Type) && !slices.Contains(own, p) {
					own = append(own, p)
				}
			})
			if agreed == nil {
				agreed = own
			}
			isAgreed := func(p members.Place) bool { return slices.Contains(agreed, p) }
			agrees = agrees && (leaf == lift.Term{} || slices.ContainsFunc(own, isAgreed))
		})
		if !agrees {
			return nil
		}
	}
	return agreed
}

func (s *typedSolver) resultTypes(f *function) (types []ctype.ID) {
	for i := 0; f != nil && f.Declared != nil && i < len(f.Declared.Routines); i++ {
		if id := s.index.Pointee(f.Declared.Routines[i].Result); id != ctype.None {
			types = append(types, id)
		}
	}
	return types
}

// eachUse visits the pointers that are passed, returned or stored as something of a known type.
func (y *typing) eachUse(visit func(t lift.Term, as ctype.ID, at uint64)) {
	for i := range y.Code.Calls {
		for _, a := range y.Code.Calls[i].Arguments {
			if callee := y.callees[i]; callee != nil && !a.IsDoubtful && !a.IsNull {
				for _, id := range y.parameterTypes(callee, a.Place) {
					visit(a.Term, id, y.Code.Calls[i].At)
				}
			}
		}
	}
	for _, id := range y.resultTypes(y.function) {
		visit(y.Code.Results[0], id, 0)
	}
	for _, store := range y.Code.Stores {
		if store.IsDirect || store.IsNull || int64(store.Size) != y.word {
			continue
		}
		words, isWhole := y.wordsAt(store.Address)
		if isWhole && haveOneTarget(words) {
			visit(store.Value, words[0].Target, store.At)
		}
	}
}

func haveOneTarget(words []members.Word) bool {
	return len(words) > 0 && words[0].Target != ctype.None && !slices.ContainsFunc(words, func(w members.Word) bool { return w.Target != words[0].Target })
}

// viewsOf returns those of a Var, with any that its definition gives.
func (y *typing) viewsOf(v lift.Var) []view {
	if v < lift.FirstVar || y.isTraced[v] {
		return y.views[v]
	}
	y.isTraced[v] = true
	var types []ctype.ID
	switch d := &y.Code.Vars[v]; {
	case d.Kind == lift.Parameter:
		types = y.parameterTypes(y.function, d.Place)
	case d.Kind == lift.Result && d.Place == 0:
		types = y.resultTypes(y.callees[d.Index])
	case (d.Kind == lift.Load || d.Kind == lift.Slot) && int64(d.Size) == y.word:
		words, _ := y.wordsAt(d.Address)
		for _, w := range words {
			types = append(types, w.Target)
			y.noteRustTable(lift.Term{From: v}, w)
		}
	}
	for _, id := range types {
		y.addView(lift.Term{From: v}, id, true)
	}
	return y.views[v]
}

// placesOf visits what a term that is no union is declared to point into.
func (y *typing) placesOf(t lift.Term, visit func(p members.Place, isDeclared bool)) {
	if y.isNumber(t) {
		return
	}
	isShared := t.From == lift.Constant || t.From == lift.Frame // by all the variables there
	views := y.viewsOf(t.From)
	for i := range views {
		v := &views[i]
		if isShared && t.Stride == 0 && uint64(t.Offset-v.offset) >= uint64(v.size) {
			continue
		}
		p := members.Place{Type: v.of, Offset: t.Offset - v.offset, Stride: t.Stride}
		if v.isDeclared && !isShared && v.size == y.word && !y.index.IsStruct(v.of) {
			p.Offset %= y.word // a pointer to a word may be to one of many
		}
		if own, isInside := v.inElement(p); isInside {
			visit(own, v.isDeclared)
		}
		if !isShared || (p.Offset < v.size && (p.Offset >= 0 || y.isJustBefore(p))) {
			visit(unbiased(p), v.isDeclared)
		}
	}
	if t.From != lift.Constant {
		return
	}
	variables, address := y.Types.Variables, y.Unsigned(t.Offset)
	next := sort.Search(len(variables), func(i int) bool { return variables[i].Address > address+uint64(t.Stride) })
	for i := next - 1; i >= 0 && i >= next-4; i-- {
		v := variables[i]
		if p := (members.Place{Type: v.Type, Offset: int64(address - v.Address), Stride: t.Stride}); uint64(p.Offset) < v.Size || (p.Offset < 0 && y.isJustBefore(p)) {
			visit(unbiased(p), true)
		}
	}
}

// eachAround visits the pointers to functions that a term may point to in a struct around the one that it is declared with.
func (y *typing) eachAround(t lift.Term, visit func(members.Word)) {
	if t.From < lift.FirstVar {
		return
	}
	for _, v := range y.viewsOf(t.From) {
		if y.index.IsStruct(v.of) {
			for _, w := range y.index.Around(members.Place{Type: v.of, Offset: t.Offset - v.offset, Stride: t.Stride}) {
				visit(w)
			}
		}
	}
}

// inElement takes the stride off a place that steps from one element of an array to the next, if the view is of a part of each.
// The element's own type may say nothing there, as when a container builds its values in arrays of bytes.
func (v view) inElement(p members.Place) (own members.Place, isInside bool) {
	step := int64(v.stride)
	if v.size == 0 || step <= v.size || step%v.size == 0 || p.Stride == 0 || p.Stride%v.stride != 0 {
		return own, false
	}
	own = members.Place{Type: p.Type, Offset: (p.Offset%step + step) % step}
	return own, own.Offset < v.size
}

// mayBeBeside reports whether a place is in its type only if the whole of its stride is an array of that type.
// With a stride of 48, offset 24 from a struct of 24 bytes may start another such struct, or be what follows it in a larger one.
func (y *typing) mayBeBeside(p members.Place) bool {
	size, step := y.index.SizeOf(p.Type), int64(p.Stride)
	return size > 0 && step > size && step%size == 0 && p.Offset%step >= size
}

// isJustBefore reports whether a place is a few elements before an array that it steps through.
func (y *typing) isJustBefore(p members.Place) bool {
	const most = 3
	if p.Offset < -most*int64(p.Stride) {
		return false
	}
	_, t := y.index.Bare(p.Type)
	return t != nil && t.Kind == ctype.Array && y.index.SizeOf(t.Ref) == int64(p.Stride)
}

// unbiased moves a place that lies before an array into it.
func unbiased(p members.Place) members.Place {
	if step := int64(p.Stride); p.Offset < 0 && step != 0 {
		p.Offset = (p.Offset%step + step) % step
	}
	return p
}

// isAside reports whether a leaf of an address needs no type of its own: an index, or another way to what the rest describe.
func (y *typing) isAside(t lift.Term) bool {
	isIndex := t.Flags&(lift.Summand|lift.Mangled) != 0 || (y.isNumber(t) && t.Offset < 1<<16)
	isSpilled := y.isOfKind(t, lift.Slot) && !slices.Contains(y.Code.Exposed, y.Code.Vars[t.From].Address.Offset)
	return isIndex || t.From == lift.Hardware || (isSpilled && y.hasTypes())
}

// wordsAt returns what the word at an address is declared as, and whether that covers all that the address may be.
// The caller must not change the words.
func (y *typing) wordsAt(address lift.Term) (words []members.Word, isWhole bool) {
	if y.costlyWords == nil || (address.From != lift.Frame && !y.isOfKind(address, lift.Union)) {
		return y.findWordsAt(address)
	}
	found, isKnown := y.costlyWords[address]
	if !isKnown {
		found.words, found.isWhole = y.findWordsAt(address)
		y.costlyWords[address] = found
	}
	return found.words, found.isWhole
}

type foundWords struct {
	words   []members.Word
	isWhole bool
}

func (y *typing) findWordsAt(address lift.Term) (words []members.Word, isWhole bool) {
	hasUntyped, isRaw := false, false
	y.eachLeaf(address, func(t lift.Term) {
		isTyped := false
		y.placesOf(t, func(p members.Place, _ bool) {
			for _, w := range y.index.Words(p) {
				isRaw = isRaw || (w.Kind == members.Storage && w.Member != nil)
				if w.Kind != members.Storage || w.Member == nil {
					isTyped = isTyped || (w.Kind != members.Storage && !y.mayBeBeside(p))
					if !slices.Contains(words, w) {
						words = append(words, w)
					}
				}
			}
		})
		if isTyped && t.Stride != 0 {
			y.eachAround(t, func(w members.Word) {
				if !slices.ContainsFunc(words, func(other members.Word) bool { return other.Member == w.Member }) {
					words = append(words, w)
				}
			})
		}
		hasUntyped = hasUntyped || (!isTyped && !y.isAside(t))
	})
	words = slices.DeleteFunc(words, func(w members.Word) bool { return w.Kind == members.Storage })
	// A pointer to a member alone says less than one to its struct.
	if address.From >= lift.FirstVar && y.Code.Vars[address.From].Kind != lift.Union && slices.ContainsFunc(words, func(w members.Word) bool { return w.Member != nil }) {
		words = slices.DeleteFunc(words, func(w members.Word) bool { return w.Member == nil })
	}
	// Anything may be built in raw storage, and a void pointer that is seen there may be of another value that the register has.
	hasUntyped = hasUntyped || (isRaw && prototypesOf(words) == nil && slices.ContainsFunc(words, func(w members.Word) bool { return isCode(w) && !w.IsNumber }))
	return words, len(words) > 0 && !hasUntyped
}

package pointers

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

func (t *typedSolver) cell(m *members.Member) *node {
	if t.cells[m] == nil {
		t.cells[m] = t.newNode()
		if m.IsInTable {
			t.link(t.cells[m], t.tableSlot(m.Offset))
		}
	}
	return t.cells[m]
}

// tableSlot returns the node for the members at an offset of all the structs that C may use for a vtable.
func (t *typedSolver) tableSlot(offset int64) *node {
	if t.tableSlots[offset] == nil {
		t.tableSlots[offset] = t.newNode()
	}
	return t.tableSlots[offset]
}

func (t *typedSolver) global(a *area) *node {
	if t.globals[a] == nil {
		t.globals[a] = t.newNode()
	}
	return t.globals[a]
}

// addData stores the functions that the file's variables start with.
func (t *typedSolver) addData() {
	everywhere := &body{typing: &typing{typedSolver: t, views: make([][]view, lift.FirstVar)}, classes: map[lift.Term]set{}}
	for _, at := range t.pointers {
		a := t.areaAt(at)
		if a == nil || a.section == nil || a.isCode || a.section.IsGOT() || a.section.IsFunctionArray() || t.vtables.holds(a) || t.IsVector(at) {
			continue
		}
		n, _, isKnown := t.wordAt(a.section, at)
		id, isFunction := t.FunctionAt(n)
		address := lift.Term{Offset: int64(at), Flags: lift.IsAddress}
		if isKnown && !isFunction && len(t.vtables.points) > 0 && t.isDeclared(a) {
			words, _ := everywhere.wordsAt(address)
			everywhere.storeClasses(address, lift.Term{Offset: int64(n), Flags: lift.IsAddress}, words)
		}
		if target := (lift.Term{Offset: int64(n), Flags: lift.IsAddress}); isKnown && !isFunction {
			words, isWhole := everywhere.wordsAt(address)
			everywhere.loseStored(target, words, isWhole)
			everywhere.hold(target, words)
			everywhere.castStored(target, words)
			everywhere.noteStoredRecast(target, words)
		}
		ids := t.Tagged[n]
		if isFunction && !t.isLabel(n) {
			ids = append(slices.Clip(ids), id)
		}
		if isKnown && ids == nil {
			continue
		}
		value := t.newNode()
		for _, id := range ids {
			t.take(id, origin{data: at, node: value})
		}
		isFunction = ids != nil
		if !isFunction {
			t.put(value, outside)
		}
		var words []members.Word
		if !a.isGap && t.isDeclared(a) {
			words, _ = everywhere.wordsAt(address)
		}
		switch {
		case len(words) > 0:
			for _, id := range ids {
				t.noteCast(id, words)
			}
			everywhere.store(address, value, t.newNode())
			continue
		case !isFunction:
		case t.isDeclared(a) && t.isAmongNumbers(a, n):
			t.link(value, t.numbers)
		case len(ids) == 1 && t.isRuntimesOwn(a, ids[0]):
			t.link(value, t.foreign)
		default:
			t.link(value, t.loose)
		}
		if !a.isGap {
			t.link(value, t.global(a))
		}
	}
}

// isAmongNumbers reports whether a word most likely equals the address of a function by chance, as small numbers do where flash
// starts at 0. It is then still read from its array, and as an integer, but is not taken to be in the members of structs.
func (t *typedSolver) isAmongNumbers(a *area, n uint64) bool {
	const smallest, fewestNumbers = 1 << 16, 16
	if n >= smallest || t.Image.IsMovable || a.isList || !t.isArrayOfIntegers(a) {
		return false
	}
	isMostlyNumbers, isKnown := t.isMostlyNumbers[a]
	if !isKnown {
		numbers := 0
		for at := a.Start; at < a.End; at += uint64(t.word) {
			if other, _, _ := t.wordAt(a.section, at); other != 0 {
				numbers++
			}
		}
		functions := slices.DeleteFunc(slices.Clone(t.pointersIn(a.Start, a.End)), func(at uint64) bool {
			other, _ := t.wordOf(at)
			_, isFunction := t.FunctionAt(other)
			return !isFunction && t.Tagged[other] == nil
		})
		isMostlyNumbers = numbers >= fewestNumbers*len(functions)
		t.isMostlyNumbers[a] = isMostlyNumbers
	}
	return isMostlyNumbers
}

// isLabel reports whether a word only looks like the address of code. A linker sets the Thumb bit only in that of a function's symbol.
func (t *typedSolver) isLabel(n uint64) bool {
	bit, a := t.Program.Processor.CodeBit(), t.areaAt(n)
	isPlainEntry := t.Symbols.Plain.Holds(n) && len(t.Symbols.Labels().At(n)) > 0
	return bit != 0 && a != nil && !isPlainEntry && t.Symbols.Table.IsFull() && !t.Symbols.LacksStatics && len(t.Symbols.Functions().At(n&^bit)) == 0
}

func (t *typedSolver) isDeclared(a *area) bool { return t.declarationOf(a) != nil }

func (t *typedSolver) declarationOf(a *area) *typeinfo.Variable {
	i, isFound := slices.BinarySearchFunc(t.Types.Variables, a.Start, func(v typeinfo.Variable, start uint64) int { return cmp.Compare(v.Address, start) })
	if !isFound {
		return nil
	}
	return &t.Types.Variables[i]
}

func (t *typedSolver) isArrayOfIntegers(declared *area) bool {
	_, element := t.index.Bare(t.declarationOf(declared).Type)
	for element != nil && element.Kind == ctype.Array {
		_, element = t.index.Bare(element.Ref)
	}
	return element != nil && element.Kind == ctype.Integer
}

func (b *body) addStore(s *lift.Store) {
	words, isWhole := b.wordsAt(s.Address)
	for _, w := range words {
		if isMember(w) && w.Prototype != nil {
			b.isWritten[w.Member] = true
		}
	}
	if s.IsNull {
		return
	}
	if int64(s.Size) == b.word && (!s.IsDirect || len(words) > 0) {
		b.storeClasses(s.Address, s.Value, words)
	}
	value := b.nodeOf(s.Value)
	switch {
	case value == nil && !b.mayPoint(s.Value):
	case s.IsPush && b.isOfKind(s.Value, lift.Parameter) && !b.isInSplitArgument(s.Address.Offset):
	case s.Address == lift.Term{From: lift.Hardware}:
		if value != nil {
			b.deposit(value, b.strayOf(s, words, isWhole))
		}
	case s.IsDirect && !b.mayBeVariable(s.Address.Offset, s.IsPush) && !b.mayBeInTemporary(s):
	case int64(s.Size) < b.word:
		if value != nil && s.Value.Flags&lift.Mangled != 0 && !s.IsDirect {
			b.storePiece(words)
		}
		b.copyPiece(s, words, isWhole)
	case value == nil:
		b.storeAliased(s, nil, words, isWhole)
	default:
		b.storeAliased(s, value, words, isWhole)
		if id, isFunction := b.functionIn(s.Value); isFunction && isWhole && !s.IsDirect {
			b.noteCast(id, words)
		}
		b.store(s.Address, value, b.strayOf(s, words, isWhole))
		if value != b.summed && prototypesOf(words) != nil {
			b.storeOthers(s.Address, words, value)
		}
		b.storeHooks(value, words)
		b.loosenUnfollowed(s, words)
	}
}

// isInSplitArgument reports whether a slot is in a struct that starts in registers, which are pushed, and goes on on the stack.
func (b *body) isInSplitArgument(offset int64) bool {
	return slices.ContainsFunc(b.views[lift.Frame], func(v view) bool { return v.isDeclared && v.offset <= offset && v.offset+v.size > 0 })
}

// deposit is for a write to a special register. A handler is put there for the processor, and any other function may be fetched again.
func (b *body) deposit(value, stray *node) {
	b.noteEdge(value, stray)
	b.eachFollowed(value, func(id graph.ID, e element) {
		if !b.Functions[id].IsHandler {
			b.put(stray, e)
		}
	})
}

// strayOf returns where the functions go that a store puts in no member and no variable.
func (b *body) strayOf(s *lift.Store, words []members.Word, isWhole bool) *node {
	switch {
	case b.isInFirstFrame(s):
		return b.newNode()
	case isWhole && b.isOfKind(s.Value, lift.Union) && !slices.ContainsFunc(words, func(w members.Word) bool { return w.Target == ctype.None }):
		return b.newNode() // it is a pointer to a struct, whatever else its register may have held
	case s.IsDirect && len(words) == 0 && b.isNumberParameter(s.Value):
		return b.numbers
	case b.hasTypes():
		return b.loose
	}
	return b.strayFrom(b.Names[0])
}

// isInFirstFrame knows the code that puts a task's entry on its new stack, in the frame that a Cortex-M takes from
// there on its return from an exception. The next word is the status register, with only the Thumb bit set.
func (b *body) isInFirstFrame(s *lift.Store) bool {
	const thumbState, pc, lr = 1 << 24, 4, 8 // the offsets are below the status register
	if b.Program.Processor.CodeBit() == 0 || s.IsDirect || s.Address.From < lift.FirstVar {
		return false
	}
	if b.statusWords == nil {
		b.statusWords = []lift.Term{}
		for _, other := range b.Code.Stores {
			if other.Value.From == lift.Constant && other.Value.Offset == thumbState && other.Value.Stride == 0 {
				b.statusWords = append(b.statusWords, other.Address)
			}
		}
	}
	words, _ := b.wordsAt(s.Address)
	return prototypesOf(words) == nil && slices.ContainsFunc(b.statusWords, func(status lift.Term) bool {
		return status.From == s.Address.From && (status.Offset-s.Address.Offset == pc || status.Offset-s.Address.Offset == lr)
	})
}

func (b *body) isNumberParameter(t lift.Term) bool {
	if !b.isOfKind(t, lift.Parameter) {
		return false
	}
	words, isKnown := b.parameterWords(b.function, b.Code.Vars[t.From].Place)
	return isKnown && len(words) > 0 && areNumbers(words)
}

func areNumbers(words []members.Word) bool {
	return !slices.ContainsFunc(words, func(w members.Word) bool { return !w.IsNumber })
}

// mayBeVariable tells a slot that a pointer may reach from one that only holds a register for a while.
func (b *body) mayBeVariable(offset int64, isPushed bool) bool {
	const largest = 256 // of a struct that has no name
	if words, _ := b.wordsAt(lift.Term{From: lift.Frame, Offset: offset}); len(words) > 0 {
		return slices.ContainsFunc(words, isMember) || b.isInExposedArray(offset)
	}
	i, isExposed := slices.BinarySearch(b.Code.Exposed, offset)
	if isExposed || isPushed || i == 0 {
		return isExposed && !isPushed
	}
	start, isTyped := b.Code.Exposed[i-1], false
	b.placesOf(lift.Term{From: lift.Frame, Offset: start}, func(_ members.Place, isDeclared bool) { isTyped = isTyped || isDeclared })
	return !isTyped && offset-start < largest
}

// mayBeInTemporary reports whether a store puts a function in the frame where a struct may lie that no variable describes.
func (b *body) mayBeInTemporary(s *lift.Store) bool {
	return b.functionsBehind(s.Value) != nil && !s.IsPush && len(b.Code.Exposed) > 0 && s.Address.Offset > b.Code.Exposed[0]
}

// isInExposedArray reports whether the address of a slot is taken, or that of one in the same run of pointers.
func (b *body) isInExposedArray(offset int64) bool {
	const longest = 64 // words
	// A variable of one word is no element, whatever lies beside it.
	isElement := func(v view) bool {
		size := b.index.SizeOf(v.of)
		return (size != b.word || !v.isDeclared) && offset >= v.offset && (size == 0 || offset < v.offset+size)
	}
	if !slices.ContainsFunc(b.views[lift.Frame], isElement) {
		return slices.Contains(b.Code.Exposed, offset)
	}
	for _, step := range []int64{-b.word, b.word} {
		for i := range int64(longest) {
			if _, isExposed := slices.BinarySearch(b.Code.Exposed, offset+i*step); isExposed {
				return true
			}
			words, _ := b.wordsAt(lift.Term{From: lift.Frame, Offset: offset + i*step})
			if !slices.ContainsFunc(words, func(w members.Word) bool { return isCode(w) && !isMember(w) && !w.IsNumber }) {
				break
			}
		}
	}
	return false
}

// store puts a value in the members or the variable at an address. If it may be neither, its functions go to the node stray.
func (b *body) store(address lift.Term, value, stray *node) {
	words, isWhole := b.wordsAt(address)
	prototypes, isKept := prototypesOf(words), false
	for _, w := range words {
		switch {
		case !isMember(w) && w.IsNumber:
			b.filterInto(value, b.numbers, plainFunctions)
		case !isMember(w) || w.Kind == members.Data:
			continue
		case len(prototypes) > 1 && w.Prototype != nil:
			b.storeAmong(value, w, prototypes)
		default:
			b.link(value, b.cell(w.Member))
		}
		isKept = true
	}
	if a := b.variableAt(address); a != nil && !slices.ContainsFunc(words, isMember) {
		b.link(value, b.global(a))
		if !b.isPrivate(a) {
			b.filterInto(value, b.inTables, plainFunctions)
		}
		// One function that is kept alone may be copied anywhere, but a table is read where it is.
		isKept, isWhole = isKept || b.isPrivate(a) || (len(words) > 0 && a.End-a.Start > uint64(b.word)), true
	}
	if !isKept || !isWhole || b.mayBeFolded(address) {
		b.filterInto(value, stray, plainFunctions)
	} else if slices.ContainsFunc(words, isMember) {
		b.storeMisfits(value, words, stray)
	}
}

// mayBeFolded reports whether an indexed address may be meant for another array than the one that gives it its type.
func (t *typedSolver) mayBeFolded(address lift.Term) (isFound bool) {
	if address.From == lift.Constant && address.HasIndex() {
		t.flow.eachFoldedArray(t.Unsigned(address.Offset), address, func(*area) { isFound = true })
	}
	return isFound
}

// storeMisfits allows for a struct that is cast to another where no variable shows it. A function that
// goes to a member which is not declared for it may really go to a member of that other struct.
func (b *body) storeMisfits(value *node, words []members.Word, stray *node) {
	b.noteEdge(value, stray)
	b.eachFollowed(value, func(id graph.ID, e element) {
		isMeant := func(w members.Word) bool {
			isVoidPointer := isCode(w) && !w.IsNumber && w.Prototype == nil
			return (w.Prototype != nil && b.hasPrototype(id, w.Prototype)) || (isVoidPointer && !b.Types.UsesCTF)
		}
		if !slices.ContainsFunc(words, isMeant) {
			b.put(stray, e)
		}
	})
}

// storeAmong is for a word that is declared with several prototypes, in a union or in a slot that variables
// take turns at. A function goes to the members that have its own, or to all if none has.
func (b *body) storeAmong(value *node, w members.Word, prototypes []*ctype.Type) {
	cell := b.cell(w.Member)
	b.noteEdge(value, cell)
	b.watch(value, func(elements set) { b.add(cell, chunk{0, elements.tokens()}) })
	b.eachFunction(value, func(id graph.ID, e element) {
		if b.fits(id, w.Prototype) || !slices.ContainsFunc(prototypes, func(p *ctype.Type) bool { return b.fits(id, p) }) {
			b.put(cell, e)
		}
	})
}

// storePiece is for a part of a pointer that may be stored in a member.
func (b *body) storePiece(words []members.Word) {
	for _, w := range words {
		if isMember(w) && isCode(w) {
			b.put(b.cell(w.Member), outside)
		}
	}
}

func (b *body) load(v lift.Var, to *node) {
	d := &b.Code.Vars[v]
	if int64(d.Size) < b.word {
		b.put(to, notCode)
		return
	}
	if targets, isVirtual := b.overrides(d.Address); isVirtual {
		b.takeOverrides(targets, to)
		b.ifNoClass = append(b.ifNoClass, func() { b.loadRecastSlot(d.Address, to) })
		return
	}
	if b.isFoldedMethod() {
		b.put(to, outside) // its types are those of only one of the functions
	}
	if b.mayBeFolded(d.Address) {
		b.loadAsFlow(v, to, true)
	}
	words, isWhole := b.wordsAt(d.Address)
	for _, w := range words {
		if len(b.vtables.points) > 0 && d.Address.From >= lift.FirstVar && isMember(w) && w.Prototype != nil {
			b.ifNoClass = append(b.ifNoClass, func() { b.loadSpelledSlot(v, w, to) })
		}
	}
	if prototypesOf(words) != nil {
		b.loadOthers(v, words, to)
	}
	a := b.variableAt(d.Address)
	switch {
	case len(words) == 0 && b.loadByClasses(v, to):
	case a != nil && d.Address.Stride == 1 && d.Address.Span == 0 && a.End-a.Start == uint64(b.word):
		b.loadAsFlow(v, to, true) // what is added to a lone word is the distance to another
	case a != nil && b.isPrivate(a) && (len(words) > 0 || a.End-a.Start == uint64(b.word)):
		b.link(b.global(a), to)
		b.loadMembers(words, to)
	case isWhole && !slices.ContainsFunc(words, func(w members.Word) bool { return !isMember(w) && !w.IsNumber && isCode(w) }):
		b.loadMembers(words, to)
		if a != nil && !slices.ContainsFunc(words, isMember) {
			b.link(b.guessesFrom(b.global(a), nil), to)
		}
		if slices.ContainsFunc(words, func(w members.Word) bool { return !isMember(w) && isCode(w) }) {
			b.loadNumber(words, to)
			if d.Address.From >= lift.FirstVar {
				b.eachReached(b.pointeesOf(d.Address), func(w members.Word) { b.link(b.guessesFrom(b.readAs(b.cell(w.Member), w.Prototype), nil), to) })
			}
		}
		if prototypesOf(words) == nil {
			b.put(to, notCode)
		}
	default:
		b.loadAsFlow(v, to, len(words) > 0)
	}
}

// loadMembers gives a node what the members among some words hold.
func (b *body) loadMembers(words []members.Word, to *node) {
	prototypes := prototypesOf(words)
	for _, w := range words {
		if !isMember(w) || !isCode(w) {
			continue
		}
		if prototypes == nil {
			cell := b.cell(w.Member)
			if w.IsNumber {
				cell = b.asNumber(cell)
			}
			b.link(cell, to)
			b.loadStrays(w, nil, to)
		}
		for _, p := range prototypes {
			if w.Prototype == nil || w.Prototype == p {
				b.link(b.readAs(b.cell(w.Member), p), to)
				b.loadStrays(w, p, to)
			}
		}
	}
}

func (t *typedSolver) loadStrays(w members.Word, prototype *ctype.Type, to *node) {
	t.link(t.guessesFrom(t.loose, prototype), to)
	if t.isShared[w.Owner] {
		t.link(t.guessesFrom(t.foreign, prototype), to)
	}
}

// loadNumber is for an integer that is in no struct.
func (t *typedSolver) loadNumber(words []members.Word, to *node) {
	prototypes := prototypesOf(words)
	if prototypes == nil {
		prototypes = []*ctype.Type{nil}
	}
	for _, p := range prototypes {
		t.link(t.guessesFrom(t.numbers, p), to)
		t.link(t.guessesFrom(t.loose, p), to)
	}
}

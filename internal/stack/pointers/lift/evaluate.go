package lift

import (
	"github.com/innards-dev/innards/internal/frame"
	"math/bits"
	"slices"
)

// The most terms that one value is written with. More are put together in a Union, or for numbers in their hull.
const (
	mostAtoms     = 6
	mostConstants = 16
	mostNumbers   = 3
)

// The part of the stack that alloca takes is given a place of its own, far below the frame.
const (
	dynamicOffset = -1 << 30
	dynamicSize   = 1 << 20
)

// evaluator writes SSA names as terms.
//
// While the inputs of a phi are being evaluated, the phi itself stands as a Var of its own, whose number is its name
// negated. An input that comes back as that Var, moved, is the step of a loop. For p = phi(timers, p+8), the inputs
// are {timers} and {p, 8}, so p is {timers, in steps of 8}. Terms that were made meanwhile are expanded when next used.
type evaluator struct {
	*Lifter
	out      *Function
	memo     [][]Term
	progress []progress
	vars     []Var  // by name: its Load, Slot, Parameter or Result, or 0
	pending  []name // the loads whose Address is still to be evaluated
	operands map[value]Term
	unions   map[[mostShared]Term]Term // see unionOfShadows
	again    map[name][]Term           // see evaluateAgain
	room     []Term
	spare    [][]Term // see borrow
	// These are room for the Function's slices, which are copied once their lengths are known.
	definitions []Definition
	seen        []Sighting
	isSeen      map[sighting]bool
}

type progress uint8

const (
	unseen progress = iota
	started
	finished
)

// termsOf returns terms that the caller must not change.
func (e *evaluator) termsOf(v value) []Term {
	if v.id <= address {
		t := Term{Offset: v.offset}
		if v.id == address {
			t.Flags = IsAddress
		}
		return e.list(t)
	}
	terms := e.termsOfName(v.id)
	switch {
	case v.offset == 0:
		return terms
	case e.isBase(Term{Offset: v.offset}):
		return e.sum(terms, e.list(Term{Offset: v.offset}))
	}
	terms = e.list(terms...)
	for i := range terms {
		countsFromGOT := terms[i].From == Constant && e.IsGOT(e.Unsigned(terms[i].Offset))
		if countsFromGOT {
			terms[i].markFromGOT()
		}
		t := &terms[i]
		if t.From == Constant && !countsFromGOT && t.HasIndex() && (t.Stride >= uint32(e.word) || max(v.offset, -v.offset) >= e.word) && e.mayBeAddress(*t) {
			t.fold(v.offset, true)
		}
		t.Offset = e.Signed(t.Offset + v.offset)
	}
	return terms
}

// fold notes a constant that is added to an address with its index, or later. One too large for that is an address itself.
func (t *Term) fold(n int64, isLate bool) {
	if max(n, -n) > largestStride {
		return
	}
	t.Folded += int32(n)
	if isLate {
		t.Late += int32(n)
	}
}

func (t *Term) markFromGOT() {
	if t.From == Constant && t.Stride != 0 {
		t.Flags |= FromGOT
	}
}

// list returns a copy of some terms that lasts until the next function.
func (e *evaluator) list(terms ...Term) []Term {
	if cap(e.room)-len(e.room) < len(terms) {
		e.room = make([]Term, 0, 2*cap(e.room)+len(terms)+256)
	}
	first := len(e.room)
	e.room = append(e.room, terms...)
	return slices.Clip(e.room[first:])
}

// borrow returns an empty list to append to. Handing it back once it is done with saves most of what lifting would allocate.
func (e *evaluator) borrow() (terms []Term) {
	if last := len(e.spare) - 1; last >= 0 {
		terms, e.spare = e.spare[last], e.spare[:last]
	}
	return terms
}

func (e *evaluator) handBack(lists ...[]Term) {
	for _, terms := range lists {
		e.spare = append(e.spare, terms[:0])
	}
}

// finish is shorten for a borrowed list, which it hands back.
func (e *evaluator) finish(terms []Term) []Term {
	short := e.shorten(terms)
	e.handBack(terms)
	return short
}

func (e *evaluator) termsOfName(id name) []Term {
	switch e.progress[id] {
	case started:
		if e.nodes[id].kind == phi {
			return e.list(Term{From: -Var(id)})
		}
		return e.evaluateAgain(id)
	case unseen:
		e.progress[id] = started
		e.memo[id] = e.evaluate(id)
		e.progress[id] = finished
		if len(e.again) > 0 && e.nodes[id].kind == phi {
			e.again = nil
		}
	}
	if slices.ContainsFunc(e.memo[id], e.isExpandable) {
		e.memo[id] = e.finish(e.expand(e.borrow(), e.memo[id]))
	}
	return e.memo[id]
}

// evaluateAgain is for a name that a cycle leads back to. Every cycle has a phi, which ends this. The terms are
// kept until a phi is finished, or an unrolled division, which doubles a value 32 times, would take 2^32 steps.
func (e *evaluator) evaluateAgain(id name) []Term {
	terms, isKnown := e.again[id]
	if !isKnown {
		terms = e.evaluate(id)
		if e.again == nil {
			e.again = map[name][]Term{}
		}
		e.again[id] = terms
	}
	return terms
}

func (e *evaluator) isExpandable(t Term) bool { return t.From < 0 && e.progress[-t.From] == finished }

// expand appends terms, with those of each finished phi in its place.
func (e *evaluator) expand(out, terms []Term) []Term {
	for _, t := range terms {
		if !e.isExpandable(t) {
			out = addTerm(out, t)
			continue
		}
		for _, inner := range e.termsOfName(name(-t.From)) {
			if inner.From == Constant && !e.mayBeAddress(inner) && t.Flags&(shadow|Summand) != 0 {
				inner = anyTerm
			} else {
				inner = inner.moved(t)
				inner.Flags |= t.Flags &^ motion
			}
			out = addTerm(out, inner)
		}
	}
	return out
}

func (e *evaluator) evaluate(id name) []Term {
	switch id {
	case frameBase:
		return e.list(Term{From: Frame})
	case anyNumber, saved:
		return e.list(anyTerm)
	case dynamic:
		return e.list(Term{From: Frame, Offset: dynamicOffset, Stride: 1, Span: dynamicSize, Flags: Up})
	case hardware:
		return e.list(Term{From: Hardware})
	}
	switch n := &e.nodes[id]; n.kind {
	case phi:
		return e.evaluatePhi(id)
	case slot:
		if !e.isExposed && !e.returnsTwice {
			return e.termsOf(n.a)
		}
		return e.finish(append(append(e.borrow(), e.termsOf(n.a)...), Term{From: e.varOf(id)}))
	case sum:
		terms := e.evaluateSum(n)
		for i := 0; n.isFromGOT && i < len(terms); i++ {
			terms[i].markFromGOT()
		}
		return terms
	case mix:
		return e.evaluateMix(n)
	case narrow:
		return e.evaluateNarrow(n)
	case aligned:
		return e.evaluateAligned(n)
	}
	return e.list(Term{From: e.varOf(id)})
}

func (e *evaluator) evaluateMix(n *node) []Term {
	terms := e.shadows(e.shadows(e.borrow(), e.termsOf(n.a), 0), e.termsOf(n.b), 0)
	for i := 0; n.mayMove && i < len(terms); i++ {
		terms[i] = terms[i].moved(anyTerm)
	}
	return e.finish(append(terms, masked(n.n)))
}

// masked returns any number that has only some bits.
func masked(mask int64) Term {
	t := anyTerm
	if mask > 0 && mask <= largestStride {
		t.Stride, t.Span, t.Flags = 1<<bits.TrailingZeros64(uint64(mask)), uint32(mask), Up
	}
	return t
}

func (e *evaluator) evaluatePhi(id name) []Term {
	inputs, terms, stepped := e.borrow(), e.borrow(), e.borrow()
	for _, input := range e.nodes[id].inputs {
		inputs = append(inputs, e.termsOf(input)...)
	}
	var step Term
	expanded := e.expand(e.borrow(), inputs)
	for _, t := range expanded {
		switch {
		case t.From != -Var(id):
			terms = append(terms, t)
		case t.Flags&shadow == 0:
			step.Stride, step.Flags = frame.GCD(frame.GCD(step.Stride, t.Stride), magnitude(t.Offset)), step.Flags|t.Flags&motion
			if t.Offset > 0 {
				step.Flags |= Up
			} else if t.Offset < 0 {
				step.Flags |= Down
			}
		}
	}
	for _, t := range terms {
		stepped = addTerm(stepped, t.moved(step))
	}
	e.handBack(inputs, expanded, terms)
	return e.finish(stepped)
}

func (e *evaluator) evaluateNarrow(n *node) []Term {
	terms := e.list(e.termsOf(n.a)...)
	for i := range terms {
		if terms[i].From != Constant {
			terms[i].Flags |= Mangled
		} else if n.isSigned && terms[i].Offset>>31 == 1 {
			terms[i].Offset -= 1 << 32
		}
		if n.isSigned {
			terms[i].Flags |= Signed
		}
	}
	return terms
}

func (e *evaluator) evaluateAligned(n *node) []Term {
	size := int64(1) << n.n
	var terms []Term
	for _, t := range e.termsOf(n.a) {
		switch {
		case t.Flags&shadow != 0:
		case t.From == Constant || (t.From == Frame && size <= 2*e.word):
			t.Offset &^= size - 1
			if t.Stride%magnitude(size) != 0 {
				t.Stride, t.Span = magnitude(size), 0
			}
		default:
			t = e.union([]Term{{From: e.union([]Term{t}).From, Align: uint8(n.n)}})
		}
		terms = addTerm(terms, t)
	}
	return e.list(terms...)
}

func (e *evaluator) isBase(t Term) bool {
	isBase := func(n int64) bool { return e.program.IsBase(e.Unsigned(n), t.Flags&IsAddress != 0) }
	return t.From == Frame || (t.From == Constant && (isBase(t.Offset) || (t.Folded != 0 && isBase(t.Offset-int64(t.Folded)))))
}

func (e *evaluator) mayBeAddress(t Term) bool {
	return t.From != Constant || t.Flags&IsAddress != 0 || e.isBase(t)
}

// shadows appends what is left of some terms once their bits are mixed up.
func (e *evaluator) shadows(out, terms []Term, flags Flags) []Term {
	for _, t := range terms {
		if e.mayBeAddress(t) {
			t.Flags |= Mangled | shadow | flags
			out = addTerm(out, t)
		}
	}
	return out
}

func (e *evaluator) evaluateSum(n *node) []Term {
	a, b := e.termsOf(n.a), e.termsOf(n.b)
	switch {
	case n.n == 1:
		if terms, isCancelled := e.cancel(a, n.b); isCancelled {
			return terms
		}
		if terms, isCancelled := e.cancel(b, n.a); isCancelled {
			return terms
		}
		return e.sum(a, b)
	case n.n == -1 && slices.ContainsFunc(a, e.mayBeAddress) && slices.ContainsFunc(b, func(t Term) bool { return t.Flags&Mangled == 0 && e.mayBeAddress(t) }):
		return e.difference(a, b)
	}
	flags := scaled
	if shifted := &e.nodes[n.b.id]; n.a == (value{}) && n.n > 1 && n.n&(n.n-1) == 0 && shifted.kind == mix && shifted.n == 0 {
		flags = 0 // it may be a pointer from a bit-field, which is put back in its place
	}
	products := e.shadows(nil, b, flags)
	for _, index := range readingsOf(b) {
		products = append(products, index.times(n.n, uint8(4*min(e.word, 4))))
	}
	return e.sum(a, products)
}

// difference is a-b where b may be an address. The result is then a length, and otherwise an address on either side of a.
func (e *evaluator) difference(a, b []Term) []Term {
	terms := e.shadows(nil, a, 0)
	for i := range terms {
		terms[i] = terms[i].moved(Term{Stride: 1, Flags: Up | Down | Indexed})
	}
	if len(b) == 1 && e.isBase(b[0]) && b[0].From == Constant && len(a) == 1 && e.isBase(a[0]) {
		return e.list(Term{Offset: -b[0].Offset}.moved(a[0]).moved(Term{Stride: b[0].Stride, Flags: Down | Indexed}))
	}
	return e.shorten(append(terms, anyTerm))
}

// cancel knows how compilers go through two arrays with one pointer: they add the distance between the arrays to it.
func (e *evaluator) cancel(cursor []Term, distance value) (terms []Term, isCancelled bool) {
	n := &e.nodes[distance.id]
	for n.kind == slot && n.a.offset == 0 {
		n = &e.nodes[n.a.id]
	}
	if n.kind != sum || n.n != -1 {
		return nil, false
	}
	to, from := e.termsOf(n.a), e.termsOf(n.b)
	var others []Term
	for _, t := range cursor {
		isStart := func(start Term) bool { return start.From == t.From && start.Flags&shadow == 0 && e.mayBeAddress(start) }
		if t.Flags&shadow != 0 || !e.mayBeAddress(t) || !slices.ContainsFunc(from, isStart) {
			others = append(others, t)
			continue
		}
		isCancelled = true
		for _, start := range from {
			if !isStart(start) {
				continue
			}
			rest := t.moved(Term{Offset: distance.offset - start.Offset, Stride: start.Stride, Flags: Up | Down | Indexed})
			for _, end := range to {
				terms = addTerm(terms, end.moved(rest))
			}
		}
	}
	if isCancelled && others != nil {
		terms = append(terms, e.sum(others, e.termsOf(distance))...)
	}
	return e.shorten(terms), isCancelled
}

// sum takes each side in turn for the address, and the other for an index.
func (e *evaluator) sum(a, b []Term) []Term {
	terms := e.indexed(e.indexed(e.borrow(), a, b), b, a)
	if !slices.ContainsFunc(terms, func(t Term) bool { return t.Flags&shadow == 0 }) {
		terms = append(terms, asNumber(a).moved(asNumber(b)))
	}
	return e.finish(terms)
}

func (e *evaluator) indexed(out, bases, indexes []Term) []Term {
	readings, whole := readingsOf(indexes), []Term{asNumber(indexes)}
	areBases, hasRival := true, false // that the indexes are surely the address, or may be
	for _, t := range indexes {
		if t.Flags&shadow == 0 {
			areBases = areBases && (e.isBase(t) || t == Term{})
			hasRival = hasRival || e.isBase(t) || (t.From != Constant && t.Flags&Mangled == 0)
		}
	}
	if areBases && hasRival {
		return out
	}
	hasAddress := slices.ContainsFunc(indexes, func(t Term) bool { return t.Flags&(IsAddress|shadow) == IsAddress })
	for _, t := range bases {
		isNumber := !e.mayBeAddress(t)
		if (isNumber && hasRival) || (t.Flags&scaled != 0 && (hasRival || hasAddress)) {
			continue
		}
		if hasRival && !isNumber {
			t.Flags |= Summand
		}
		each := readings
		if t.From != Constant { // it stays in one object, whichever is right
			each = whole
		}
		for _, index := range each {
			moved := t.moved(index)
			moved.Offset = e.Signed(moved.Offset)
			switch {
			case t.From != Constant || isNumber:
			case index.Stride == 0 && t.HasIndex():
				moved.fold(e.Signed(index.Offset), true)
			case index.Stride != 0 && (index.Offset < 0 || int64(index.Stride) >= e.word):
				moved.fold(e.Signed(index.Offset), false)
			}
			out = addTerm(out, moved)
		}
	}
	return out
}

// shorten keeps a list of terms within the limits.
func (e *evaluator) shorten(terms []Term) []Term {
	if len(terms) <= mostNumbers {
		return e.list(terms...)
	}
	numbers, constants, atoms, shadows := e.borrow(), e.borrow(), e.borrow(), e.borrow()
	for _, t := range terms {
		switch {
		case t.Flags&shadow != 0:
			shadows = addTerm(shadows, t)
		case !e.mayBeAddress(t):
			numbers = addTerm(numbers, t)
		case t.From == Constant || t.From == Frame || t.From < 0:
			constants = addTerm(constants, t)
		default:
			atoms = addTerm(atoms, t)
		}
	}
	if len(numbers) > mostNumbers {
		numbers = append(numbers[:0], asNumber(numbers))
	}
	if len(constants) > mostConstants {
		atoms, constants = append(atoms, constants...), constants[:0]
	}
	if len(atoms) > mostAtoms {
		atoms = append(atoms[:0], e.union(atoms))
	}
	if len(shadows) > mostNumbers {
		all := e.unionOfShadows(shadows)
		all.Flags = Mangled | shadow
		if !slices.ContainsFunc(shadows, func(t Term) bool { return t.Flags&scaled == 0 }) {
			all.Flags |= scaled
		}
		shadows = append(shadows[:0], all)
	}
	numbers = append(append(append(numbers, constants...), atoms...), shadows...)
	e.handBack(numbers, constants, atoms, shadows)
	return e.list(numbers...)
}

// mostShared is the most terms of a union that is looked up before it is made.
const mostShared = 8

// unionOfShadows makes each union once. The rounds of a hash function ask for the same few thousands of times.
func (e *evaluator) unionOfShadows(terms []Term) Term {
	var key [mostShared]Term
	if copy(key[:], terms) < len(terms) {
		return e.union(terms)
	}
	t, isKnown := e.unions[key]
	if !isKnown {
		t = e.union(terms)
		e.unions[key] = t
	}
	return t
}

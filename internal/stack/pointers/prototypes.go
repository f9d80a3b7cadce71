package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/stack/pointers/members"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// C programs cast pointers to functions, so a prototype never rules out a function that was followed to a call. It only
// sorts out the twins, of which no more is known than that they may be there. With f and g both loose:
//
//	int f(int);  void g(char *, int);  struct { int (*run)(int); } *s;
//	s->run(1);      reaches f. It reaches g too if the program casts that, as in  t.run = (int (*)(int))g.

// fit is the key of a node that has part of another.
type fit struct {
	*node
	prototype *ctype.Type
	// isGuess says that all the functions count as twins.
	isGuess bool
}

// fits reports whether a function may be called by a prototype, which may be nil.
func (t *typedSolver) fits(id graph.ID, prototype *ctype.Type) bool {
	return t.isCast[id] || t.hasPrototype(id, prototype)
}

// hasPrototype reports false only if a function is known to have another.
func (t *typedSolver) hasPrototype(id graph.ID, prototype *ctype.Type) bool {
	f := &t.flow.functions[id]
	return prototype == nil || prototype.Variadic || !f.hasTypes() ||
		slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
			return !r.HasPrototype || t.index.Fits(r.Result, r.Parameters, prototype)
		})
}

// noteCast lets a function fit every prototype, if its address is put in a word that is declared only with others than its own.
func (t *typedSolver) noteCast(id graph.ID, words []members.Word) {
	if len(words) > 0 && !slices.ContainsFunc(words, func(w members.Word) bool { return w.Kind == members.Code && t.hasPrototype(id, w.Prototype) }) {
		t.isCast[id] = true
	}
}

// prototypesOf lists those of some words, each once.
func prototypesOf(words []members.Word) (prototypes []*ctype.Type) {
	for _, w := range words {
		if w.Prototype != nil && !slices.Contains(prototypes, w.Prototype) {
			prototypes = append(prototypes, w.Prototype)
		}
	}
	return prototypes
}

// eachFunction tells of the functions of a node as they come.
func (t *typedSolver) eachFunction(n *node, visit func(id graph.ID, e element)) {
	t.watch(n, func(elements set) {
		for e := range elements.between(firstFunction, t.firstLocation).all() {
			visit(t.flow.functionOf(e), e)
		}
	})
}

// eachFollowed is eachFunction less the twins, which are most of a large set.
func (t *typedSolver) eachFollowed(n *node, visit func(id graph.ID, e element)) {
	t.watch(n, func(elements set) {
		for _, c := range elements.between(firstFunction, t.firstLocation) {
			for e := range (set{{c.index, c.bits & plainBits}}).all() {
				visit(t.flow.functionOf(e), e)
			}
		}
	})
}

// guessesFrom returns a node with the twins of those functions of another that fit a prototype, which may be nil.
func (t *typedSolver) guessesFrom(all *node, prototype *ctype.Type) *node {
	key := fit{all, prototype, true}
	if t.fitting[key] == nil {
		n := t.newNode()
		t.fitting[key] = n
		t.noteEdge(all, n)
		if prototype == nil {
			t.watch(all, func(elements set) { t.pass(elements.between(firstFunction, t.firstLocation), edge{n, mangle}) })
			return n
		}
		t.eachFunction(all, func(id graph.ID, e element) {
			if t.fits(id, prototype) {
				t.put(n, e|1)
			}
		})
	}
	return t.fitting[key]
}

// sift passes on the functions of a node, less the twins that fit none of some prototypes.
func (t *typedSolver) sift(from, to *node, prototypes ...*ctype.Type) {
	t.noteEdge(from, to)
	t.eachFunction(from, func(id graph.ID, e element) {
		if e == e.plain() || slices.ContainsFunc(prototypes, func(p *ctype.Type) bool { return t.fits(id, p) }) {
			t.put(to, e)
		}
	})
}

// readAs returns what a node holds for a pointer of a prototype. A value of which nothing is known is any function that fits.
func (t *typedSolver) readAs(from *node, prototype *ctype.Type) *node {
	key := fit{from, prototype, false}
	if t.fitting[key] == nil {
		n := t.newNode()
		t.fitting[key] = n
		t.sift(from, n, prototype)
		t.watch(from, func(elements set) {
			if elements.tokens()&(both(outside)|both(someNumber)|both(encoded)|both(summed)) != 0 {
				t.link(t.guessesFrom(t.taken, prototype), n)
			}
		})
	}
	return t.fitting[key]
}

type declaredParameter struct {
	words   []members.Word
	isKnown bool
	isKept  bool // the rest has been worked out
}

// parameterWords returns what the parameter in a register is declared as. It fails if that is not known.
func (t *typedSolver) parameterWords(f *function, place lift.Place) (words []members.Word, isKnown bool) {
	index := slices.Index(t.registers, place)
	if !f.hasTypes() || index < 0 {
		return nil, false
	}
	p := &t.declaredParameters[int(f.id)*len(t.registers)+index]
	if !p.isKept {
		*p = t.declaredIn(f, index)
		p.isKept = true
	}
	return p.words, p.isKnown
}

func (t *typedSolver) declaredIn(f *function, register int) declaredParameter {
	var words []members.Word
	for i := range f.Declared.Routines {
		r := &f.Declared.Routines[i]
		if !t.hasUsualPlaces(f, len(r.Parameters)) || !t.isOnePerRegister(r, min(register+1, len(r.Parameters))) || (register >= len(r.Parameters) && r.Variadic) {
			return declaredParameter{}
		}
		if register < len(r.Parameters) {
			words = append(words, t.index.Words(members.Place{Type: r.Parameters[register]})...)
		}
	}
	return declaredParameter{words: slices.Clip(words), isKnown: true}
}

// isOnePerRegister reports whether the first few parameters of a function surely take the first few registers.
func (t *typedSolver) isOnePerRegister(r *typeinfo.Routine, count int) bool {
	if !r.HasPrototype || t.index.IsStruct(r.Result) || t.index.SizeOf(r.Result) > 2*t.word {
		return false
	}
	return !slices.ContainsFunc(r.Parameters[:count], func(id ctype.ID) bool {
		_, bare := t.index.Bare(id)
		return bare == nil || (bare.Kind != ctype.Pointer && bare.Kind != ctype.Integer && bare.Kind != ctype.Enum) || t.index.SizeOf(id) > t.word
	})
}

// mayTakeCode reports false for a register that a function's prototype has no parameter in, or none that can hold a function.
func (t *typedSolver) mayTakeCode(f *function, place lift.Place) bool {
	words, isKnown := t.parameterWords(f, place)
	return !isKnown || slices.ContainsFunc(words, isCode)
}

// mayReturnCode reports false for a result register that a function's prototype leaves unused, or fills with what is no function.
func (t *typedSolver) mayReturnCode(f *function, index int) bool {
	return !f.hasTypes() || slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
		if !r.HasPrototype || t.index.IsStruct(r.Result) || t.index.SizeOf(r.Result) > t.word {
			return true
		}
		return index == 0 && t.index.SizeOf(r.Result) == t.word && slices.ContainsFunc(t.index.Words(members.Place{Type: r.Result}), mayBeFunction)
	})
}

func (t *typedSolver) returnsNumber(f *function) bool {
	return f.hasTypes() && !slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
		_, result := t.index.Bare(r.Result)
		return result == nil || result.Kind != ctype.Integer || result.Bits == 0
	})
}

// asNumber returns what a node holds for an integer.
func (t *typedSolver) asNumber(from *node) *node {
	if t.integers[from] == nil {
		n := t.newNode()
		t.integers[from] = n
		t.noteEdge(from, n)
		t.watch(from, func(elements set) {
			for _, c := range elements {
				if c.index == 0 && c.bits&both(outside) != 0 {
					c.bits = c.bits&^both(outside) | 1<<someNumber
				}
				t.add(n, c)
			}
		})
	}
	return t.integers[from]
}

// admit fills the node of a parameter that is declared as a pointer to a function. An integer that is passed there is
// most likely one that the compiler knows to be 0, and uses for a null pointer. If not, it is a function that fits.
func (t *typedSolver) admit(from, to *node, prototypes []*ctype.Type) {
	integers := both(someNumber) | both(summed)
	t.sift(from, to, prototypes...)
	t.watch(from, func(elements set) {
		t.add(to, chunk{0, elements.tokens() &^ integers})
		for i := 0; i < len(prototypes) && elements.tokens()&integers != 0; i++ {
			t.link(t.guessesFrom(t.taken, prototypes[i]), to)
		}
	})
}

// mayBeFunction lets a pointer to data count, since a function such as dlsym may return code as one.
func mayBeFunction(w members.Word) bool { return isCode(w) || (!w.IsNumber && w.Target == ctype.None) }

func isCode(w members.Word) bool { return w.Kind == members.Code }

func isMember(w members.Word) bool { return w.Member != nil }

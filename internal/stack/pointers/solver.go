package pointers

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// mostLocations is how many places one value may point to before the rest are given up.
const mostLocations = 32

// largestFine is the size of the largest program in which that is tried.
const largestFine = 1 << 15

// solver is the points-to analysis.
type solver struct {
	resultRegisters []insn.Reg
	network
	*layout
	registers []lift.Place // that pass arguments; see usualPlaces
	functions []function   // by ID

	// The elements beyond the tokens.
	functionIDs []graph.ID
	locations   []location
	elements    map[position]element

	cells   map[cellKey]*node
	moves   []*move
	sites   []*call
	clones  map[cloneKey]*instance
	started map[taskKey]bool
	// cloned is the size of all clones so far.
	cloned, mostCloned int
	size               int // of all functions, in variables, stores and calls

	// descends says that a pointer which has escaped is moved down by whole words.
	descends       bool
	hasOutsideCode bool
	escaped        *node      // see escape.go
	escapedTargets []graph.ID // see withEscaped
	mapsMemory     bool       // see mayBeFixedAddress
	// usesNumberAsAddress says that code loads or stores at a constant which would otherwise be only a number.
	usesNumberAsAddress bool
	jumpValue           *node                 // see passJumpValue
	missing             map[graph.ID]graph.ID // see findMissing
	// distant has the functions whose distance from something else is worked out.
	distant      *node
	distances    []distance
	blocksPassed map[blockKey]bool

	// While isExact, an access whose index may reach any word is kept apart from the others. smears will join them.
	isExact bool
	smears  []func()

	origins    map[element][]origin
	selfPasses []selfPass // for routes.go
	slotIndex  *slotIndex // made when it is first needed
}

// function is a function of the graph.
type function struct {
	*Function
	id      graph.ID
	element element
	model   *model      // or nil
	callees []*function // by call; nil if it is not direct
	habits
	divides bool // see arithmetic.go
	// See passJumpValue for these.
	isSetjmp, isLongjmp bool

	shared    *instance
	instances []*instance
	isReached bool // by an indirect call
	// hasKnownCaller says that it is called through a table, or by a library that does nothing else with its address.
	hasKnownCaller bool
	// See loseResults for these.
	isCalledUnseen bool
	hasLostResult  [lift.ResultCount]bool
	isStarted      bool // see enterTasks
}

// origin is a place where the address of a function is taken: in an instance's code, or else in a word of data.
// The typed solver has a function in place of an instance, or only a kind.
type origin struct {
	in       *instance
	function *function
	data     uint64
	kind     graph.HopKind
	node     *node
}

func newSolver(l *layout, mostLocations int32) *solver {
	in := l.Input
	for i := range l.areas {
		l.areas[i].object = nil
	}
	s := &solver{
		layout: l, functions: make([]function, len(in.Functions)), isExact: true,
		elements: map[position]element{}, cells: map[cellKey]*node{}, clones: map[cloneKey]*instance{},
		started: map[taskKey]bool{}, origins: map[element][]origin{},
	}
	s.firstLocation = (firstFunction + 2*element(len(in.Functions)) + 63) &^ 63
	s.escaped, s.distant, s.blocksPassed = s.newNode(), s.newNode(), map[blockKey]bool{}
	s.jumpValue = s.newNode()
	s.mostLocations, s.overflow = mostLocations, s.escaped
	s.resultRegisters, s.registers = in.Program.Processor.Machine.Results(), usualPlaces(in.Program.Processor.Machine)
	s.size = s.describeFunctions()
	s.numberFunctions()
	// Firmware takes under 30 steps for each unit of size, and glibc 60.
	s.budget, s.mostCloned = 150*int64(s.size)+1<<22, 16*s.size+1<<16
	if mostLocations > 0 {
		s.budget = 1 << 22
	}
	return s
}

// describeFunctions returns the size of all their code.
func (s *solver) describeFunctions() (size int) {
	for id := range s.functions {
		f := &s.functions[id]
		f.Function, f.id = &s.Functions[id], graph.ID(id)
		if m := modelOf(f.Names); m != nil && (m.starts == 0 || f.Code == nil) && !f.defies(m) && !s.hasOwnConvention(f) {
			f.model = m
			f.habits = s.habitsOf(f.model)
		} else if s.isStartUpImport(f) {
			f.model = &model{}
		}
		s.mapsMemory = s.mapsMemory || f.isNamed("mmap", "mmap64", "__mmap", "__mmap64", "shmat", "syscall")
		f.isSetjmp = f.isNamed("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp")
		f.isLongjmp = f.isNamed("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk")
		s.hasOutsideCode = s.hasOutsideCode || f.IsExported || len(s.Shared) > 0
		if f.Code == nil {
			continue
		}
		size += len(f.Code.Vars) + len(f.Code.Stores) + len(f.Code.Calls)
		f.callees = make([]*function, len(f.Code.Calls))
		for i, c := range f.Code.Calls {
			if c.Kind == lift.Direct {
				f.callees[i] = &s.functions[s.Callee(c.Target)]
			}
		}
	}
	for id := range s.functions {
		s.functions[id].divides = s.functions[id].mayDivide()
	}
	return size
}

// numberFunctions puts first those whose address is taken, so that their sets are dense.
func (s *solver) numberFunctions() {
	for _, isTaken := range []bool{true, false} {
		for i := range s.functions {
			if f := &s.functions[i]; f.IsTaken == isTaken {
				f.element, s.functionIDs = firstFunction+2*element(len(s.functionIDs)), append(s.functionIDs, f.id)
			}
		}
	}
}

func (s *solver) functionElement(id graph.ID) element { return s.functions[id].element }

func (s *solver) functionOf(e element) graph.ID { return s.functionIDs[(e-firstFunction)/2] }

// functionsIn appends those of a set.
func (s *solver) functionsIn(ids []graph.ID, elements set) []graph.ID {
	for e := range elements.between(firstFunction, s.firstLocation).all() {
		ids = append(ids, s.functionOf(e))
	}
	return ids
}

// run reports false if the budget ran out.
func (s *solver) run() bool {
	s.chooseClones(8*s.size + 1<<15)
	s.watchEscapes()
	s.enterProgram()
	if !s.solve() {
		return false
	}
	for _, c := range s.sites {
		c.exact = slices.Clone(c.pointer.has)
	}
	s.isExact = false
	for _, smear := range s.smears {
		smear()
	}
	// Each of these steps guesses from what is missing so far, so it waits until those before it have nothing to add.
	steps := []func(){s.releaseSummands, s.measureDistances, s.reachHidden, s.callTrampolines, s.enterTasks, s.enterUncalled, s.loseResults, s.loseArraysByTheirEnds}
	for next := 0; next < len(steps); {
		if !s.solve() {
			return false
		}
		steps[next]()
		next++
		if len(s.queue)+len(s.tasks) > 0 {
			next = 0
		}
	}
	return true
}

// enterProgram starts from all that can run with no call from the program's own code.
func (s *solver) enterProgram() {
	for i := range s.functions {
		switch f := &s.functions[i]; {
		case f.IsExported:
			s.put(s.escaped, s.functionElement(f.id))
		case f.Code == nil:
		case f.IsHandler:
			s.enterHandler(f)
		case !f.IsCalled && !f.IsTaken:
			s.enterFromOutside(f, false)
		case f.IsTaken:
			s.shared(f)
		}
	}
	for i := range s.areas {
		if a := &s.areas[i]; s.isForUnwinder(a) || s.isShared(a) {
			s.lose(s.global(a))
		}
	}
	for _, address := range s.Shared {
		s.putConstant(lift.Term{Offset: int64(address), Flags: lift.IsAddress}, s.escaped, origin{})
	}
}

// isForUnwinder reports whether the tables for exceptions, which are not read, may lead to some data: to the pointer to a
// personality routine, or to the description of a type that is caught. The symbol of the first may have been stripped.
func (l *layout) isForUnwinder(a *area) bool {
	mayBeNameless := a.isGap && a.isWritable && (!l.Symbols.Table.IsFull() || l.Symbols.LacksStatics)
	return !a.isReferenced && (strings.HasPrefix(a.name, "DW.ref.") || strings.HasPrefix(a.name, "_ZTI") || mayBeNameless)
}

// reachHidden adds the functions of relative tables and pointers to the calls whose target is computed.
func (s *solver) reachHidden() {
	for _, c := range s.sites {
		if c.pointer.has.tokens()&both(computed) != 0 {
			for _, id := range s.Hidden {
				s.reach(c, id)
			}
		}
		if s.distant.has != nil && (c.pointer.has.tokens()&both(computed) != 0 || s.hasMangledTarget(c) || len(c.pointer.has.from(s.firstLocation)) > 0) {
			for _, id := range s.functionsIn(nil, s.distant.has) {
				s.reach(c, id)
			}
		}
	}
}

// reachesAnyTaken reports whether a call's target comes from somewhere that the analysis knows nothing of.
func (s *solver) reachesAnyTaken(c *call) bool {
	tokens, exact := c.pointer.has.tokens(), c.exact.tokens()
	if exact&(both(device)|both(computed)) != 0 || (tokens&both(outside) != 0 && s.escaped.has.tokens()&(1<<computedCode) != 0) {
		return true
	}
	isData := exact&(both(anyNumber)|both(inert)) != 0 || len(c.exact.from(s.firstLocation)) > 0 // which may be code in RAM
	return len(c.targets) == 0 && (tokens&(both(device)|both(computed)) != 0 || isData)
}

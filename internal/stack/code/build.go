package code

import (
	"fmt"
	"slices"
	"sync"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// builder turns the results of the walks into a graph.
type builder struct {
	*analysis
	Options
	graph           *graph.Graph
	outside         map[uint64]graph.ID // functions that are not routines, by address
	referenced      []uint64            // the addresses that data holds or code forms, sorted
	relativeTargets []uint64            // the functions that data names by something other than a pointer
	tagged          tags                // see findTagged
	doubtfulTags    tags
	fromOffsets     []uint64                 // see offsetTargets
	inUnreadSlots   []uint64                 // see unreadSlots
	taken           []graph.ID               // the functions whose address is taken, sorted
	everTaken       []graph.ID               // the same, with those whose address is seen to go nowhere
	gateways        graph.SetID              // see gatewaySet
	types           func() *typeinfo.Program // reads them once
	tables          tableReader
	limitSearch     limitSearch
	ports           *portView            // nil unless it is for a Cortex-M or has an RTOS
	mayRun          []bool               // by function; set with ports
	uncallable      []graph.ID           // see dropUncallable
	traps           *traps               // nil unless it has an RTOS on RISC-V
	entries         *entries             // nil unless it has an RTOS on i386 or PowerPC
	exceptions      []exceptionUse       // see exceptionUses
	withNeighbours  []siteWithNeighbours // for addArraysBeside, which needs the rest of the graph
}

func (a *analysis) build(o Options) (*graph.Graph, error) {
	b := &builder{analysis: a, Options: o, outside: map[uint64]graph.ID{}}
	b.types = sync.OnceValue(b.readTypes)
	b.tables = tableReader{
		byTable: map[frame.Table]tableTargets{}, bySite: map[string]tableTargets{},
		arrays: map[shape][]*program.Symbol{}, variables: map[uint64][]*program.Symbol{},
	}
	b.graph = &graph.Graph{Locate: a.locate, Prepare: a.sources.PrepareLines}
	var functions []*routine
	parallel.Do(func() { functions = b.addFunctions() }, func() {
		b.referenced = b.references()
		b.relativeTargets = b.findRelativeTargets(b.referenced)
	})
	b.findAddressTaken()
	b.everTaken = slices.Clone(b.taken)
	eachRoutine(functions, b.addCalls)
	for _, r := range functions {
		b.finishCalls(r)
	}
	b.addIndirectFunctions()
	b.addVectors()
	b.addThreadGaps(functions)
	b.crossCheck(functions)
	b.readPort(functions)
	b.readEntries(functions)
	b.acceptModeSwitches(functions)
	b.addStaticCalls(functions)
	if !b.isPartlyRead {
		b.followPointers(functions)
		b.resolveRemainingSites()
	}
	b.addArraysBeside()
	b.addLazyBindingOfPointers()
	b.assumeLazyImports()
	if err := b.findTasks(functions); err != nil {
		return nil, err
	}
	b.dropOthersTasks(functions)
	b.dropUncallable(functions)
	b.addOverheads(functions)
	b.addBanks(functions)
	b.addNotes(functions)
	b.addTargetsInOtherObjects()
	b.assumeWeakKept(functions)
	b.addObjectEntries()
	b.nameFiles()
	if r := a.byEntry[a.entryPoint()]; r != nil && r.id >= 0 {
		b.graph.Entries = []graph.ID{r.id}
	}
	return b.graph, nil
}

func (a *analysis) locate(address uint64) graph.Place {
	sources, bias := a.sources.At(address)
	at := sources.Line(address - bias)
	if at.File == "" {
		at.File = a.fileAt(address)
	}
	return graph.Place{File: at.File, Line: at.Line, Column: at.Column}
}

// addFunctions gives an ID to each routine that is a function, and returns those.
func (b *builder) addFunctions() (functions []*routine) {
	for _, r := range b.routines {
		for _, callee := range r.callees {
			if callee != nil && !r.isFalsePointer() {
				callee.called = true
			}
		}
		for _, at := range r.result.Cases {
			if arm := b.byEntry[at]; arm != nil {
				arm.isCase = true
			}
		}
	}
	hasNameless := map[*program.Symbols]bool{} // by file
	for _, r := range b.routines {
		if len(r.names) == 0 && r.isSized {
			table := b.symbolsAt(r.entry)
			hasNameless[table] = table.LacksStatics
		}
	}
	b.graph.Functions = make([]graph.Function, 0, len(b.routines)+len(b.Externals))
	for _, r := range b.routines {
		r.id = graph.NoFunction
		if r.parent != nil || r.isDormant || (!r.called && b.isNoFunction(r)) {
			continue
		}
		f := graph.Function{Place: graph.At(r.entry), Frame: r.result.Frame, Source: graph.FromCode}
		if len(r.names) > 0 {
			setNames(&f, r.names)
		} else if ifuncs := b.symbols.IFUNCs().At(r.entry); len(ifuncs) > 0 {
			f.Name = ifuncs[0].Name + ".resolver"
		} else {
			f.Name = b.nameAt(r.entry)
		}
		for _, t := range r.result.Problems {
			if t.Kind != frame.ThreadStackSwitch {
				f.Reasons = append(f.Reasons, graph.Reason{Kind: gapKinds[t.Kind], At: graph.At(t.At), Detail: t.Detail})
			}
		}
		if r.hasGuessedExtent(hasNameless[b.symbolsAt(r.entry)]) {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.GuessedExtent, At: f.Place})
		}
		if r.isSetGuessed && !r.isSpeculative && !f.Has(graph.GuessedExtent) {
			f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.GuessedExtent, At: f.Place, Detail: "it reads as " + b.setOf(r.isPlain).Name + " code"})
		}
		r.id = b.graph.Add(f)
		functions = append(functions, r)
	}
	return functions
}

// hasGuessedExtent reports whether the walk relied on where the routine seems to end. A sized routine with no name may be a cold part of it.
func (r *routine) hasGuessedExtent(fileHasNameless bool) bool {
	found := &r.result
	isBare := !r.isSized && len(r.names) == 0
	reliesOnEnd := found.HasUnresolvedJump || found.EndsInCall
	mayJumpToColdPart := found.HasUnexplainedJump && fileHasNameless
	return found.LeavesOutCode || (isBare && reliesOnEnd) || mayJumpToColdPart
}

var gapKinds = [...]graph.Kind{
	frame.DynamicSize: graph.DynamicFrame, frame.StackSwitch: graph.StackSwitch, frame.Undecodable: graph.Undecodable, frame.Unbalanced: graph.Unbalanced,
}

// isNoFunction knows a false pointer, the arm of a switch, a pc thunk, and a cold part that has lost its name.
func (b *builder) isNoFunction(r *routine) bool {
	return r.isFalsePointer() || b.isPCThunk(r) || (len(r.names) == 0 && (r.isCase || b.startsInsideFrame(r)))
}

func addressName(address uint64) string { return fmt.Sprintf("sub_%x", address) }

// assume gives a function an assumption, unless it has one of that kind.
func (b *builder) assume(id graph.ID, reason graph.Reason) {
	if f := &b.graph.Functions[id]; !f.Has(reason.Kind) {
		f.Reasons = append(f.Reasons, reason)
	}
}

func setNames(f *graph.Function, names program.List) {
	for i, s := range names {
		if len(names) > 1 {
			f.Names = append(f.Names, s.AsName())
		}
		if i == 0 {
			f.Name, f.Unit = s.Name, s.File
		} else if s.Name != names[i-1].Name {
			f.Aliases = append(f.Aliases, s.Name)
		}
	}
}

// addCalls changes nothing but the routine's own function. A call to what is not yet in the graph goes to graph.NoFunction.
func (b *builder) addCalls(r *routine) {
	calls := make([]graph.Call, len(r.result.Calls))
	for i, call := range r.result.Calls {
		calls[i] = graph.Call{To: graph.NoFunction, Tail: call.Tail, Depth: call.Depth, At: graph.At(call.At)}
		if callee := r.callees[i]; callee != nil {
			calls[i].To = callee.id
		}
	}
	b.graph.Functions[r.id].Calls = calls
}

// finishCalls does what may add to the graph: the calls to externals, and the indirect ones.
func (b *builder) finishCalls(r *routine) {
	calls := b.graph.Functions[r.id].Calls
	for i := range calls {
		if calls[i].To == graph.NoFunction {
			calls[i].To = b.idOf(r.result.Calls[i].Target)
		}
	}
	b.addLazyBinding(r)
	sites := b.sitesOf(r)
	b.graph.Functions[r.id].Sites = sites
}

// idOf returns the function that a call to an address reaches, which may be a new external.
func (b *builder) idOf(address uint64) graph.ID {
	address = b.throughStub(address)
	if r := b.byEntry[address]; r != nil && r.id >= 0 {
		return r.id
	}
	id, known := b.outside[address]
	if known {
		return id
	}
	f := graph.Function{Name: b.nameAt(address)}
	switch l := b.ExternalAt(address); {
	case b.kernelHelperAt(address) != nil:
		helper := b.kernelHelperAt(address)
		f = graph.Function{Name: helper.Name, Frame: helper.Frame, Source: graph.FromCode}
		f.Reasons = []graph.Reason{{Kind: graph.Library, Detail: "Linux has this helper at a fixed address"}}
	case l == nil:
		setNames(&f, slices.Concat(b.absoluteAt(address), b.symbols.Functions().At(address)))
	case l.Name == "": // an IFUNC
		f = b.indirectFunction(l.Resolver)
	default:
		f.Name = l.Name
	}
	b.outside[address] = b.graph.Add(f)
	return b.outside[address]
}

// functionAt returns the function that a pointer leads to, if it is known to lead to one.
func (b *builder) functionAt(pointer uint64) (graph.ID, bool) {
	address := b.throughStub(pointer &^ b.codeBit)
	if r := b.byEntry[address]; r != nil {
		// The Thumb bit must fit the function. That of a pointer to a stub says nothing of the stub's target.
		isViaStub := address != pointer&^b.codeBit
		return r.id, r.id >= 0 && (b.fitsCode(pointer) || isViaStub)
	}
	if b.ExternalAt(address) == nil {
		return 0, false
	}
	return b.idOf(address), true
}

func (b *builder) addNotes(functions []*routine) {
	const noTable = " has no symbol table, so functions are found by following calls and pointers, and may be named by address"
	if !b.symbols.Table.IsFull() && b.program.Members == nil {
		b.note("the file" + noTable)
	}
	for _, m := range b.program.Members {
		if symbols, _ := m.Symbols(); !symbols.Table.IsFull() {
			b.note(m.Name() + noTable)
		}
	}
	if b.unread.proof != "" {
		b.note("the first values of variables cannot be read, since " + b.unread.proof + ": give calls for indirect calls, or link without compressing data")
	}
	if b.isPartlyRead {
		b.note("the kernel is read only as far as calls lead, so no pointer is followed")
	}
	if !b.isLinux() {
		return
	}
	b.note("the code is read as it is in the file, but the kernel patches it as it runs")
	for _, r := range functions {
		f := &b.graph.Functions[r.id]
		f.Reasons = append(f.Reasons, graph.Reason{Kind: graph.UnpatchedCode})
	}
}

func (b *builder) note(text string) { b.graph.Notes = append(b.graph.Notes, text) }

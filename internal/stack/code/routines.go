package code

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/symname"
)

// maxUnsized is how far a routine with no stated size is first taken to reach. A walk may still run on past that.
const maxUnsized = 16 << 10

// routine is a function of the file, or a cold part of one.
type routine struct {
	// What each call to it looks at comes first, in one line of the cache.
	callee        frame.Callee // its summary: all that the walk of a caller knows of it
	names         program.List
	parent        *routine // of a cold part
	id            graph.ID // set by addFunctions; graph.NoFunction if it is no function
	change        change   // of the summary, in the last round
	returns       bool     // it may, by itself or through a tail call
	called        bool     // directly; set by addFunctions
	isSpeculative bool     // nothing but a possible pointer says that a function starts here

	entry, end   uint64
	maxEnd       uint64 // the highest end of the sized routines up to this one, at which sizedAround stops searching
	isSized      bool   // the file states its end; otherwise sortRoutines guesses it
	isPlain      bool   // it starts in the processor's PlainSet: A32
	isSetGuessed bool   // no symbol or call says whether it does
	// looksUpSymbols says that it is the dlsym of a further file.
	looksUpSymbols bool
	isDormant      bool // it is not walked: see lullKernel
	isInner        bool // it starts inside another, which has no path to it
	// A function sets up a frame before its first call, as data and the middle of a function do not.
	callsFromFrame, callsWithoutFrame bool
	isKnownFalse                      bool       // isFalsePointer held once the summaries had converged; never cleared
	inData                            bool       // the program calls bytes that the file marks as an object
	cold                              []*routine // its cold parts, which are walked with it

	result   frame.Result // of its last walk
	walked   bool         // cleared when something that the walk relied on changes
	callees  []*routine   // of result.Calls; nil where there is none
	cfiFrame int64        // its frame according to the call frame information, or 0
	isCase   bool         // it is the arm of a switch in another routine
	clobbers insn.RegSet  // what it or its callees should have saved, and did not
	// lostOnce and lostTwice are the registers that its summary has ceased to preserve, that often.
	lostOnce, lostTwice insn.RegSet
}

func (r *routine) name() string {
	if len(r.names) == 0 {
		return ""
	}
	return r.names[0].Name
}

// isFalsePointer reports whether a number that looked like the address of a function leads to something else:
// to data, or to the middle of a function, such as the arm of a switch.
func (r *routine) isFalsePointer() bool {
	found := &r.result
	switch {
	case !r.isSpeculative || len(r.names) > 0:
		return false
	case r.isInner, r.callsWithoutFrame:
		return len(found.Problems) > 0
	}
	return (found.Has(frame.Undecodable) || found.Has(frame.Unbalanced)) && !r.callsFromFrame
}

// listRoutines goes from the best evidence to the weakest: function symbols, call frame information, and then
// global labels and the entry point. The later kinds add nothing inside a routine that is already sized.
func (a *analysis) listRoutines() {
	expected := max(len(a.symbols.Functions()), len(a.unwind.FDEs))
	a.byEntry, a.routines = make(map[uint64]*routine, expected), make([]*routine, 0, expected)
	for names := range a.symbols.Functions().ByAddress() {
		if r := a.addRoutine(names[0].Address, names.Largest().Size); r != nil {
			r.names = names
			a.noteSymbol(r, &names[0])
			r.looksUpSymbols = a.program.IsFurther(r.entry) && slices.ContainsFunc(names, func(s program.Symbol) bool { return symname.LooksUpSymbols(s.Name) })
		}
	}
	for _, s := range a.symbols.IFUNCs() {
		if r := a.addRoutine(s.Address, s.Size); r != nil {
			a.noteSymbol(r, &s)
		}
	}
	a.sortRoutines()
	a.addFromCFI()
	a.sortRoutines()
	// All are chosen before any is added, since the searches need the routines sorted.
	var entries []program.Range
	for _, s := range a.symbols.Labels() {
		if s.Bind() != elf.STB_LOCAL && a.mayBeEntry(s.Address) {
			entries = append(entries, program.Range{Start: s.Address, End: s.End()})
		}
	}
	if a.mayBeEntry(a.entryPoint()) {
		a.addRoutine(a.entryPoint(), 0)
	}
	for _, r := range entries {
		a.addRoutine(r.Start, r.End-r.Start)
	}
	// With no symbol to say so, only the entry point's lowest bit tells A32 from Thumb.
	if r := a.byEntry[a.entryPoint()]; r != nil && r.isSetGuessed {
		r.settleSet(a.program.Processor.IsPlainPointer(a.program.Entry()))
	}
	a.sortRoutines()
	a.attachColdParts()
}

func (a *analysis) entryPoint() uint64 { return a.program.Entry() &^ a.codeBit }

// addRoutine returns the routine at an address, or nil if the file has nothing there. The list must then be sorted again.
func (a *analysis) addRoutine(entry, size uint64) *routine {
	r, in := a.byEntry[entry], a.SectionAt(entry)
	if in == nil || in.IsPLT() || a.isStub(entry) {
		return nil
	}
	if r == nil {
		r = &routine{entry: entry, end: entry, names: a.symbols.Labels().At(entry), callee: a.ordinaryCallee()}
		a.guessSet(r)
		r.callee.KnowsPops = a.convention.CalleesPop // most pop nothing, and the callers of the others are walked again
		a.byEntry[entry] = r
		a.routines = append(a.routines, r)
		if object := a.objects.Around(entry); size == 0 && object != nil && len(a.symbols.Functions().At(entry)) == 0 {
			r.inData, size = true, object.End()-entry
			if object.Address == entry {
				r.names = program.List{*object}
			}
		}
	}
	if size > 0 && !r.isSized {
		r.end, r.isSized = entry+min(size, in.End-entry), true
	}
	return r
}

// addFromCFI adds the functions that only call frame information knows, as in a stripped file.
func (a *analysis) addFromCFI() {
	var found []frame.Range
	for i := range a.unwind.FDEs {
		// A signal trampoline's description starts a byte early.
		if d := &a.unwind.FDEs[i]; !d.Doubtful && !d.Signal && a.mayBeEntry(d.Start) {
			found = append(found, frame.Range{Start: d.Start, End: d.End})
		}
	}
	for _, r := range found {
		a.addRoutine(r.Start, r.End-r.Start)
	}
}

// sortRoutines also ends each routine that has no size where something else starts.
func (a *analysis) sortRoutines() {
	slices.SortFunc(a.routines, func(a, b *routine) int { return cmp.Compare(a.entry, b.entry) })
	var maxEnd uint64
	for i, r := range a.routines {
		if r.isSized {
			maxEnd = max(maxEnd, r.end)
		} else if end := max(maxEnd, a.endOfUnsized(r.entry, a.routines[i+1:])); end != r.end {
			// Its last walk, if any, was given other bytes.
			r.end, r.walked = end, false
		}
		r.maxEnd = maxEnd
	}
}

// endOfUnsized returns the start of the next object or routine. A speculative routine does not count, since it may be a part of this one.
func (a *analysis) endOfUnsized(start uint64, later []*routine) uint64 {
	end := min(start+min(maxUnsized, a.SectionAt(start).End-start), a.nextIndexed(start+1))
	for _, next := range later {
		if next.entry >= end || !next.isSpeculative {
			end = min(end, next.entry)
			break
		}
	}
	if objects := a.objects.From(start + 1); len(objects) > 0 {
		end = min(end, objects[0].Address)
	}
	return end
}

// firstAfter returns the index of the first routine that starts after an address.
func (a *analysis) firstAfter(address uint64) int {
	return sort.Search(len(a.routines), func(i int) bool { return a.routines[i].entry > address })
}

// sizedAround returns the innermost routine whose stated size takes in an address, or nil.
func (a *analysis) sizedAround(address uint64) *routine {
	if last := len(a.routines) - 1; last < 0 || address < a.routines[0].entry || address >= a.routines[last].maxEnd {
		return nil // as for most addresses of data
	}
	for i := a.firstAfter(address) - 1; i >= 0 && address < a.routines[i].maxEnd; i-- {
		if r := a.routines[i]; r.isSized && address < r.end {
			return r
		}
	}
	return nil
}

// isCode reports whether an address is in a section of code, and not known to be data there.
func (a *analysis) isCode(address uint64) bool {
	in := a.SectionAt(address)
	if in == nil || !in.IsCode || in.IsPLT() || in.IsGOT() || a.isStub(address) || address%uint64(a.convention.Alignment) != 0 || a.objects.Around(address) != nil {
		return false
	}
	return !a.symbols.Data.Holds(address)
}

// mayBeEntry reports whether a function that no symbol describes may start at an address.
func (a *analysis) mayBeEntry(address uint64) bool {
	return a.sizedAround(address) == nil && a.isCode(address)
}

// isPastCode reports whether an address follows the last function of its section, where firmware keeps its strings.
func (a *analysis) isPastCode(address uint64) bool {
	if !a.symbolsAt(address).Table.IsFull() || len(a.symbols.Labels().At(address)) > 0 {
		return false
	}
	functions := a.symbols.Functions()
	followsOne := len(functions) > 0 && functions[0].Address < address
	return followsOne && len(functions.Within(address, a.SectionAt(address).End)) == 0 && a.codeBit == 0
}

// attachColdParts takes the last of several functions that a part may belong to. The walk of any other follows its jumps there all the same.
func (a *analysis) attachColdParts() {
	for _, r := range a.routines {
		if owners := a.symbols.OwnersOf(r.entry); len(owners) > 0 {
			r.parent = a.byEntry[owners[len(owners)-1]]
		}
		if r.parent != nil {
			r.parent.cold = append(r.parent.cold, r)
		}
	}
}

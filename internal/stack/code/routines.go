package code

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// maxUnsized is how far a routine with no stated size is first taken to reach. A walk may still run on past that.
const maxUnsized = 16 << 10

// routine is a function of the file, or a cold part of one.
type routine struct {
	// What each call to it looks at comes first, in one line of the cache.
	callee          frame.Callee // what its callers are told
	names           []symbol
	parent          *routine // of a cold part
	id              graph.ID
	news            news
	returns, called bool
	pointedAt       bool // nothing but a possible pointer says that a function starts here

	entry, end uint64
	reach      uint64 // the highest end of this routine and the sized ones before it
	sized      bool
	a32        bool
	isInner    bool // it starts inside another, which has no path to it
	// A function sets up a frame before its first call, as data and the middle of a function do not.
	callsFromFrame, callsWithoutFrame bool
	isRefuted                         bool // it was found to be a false pointer
	inData                            bool // the program calls bytes that the file marks as an object
	cold                              []*routine

	result   frame.Result
	walked   bool
	callees  []*routine // of result.Calls; nil where there is none
	cfiFrame int64
	isCase   bool
	spoils   insn.RegSet // what it or its callees should have saved, and did not
}

func (r *routine) name() string {
	if len(r.names) == 0 {
		return ""
	}
	return r.names[0].name
}

// isFalsePointer reports whether a number that looked like the address of a function leads to something else:
// to data, or to the middle of a function, such as the arm of a switch.
func (r *routine) isFalsePointer() bool {
	found := &r.result
	switch {
	case !r.pointedAt || len(r.names) > 0:
		return false
	case r.isInner, r.callsWithoutFrame:
		return len(found.Troubles) > 0
	}
	return (found.Has(frame.Undecodable) || found.Has(frame.Unbalanced)) && !r.callsFromFrame
}

func (p *program) listRoutines() {
	expected := max(len(p.symbols.functions), len(p.unwind.FDEs))
	p.byEntry, p.routines = make(map[uint64]*routine, expected), make([]*routine, 0, expected)
	for names := range byAddress(p.symbols.functions) {
		size := slices.MaxFunc(names, func(a, b symbol) int { return cmp.Compare(a.size, b.size) }).size
		if r := p.addRoutine(names[0].address, size); r != nil {
			r.names, r.a32 = names, names[0].a32
		}
	}
	for _, s := range p.symbols.indirect {
		p.addRoutine(s.address, s.size)
	}
	p.sortRoutines()
	p.addDescribed()
	p.sortRoutines()
	// All are chosen before any is added, since the searches need the routines sorted.
	labels := append(slices.Clone(p.symbols.labels), symbol{address: p.entryPoint(), binding: elf.STB_GLOBAL})
	for _, s := range slices.DeleteFunc(labels, func(s symbol) bool { return s.binding == elf.STB_LOCAL || !p.mayBeEntry(s.address) }) {
		p.addRoutine(s.address, s.size)
	}
	// With no symbol to say so, only the entry point's lowest bit tells A32 from Thumb.
	if r := p.byEntry[p.entryPoint()]; r != nil && !p.symbols.hasMappings && len(r.names) == 0 {
		r.a32 = p.entryPointer()&p.codeBit != p.codeBit
	}
	p.sortRoutines()
	p.attachColdParts()
}

func (p *program) entryPoint() uint64 { return p.entryPointer() &^ p.codeBit }

func (p *program) entryPointer() uint64 {
	const offset = 24
	return p.file.Order.Uint(p.file.Data[offset:][:p.file.WordSize])
}

// addRoutine returns the routine at an address, or nil if the file has nothing there. The list must then be sorted again.
func (p *program) addRoutine(entry, size uint64) *routine {
	r, in := p.byEntry[entry], p.sectionAt(entry)
	if in == nil || in.isStubs() {
		return nil
	}
	if r == nil {
		r = &routine{entry: entry, end: entry, names: symbolsAt(p.symbols.labels, entry), callee: p.ordinaryCallee()}
		r.a32 = len(overlapping(p.symbols.a32, entry, entry+1)) > 0
		p.byEntry[entry], p.routines = r, append(p.routines, r)
		if object := p.symbols.objectAt(entry); size == 0 && object != nil && len(symbolsAt(p.symbols.functions, entry)) == 0 {
			r.inData, size = true, object.end()-entry
			if object.address == entry {
				r.names = []symbol{*object}
			}
		}
	}
	if size > 0 && !r.sized {
		r.end, r.sized = entry+min(size, in.end()-entry), true
	}
	return r
}

// addDescribed adds the functions that only call frame information knows, as in a stripped file.
func (p *program) addDescribed() {
	var found []frame.Range
	for i := range p.unwind.FDEs {
		// A signal trampoline's description starts a byte early.
		if d := &p.unwind.FDEs[i]; !d.Doubtful && !d.Signal && p.mayBeEntry(d.Start) {
			found = append(found, frame.Range{Start: d.Start, End: d.End})
		}
	}
	for _, r := range found {
		p.addRoutine(r.Start, r.End-r.Start)
	}
}

// sortRoutines also ends each routine that has no size where something else starts.
func (p *program) sortRoutines() {
	slices.SortFunc(p.routines, func(a, b *routine) int { return cmp.Compare(a.entry, b.entry) })
	var reach uint64
	for i, r := range p.routines {
		if r.sized {
			reach = max(reach, r.end)
		} else if end := max(reach, p.endOfUnsized(r.entry, p.routines[i+1:])); end != r.end {
			r.end, r.walked = end, false
		}
		r.reach = reach
	}
}

func (p *program) endOfUnsized(start uint64, later []*routine) uint64 {
	end := start + min(maxUnsized, p.sectionAt(start).end()-start)
	for _, next := range later {
		if next.entry >= end || !next.pointedAt {
			end = min(end, next.entry)
			break
		}
	}
	if i := firstFrom(p.symbols.objects, start+1); i < len(p.symbols.objects) {
		end = min(end, p.symbols.objects[i].address)
	}
	return end
}

// firstAfter returns the index of the first routine that starts after an address.
func (p *program) firstAfter(address uint64) int {
	return sort.Search(len(p.routines), func(i int) bool { return p.routines[i].entry > address })
}

// sizedAround returns the innermost routine whose stated size takes in an address, or nil.
func (p *program) sizedAround(address uint64) *routine {
	if last := len(p.routines) - 1; last < 0 || address < p.routines[0].entry || address >= p.routines[last].reach {
		return nil // as for most addresses of data
	}
	for i := p.firstAfter(address) - 1; i >= 0 && address < p.routines[i].reach; i-- {
		if r := p.routines[i]; r.sized && address < r.end {
			return r
		}
	}
	return nil
}

// isCode reports whether an address is in a section of code, and not known to be data there.
func (p *program) isCode(address uint64) bool {
	in := p.sectionAt(address)
	if in == nil || !in.isCode() || in.isStubs() || address%uint64(p.convention.Alignment) != 0 || p.symbols.objectAt(address) != nil {
		return false
	}
	return len(overlapping(p.symbols.notCode, address, address+1)) == len(overlapping(p.symbols.a32, address, address+1))
}

// mayBeEntry reports whether a function that no symbol describes may start at an address.
func (p *program) mayBeEntry(address uint64) bool {
	return p.sizedAround(address) == nil && p.isCode(address)
}

// isPastCode reports whether an address follows the last function of its section, where firmware keeps its strings.
func (p *program) isPastCode(address uint64) bool {
	if !p.symbols.whole || len(symbolsAt(p.symbols.labels, address)) > 0 {
		return false
	}
	next := firstFrom(p.symbols.functions, address)
	return next > 0 && (next == len(p.symbols.functions) || p.symbols.functions[next].address >= p.sectionAt(address).end()) && p.codeBit == 0
}

// attachColdParts gives "f.cold" to the f of the same source file, or else to the global one.
func (p *program) attachColdParts() {
	type key struct{ name, unit string }
	parents := map[key]*routine{}
	var parts []*routine
	for _, r := range p.routines {
		if parent := parentName(r.name()); parent != "" {
			parts = append(parts, r)
			parents[key{parent, r.names[0].unit}], parents[key{parent, ""}] = nil, nil
		}
	}
	if len(parts) == 0 {
		return
	}
	for _, r := range p.routines {
		for _, s := range r.names {
			if _, wanted := parents[key{s.name, s.unit}]; wanted {
				parents[key{s.name, s.unit}] = r
			}
		}
	}
	for _, r := range parts {
		name := parentName(r.name())
		r.parent = cmp.Or(parents[key{name, r.names[0].unit}], parents[key{name, ""}])
		if r.parent != nil {
			r.parent.cold = append(r.parent.cold, r)
		}
	}
}

// parentName knows the names of gcc's and clang's cold parts. Clang's "f.cold.1" is a function, which f calls.
func parentName(name string) string {
	parent, isPart := strings.CutSuffix(name, ".cold")
	if !isPart {
		return ""
	}
	return parent
}

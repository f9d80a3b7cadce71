package tasks

import (
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// A program that supplies a stack often makes a part of it a guard, in one of two ways. The room is what lies above that:
//
//	s = mmap(0, 65536, PROT_READ | PROT_WRITE, ...);      s = mmap(0, 65536, PROT_NONE, ...);
//	mprotect(s, 16384, PROT_NONE);                        mprotect(s + 16384, 49152, PROT_READ | PROT_WRITE);
//	pthread_attr_setstack(&a, s, 65536);                  49,152 bytes either way
//
// There are other ways than those that are followed, so on Linux every such stack has the assumption graph.NoGuard.

const smallestPage = 4096

// guard is pages that cannot be written. Their start may be unknown, and so may their bytes, which are then 0.
type guard struct {
	extent
	isMapping bool // it is all of a new mapping, of which the upper part is yet to be opened
	// isStray says that it is from a call that seldom makes a guard, so it counts only where it is seen to be in a stack.
	isStray bool
	// unmaps says that it is no guard if it takes in all of a stack, which is then being freed.
	unmaps bool
}

func (f *finder) findProtectors() {
	f.protects = map[graph.ID]int{}
	var pending []graph.ID
	names := []string{"mprotect", "pkey_mprotect", "mmap", "mmap64"}
	f.strays = map[graph.ID]string{}
	for _, name := range []string{"munmap", "madvise", "mremap", "syscall"} {
		if id := f.functionNamed(name); id != graph.NoFunction && f.isOnLinux() {
			f.strays[id], names = name, append(names, name)
		}
	}
	for _, name := range names {
		if id := f.functionNamed(name); id != graph.NoFunction {
			f.protects[id], pending = 0, append(pending, id)
			f.ReadsAll(id)
		}
	}
	for ; len(pending) > 0 && f.protects[pending[0]] < deepestWrapper; pending = pending[1:] {
		for _, s := range f.direct[pending[0]] {
			if _, isKnown := f.protects[s.function]; !isKnown && f.creators[s.function] == nil && f.models[s.function] == nil {
				f.protects[s.function], pending = f.protects[pending[0]]+1, append(pending, s.function)
			}
		}
	}
}

// protect does a call that changes the protection of pages, or leads to one, and reports whether it has.
func (r *run) protect(c *exact.Call) bool {
	const protWrite = 2
	distance, protects := r.protects[c.Callee]
	if !protects {
		return false
	}
	if distance > 0 {
		isOwn := func(v exact.Value) bool {
			_, isVariable := r.machine.Near(v)
			return isVariable || v.IsLocal()
		}
		return (distance == 1 || isHanded(c, isOwn)) && r.Size(c.Callee) <= helperBytes && !isActive(c.Path, c.Callee) && c.Try(c.Callee, helperSteps)
	}
	g, result := guard{extent: extent{start: c.Argument(1).OrZero(false)}}, exact.Value{}
	if n, isKnown := r.machine.Uint(c.Argument(2)); isKnown && n <= largestStack {
		g.bytes = binio.RoundUp(int64(n), smallestPage)
	}
	if name := r.strays[c.Callee]; name != "" {
		r.addStray(c, name, g)
		return true
	}
	protection, isKnown := r.machine.Uint(c.Argument(3))
	mayBeNone := c.Argument(3).MayBeZero()
	if allocate := r.models[c.Callee]; allocate != nil {
		result = allocate(r.machine, c)
		if g.start == r.machine.Number(0) {
			g.start, g.isMapping = result, true
		}
	}
	r.protections = append(r.protections, site{c.Function(), c.At})
	if isKnown && protection&protWrite != 0 && !mayBeNone {
		r.open(g.extent)
	} else if !slices.Contains(r.guards, g) {
		r.guards = append(r.guards, g)
	}
	c.Return(result)
	return true
}

// addStray does a call that may take some pages away, though it mostly serves other ends.
func (r *run) addStray(c *exact.Call, name string, g guard) {
	const firstHarmfulAdvice = 100 // MADV_HWPOISON; MADV_GUARD_INSTALL is 102
	r.protections = append(r.protections, site{c.Function(), c.At})
	switch advice, isKnown := r.machine.Uint(c.Argument(3)); {
	case name == "syscall":
		r.handToKernel(c.Argument(2))
	case name == "mremap":
		r.handToKernel(g.start)
	case name == "madvise" && isKnown && advice < firstHarmfulAdvice:
	case name == "munmap" && g.bytes == 0 && r.hasStackAt(g.start):
	default:
		g.unmaps = name == "munmap"
		r.addIfPlaced(g)
	}
	c.Skip()
}

// handToKernel is for an argument of a system call that may do anything to the pages there.
func (r *run) handToKernel(pointer exact.Value) {
	if r.isOnLinux() {
		r.addIfPlaced(guard{extent: extent{start: pointer.OrZero(false)}})
	}
}

func (r *run) addIfPlaced(g guard) {
	g.isStray = true
	if _, isVariable := r.machine.Near(g.start); (isVariable || g.start.IsLocal()) && !slices.Contains(r.guards, g) {
		r.guards = append(r.guards, g)
	}
}

// hasStackAt reports whether a task has been created on a buffer that starts at or above a pointer.
func (r *run) hasStackAt(pointer exact.Value) bool {
	for _, all := range r.found {
		for i := range all {
			for _, buffer := range all[i].buffers {
				if offset, isNear := buffer.start.From(pointer); isNear && offset >= 0 {
					return true
				}
			}
		}
	}
	return false
}

// spares reports whether a stray guard is not seen to cut a buffer short.
func (g guard) spares(buffer extent) bool {
	offset, isNear := g.start.From(buffer.start)
	switch {
	case !g.isStray:
		return false
	case !isNear:
		return !buffer.start.IsKnown() || !g.start.SharesSpace(buffer.start)
	case g.bytes == 0:
		return offset < 0
	}
	return g.unmaps && offset <= 0 && offset+g.bytes >= buffer.bytes
}

// open takes some pages off the upper end of a new mapping that could not be written.
func (r *run) open(pages extent) {
	for i, g := range r.guards {
		if offset, isNear := pages.start.From(g.start); isNear && g.isMapping && offset >= 0 && offset < g.bytes && offset+pages.bytes >= g.bytes {
			r.guards[i].bytes = offset
			if offset == 0 {
				r.guards = slices.Delete(r.guards, i, i+1)
			}
			return
		}
	}
}

// leaveOut cuts a stack down to what lies above some guards. One that may be anywhere in it leaves the size unknown.
func (c *creation) leaveOut(guards []guard) {
	for _, buffer := range c.buffers {
		for _, g := range guards {
			switch offset, isNear := g.start.From(buffer.start); {
			case g.spares(buffer):
			case !g.start.IsKnown() || !buffer.start.IsKnown() || (isNear && g.bytes == 0 && offset < buffer.bytes):
				c.size, c.hasSize = 0, false
			case isNear && offset < buffer.bytes:
				c.size = min(c.size, max(buffer.bytes-offset-g.bytes, 0))
			}
		}
	}
}

// addOtherGuards is for the calls of mprotect that the run of a creation did not come to. Each is run in its own function,
// which shows a guard in a variable. One whose address is not known there is assumed to be elsewhere.
func (f *finder) addOtherGuards(all []creation) {
	runs := map[graph.ID]*run{}
	for _, id := range sortedKeys(f.protects) {
		if f.protects[id] != 0 || f.models[id] != nil {
			continue
		}
		for i := range all {
			for _, s := range f.direct[id] {
				c := &all[i]
				if c.buffers == nil || c.source == nil || slices.Contains(c.source.protections, s) || f.isUnused(s.function, map[graph.ID]bool{}) {
					continue
				}
				if runs[s.function] == nil {
					runs[s.function] = f.runForGuards(s.function)
				}
				f.addGuardsOf(c, runs[s.function])
			}
		}
	}
}

func (f *finder) runForGuards(id graph.ID) *run {
	r := &run{finder: f, start: id}
	r.machine = f.machine(exact.Watcher{Trap: r.handToKernel}, surveySteps)
	r.machine.Call = func(c *exact.Call) {
		if !r.protect(c) {
			r.pass(r.machine, c, exact.Value.IsLocal, runsGetters)
		}
	}
	if !r.machine.Run(id) {
		r.guards = append(r.guards, guard{})
	}
	return r
}

func (f *finder) addGuardsOf(c *creation, r *run) {
	isPlaced := !slices.ContainsFunc(c.buffers, func(buffer extent) bool { return !buffer.start.IsKnown() })
	for _, g := range r.guards {
		switch {
		case g.isStray && (!isPlaced || !g.start.IsKnown()):
		case !isPlaced || !g.start.IsKnown():
			c.addReason(graph.OwnStack, "the pages that "+f.Graph.Functions[r.start].Name+" protects are elsewhere")
		case !g.start.IsLocal():
			c.leaveOut([]guard{g})
		}
	}
}

func (c *creation) addReason(kind graph.Kind, detail string) {
	if !slices.ContainsFunc(c.reasons, func(r graph.Reason) bool { return r.Kind == kind }) {
		c.reasons = append(slices.Clip(c.reasons), graph.Reason{Kind: kind, At: graph.At(c.at), Detail: detail})
	}
}

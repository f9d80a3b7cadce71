package tasks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// Two tasks may be given the same bytes if they never live at the same time. They are taken to do so where a function
// leads to one and then to the other, with nothing between that can end a task:
//
//	start(a); start(b);                      a gap
//	start(a); vTaskDelete(t); start(b);      an assumption
//	if (mode) start(a); else start(b);       an assumption

// findOverlaps gives each of two such tasks its reason.
func (f *finder) findOverlaps(all []creation) {
	for i := range all {
		for j := range i {
			a, b := &all[j], &all[i]
			bytes := sharedBytes(a, b)
			if bytes == 0 || a.isUnused || b.isUnused || a.entry == graph.NoFunction || b.entry == graph.NoFunction {
				continue
			}
			kind, format := graph.OwnStack, "it never lives at the same time as %[2]s, which is given %[1]d of the same bytes"
			if f.liveTogether(a, b) {
				kind, format = graph.SharedStack, "%d of its bytes are also given to %s"
			}
			a.addReason(kind, fmt.Sprintf(format, bytes, cmp.Or(b.name, f.Graph.Functions[b.entry].Name)))
			b.addReason(kind, fmt.Sprintf(format, bytes, cmp.Or(a.name, f.Graph.Functions[a.entry].Name)))
		}
	}
}

// sharedBytes compares the addresses of frames and blocks only within one run.
func sharedBytes(a, b *creation) (most int64) {
	for _, own := range a.buffers {
		for _, other := range b.buffers {
			_, isVariable := a.source.machine.Near(own.start)
			if offset, isNear := other.start.From(own.start); isNear && (isVariable || (own.start.IsLocal() && a.source == b.source)) {
				most = max(most, min(own.bytes, offset+other.bytes)-max(offset, 0))
			}
		}
	}
	return most
}

// endersOf returns the functions in use that end a task, and whether either of two tasks may end at all.
func (f *finder) endersOf(a, b *creation) (enders []graph.ID, mayEnd bool) {
	kernel := a.creator.kernel
	for _, name := range kernel.Enders {
		if f.isUsed(name) {
			enders = append(enders, f.functionNamed(name))
		}
	}
	return enders, enders != nil || (kernel.Name != rtos.FreeRTOS && (f.mayReturn(a.entry, kernel) || f.mayReturn(b.entry, kernel)))
}

// isDisturbed reports whether a task may end while a function runs, though that does nothing to end it.
// A thread's stack is in use until it is joined. A kernel's task may end by itself, or be ended by a third.
func (f *finder) isDisturbed(id graph.ID, c *creation, mayEnd bool) bool {
	return mayEnd && c.creator.kernel.Name != rtos.POSIX && len(f.originsOf(id)) > 0
}

func (f *finder) liveTogether(a, b *creation) bool {
	enders, mayEnd := f.endersOf(a, b)
	isUndisturbed := func(id graph.ID) bool { return !f.isDisturbed(id, a, mayEnd) }
	if a.at == b.at {
		areOnOnePath := slices.Contains(b.follows, made{a.identity, a.at}) || slices.Contains(a.follows, made{b.identity, b.at})
		return areOnOnePath && isUndisturbed(a.source.start) && !f.mayReach([]graph.ID{a.source.start}, enders)
	}
	toA, toB := f.callsLeadingTo(site{a.source.start, a.at}), f.callsLeadingTo(site{b.source.start, b.at})
	haveCaller := false
	for _, id := range sortedKeys(toA) {
		haveCaller = haveCaller || toB[id] != nil
		ends := func(at uint64) bool { return f.mayReach(f.targetsAt(site{id, at}), enders) }
		leadsOn := func(first, second uint64) bool {
			// A call that leads to both is judged further down.
			isShared := func(at uint64) bool { return slices.Contains(toA[id], at) && slices.Contains(toB[id], at) }
			return !isShared(first) && !isShared(second) && !ends(first) && !ends(second) && f.Code(id).LeadsOn(first, second, ends)
		}
		for _, one := range toA[id] {
			for _, other := range toB[id] {
				if f.Code(id) != nil && isUndisturbed(id) && (leadsOn(one, other) || leadsOn(other, one)) {
					return true
				}
			}
		}
	}
	return !haveCaller && !mayEnd
}

// callsLeadingTo returns some sites and the calls from which they are reached, by their functions.
func (f *finder) callsLeadingTo(sites ...site) map[graph.ID][]uint64 {
	calls := map[graph.ID][]uint64{}
	for pending := slices.Clone(sites); len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		if calls[next.function] == nil {
			pending = append(pending, f.callersOf(next.function)...)
		}
		if !slices.Contains(calls[next.function], next.at) {
			calls[next.function] = append(calls[next.function], next.at)
		}
	}
	return calls
}

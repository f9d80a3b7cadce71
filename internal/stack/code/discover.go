package code

import (
	"iter"
	"slices"
)

// addPointedAt adds the function that a pointer leads to, if no symbol describes it.
func (p *program) addPointedAt(pointers iter.Seq[uint64]) {
	var entries []uint64 // kept apart, since the searches need the routines sorted
	for pointer := range pointers {
		if to := pointer &^ p.codeBit; pointer&p.codeBit == p.codeBit && p.mayBeEntry(to) && p.byEntry[to] == nil && !p.isPastCode(to) {
			entries = append(entries, to)
		}
	}
	for _, entry := range entries {
		p.addRoutine(entry, 0).pointedAt = true
	}
}

// addNamedByData adds the functions that only data or relocations lead to.
func (p *program) addNamedByData() {
	p.addPointedAt(p.pointersInData())
	for _, l := range p.links {
		if l.name == "" {
			p.addRoutine(l.resolver, 0)
		}
	}
	p.sortRoutines()
}

// discover adds the functions that some routines call or point at and that have no symbol, and reports whether there were any.
func (p *program) discover(walked []*routine) bool {
	before := len(p.routines)
	walked = slices.DeleteFunc(walked, (*routine).isFalsePointer)
	p.addPointedAt(referencesOf(walked))
	for _, r := range walked {
		for i, call := range r.result.Calls {
			isNew := false
			if r.callees[i] == nil {
				target := p.throughStub(call.Target)
				isNew = p.byEntry[target] == nil
				r.callees[i] = p.addRoutine(target, 0)
			}
			// A jump from what may be the arm of a switch shows no more than the pointer to the arm did.
			if callee := r.callees[i]; callee != nil {
				callee.pointedAt = r.pointedAt && call.Tail && (isNew || callee.pointedAt)
			}
		}
	}
	if len(p.routines) == before {
		return false
	}
	p.sortRoutines()
	return true
}

package code

import "slices"

// addPointedAt adds the function that a pointer leads to, if no symbol describes it.
func (p *program) addPointedAt(pointers []uint64) {
	pointers = slices.DeleteFunc(pointers, func(pointer uint64) bool {
		to := pointer &^ p.codeBit
		return pointer&p.codeBit != p.codeBit || p.byEntry[to] != nil || !p.mayBeEntry(to) || p.isPastCode(to)
	})
	for _, pointer := range pointers {
		p.addRoutine(pointer&^p.codeBit, 0).pointedAt = true
	}
}

// addNamedByData adds the functions that only data or relocations lead to.
func (p *program) addNamedByData() {
	var pointers []uint64
	for _, found := range p.pointers {
		pointers = append(pointers, found.to)
	}
	p.addPointedAt(pointers)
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
	var pointers []uint64
	for _, r := range walked {
		pointers = append(pointers, r.result.References...)
	}
	p.addPointedAt(pointers)
	for _, r := range walked {
		for i, call := range r.result.Calls {
			target := p.throughStub(call.Target)
			isNew := r.callees[i] == nil && p.byEntry[target] == nil
			if r.callees[i] == nil {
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

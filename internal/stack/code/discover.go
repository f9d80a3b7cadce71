package code

import (
	"debug/elf"
	"iter"
	"slices"
)

// addPointedAt adds the function that a pointer leads to, if no symbol describes it.
func (p *program) addPointedAt(pointers iter.Seq[uint64]) {
	var entries []uint64 // kept apart, since the searches need the routines sorted
	for pointer := range pointers {
		to := pointer &^ p.codeBit
		if pointer&p.codeBit != p.codeBit || !p.isInCodeSection(to) || p.byEntry[to] != nil {
			continue
		}
		if (p.mayBeEntry(to) && !p.isPastCode(to)) || p.isSecondEntry(to) {
			entries = append(entries, to)
		}
	}
	for _, entry := range entries {
		p.addRoutine(entry, 0).pointedAt = true
	}
}

func (p *program) isInCodeSection(address uint64) bool {
	in := p.sectionAt(address)
	return in != nil && in.isCode()
}

// isSecondEntry reports whether a global label lies inside a function, as assembly has for another way into it.
func (p *program) isSecondEntry(address uint64) bool {
	isGlobal := slices.ContainsFunc(symbolsAt(p.symbols.labels, address), func(s symbol) bool { return s.binding != elf.STB_LOCAL })
	return isGlobal && p.sizedAround(address) != nil && p.isCode(address)
}

// addNamedByData adds the functions that only data or relocations lead to.
func (p *program) addNamedByData() {
	p.addPointedAt(p.pointersInData())
	for _, entry := range p.unwind.Personalities {
		p.addRoutine(p.throughStub(entry), 0)
	}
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
		for _, entry := range r.result.Entries {
			if p.byEntry[entry] == nil && r.sized && p.isInCodeSection(entry) && !p.sectionAt(entry).isStubs() {
				inner := p.addRoutine(entry, 0)
				inner.pointedAt, inner.isInner = true, true
			}
		}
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

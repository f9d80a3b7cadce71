package code

import (
	"debug/elf"
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
)

// addPointedAt adds a speculative routine wherever a pointer leads to code that no symbol describes.
func (a *analysis) addPointedAt(pointers iter.Seq[uint64]) {
	var entries []uint64 // pointers to them; kept apart, since the searches need the routines sorted
	for pointer := range pointers {
		to := pointer &^ a.codeBit
		if !a.isInCodeSection(to) || !a.fitsCode(pointer) {
			continue
		}
		if r := a.byEntry[to]; r != nil {
			a.notePointer(r, pointer)
			continue
		}
		if (a.mayBeEntry(to) && !a.isPastCode(to) && a.startsLikeFunction(to)) || a.isSecondEntry(to) {
			entries = append(entries, pointer)
		}
	}
	for _, pointer := range entries {
		isNew := a.byEntry[pointer&^a.codeBit] == nil
		r := a.addRoutine(pointer&^a.codeBit, 0)
		r.isSpeculative = true
		if isNew && r.isSetGuessed {
			r.isPlain = false
		}
		a.notePointer(r, pointer)
	}
}

// startsLikeFunction tells a function from a label or a literal, on a processor where each starts by opening a window.
func (a *analysis) startsLikeFunction(address uint64) bool {
	if a.convention.Windowed == 0 {
		return true
	}
	s := a.SectionAt(address)
	return a.convention.OpensWindow(&insn.Inst{}, s.Data[address-s.Start:], address)
}

func (a *analysis) isInCodeSection(address uint64) bool {
	in := a.SectionAt(address)
	return in != nil && in.IsCode
}

// isSecondEntry reports whether a global label lies inside a function, as assembly has for another way into it.
// In firmware that installs its handlers as it runs, a local one will do.
func (a *analysis) isSecondEntry(address uint64) bool {
	takesLocal := a.program.Processor.Interrupts != nil && !a.IsHosted
	isNamed := slices.ContainsFunc(a.symbols.Labels().At(address), func(s program.Symbol) bool { return takesLocal || s.Bind() != elf.STB_LOCAL })
	return isNamed && a.sizedAround(address) != nil && a.isCode(address)
}

// addNamedByData adds the functions that only data or relocations lead to.
func (a *analysis) addNamedByData() {
	a.addPointedAt(a.pointersInData())
	for _, entry := range a.unwind.Personalities {
		a.addRoutine(a.throughStub(entry), 0)
	}
	for _, l := range a.Externals {
		if l.Name == "" {
			a.addRoutine(l.Resolver, 0)
		}
	}
	a.sortRoutines()
}

// discover adds the functions that some routines call or point at and that have no symbol, and reports whether there were any.
func (a *analysis) discover(walked []*routine) bool {
	before := len(a.routines)
	walked = slices.DeleteFunc(walked, (*routine).isFalsePointer)
	a.addPointedAt(referencesOf(walked))
	for _, r := range walked {
		for _, entry := range r.result.Entries {
			if a.byEntry[entry] == nil && r.isSized && a.isInCodeSection(entry) && !a.SectionAt(entry).IsPLT() && !a.isStub(entry) {
				inner := a.addRoutine(entry, 0)
				inner.isSpeculative, inner.isInner = true, true
			}
		}
		for i, call := range r.result.Calls {
			isNew := false
			if r.callees[i] == nil {
				target := a.throughStub(call.Target)
				isNew = a.byEntry[target] == nil
				if !isNew || !a.isInCodeSection(target) || a.startsLikeFunction(target) {
					r.callees[i] = a.addRoutine(target, 0)
				}
			}
			// A jump from what may be the arm of a switch shows no more than the pointer to the arm did.
			if callee := r.callees[i]; callee != nil {
				callee.isSpeculative = r.isSpeculative && call.Tail && (isNew || callee.isSpeculative)
				a.noteEntry(r, call, callee)
			}
		}
	}
	if len(a.routines) == before {
		return a.convention.PlainSet != nil && slices.ContainsFunc(a.routines, (*routine).isPending)
	}
	a.sortRoutines()
	return true
}

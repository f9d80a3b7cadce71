package pointers

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// isPrivate reports whether a variable is accessed only by its name.
func (t *typedSolver) isPrivate(a *area) bool { return a.isOrdinary && !a.isInData && !t.isHandedOn[a] }

// findHandedOn notes the variables whose address the function stores, returns or passes. An address that is left in a register does not count.
func (b *body) findHandedOn() {
	isNoted, hasAddress := map[lift.Term]bool{}, b.unionsWithAddresses()
	note := func(t lift.Term) {
		if t.From != lift.Constant && !hasAddress[t.From] {
			return
		}
		if b.isOfKind(t, lift.Union) {
			if isNoted[t] {
				return
			}
			isNoted[t] = true
		}
		for _, leaf := range b.leafFinder.find(b.typing, t) {
			if leaf.From != lift.Constant {
				continue
			}
			if a := b.variableAt(leaf); a != nil {
				b.isHandedOn[a] = true
			}
			if before := b.areaAt(b.Unsigned(leaf.Offset) - 1); before != nil && b.mayBeMeantByItsEnd(before) {
				b.isHandedOn[before] = true
			}
		}
	}
	for _, store := range b.Code.Stores {
		note(store.Value)
	}
	for _, c := range b.Code.Copies {
		note(c.To)
		note(c.From)
	}
	note(b.Code.Results[0])
	for i, c := range b.Code.Calls {
		for _, a := range c.Arguments {
			if callee := b.callees[i]; !a.IsDoubtful && (callee == nil || !b.isBeyondParameters(callee, a.Place)) {
				note(a.Term)
			}
		}
	}
	// An address that is chosen among several is not seen where it is used.
	for _, d := range b.Code.Vars {
		if d.Kind == lift.Load && d.Address.From != lift.Constant {
			note(d.Address)
		}
	}
	for _, store := range b.Code.Stores {
		if store.Address.From != lift.Constant {
			note(store.Address)
		}
	}
}

// unionsWithAddresses says, by Var, which are unions with a constant among their leaves that is in or near the image.
func (b *body) unionsWithAddresses() []bool {
	const near = 1 << 12
	has := make([]bool, len(b.Code.Vars))
	isAddress := func(t lift.Term) bool {
		n := b.Unsigned(t.Offset)
		return has[t.From] || (t.From == lift.Constant && len(b.Image.Allocated.Overlapping(n-min(n, near), n+near)) > 0)
	}
	for isChanged := true; isChanged; {
		isChanged = false
		for v := range b.Code.Vars {
			if !has[v] && slices.ContainsFunc(b.Code.Vars[v].Terms, isAddress) {
				has[v], isChanged = true, true
			}
		}
	}
	return has
}

// mayBeMeantByItsEnd reports whether the address after a variable may be meant as its end, and not as the start of the next.
func (t *typedSolver) mayBeMeantByItsEnd(a *area) bool {
	if next := t.areaAt(a.End); a.End-a.Start > uint64(t.word) || next == nil || next.isGap {
		return true
	}
	declared := t.declarationOf(a)
	if declared == nil {
		return false
	}
	_, bare := t.index.Bare(declared.Type)
	return bare != nil && (bare.Kind == ctype.Array || bare.Kind == ctype.Struct)
}

func (t *typedSolver) isBeyondParameters(f *function, place lift.Place) bool {
	index := slices.Index(t.registers, place)
	return f.Declared != nil && len(f.Declared.Routines) > 0 && !slices.ContainsFunc(f.Declared.Routines, func(r typeinfo.Routine) bool {
		return r.Variadic || index < len(r.Parameters) || !t.isOnePerRegister(&r, len(r.Parameters)) || !t.hasUsualPlaces(f, len(r.Parameters))
	})
}

// variableAt returns the global at a constant address, or nil.
func (t *typedSolver) variableAt(address lift.Term) *area {
	if address.From != lift.Constant {
		return nil
	}
	if a := t.areaAt(t.Unsigned(address.Offset)); a != nil && !a.isGap {
		return a
	}
	return nil
}

package value

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// The rules of slots.go and slotwidth.go also hold for the parameters of a frame that has stopped anywhere:
//
//	sub  $0x18,%rsp           v is said to be the 12 bytes at (%rsp), throughout the function
//	mov  %rdi,(%rsp)          a stack overflow stops here, where none of them is v's
//	mov  %esi,0x8(%rsp)
//
// A local may well be assigned on some paths only, so its byte is refused only if no path can have written it.
//
// Following a function takes time. It is not done for a number that has a list of locations, since gcc starts
// each of those at the instruction that puts the number there.

// mostCodeForLocals is the size of the largest function that is followed for a local's sake, unless it was interrupted.
const mostCodeForLocals = 2 << 10

// checkedPlace is what a slotCheck is kept by, for the turns of a recursion.
type checkedPlace struct {
	pc                     uint64
	isInterrupted, isLocal bool
}

func (m *module) isAggregate(v *body.Variable) bool {
	t := m.entryTypes[v.Type]
	return t.graph != nil && (t.resolved().Kind == ctype.Struct || t.resolved().Kind == ctype.Union)
}

// slotsFor returns what a location that has given some pieces must be held against, or nil. A hook has its own.
func (e *evaluation) slotsFor(v *body.Variable, l dwarf.Location, pieces []expr.Piece, size uint64) *slotCheck {
	isPassedAggregate := v.IsParameter && e.module.isAggregate(v)
	if (!l.IsDefault && !isPassedAggregate) || e.scope.isAtHook || !e.HasCFA || e.IsScanned || e.Jump != 0 || size > MostCopied {
		return nil
	}
	isInDoubt := func(p expr.Piece) bool {
		return (p.Kind == expr.InMemory && e.usesStack && (p.Address < e.Frame.CFA || e.readsStack)) ||
			(p.Kind == expr.IsNumber && isPassedAggregate && !p.IsComputed)
	}
	if unit := e.function.Unit; !slices.ContainsFunc(pieces, isInDoubt) || !unit.IsByGCC() || unit.IsUnoptimized() {
		return nil
	}
	c := e.checkFor(checkedPlace{e.PC - e.module.Bias, e.Interrupted, !v.IsParameter})
	if c != nil {
		c.isAggregate = isPassedAggregate
	}
	return c
}

// checkFor is checkAt, once for each place.
func (a *activation) checkFor(place checkedPlace) *slotCheck {
	c, isMade := a.module.checks[place]
	if !isMade {
		c = a.checkAt(place)
		a.module.checks[place] = c
	}
	return c
}

// checkAt returns nil if the code is not followed, or if the stack pointer shows that it was misread.
func (a *activation) checkAt(place checkedPlace) *slotCheck {
	if a.scope.abi.Machine == nil {
		return nil
	}
	machine, start := *a.scope.abi.Machine, a.function.Start
	machine.Set = a.Code.SetAt(a.Address)
	if machine.Set == nil || machine.Decode == nil {
		return nil
	}
	if fde := a.module.fdeAt(start); place.isLocal && !place.isInterrupted && (fde == nil || fde.End-start > mostCodeForLocals) {
		return nil
	}
	c := newSlotCheck(a.module.flowOf(start, &machine), &machine, place.pc, place.isInterrupted)
	c.mayBeComputed, c.isLocal = true, place.isLocal
	if c.call == nil {
		if c.isLocal || c.steps == nil {
			return nil
		}
		return c
	}
	sp, isKnown := a.Registers.Get(machine.SP.DWARF())
	if at := c.call.before[machine.SP]; !isKnown || (at.base == 0 && at.offset != int64(sp-a.CFA)+c.passed) {
		return nil
	}
	return c
}

// isEverFilled is for code that no known path leads to, such as an exception's landing pad.
func (c *slotCheck) isEverFilled(q slotQuery) bool {
	verdict, isJudged := c.verdicts[q]
	if !isJudged {
		for _, s := range c.steps {
			verdict = verdict || s.fills(q)
		}
		c.verdicts[q] = verdict
	}
	return verdict
}

// mayHaveWritten reports whether some path stores a byte, or passes on a pointer through which it could be stored.
func (c *slotCheck) mayHaveWritten(q slotQuery) bool {
	const margin = 16 // a loop's pointer may start just before its array, or at the end
	if c.earlier == nil {
		all := &flowStep{}
		add := func(s *flowStep) bool {
			all.stores, all.isIndexed = append(all.stores, s.stores...), all.isIndexed || s.isIndexed
			all.handed, all.escapes = append(all.handed, s.handed...), append(all.escapes, s.escapes...)
			for r, place := range s.after {
				if slices.ContainsFunc(s.next, func(next *flowStep) bool { return next.before[r] != place }) { // paths join that differ in it
					all.escapes = append(all.escapes, place)
				}
			}
			return false
		}
		if c.call.isCall {
			add(c.call)
		}
		c.finds(func(s *flowStep) []*flowStep { return s.prior }, add, func(*flowStep) bool { return false })
		c.earlier = all
	}
	near := access{slot{q.piece.base, q.piece.offset - margin}, margin + q.piece.size + 1}
	q.piece.size++ // a callee may be given the end
	return c.earlier.isIndexed || c.earlier.fills(q) || slices.ContainsFunc(c.earlier.escapes, near.covers)
}

// isStillDouble reports whether a float of a function with no prototype is said to be where its caller put a double.
func (a *activation) isStillDouble(v *body.Variable, l dwarf.Location, pieces []expr.Piece) bool {
	const floatSize = 4
	t, p := a.module.entryTypes[v.Type], pieces[0]
	if !v.IsParameter || t.graph == nil || kindOf(t.resolved()) != Float || !a.function.Unit.IsByGCC() {
		return false
	}
	isAsPassed := !l.IsDefault && l.Low == a.function.Start && !p.IsComputed && p.Kind != expr.IsBytes && p.Kind != expr.Lost
	size, _ := t.size()
	return isAsPassed && size == floatSize && a.function.IsOldStyle()
}

package value

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/dwarf/expr"
)

// gcc deletes a store that nothing reads, or moves it past the hook, and its DWARF still names the slot:
//
//	mov  %rdi,(%rsp)          v is said to be the 12 bytes here. The last 4 are whatever the stack held.
//	call __cyg_profile_func_enter
//
// So a byte of the frame counts only if every path from the function's entry to the hook writes it.
// Before an inlined call, that may have been for an earlier value:
//
//	movsd %xmm0,0x28(%rsp)    b
//	...
//	maxsd 0x28(%rsp),%xmm3    r = max(a, b) is given b's slot, and is never stored
//	call __cyg_profile_func_enter
//
// There the byte must also be one that the code may yet read, as then no store to it was dead,
// or one that was stored just now, with no call or read since.

var errUnwritten = errors.New("not known: the code may not have stored it")

// slotCheck holds the slots and registers that DWARF names against the code around one hook, or where a frame has stopped.
type slotCheck struct {
	*frameFlow
	call          *flowStep // or the instruction that was interrupted; nil if no known path leads to it
	mayBeComputed bool      // a register need not have a copy of what was passed
	isLocal       bool      // the variables are not parameters: see frameslots.go
	earlier       *flowStep // for those, all that may have run, as one step
	isInlined     bool
	passed        int64 // the offset at which the caller's part of the stack starts
	verdicts      map[slotQuery]bool
	widths        map[widthQuery]int // see slotwidth.go

	isAggregate bool // the variable that is being read
}

// slotQuery asks about one byte of a piece of a variable.
type slotQuery struct {
	piece access
	index int64
}

func (q slotQuery) slot() slot { return slot{q.piece.base, q.piece.offset + q.index} }

// fills reports whether an instruction stores a byte, or hands its piece to something that may.
func (s *flowStep) fills(q slotQuery) bool {
	return slices.ContainsFunc(s.stores, func(a access) bool { return a.covers(q.slot()) }) || slices.ContainsFunc(s.handed, q.piece.covers)
}

// newSlotCheck is for a frame that is interrupted at an address, or else has made a call that returns there.
func newSlotCheck(f *frameFlow, machine *insn.Machine, pc uint64, isInterrupted bool) *slotCheck {
	c := &slotCheck{frameFlow: f, passed: machine.Pushed(), verdicts: map[slotQuery]bool{}, widths: map[widthQuery]int{}}
	if isInterrupted {
		c.call = c.steps[pc]
		return c
	}
	for _, length := range machine.CallLengths {
		if step := c.steps[pc-uint64(length)]; step != nil && step.isCall {
			c.call = step
		}
	}
	return c
}

// holds reports whether a byte of the piece at an address can be believed.
func (c *slotCheck) holds(a *activation, address uint64, size, index int64) bool {
	sp, _ := a.Registers.Get(a.scope.abi.Machine.SP.DWARF())
	top := a.CFA
	if c.isInlined {
		top += MostCopied // the function may have changed its own parameters
	}
	low := sp
	if a.Interrupted {
		low -= min(low, mostPassed) // in the red zone, or in a frame that is not yet built
	}
	if address < low || (a.HasCFA && address >= top) || (!a.HasCFA && address-sp > mostPassed) {
		return true
	} else if c.call == nil {
		return !a.scope.isAtHook && c.isEverFilled(slotQuery{access{slot{offset: int64(address-a.CFA) + c.passed}, size}, index})
	}
	for r, place := range c.call.before {
		value, isKnown := a.Registers.Get(r.DWARF())
		place.offset += int64(address - value)
		if !isKnown {
			continue
		}
		q := slotQuery{access{place, size}, index}
		if _, isJudged := c.verdicts[q]; !isJudged {
			c.verdicts[q] = c.judge(q)
		}
		if c.verdicts[q] {
			return true
		}
	}
	return false
}

func (c *slotCheck) judge(q slotQuery) bool {
	at := q.slot()
	covers := func(a access) bool { return a.covers(at) }
	stores := func(s *flowStep) bool { return slices.ContainsFunc(s.stores, covers) }
	loads := func(s *flowStep) bool { return slices.ContainsFunc(s.loads, covers) }
	fills := func(s *flowStep) bool { return s.fills(q) }
	isEntry := func(s *flowStep) bool { return s == c.entry }
	prior := func(s *flowStep) []*flowStep { return s.prior }

	if c.isLocal {
		return c.mayHaveWritten(q)
	} else if isPassed := at.base == 0 && at.offset >= c.passed; !isPassed && (isEntry(c.call) || c.finds(prior, isEntry, fills)) {
		return false
	} else if !c.isInlined {
		return true
	}
	for taken := range c.taken {
		if q.piece.covers(taken) {
			return true
		}
	}
	return c.finds(func(s *flowStep) []*flowStep { return s.next }, loads, func(s *flowStep) bool { return stores(s) && !loads(s) }) ||
		!c.finds(prior, func(s *flowStep) bool { return isEntry(s) || s.isCall || loads(s) }, stores)
}

// finds reports whether some path from the call comes to a goal before it comes to a barrier.
func (c *slotCheck) finds(edges func(*flowStep) []*flowStep, isGoal, isBarrier func(*flowStep) bool) bool {
	seen := map[*flowStep]bool{}
	for work := slices.Clone(edges(c.call)); len(work) > 0; work = work[1:] {
		if s := work[0]; !seen[s] && !isBarrier(s) {
			if isGoal(s) {
				return true
			}
			seen[s], work = true, append(work, edges(s)...)
		}
	}
	return false
}

// holdsAll is for a number that an expression reads.
func (c *slotCheck) holdsAll(a *activation, address uint64, size int64) bool {
	for i := range size {
		if !c.holds(a, address, size, i) {
			return false
		}
	}
	return true
}

// homeOf returns the address of a variable that sift has cut into bytes, or 0 if it is not in one place.
func homeOf(pieces []expr.Piece, size uint64) uint64 {
	for i, p := range pieces {
		if uint64(len(pieces)) != size || p.Bits != 8 || p.Address != pieces[0].Address+uint64(i) {
			return 0
		}
	}
	return pieces[0].Address
}

// inPlace returns an object as memory has it, if only unwritten bytes kept it from being read there. That gives its address.
func (x operand) inPlace() operand {
	if x.within != nil && x.within.gathered != nil && x.within.gathered.home != 0 {
		home := x.within.gathered.home
		x.number, x.within = x.number.then(func(_ source, offset uint64) (uint64, error) { return home + offset, nil }), nil
	}
	return x
}

// sift cuts the bytes that cannot be believed out of a variable's pieces.
func (c *slotCheck) sift(a *activation, pieces []expr.Piece, size uint64) (sifted []expr.Piece) {
	for _, p := range pieces {
		bits := cmp.Or(p.Bits, 8*size)
		length := int64(min((p.Shift+bits+7)/8, MostCopied))
		switch {
		case p.Kind != expr.InMemory || c.holdsAll(a, p.Address, length):
			sifted = append(sifted, p)
		case p.Shift != 0 || bits%8 != 0:
			sifted = append(sifted, expr.Piece{Bits: bits, Err: errUnwritten})
		default:
			for i := range length {
				part := expr.Piece{Bits: 8, Err: errUnwritten, Address: p.Address + uint64(i)}
				if c.holds(a, p.Address, length, i) {
					part = expr.Piece{Kind: expr.InMemory, Bits: 8, Address: p.Address + uint64(i)}
				}
				sifted = append(sifted, part)
			}
			if rest := bits - 8*uint64(length); rest > 0 {
				sifted = append(sifted, expr.Piece{Bits: rest, Err: errUnwritten})
			}
		}
	}
	return sifted
}

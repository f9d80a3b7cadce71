package unwind

// Call frame information says nothing of a preserved register that a function leaves alone. But it also says nothing of one
// that the function takes without saving it, as hand-written assembly may, and as gcc's code does if it never returns:
//
//	report: push {r3, lr}      the rules have r3 and lr
//	        mov  r4, r0        the caller's r4 is gone
//	        bl   say           r5 is still the caller's
//	        mov  r5, r0
//
// So the code is asked about each register that has no rule anywhere in the function. It may show the caller's value in
// the register itself, or in another place. If it shows none, and writes the register, the older frames do not have it.
//
// Firmware's steps walk the code anyway, and do this as they go. On Linux it is done only for those who read the registers,
// and for a frame pointer that a step depends on (framepointer.go).

import (
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/target"
)

// unsaved is what a function has done to its caller's registers by one address, unknown to its rules.
type unsaved struct {
	taken  insn.RegSet  // they may no longer hold the caller's values
	copies []frame.Copy // where some of those values are now
	floats bool         // it may have taken floating-point registers too
}

// calleeSaved returns the registers that a function must give back, apart from those that a step is about.
func (u *Unwinder) calleeSaved() insn.RegSet {
	return u.machine.Preserved &^ insn.Regs(u.machine.SP, u.machine.Link)
}

// savedBy returns the general registers that some rules find elsewhere than in themselves.
func savedBy(rules []cfi.Rule) (saved insn.RegSet) {
	for _, rule := range rules {
		if rule.Kind != cfi.Unspecified && rule.Kind != cfi.SameValue && rule.Register < insn.MostGeneral {
			saved |= 1 << (rule.Register + 1) // an insn.Reg is the DWARF number plus one
		}
	}
	return saved
}

// described is the code that one entry of call frame information covers.
type described struct {
	start, end uint64
	saved      insn.RegSet // by a rule anywhere in it
	// writesFP is known once isSwept is set.
	writesFP, isSwept bool
}

// describedAt returns nil if an address has no call frame information.
func (u *Unwinder) describedAt(address uint64) *described {
	p, bias, _ := u.process.ProgramAt(address)
	if p == nil {
		return nil
	}
	fde, _ := p.FDEAt(address - bias)
	if fde == nil {
		return nil
	}
	d := u.described[fde.Start+bias]
	if d == nil {
		d = &described{start: fde.Start + bias, end: fde.End + bias}
		var rows cfi.Rows
		for rows.Reset(fde); rows.Next(); {
			d.saved |= savedBy(rows.Rules)
		}
		u.described[d.start] = d
	}
	return d
}

func (u *Unwinder) unsavedAt(address uint64, r *rules) unsaved {
	found, isKnown := u.unsaved[address]
	if isKnown {
		return found
	}
	suspects, described := u.calleeSaved()&^savedBy(r.Rules), u.describedAt(address)
	if described != nil {
		suspects &^= described.saved
	}
	var entries []uint64
	switch {
	case u.isFirmware:
		entries = u.startsFor(address)
	case suspects == 0: // as in most large functions, whose walks would be a fifth of BENCH=variables
		u.unsaved[address] = found
		return found
	default:
		entries = entriesFor(u.process, address)
	}
	if described != nil {
		entries = append(entries, described.start)
	}
	var walked path
	for _, entry := range entries {
		walked = u.walker.pathTo(address, entry)
		if walked.layout != nil {
			found.taken = walked.writes & suspects
			break
		}
		found.taken |= walked.writes & suspects
	}
	if walked.layout != nil {
		for _, c := range walked.layout.Copies {
			if c.In == c.Of {
				found.taken &^= 1 << c.Of
			}
		}
		found.copies = slices.DeleteFunc(slices.Clone(walked.layout.Copies), func(c frame.Copy) bool { return !found.taken.Has(c.Of) })
	}
	found.floats = walked.usesFPU && (!walked.mayReturn || found.taken != 0)
	u.unsaved[address] = found
	return found
}

// correct mends the registers of a caller that rules have found.
func (u *Unwinder) correct(caller *target.Registers, here *Frame, r *rules) {
	found := u.unsavedAt(here.Address(), r)
	cfa, hasCFA := caller.Get(u.linux.SP)
	caller.Keep(^found.taken)
	for _, c := range found.copies {
		if value, err := u.readCopy(here, c, cfa); err == nil && hasCFA {
			caller.Set(c.Of.DWARF(), value)
		}
	}
}

// takenOnTheWay returns what was taken by the functions that were entered at one of some addresses, and jumped on to a frame's.
func (u *Unwinder) takenOnTheWay(here Position, entries ...uint64) (taken insn.RegSet) {
	own := entriesFor(u.process, here.Address())
	for _, entry := range entries {
		if slices.Contains(own, entry) { // nothing came between, so there is no need of a walk
			continue
		}
		walked := u.walker.pathTo(here.Address(), entry)
		if walked.layout == nil && !u.isFirmware {
			continue
		}
		for _, jumper := range walked.through {
			taken |= u.walker.clobbersOf(jumper)
		}
		// A walk takes a jump with a frame set up for one to more of the same function.
		if u.isFirmware && walked.layout != nil && !slices.Contains(u.startsFor(here.Address()), walked.entry) {
			taken |= walked.writes
		}
	}
	return taken & u.calleeSaved()
}

// calledAt returns the target of the direct call that a frame is at, if any.
func (u *Unwinder) calledAt(p Position) []uint64 {
	if call, followsCall := u.callBefore(p.PC); followsCall && !p.Interrupted && call.Via == insn.None {
		return []uint64{call.Target}
	}
	return nil
}

// handlersOf returns where an exception may have entered. A Cortex-M's table is where VTOR says, or else starts a section.
func (t *traps) handlersOf(vector uint16) (entries []uint64) {
	const vtor, hardFault = 0xe000_ed08, 3
	p, _, _ := t.process.ProgramAt(t.process.Entry())
	if t.processor.HasTrapVector {
		if entry, isKnown := t.trapEntry(vector); isKnown {
			entries = append(entries, entry)
		}
	}
	if !t.isCortexM() || p == nil {
		return entries
	}
	if vector == UnknownVector {
		vector = hardFault
	}
	var tables []uint64
	if table, err := t.readWord(vtor); err == nil {
		tables = append(tables, table)
	}
	for _, s := range p.File.Sections {
		if s.Loaded() && s.InFile() {
			tables = append(tables, s.Address)
		}
	}
	for _, table := range tables {
		if word, err := t.readWord(table + uint64(vector)*t.wordSize); err == nil && word&1 != 0 && t.process.IsCode(word-1) {
			entries = append(entries, word-1)
		}
	}
	return entries
}

// checkedFrames is Frames with only those registers that the code bears out. The frames themselves are the same.
func (u *Unwinder) checkedFrames(thread *target.Thread) iter.Seq2[Frame, error] {
	if u.isFirmware {
		return u.Frames(thread)
	}
	return func(yield func(Frame, error) bool) {
		var stated, checked Frame // the callee
		for f, err := range u.Frames(thread) {
			next := f
			if err == nil && stated.PC != 0 && !stated.Trampoline && !f.Interrupted {
				u.check(&next, &stated, &checked)
			}
			stated, checked = f, next
			if !yield(next, err) {
				return
			}
		}
	}
}

// check mends the registers of a caller, given its callee as the step saw it and as it was checked.
func (u *Unwinder) check(caller, stated, checked *Frame) {
	s, passed := u.identify(stated), u.calleeSaved()
	if s.rules != nil {
		passed &^= savedBy(s.rules.Rules)
	}
	for r := range passed.All() {
		before, wasKnown := stated.Registers.Get(r.DWARF())
		if after, isKnown := caller.Registers.Get(r.DWARF()); !wasKnown || !isKnown || before != after {
			continue
		}
		caller.Registers.Forget(r.DWARF())
		if value, isKnown := checked.Registers.Get(r.DWARF()); isKnown {
			caller.Registers.Set(r.DWARF(), value)
		}
	}
	if s.rules != nil && s.goRole == notGo {
		u.correct(&caller.Registers, checked, s.rules)
	}
	caller.Registers.Keep(^u.takenOnTheWay(checked.Position, u.calledAt(caller.Position)...))
}

// takenBeneath returns the registers that the frames of a stack, innermost first, may have lost for their caller.
func (u *Unwinder) takenBeneath(stack []Position) (taken insn.RegSet) {
	for _, p := range stack {
		if s := u.identify(&Frame{Position: p}); s.isTrampoline {
			taken = 0
		} else if s.rules != nil {
			taken = taken&^savedBy(s.rules.Rules) | u.unsavedAt(p.Address(), s.rules).taken
		}
	}
	return taken
}

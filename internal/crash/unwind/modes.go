package unwind

// Arm's other processors keep the interrupted address in the lr of the exception's mode, and the interrupted sp and lr out of sight.
// Handlers move that lr about, and take 4 or 8 from it, so the way from the vector is run on marked registers:
//
//	vectors+0x10: b    on_abort        a data abort, so lr is 8 past the instruction
//	on_abort:     sub  lr, lr, #4
//	              push {r0-r3, lr}     the word at sp+16 is 4 less than lr was, and r0 to r3 are below it
//	              bl   halt

import (
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

const (
	modeBits                                   = 0x1f
	fiqMode, irqMode, abortMode, undefinedMode = 0x11, 0x12, 0x17, 0x1b

	undefinedVector, prefetchVector, dataVector = 0x04, 0x0c, 0x10 // offsets in the table
)

// isModeHandler reports whether a frame was entered by an exception of such a processor.
func (t *traps) isModeHandler(here, caller *Frame, err error) bool {
	if !t.processor.MayHaveModes {
		return false
	}
	mode := t.status & modeBits
	isInException := t.hasStatus && (mode == fiqMode || mode == irqMode || mode == abortMode || mode == undefinedMode)
	if t.handlerAt(here.Address()).leaves || (isInException && err == nil && t.credit(here, caller.PC) < credible) {
		return true
	}
	_, vectors := t.arrivalByVector(here)
	return len(vectors) > 0 && (err != nil || t.credit(here, caller.PC) < proven)
}

// faultVectors returns those that lead into the present mode, if that is a fault's.
func (t *traps) faultVectors() []uint64 {
	if !t.hasStatus {
		return nil
	}
	return map[uint64][]uint64{abortMode: {dataVector, prefetchVector}, undefinedMode: {undefinedVector}}[t.status&modeBits]
}

// stepThroughMode gives the instruction that faulted. That is a guess unless the handler's code shows the vector and what became of lr.
func (t *traps) stepThroughMode(here, from *Frame, err error) (Frame, error) {
	if t.faultVectors() == nil {
		return Frame{}, errors.New("an exception entered this function, and the registers of the mode that it interrupted are not known")
	}
	f := Frame{Position: Position{Interrupted: true, Exception: true, Vector: UnknownVector, Evidence: Walked}}
	came, vectors := t.arrivalByVector(here)
	if len(vectors) == 0 {
		vectors, f.Evidence = t.faultVectors(), Scanned
		if starts := t.startsFor(here.Address()); starts != nil {
			came, _ = t.arrivalFrom(starts[0], here)
		}
	}
	link, hasLink := came.Get(t.machine.Link.DWARF())
	if !hasLink && err != nil {
		return Frame{}, errors.New("an exception entered this function, which has not kept the address that it came from")
	} else if !hasLink {
		link, f.Evidence = from.PC, Scanned
	}
	if len(vectors) > 1 {
		f.Evidence = Scanned
	}
	f.PC, f.Registers = t.faultBefore(link, vectors), came
	f.IsDataAbort = slices.Equal(vectors, []uint64{dataVector})
	t.addBanked(&f.Registers)
	t.hasStatus = false
	return f, nil
}

// faultBefore returns the instruction that leaves an address in lr, by one of some vectors.
func (t *traps) faultBefore(link uint64, vectors []uint64) uint64 {
	var in insn.Inst
	switch at := link - 8; {
	case vectors[0] == undefinedVector && t.SetAt(link-2).CodeBit != 0:
		return link - 2
	case vectors[0] != dataVector:
	case len(vectors) == 1, t.SetAt(at).Decode(&in, t.walker.code.from(at), at, 0) && accessesMemory(&in):
		return at
	}
	return link - 4
}

// addBanked replaces the registers of which the interrupted mode has its own.
func (t *traps) addBanked(registers *target.Registers) {
	const firstOfFIQ = 8
	banks := map[uint64]string{0x10: "usr", 0x13: "svc", 0x1f: "usr", fiqMode: "fiq", irqMode: "irq"}
	bank := banks[t.Special[map[uint64]string{abortMode: "spsr_abt", undefinedMode: "spsr_und"}[t.status&modeBits]]&modeBits]
	for r := uint32(firstOfFIQ); r < t.linux.SP && (bank == "fiq" || bank == ""); r++ {
		registers.Forget(r)
	}
	for name, r := range map[string]uint32{"sp_": t.linux.SP, "lr_": t.machine.Link.DWARF()} {
		registers.Forget(r)
		if value, isKnown := t.special(name + bank); isKnown {
			registers.Set(r, value)
		}
	}
}

// arrivalByVector is arrivalFrom for the faults' vectors. It also returns those of them that lead to the frame.
func (t *traps) arrivalByVector(here *Frame) (came target.Registers, vectors []uint64) {
	if t.faultVectors() == nil {
		return came, nil
	}
	tables := t.vectorTables(here.Address())
	for _, vector := range t.faultVectors() {
		for _, table := range tables {
			if registers, isReached := t.arrivalFrom(table+vector, here); isReached {
				if len(vectors) > 0 && registers != came {
					registers = target.Registers{}
				}
				came, vectors = registers, append(vectors, vector)
				break
			}
		}
	}
	return came, vectors
}

// vectorTables returns the aligned places that have a jump for each fault, among the sections' starts and the symbols named for it.
func (t *traps) vectorTables(handler uint64) (tables []uint64) {
	const alignment = 32
	p, _, _ := t.process.ProgramAt(handler)
	symbols, _ := symbolsAt(t.process, handler)
	if symbols == nil {
		return nil
	}
	tables = append(tables, t.process.Entry())
	for _, s := range p.File.Sections {
		tables = append(tables, s.Address)
	}
	for _, s := range slices.Concat(symbols.CodeLabels(), symbols.Functions()) {
		if strings.Contains(strings.ToLower(s.Name), "vector") {
			tables = append(tables, s.Address)
		}
	}
	slices.Sort(tables)
	return slices.DeleteFunc(slices.Compact(tables), func(at uint64) bool {
		return at%alignment != 0 || !t.isAtJump(at+undefinedVector) || !t.isAtJump(at+prefetchVector) || !t.isAtJump(at+dataVector)
	})
}

// The marks are no addresses of a board's. A register's is far enough from the next to show what was subtracted.
const firstMark, markStep, markedStack = 0xdfed_0000, 0x100, 0xdfec_0000

func markOf(r insn.Reg) uint64 { return firstMark + markStep*uint64(r) }

// arrivalFrom returns the registers as they were at an entry, as far as a frame still has them, if jumps alone lead there.
func (t *traps) arrivalFrom(entry uint64, here *Frame) (came target.Registers, isReached bool) {
	const mostSteps = 400
	type way struct {
		*emulate.State
		pc   uint64
		mode insn.Mode
	}
	start := emulate.New(t.walker.code, t.processor, &came)
	for r := range insn.Reg(t.machine.General()) {
		start.Registers[r+1] = markOf(r + 1)
	}
	start.Registers[t.machine.SP] = markedStack
	var in insn.Inst
	for ways, seen := []way{{start, entry, 0}}, map[uint64]bool{}; len(ways) > 0 && len(seen) < mostSteps; ways = ways[1:] {
		w := ways[0]
		if w.pc == here.PC && here.Interrupted {
			return t.unmark(w.State, here), true
		}
		if seen[w.pc] || !t.SetAt(w.pc).Decode(&in, t.walker.code.from(w.pc), w.pc, w.mode) {
			continue
		}
		seen[w.pc] = true
		next := way{w.State, w.pc + uint64(in.Len), in.NextMode}
		if in.Flow != insn.Next && (in.When != insn.Always || in.Guard != insn.Always) {
			ways = append(ways, way{w.Clone(), next.pc, next.mode})
		}
		w.Apply(&in)
		switch to, isKnown := w.Destination(&in); {
		case in.Flow == insn.Call:
			kept := w.Known()
			kept.Keep(t.machine.Preserved&^insn.Regs(t.machine.Link) | insn.Regs(t.machine.SP))
			w.Registers = emulate.New(t.walker.code, t.processor, &kept).Registers
			if next.pc == here.PC && !here.Interrupted {
				return t.unmark(w.State, here), true
			}
			if s, _ := functionAt(t.process, next.pc); s.Address != next.pc { // or else the call does not return
				ways = append(ways, next)
			}
		case in.Flow == insn.Next:
			ways = append(ways, next)
		case in.Flow == insn.Jump && isKnown:
			ways = append(ways, way{w.State, t.process.StripSignature(to), 0})
		}
	}
	return came, false
}

// unmark reads a frame's registers and stack where a run to it has left the marks.
func (t *traps) unmark(e *emulate.State, here *Frame) (came target.Registers) {
	markedSP, isMarked := e.Get(t.machine.SP)
	sp, hasSP := here.Registers.Get(t.linux.SP)
	find := func(mark uint64) (uint64, bool) {
		if slot, isStored := e.SlotOf(mark); isStored && isMarked && hasSP && slot >= markedSP && slot < markedStack {
			value, err := t.readWord(sp + slot - markedSP)
			return value, err == nil
		}
		for r := insn.Reg(1); r <= insn.MostGeneral; r++ {
			if value, isKnown := here.Registers.Get(r.DWARF()); isKnown && e.Registers[r] == mark {
				return value, true
			}
		}
		return 0, false
	}
	for r := insn.Reg(1); int(r) <= t.machine.General(); r++ {
		for _, less := range []uint64{0, 2, 4, 8} {
			if value, isKnown := find(markOf(r) - less); isKnown {
				came.Set(r.DWARF(), value+less)
				break
			}
		}
	}
	return came
}

func accessesMemory(in *insn.Inst) bool {
	for _, op := range in.Ops {
		if op.Kind == insn.Load || op.Kind == insn.Store {
			return true
		}
	}
	return false
}

package target

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target/dump"
)

// boardRegisters joins the sets of registers that the inputs give.
type boardRegisters struct {
	halted, stacked map[string]uint64 // as a debugger found them, and as the exception did; nil, or with a pc
	loose           map[string]uint64 // those that came with no pc
	task            uint64
	others          []dump.Thread
}

// add reports whether a set is from the same moment as those before it. If not, it is left out.
func (r *boardRegisters) add(t dump.Thread) bool {
	into := &r.halted
	if t.IsStacked {
		into = &r.stacked
	}
	pc, hasPC := t.Registers["pc"]
	switch {
	case t.Task != 0 && r.task != 0:
		r.others = append(r.others, t)
		return true
	case !hasPC:
		into = &r.loose
	case *into != nil && (*into)["pc"]|1 != pc|1:
		return false
	}
	r.task = max(r.task, t.Task)
	*into = joined(*into, t.Registers)
	return true
}

// joined prefers the earlier of some sets.
func joined(sets ...map[string]uint64) map[string]uint64 {
	all := map[string]uint64{}
	for _, set := range slices.Backward(sets) {
		maps.Copy(all, set)
	}
	return all
}

// setThreads also gives the board its special registers.
func (t *Target) setThreads(r *boardRegisters, memory *boardMemory) {
	var stacked *Thread
	if r.stacked != nil {
		t.dropStraySP(r.stacked)
		t.findZephyrsFrame(r.stacked, memory)
		t.findZephyrsStackedFrame(r.stacked, memory)
		stacked = t.boardThread(r.task, r.stacked, true)
	}
	switch {
	case r.halted != nil:
		delete(r.stacked, "xpsr") // the handler has its own, and has moved the main stack's pointer
		delete(r.stacked, "msp")
		t.Threads, t.Board.Stacked = []Thread{*t.boardThread(r.task, joined(r.halted, r.loose), false)}, stacked
	case stacked != nil:
		t.Threads = []Thread{*stacked}
	}
	for _, other := range r.others {
		t.Threads = append(t.Threads, *t.boardThread(other.Task, other.Registers, true))
	}
	all := joined(t.Board.Special, r.halted, r.loose, r.stacked)
	for _, name := range t.Processor.Board().Special {
		if value, isKnown := all[name]; isKnown {
			t.Board.Special[name] = value
		}
	}
}

func (t *Target) boardThread(task uint64, registers map[string]uint64, isStacked bool) *Thread {
	thread := &Thread{TID: int(task), PC: registers["pc"] &^ t.Processor.CodeBit(), IsStacked: isStacked, Floats: floatsAmong(t.Processor, registers)}
	for number, name := range t.Processor.Board().Names {
		if value, isKnown := registers[name]; isKnown {
			thread.Registers.Set(uint32(number), value)
		}
	}
	return thread
}

// dropStraySP is for a Cortex-M's stacked registers. What firmware prints beside them as sp is the address of the
// exception's frame or of its end, unless it is the handler's own, which would lead to false frames.
func (t *Target) dropStraySP(stacked map[string]uint64) {
	const short, long, padding, pcAt = 32, 104, 4, 6
	sp, hasSP := stacked["sp"]
	if _, err := ReadWord(t, t.Processor, sp-short); !hasSP || err != nil || !t.isCortexM() {
		return
	}
	isFrame := func(below uint64) bool { return t.wordAt(sp-below, pcAt)|1 == stacked["pc"]|1 }
	if !slices.ContainsFunc([]uint64{0, short, short + padding, long, long + padding}, isFrame) {
		delete(stacked, "sp")
	}
}

func (t *Target) isCortexM() bool { return t.Processor.MayBeCortexM && !t.Processor.MayHavePlain }

// findZephyrsFrame adds the sp that older releases of Zephyr leave out on RISC-V. It is the end of the one run of
// memory that has all the other registers, where the kernel's symbols say that its trap handler saves them.
func (t *Target) findZephyrsFrame(stacked map[string]uint64, memory *boardMemory) {
	if _, hasSP := stacked["sp"]; hasSP || !t.Processor.HasTrapVector {
		return
	}
	symbols, _ := t.Program.load().Symbols() // those that could be read will do
	offsets := map[string]uint64{}
	for _, s := range symbols.Absolute() {
		if member, isOfFrame := strings.CutPrefix(s.Name, "__z_arch_esf_t_"); isOfFrame {
			offsets[strings.TrimSuffix(member, "_OFFSET")] = s.Address
		}
	}
	size, word := offsets["SIZEOF"], uint64(t.Processor.WordSize)
	var frames []uint64
	for _, block := range memory.blocks {
		for at := uint64(0); offsets["mepc"] < size && at+size <= uint64(len(block.Data)); at += word {
			if frame := block.Address + at; t.wordAt(frame+offsets["mepc"], 0) == stacked["pc"] && t.holdsRegisters(frame, offsets, stacked) {
				frames = append(frames, frame)
			}
		}
	}
	frames = slices.Compact(frames)
	if len(frames) != 1 {
		return
	}
	stacked["sp"] = frames[0] + size
	for _, name := range []string{"sp", "s0"} { // the first only where there is a user mode
		if offset, isSaved := offsets[name]; isSaved {
			stacked[name] = t.wordAt(frames[0]+offset, 0)
		}
	}
}

// findZephyrsStackedFrame adds the sp that Zephyr leaves out for an oops or a panic on a Cortex-M. It is the address of
// the one copy of the stacked registers that is on the kind of stack which their xPSR names.
func (t *Target) findZephyrsStackedFrame(stacked map[string]uint64, memory *boardMemory) {
	const size, vectorBits, smallestStack = 32, 0x1ff, 128
	if _, hasSP := stacked["sp"]; hasSP || !t.isCortexM() {
		return
	}
	symbols, _ := t.Program.load().Symbols() // those that could be read will do
	handlers, wanted := symbols.Find("z_interrupt_stacks"), make([]byte, size)
	for i, name := range strings.Fields("r0 r1 r2 r3 r12 lr pc xpsr") {
		value, isKnown := stacked[name]
		if !isKnown || handlers == nil {
			return
		}
		t.Processor.Order.Put(wanted[4*i:][:4], value)
	}
	frames := map[uint64]bool{}
	for _, block := range memory.blocks {
		for at := 0; at+size <= len(block.Data); at += 4 {
			frame := block.Address + uint64(at)
			isRecord := func(s program.Symbol) bool { return frame-s.Address < s.Size && s.Size < smallestStack }
			if bytes.HasPrefix(block.Data[at:], wanted) && (frame-handlers.Address < handlers.Size) == (stacked["xpsr"]&vectorBits != 0) &&
				!slices.ContainsFunc(symbols.Objects(), isRecord) {
				frames[frame] = true
			}
		}
	}
	if found := slices.Collect(maps.Keys(frames)); len(found) == 1 {
		stacked["sp"] = found[0]
	}
}

func (t *Target) holdsRegisters(frame uint64, offsets, registers map[string]uint64) bool {
	for name, value := range registers {
		if offset, isSaved := offsets[name]; isSaved && t.wordAt(frame+offset, 0) != value {
			return false
		}
	}
	return true
}

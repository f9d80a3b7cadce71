package unwind

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
)

// A function that ends by a jump to another leaves nothing on the stack. It shows in the
// code, though, as a call that goes somewhere else than to the next frame's function:
//
//	command:  call check       the return address is here
//	check:    ...
//	          jne  log_ok      log_ok returns, and jumps nowhere
//	          jmp  fail        fail jumps to report
//	fail:     jmp  report      the next frame is in report
//
// The call names check, so that ran. Of its two exits only one can lead to report, so that one was
// taken, and so on: the frames are report, fail, check and command. Where exits to different
// functions could lead there, or one goes through a pointer, the chain ends and says so.
//
// The code needs no debug information, and the GOT tells which library's function a call was
// bound to. DWARF's call sites fill in some of what the code leaves open (callsites.go).

// mostExplored limits the functions that are walked for one pair of frames.
const mostExplored = 64

// exit is a jump by which a function passes control on.
type exit struct {
	at, after uint64 // the address of the jump, and that which follows it
	target    uint64 // or unknownTarget
}

const unknownTarget = 0

// tailCalls finds the frames that tail calls removed, and remembers its answers.
type tailCalls struct {
	*Unwinder
	exits      map[uint64][]exit // by entry
	exitsByEnd map[uint64]exit
	unbound    map[uint64]bool // the ends of the jumps that have not left their function
	chains     map[gap][]Position
}

// gap is two frames in a row, and where the outer one's indirect call went, or unknownTarget.
type gap struct {
	callee, caller Position
	entry          uint64
}

func (u *Unwinder) tails() *tailCalls {
	if u.tailCalls == nil {
		u.tailCalls = &tailCalls{u, map[uint64][]exit{}, map[uint64]exit{}, map[uint64]bool{}, map[gap][]Position{}}
	}
	return u.tailCalls
}

// AddTailCalls returns a stack with the functions put back that jumped to their callees.
// It reads only code and the GOT, so the process may have been resumed.
func (u *Unwinder) AddTailCalls(s Stack) []Position {
	stack := s.Frames
	t, all := u.tails(), make([]Position, 0, len(stack))
	for i, f := range stack {
		if i > 0 {
			pair := gap{stack[i-1], f, t.indirectCallee(s, i)}
			chain, isKnown := t.chains[pair]
			if !isKnown {
				chain = t.between(pair.callee, pair.caller, pair.entry)
				t.chains[pair] = chain
			}
			all = append(all, chain...)
		}
		all = append(all, f)
	}
	return all
}

// between returns the frames that are missing between a callee and its caller, innermost first.
func (t *tailCalls) between(callee, caller Position, indirect uint64) (chain []Position) {
	// Go's own traceback leaves out the wrappers that are its only tail calls.
	if caller.Interrupted || caller.Trampoline || callee.Trampoline || caller.Evidence >= Scanned || t.goRoleAt(callee.Address()) != notGo {
		return nil
	}
	entry, isKnown := t.calledFrom(caller.PC)
	if !isKnown {
		entry = indirect
	}
	if entry == unknownTarget || t.isStartOf(entry, callee.Address()) {
		return nil
	}
	goals := entriesFor(t.process, callee.Address())
	if goals == nil {
		return nil
	}
	leads := t.entriesThatMayReach(entry, goals)
	for entry != unknownTarget && !t.isIn(entry, goals) && len(chain) < mostExplored {
		taken := slices.DeleteFunc(slices.Clone(t.exitsOf(entry)), func(e exit) bool { return !leads[e.target] })
		function, isNamed := functionAt(t.process, entry)
		if len(taken) == 0 || !isNamed {
			break
		}
		f := Position{PC: taken[0].after, Evidence: TailCall}
		if slices.ContainsFunc(taken, func(e exit) bool { return e.after != f.PC }) {
			f.PC, f.IsVague = function.Address, true
		}
		entry = taken[0].target
		if slices.ContainsFunc(taken, func(e exit) bool { return e.target != entry }) {
			entry = unknownTarget
		}
		chain = append(chain, f)
	}
	if len(chain) > 0 && !t.isIn(entry, goals) {
		chain[len(chain)-1].HidesMore = true
	}
	slices.Reverse(chain)
	return chain
}

// calledFrom returns where the call before a return address went, if that is fixed.
func (t *tailCalls) calledFrom(pc uint64) (entry uint64, isKnown bool) {
	call, followsCall := t.callBefore(pc)
	if !followsCall {
		return 0, false
	}
	entry = call.Target
	if call.Via != insn.None {
		entry = t.throughGOT(&call)
	}
	entry, isBound := t.pastStub(entry)
	return entry, isBound && entry != unknownTarget
}

// throughGOT returns the target of a call that reads it from a slot of the GOT, as -fno-plt and Rust have it.
func (t *tailCalls) throughGOT(call *insn.Inst) uint64 {
	origins := insn.Origins{Mask: ^uint64(0)}
	origins.Follow(call)
	slot, isKnown := origins.Slot(call.Via)
	if !isKnown || !t.isInSection(slot, (*program.Section).IsGOT) {
		return unknownTarget
	}
	target, _ := t.readWord(slot)
	return target
}

// pastStub follows a stub of the PLT to its function. One that is not yet bound has never got that far.
func (t *tailCalls) pastStub(entry uint64) (_ uint64, isBound bool) {
	if !t.isInSection(entry, (*program.Section).IsPLT) {
		return entry, true
	}
	p, bias, _ := t.process.ProgramAt(entry)
	slot, isStub := p.StubAt(entry - bias)
	if !isStub {
		return unknownTarget, true
	}
	target, _ := t.readWord(slot + bias)
	return target, !t.isInSection(target, (*program.Section).IsPLT)
}

func (t *tailCalls) isInSection(address uint64, is func(*program.Section) bool) bool {
	p, bias, _ := t.process.ProgramAt(address)
	return p != nil && p.IsInSection(address-bias, is)
}

// isStartOf answers the usual case from call frame information, so that no symbols need be read.
func (t *tailCalls) isStartOf(entry, address uint64) bool {
	p, bias, _ := t.process.ProgramAt(address)
	if p == nil {
		return false
	}
	fde, _ := p.FDEAt(address - bias)
	return fde != nil && fde.Start == entry-bias
}

// isIn reports whether an address is in one of the functions that start at some entries.
func (t *tailCalls) isIn(address uint64, entries []uint64) bool {
	return slices.ContainsFunc(entriesFor(t.process, address), func(entry uint64) bool { return slices.Contains(entries, entry) })
}

// entriesThatMayReach follows the exits from a start, and marks the targets from which a goal may be reached.
func (t *tailCalls) entriesThatMayReach(start uint64, goals []uint64) map[uint64]bool {
	reaching, sources := []uint64{unknownTarget}, map[uint64][]uint64{}
	for i, entries := 0, []uint64{start}; i < len(entries); i++ {
		if i >= mostExplored || t.isIn(entries[i], goals) {
			reaching = append(reaching, entries[i])
			continue
		}
		for _, e := range t.exitsOf(entries[i]) {
			if sources[e.target] == nil && e.target != unknownTarget && e.target != start {
				entries = append(entries, e.target)
			}
			sources[e.target] = append(sources[e.target], entries[i])
		}
	}
	leads := map[uint64]bool{}
	for ; len(reaching) > 0; reaching = reaching[1:] {
		if entry := reaching[0]; !leads[entry] {
			leads[entry] = true
			reaching = append(reaching, sources[entry]...)
		}
	}
	return leads
}

func (t *tailCalls) exitsOf(entry uint64) []exit {
	exits, isKnown := t.exits[entry]
	if !isKnown {
		exits = t.settleExits(entry, t.findExits(entry))
		t.exits[entry] = exits
		for _, e := range exits {
			t.exitsByEnd[e.after] = e
		}
	}
	return exits
}

// findExits walks a function. One that has no symbol, or cannot be decoded, may go anywhere.
func (t *tailCalls) findExits(entry uint64) (exits []exit) {
	parts := t.walker.partsOf(entry)
	if parts == nil {
		return []exit{{entry, entry, unknownTarget}}
	}
	result := t.walker.frames.Walk(&frame.Function{Entry: entry, Parts: parts})
	for _, call := range result.Calls {
		if !call.Tail {
			continue
		}
		if target, isBound := t.pastStub(call.Target); isBound && target != entry {
			exits = append(exits, exit{call.At, t.endOfInstruction(call.At), target})
		} else {
			t.unbound[t.endOfInstruction(call.At)] = true
		}
	}
	for _, site := range result.Sites {
		if site.Tail {
			exits = append(exits, t.indirectExit(site.At))
		}
	}
	if result.Has(frame.Undecodable) {
		exits = append(exits, exit{entry, entry, unknownTarget})
	}
	return exits
}

// indirectExit trusts no pointer but one in the GOT, since any other may have changed since the jump.
func (t *tailCalls) indirectExit(at uint64) exit {
	jump := t.instructionAt(at)
	return exit{at, at + uint64(jump.Len), t.throughGOT(&jump)}
}

func (t *tailCalls) endOfInstruction(at uint64) uint64 { return at + uint64(t.instructionAt(at).Len) }

// instructionAt decodes an instruction that a walk has met.
func (t *tailCalls) instructionAt(at uint64) (in insn.Inst) {
	setsAt(t.process, t.processor, at)[0].Decode(&in, t.walker.code.from(at), at, 0)
	return in
}

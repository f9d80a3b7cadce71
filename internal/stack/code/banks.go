package code

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// Arm's processors other than the Cortex-M have a table of eight instructions, one for each exception, and a stack for each mode.
// For each pair of an exception and a stack that it uses, the graph gets a function that no symbol has.
// A stack must hold the sum of those, since one exception may interrupt the handler of another.

// exception is a slot of that table.
type exception struct {
	name string
	bank port.Bank
}

const supervisorSlot, reservedSlot, irqSlot, fiqSlot = 2, 5, 6, 7

var exceptions = [...]exception{
	{"reset", port.SVC}, {"undefined instruction", port.UND}, {"supervisor call", port.SVC}, {"prefetch abort", port.ABT},
	{"data abort", port.ABT}, reservedSlot: {}, {"IRQ", port.IRQ}, {"FIQ", port.FIQ},
}

// bankedVectors is all such tables of a file.
type bankedVectors struct {
	starts   []uint64
	handlers [len(exceptions)][]uint64 // pointers to where each slot leads, or to the slot if that is not constant
	literals []uint64                  // the words that slots load
	isLoaded [len(exceptions)]bool     // the slots that load one
	// installable are the handlers whose address the program has besides.
	installable []*routine
}

// holds reports false if there is no table.
func (t *bankedVectors) holds(address uint64) bool {
	return t != nil && slices.Contains(t.literals, address)
}

// isOwnReference reports whether a routine has the address of a handler only because it is a part of a table.
func (t *bankedVectors) isOwnReference(r *routine, pointer uint64) bool {
	return t != nil && slices.ContainsFunc(t.starts, func(start uint64) bool { return r.entry-start < 4*uint64(len(exceptions)) }) &&
		slices.ContainsFunc(t.handlers[:], func(pointers []uint64) bool { return slices.Contains(pointers, pointer) })
}

// findBankedVectors tries the entry point, the starts of sections and all symbols in code, since VBAR may be set to any table.
func (a *analysis) findBankedVectors() {
	const alignment = 32
	if !a.program.Processor.MayHaveModes || a.vectors != nil || a.IsHosted {
		return
	}
	starts := []uint64{a.entryPoint()}
	for i := range a.Sections {
		starts = append(starts, a.Sections[i].Start)
	}
	for _, s := range slices.Concat(a.symbols.Functions(), a.symbols.CodeLabels()) {
		if namesVectors(s.Name) || (a.byEntry[s.Address+4] == nil && s.Size == 0) {
			starts = append(starts, s.Address)
		}
	}
	slices.Sort(starts)
	t := &bankedVectors{}
	for _, start := range slices.Compact(starts) {
		if start%alignment == 0 && a.isCode(start) && !a.program.IsFurther(start) {
			a.tryBankedVectors(t, start)
		}
	}
	if t.starts == nil {
		return
	}
	a.banks = t
	for _, pointer := range slices.Concat(t.handlers[:]...) {
		if r := a.addRoutine(pointer&^a.codeBit, 0); r != nil && r.isSetGuessed {
			r.settleSet(pointer&a.codeBit == 0)
		}
	}
	a.sortRoutines()
}

// tryBankedVectors adopts the table at an address, if it looks like one. The FIQ's handler may start in its slot, which is the last.
func (a *analysis) tryBankedVectors(t *bankedVectors, start uint64) {
	const leastJumps = 5
	in, set := a.SectionAt(start), a.setAt(start)
	var slots [len(exceptions)]insn.Inst
	jumps := 0
	for i := range slots {
		at, slot := start+4*uint64(i), &slots[i]
		isKnown := at < in.End && set.Decode(slot, in.From(at), at, 0) && slot.Guard == insn.Always && slot.When == insn.Always
		switch {
		case i == reservedSlot || (i == len(slots)-1 && at < in.End):
		case !isKnown || slot.Len != 4:
			return
		case slot.Flow == insn.Jump && (slot.Via == insn.None || isLiteralJump(slot)):
			jumps++
		case slot.Flow == insn.Leave || slot.Flow == insn.Stop || slot.MayStop:
			jumps += min(jumps, 1)
		case !slot.Padding:
			return
		}
	}
	if jumps < leastJumps {
		return
	}
	t.starts = append(t.starts, start)
	for i := range slots {
		slot, handler := &slots[i], (start+4*uint64(i))|set.CodeBit
		switch {
		case i == reservedSlot || (slot.Padding && i == 0):
			continue
		case slot.Flow == insn.Jump && slot.Via == insn.None && slot.When == insn.Always:
			handler = slot.Target | set.CodeBit
		case isLiteralJump(slot):
			literal := uint64(slot.Ops[0].Imm)
			if pointer, ok := a.vectorAt(literal); ok && a.isInCodeSection(pointer) {
				a.addRoutine(handler&^a.codeBit, 0) // in case the literal is written
				handler, t.literals, t.isLoaded[i] = pointer, append(t.literals, literal), true
			}
		}
		t.handlers[i] = append(t.handlers[i], handler)
	}
	a.sortRoutines()
}

func isLiteralJump(in *insn.Inst) bool {
	return in.Flow == insn.Jump && in.Guard == insn.Always && len(in.Ops) == 1 &&
		in.Ops[0].Kind == insn.Load && in.Ops[0].A == insn.None && in.Ops[0].B == insn.None
}

// exceptionUse is what one exception does with the stacks, by any table.
type exceptionUse struct {
	parts [port.BankCount]graph.Function
	tops  [port.BankCount]uint64
	// own are the reasons for the stacks that it uses, and doubts those for every stack, as it may use any.
	own, doubts                       []graph.Reason
	switches, nestsOnTask, isVectored bool // see port.Exception
}

// addBanks comes once the targets of indirect calls are known.
func (b *builder) addBanks(functions []*routine) {
	if b.banks == nil || b.CorrectCompiler {
		return
	}
	uses := b.exceptionUses(functions)
	var doubts []graph.Reason
	for i := range exceptions {
		doubts = append(doubts, uses[i].doubts...)
		for _, pointer := range b.banks.handlers[i] {
			r := b.byEntry[pointer&^b.codeBit]
			if i > 0 && r != nil && r.id >= 0 && len(r.names) > 0 && !r.movesStack() && !uses[i].switches {
				b.graph.Handlers = append(b.graph.Handlers, r.id)
			}
		}
	}
	doubts = append(doubts, b.writableVectors()...)
	kernel := b.modeKernel()
	if kernel != nil {
		b.addModeChangers(functions)
	}
	for bank := range port.BankCount {
		if isOnlyTasks := kernel != nil && bank == kernel.Tasks && !usesStack(&uses[0].parts[bank]); !isOnlyTasks {
			b.addBank(bank, uses, doubts)
		}
	}
}

// exceptionUses reads the code of all slots, once. The walk goes into the routines that move the stack pointer, and what jumps to those.
func (b *builder) exceptionUses(functions []*routine) []exceptionUse {
	if b.exceptions != nil {
		return b.exceptions
	}
	b.exceptions = make([]exceptionUse, len(exceptions))
	kernel := b.modeKernel()
	shared := b.newPortView().reader(func(r *routine) bool {
		return r.movesStack() || r.result.Has(frame.Unbalanced) || (kernel != nil && b.reachesOtherMode(r))
	}, func(call frame.Call) bool { return call.Depth == 0 })
	shared.SetAt, shared.Kernel = b.setAt, kernel
	for i := range exceptions {
		for _, start := range b.banks.starts {
			if len(b.banks.handlers[i]) > 0 {
				b.readException(*shared, &b.exceptions[i], i, start+4*uint64(i))
			}
		}
		b.readVectored(shared, &b.exceptions[i], i, functions)
	}
	b.readInstallable(shared, functions)
	for i := range exceptions {
		b.checkCallees(&b.exceptions[i], i, functions)
	}
	call := &b.exceptions[supervisorSlot]
	call.own = append(call.own, b.nestedSupervisorCall(functions)...)
	b.exceptions[irqSlot].doubts = append(b.exceptions[irqSlot].doubts, b.otherVectorBases(functions)...)
	return b.exceptions
}

// readException adds what the code at an address does. The reader is a copy, and so has its own limit of work.
func (b *builder) readException(reader port.Reader, use *exceptionUse, number int, slot uint64) {
	e := exceptions[number]
	found := reader.Exception(slot, e.bank, number == 0)
	use.switches, use.nestsOnTask = use.switches || found.Switches, use.nestsOnTask || found.NestsOnTask
	use.isVectored = use.isVectored || found.IsVectored
	for bank := range found.Uses {
		use.tops[bank] = cmp.Or(use.tops[bank], found.Tops[bank])
		b.addBankUse(&use.parts[bank], found.Uses[bank])
	}
	if found.Doubt != "" {
		use.doubts = append(use.doubts, graph.Reason{Kind: graph.StackSwitch, Detail: "the code for " + e.name + " is not understood: " + found.Doubt})
	}
	if found.Nests {
		use.own = append(use.own, graph.Reason{Kind: graph.Nesting, Detail: "the code for " + e.name + " unmasks it"})
	}
}

// addBankUse is addStackUse for code that may have no symbol, so that no routine may be known to hold a call.
func (b *builder) addBankUse(f *graph.Function, use port.StackUse) {
	for _, call := range use.Calls {
		before := len(f.Calls) + len(f.Sites)
		b.addStackUse(f, port.StackUse{Calls: []port.Call{call}})
		if len(f.Calls)+len(f.Sites) == before && !b.staysOrReturns(call.At) {
			f.Sites = append(f.Sites, graph.Site{Depth: call.Depth, At: graph.At(call.At)})
		}
	}
	f.Frame = max(f.Frame, use.Frame)
}

// staysOrReturns reports whether the walk of a routine has seen an indirect jump, given that it found no call there.
func (b *builder) staysOrReturns(at uint64) bool {
	r := b.routineAround(at)
	if r == nil || r.id < 0 {
		return false
	}
	var f frame.Function
	b.describe(&f, r)
	layout, _ := frame.NewWalker(b.convention, b.analysis).LayoutAt(&f, at)
	return layout != nil
}

func (b *builder) calleesOfUse(use *exceptionUse) (callees []graph.ID) {
	for i := range use.parts {
		callees = append(callees, calleesOf(b.graph, &use.parts[i], false)...)
		for _, site := range use.parts[i].Sites {
			callees = append(callees, b.graph.Set(site.Targets)...)
		}
	}
	return callees
}

// nestedSupervisorCall covers an interrupt that makes a supervisor call while the handler of one runs. That starts with only IRQ masked.
func (b *builder) nestedSupervisorCall(functions []*routine) []graph.Reason {
	mayRaise := func(number int, bank port.Bank) bool {
		starts := b.calleesOfUse(&b.exceptions[number])
		for _, pointer := range b.banks.handlers[number] {
			if r := b.byEntry[pointer&^b.codeBit]; r != nil && r.id >= 0 {
				starts = append(starts, r.id)
			}
		}
		reached := b.reachedFrom(starts)
		return slices.ContainsFunc(functions, func(r *routine) bool { return reached[r.id] && b.mayRaise(r, bank) })
	}
	if mayRaise(fiqSlot, port.SVC) || (mayRaise(irqSlot, port.SVC) && mayRaise(supervisorSlot, port.IRQ)) {
		return []graph.Reason{{Kind: graph.NoNesting, Detail: "an interrupt may make a supervisor call while the code for one runs"}}
	}
	return nil
}

// checkCallees looks in the ordinary functions that an exception reaches for a change of mode, and for what may raise it again.
func (b *builder) checkCallees(use *exceptionUse, number int, functions []*routine) {
	e, reached := exceptions[number], b.reachedFrom(b.calleesOfUse(use))
	for _, r := range functions {
		if !reached[r.id] {
			continue
		}
		name := b.graph.Functions[r.id].Name
		if r.result.ChangesMode && !b.isSwitcher(r) && use.doubts == nil {
			use.doubts = []graph.Reason{{Kind: graph.StackSwitch, Detail: fmt.Sprintf("the code for %s reaches %s, which may change the mode", e.name, name)}}
		}
		if number > 0 && use.own == nil && b.mayRaise(r, e.bank) {
			use.own = []graph.Reason{{Kind: graph.NoNesting, Detail: fmt.Sprintf("the code for %s reaches %s, which could let it", e.name, name)}}
		}
	}
}

// mayRaise reports whether a routine may unmask the interrupt of a bank, or make a supervisor call.
func (a *analysis) mayRaise(r *routine, bank port.Bank) bool {
	var in insn.Inst
	return a.hasCode(r, func(code []byte, at uint64) bool {
		if a.symbols.Data.Holds(at) {
			return false
		}
		set := a.setAt(at)
		if bank == port.SVC {
			return set.Decode(&in, code, at, 0) && in.Trap && !in.Debugger
		}
		access, ok := set.Bank(code)
		return ok && access.Kind == insn.WritesStatus && access.Mask&bank.Mask()&^access.Bits != 0
	})
}

// addBank adds a stack, unless nothing uses it and no exception starts on it.
func (b *builder) addBank(bank port.Bank, uses []exceptionUse, doubts []graph.Reason) {
	var users []int
	for i := range uses {
		if usesStack(&uses[i].parts[bank]) {
			users = append(users, i)
		}
	}
	if own := slices.IndexFunc(exceptions[:], func(e exception) bool { return e.bank == bank }); users == nil && own >= 0 {
		users = []int{own}
	}
	stack := graph.Bank{Size: b.sizeOfBank(bank, uses)}
	for _, i := range users {
		f := uses[i].parts[bank]
		f.Name, f.Source, f.Reasons = fmt.Sprintf("(%s on the %s stack)", exceptions[i].name, bank), graph.FromCode, slices.Clone(uses[i].own)
		if kernel := b.modeKernel(); kernel != nil && bank == kernel.Tasks && uses[i].switches && !uses[i].nestsOnTask {
			f.Reasons = slices.DeleteFunc(f.Reasons, func(r graph.Reason) bool { return r.Kind == graph.Nesting })
		}
		if stack.Parts == nil {
			f.Name, f.Reasons = fmt.Sprintf("(%s stack)", bank), append(f.Reasons, doubts...)
		}
		id := b.graph.Add(f)
		stack.Parts = append(stack.Parts, id)
		if i > 0 {
			b.graph.Modes.Exceptions = append(b.graph.Modes.Exceptions, id)
		}
	}
	if stack.Parts != nil {
		b.graph.Banks = append(b.graph.Banks, stack)
	}
}

// statedSizeOfBank returns what a symbol such as IRQ_STACK_SIZE says, or 0.
func (b *builder) statedSizeOfBank(bank port.Bank) int64 {
	words := [port.BankCount]string{
		port.SVC: "svc|supervisor", port.SYS: "sys|usr", port.IRQ: "irq", port.FIQ: "fiq", port.ABT: "abt|abort", port.UND: "und|undef",
	}
	pattern := regexp.MustCompile("^_*(" + words[bank] + ")_stack_size_*$")
	sizes := b.symbols.Absolute()
	if i := slices.IndexFunc(sizes, func(s program.Symbol) bool { return pattern.MatchString(strings.ToLower(s.Name)) }); i >= 0 {
		return int64(uint32(sizes[i].Address))
	}
	return 0
}

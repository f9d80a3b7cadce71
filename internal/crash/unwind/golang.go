package unwind

import (
	"errors"
	"strings"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/program"
)

// Go's call frame information gives the CFA and the return address, and nothing else. It does not say
// that a function saves the frame pointer and no other register, nor where a stack starts or is
// left for another. Go's own traceback knows such functions by name, and so does this.

// goRole is what a function means to the unwinding of Go's stacks.
type goRole uint8

const (
	notGo goRole = iota
	goOrdinary
	goOutermost  // it starts a stack, or has left its goroutine for good
	goSwitching  // it runs its callee on the thread's own stack
	goGrowing    // it has left its goroutine for the thread's own stack, to get it a larger one
	goScheduling // the thread has let go of its goroutine
	goHandling   // the kernel calls it for a signal
	goInjected   // a signal handler made the interrupted instruction seem to call it
)

func (u *Unwinder) goRoleAt(address uint64) goRole {
	p, bias, _ := u.process.ProgramAt(address)
	if p == nil {
		return notGo
	}
	text, isKnown := u.goText[p]
	if !isKnown {
		text = p.GoText()
		u.goText[p] = text
	}
	if address-bias < text.Start || address-bias >= text.End {
		return notGo
	}
	function, _ := functionAt(u.process, address)
	return goRoleOf(function)
}

func goRoleOf(function program.Symbol) goRole {
	switch strings.TrimSuffix(function.Name, ".abi0") {
	case "runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall":
		return goOutermost
	case "runtime.sigtramp":
		return goHandling
	case "runtime.morestack":
		return goGrowing
	case "runtime.schedule", "runtime.goschedImpl", "runtime.preemptPark":
		return goScheduling
	case "runtime.systemstack", "runtime.asmcgocall", "runtime.nanotime1", "runtime.walltime", "runtime.vgetrandom1", "time.now":
		return goSwitching
	case "runtime.sigpanic", "runtime.sigpanic0", "runtime.asyncPreempt":
		return goInjected
	}
	return goOrdinary
}

// stepInGo is stepByRules for Go's code, where the caller's frame pointer is saved just below the return address.
func (u *Unwinder) stepInGo(here *Frame, s *site) (Frame, error) {
	if s.goRole == goHandling && u.machine.Pushed() == 0 { // with a link register, the linker's rules say that it has no caller
		p, bias, _ := u.process.ProgramAt(here.Address())
		s = &site{rules: u.goRulesAt(p, here.Address()-bias)}
		if s.rules == nil {
			return Frame{}, errors.New("the frame of Go's signal handler is not known")
		}
	}
	rules, returnRule := *s.rules, s.rules.Rule(s.rules.ReturnRegister)
	hasRecord := returnRule.Kind == cfi.AtOffset && rules.CFA.Offset > u.machine.Pushed()
	if s.goRole == goSwitching && !here.Interrupted {
		if !hasRecord {
			return Frame{}, errors.New("the goroutine that called this is on another stack, and this version of Go leaves no link to it")
		}
		// The stack pointer may be on the other stack, but the frame pointer has stayed.
		rules.CFA = cfi.CFA{Register: u.linux.FP, Offset: int64(u.wordSize) - returnRule.Offset}
	}
	caller, err := u.stepByRules(here, &rules)
	if err != nil {
		return Frame{}, err
	}
	found := Frame{Position: caller.Position, spLimit: caller.spLimit}
	found.Registers.Set(u.linux.SP, caller.spLimit)
	if pointer, isKnown := here.Registers.Get(u.linux.FP); isKnown && !hasRecord {
		found.Registers.Set(u.linux.FP, pointer)
	} else if pointer, err := u.readWord(caller.spLimit + uint64(returnRule.Offset) - u.wordSize); err == nil && hasRecord {
		found.Registers.Set(u.linux.FP, pointer)
	}
	if s.goRole == goInjected {
		u.undoInjectedCall(&found)
	}
	return found, nil
}

// undoInjectedCall restores an interrupted frame. With a link register, the handler pushed that to make room for its own return address.
func (u *Unwinder) undoInjectedCall(f *Frame) {
	const pushed = 16
	f.Interrupted = true
	if u.machine.Pushed() > 0 {
		return
	}
	if link, err := u.readWord(f.spLimit); err == nil {
		f.Registers.Set(u.machine.Link.DWARF(), link)
	}
	f.spLimit += pushed
	f.Registers.Set(u.linux.SP, f.spLimit)
}

// goRulesAt makes the rules that Go's linker would have written, from the frame sizes in the runtime's table. It returns nil for other code.
func (u *Unwinder) goRulesAt(p *program.Program, address uint64) *rules {
	table, _ := p.GoTable()
	if table == nil {
		return nil
	}
	function, isFound := table.FunctionAt(address)
	if !isFound {
		return nil
	}
	size, isKnown := function.FrameSize(address)
	if !isKnown {
		return nil
	}
	pushed := u.machine.Pushed()
	returnRule := cfi.Rule{Register: u.linux.PC, Kind: cfi.AtOffset, Offset: -pushed}
	if pushed == 0 { // the link register is saved at the bottom of the frame, if there is one
		returnRule.Register, returnRule.Offset = u.machine.Link.DWARF(), -size
		if size == 0 {
			returnRule.Kind = cfi.SameValue
		}
	}
	state := cfi.State{CFA: cfi.CFA{Register: u.linux.SP, Offset: size + pushed}, Rules: []cfi.Rule{returnRule}}
	return &rules{cfi.Row{State: state}, &cfi.CIE{ReturnRegister: returnRule.Register}}
}

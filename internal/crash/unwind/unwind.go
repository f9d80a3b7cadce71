// Package unwind lists the calls that a thread is inside of.
//
// The thread's registers are the innermost frame. One step turns a frame into its
// caller's, by way of the CFA: what the stack pointer was just before the call.
// Say that main called f, which has stopped at 0x1005 with %rsp at 0x7fe0:
//
//	0x1000 f: push %rbx              0x7fe0  f's variables
//	0x1001    sub  $16, %rsp         0x7ff0  main's %rbx
//	0x1005    ...                    0x7ff8  0x1105, in main
//
// The CFA is %rsp+32, or 0x8000. The return address is at CFA-8 and %rbx at CFA-16, so
// main is at 0x1105, with %rsp at 0x8000 and its %rbx back. It also has the registers
// that a call preserves and f never touched. All others are unknown from here on.
//
// Each step learns these things by the best means that there is:
//
//  1. At a signal's trampoline, the kernel has saved every register (signal.go).
//  2. Call frame information states them (cfi.go).
//  3. With none, a walk of f's instructions from its entry works them out (walk.go).
//  4. If not even f's entry is known, a scan of the stack finds 0x1105, which follows
//     a call. That call names an entry, from which a walk can check it (scan.go).
//
// Firmware has exceptions in place of signals, and holds those means against one another (firmware.go).
//
// Go's code needs more than its call frame information says (golang.go). Only that and the
// last two means read symbols, and nothing reads source lines, so that a live process can be
// resumed before the slow work begins. The functions that left no frame come later (tailcall.go).
package unwind

import (
	"errors"
	"fmt"
	"iter"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

const (
	mostFrames   = 1 << 21 // as many as 32 MiB of stack can hold
	mostSwitches = 256     // steps that do not lead up the stack, as when a signal handler has a stack of its own
)

// Process is a stopped program, as a [target.Target] is. All addresses are those that it ran at.
type Process interface {
	target.Memory
	// IsCode reports whether it could have run an instruction at an address.
	IsCode(address uint64) bool
	// IsInModule reports whether a program or library is loaded at an address.
	IsInModule(address uint64) bool
	// ProgramAt returns the file that is loaded at an address, and how far it was moved from where
	// it was linked. That is nil if there is no module, and with an error if its file is missing.
	ProgramAt(address uint64) (p *program.Program, bias uint64, err error)
	// Entry returns the address of the program's first instruction.
	Entry() uint64
	// StripSignature removes any pointer authentication code from a return address.
	StripSignature(address uint64) uint64
}

// Unwinder remembers what it learns of a process's code from one thread to the next.
type Unwinder struct {
	// CallSites, if not nil, helps AddTailCalls.
	CallSites CallSites

	process    Process
	processor  *arch.Processor
	machine    *insn.Machine // the processor's
	linux      *arch.Linux   // the processor's; for firmware it has only SP
	isFirmware bool
	wordSize   uint64

	walker     *walker
	sites      map[Position]*site
	unsaved    map[uint64]unsaved    // by address
	described  map[uint64]*described // by start
	takesFP    map[framePair]bool
	returnsTo  map[uint64]bool // see isReturnAddress
	tailCalls  *tailCalls
	handlers   map[uint64]handler  // by entry
	called     map[uint64][]uint64 // the return addresses of firmware's direct calls, by callee; nil until it is needed
	frameBases map[[2]uint64]bool  // by register and address
	isIndirect map[uint64]bool     // the call before a return address
	goText     map[*program.Program]program.Range

	log    status.Log
	warned map[string]bool
}

// site is what the code says about every frame at one Position.
type site struct {
	isTrampoline   bool
	isContextStart bool
	rules          *rules // nil if there is no call frame information
	goRole         goRole
}

// New returns an Unwinder for a process that has not been resumed. The processor must have a Machine. With no Linux it runs firmware.
func New(process Process, processor *arch.Processor, log status.Log) *Unwinder {
	linux, isFirmware := processor.Linux, processor.Linux == nil
	if isFirmware {
		linux = &arch.Linux{SP: processor.SP.DWARF(), FP: arch.NoRegister, PC: arch.NoRegister}
		process = board{process, processor}
	}
	return &Unwinder{
		process: process, processor: processor,
		machine: processor.Machine, linux: linux, isFirmware: isFirmware, wordSize: uint64(processor.WordSize),
		walker: newWalker(process, processor), sites: map[Position]*site{}, goText: map[*program.Program]program.Range{},
		unsaved: map[uint64]unsaved{}, described: map[uint64]*described{}, takesFP: map[framePair]bool{}, returnsTo: map[uint64]bool{},
		handlers: map[uint64]handler{}, frameBases: map[[2]uint64]bool{}, isIndirect: map[uint64]bool{}, log: log, warned: map[string]bool{},
	}
}

// errOutermost is the good end of a stack.
var errOutermost = errors.New("no caller")

// Frames yields the frames of a thread, innermost first. If the last of them may
// not be the outermost, it then yields no frame and an error that says why.
func (u *Unwinder) Frames(thread *target.Thread) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		if thread.Unread {
			yield(Frame{}, errors.New("the thread is waiting inside the kernel, and did not stop"))
			return
		}
		if thread.Task != nil && thread.Task.NoFrames != nil {
			yield(Frame{}, thread.Task.NoFrames)
			return
		}
		here := Frame{Position: Position{PC: thread.PC, Interrupted: thread.Task == nil || !thread.Task.IsInCall}, Registers: thread.Registers}
		var counted progress
		var inGo goThread
		var pointer framePointer
		step := func(here *Frame, s *site) (Frame, error) {
			if s.goRole == goGrowing {
				return u.stepToGoroutine(here, inGo)
			} else if s.goRole != notGo {
				inGo.see(u, here, s)
			}
			return u.step(here, s)
		}
		if u.isFirmware {
			step = u.newTraps(thread, &here).step
		}
		for {
			s := u.identify(&here)
			if !u.isFirmware {
				pointer.check(u, &here, s)
			}
			shown := here // the step goes by the next instruction
			shown.IsInSystemCall = u.isFirmware && u.isInSystemCall(&here, thread, counted.steps == 0)
			if !yield(shown, nil) {
				return
			}
			if shown.IsInSystemCall {
				here.PC = u.placeInSystemCall(here.PC)
				s = u.identify(&here)
			}
			caller, err := step(&here, s)
			if err == nil {
				err = u.checkStep(&here, &caller, &counted)
			}
			if err != nil {
				if !errors.Is(err, errOutermost) {
					yield(Frame{}, err)
				}
				return
			}
			if here.Evidence >= Scanned && caller.Evidence != Scanned {
				caller.Evidence = BeyondScan
			}
			if !caller.Interrupted && !caller.followsHelper { // so its callee was free to change the others
				caller.Registers.Keep(u.machine.Preserved)
			}
			here = caller
		}
	}
}

// identify returns the site of a frame, and marks the frame if no call left it there.
func (u *Unwinder) identify(f *Frame) *site {
	key := Position{PC: f.PC, Interrupted: f.Interrupted, IsInSystemCall: f.IsInSystemCall}
	s := u.sites[key]
	if s == nil {
		s = &site{isTrampoline: u.isTrampoline(f.PC), isContextStart: u.isContextStart(f.PC), rules: u.rulesAt(key.Address())}
		s.goRole = u.goRoleAt(key.Address())
		u.sites[key] = s
	}
	f.Trampoline = s.isTrampoline
	if s.isContextStart {
		f.Interrupted = true // PC-1 is in another function
	}
	return s
}

// step returns the caller of a frame.
func (u *Unwinder) step(here *Frame, s *site) (Frame, error) {
	switch {
	case s.isTrampoline:
		return u.stepBySignalFrame(here)
	case s.isContextStart, s.goRole == goOutermost:
		return Frame{}, errOutermost
	case here.Interrupted && !u.process.IsCode(here.PC):
		return u.stepFromBadJump(here)
	case s.goRole != notGo && s.rules != nil:
		return u.stepInGo(here, s)
	}
	if s.rules != nil {
		// An inferred frame may lack a register that the rules need.
		if caller, err := u.stepByRules(here, s.rules); !errors.Is(err, errUnknownRegister) {
			return caller, err
		}
	}
	if u.isStartUpCode(here.Position) {
		return Frame{}, errOutermost
	}
	if caller, ok := u.stepByWalk(here); ok {
		return caller, nil
	}
	return u.stepByScan(here)
}

// progress counts a thread's steps, so that a damaged stack cannot go on for ever.
type progress struct{ steps, switches int }

// checkStep counts a step, and returns why its result cannot be believed, or nil.
func (u *Unwinder) checkStep(here, caller *Frame, counted *progress) error {
	from, to := u.leastSP(here), u.leastSP(caller)
	counted.steps++
	if to <= from {
		counted.switches++
	}
	switch {
	case !caller.Interrupted && !u.isReturnTarget(caller.PC):
		return fmt.Errorf("bad return address %#x (the stack may have been overwritten)", caller.PC)
	case counted.switches > mostSwitches || (caller.PC == here.PC && caller.Interrupted == here.Interrupted && to == from):
		return errors.New("the frames go round in a circle (the stack may have been overwritten)")
	case counted.steps == mostFrames:
		return fmt.Errorf("more than %d frames", mostFrames)
	}
	return nil
}

func (u *Unwinder) readWord(address uint64) (uint64, error) {
	return target.ReadWord(u.process, u.processor, address)
}

// warnOnce keeps a missing file from being reported for each frame in it.
func (u *Unwinder) warnOnce(err error) {
	if message := err.Error(); !u.warned[message] {
		u.warned[message] = true
		u.log.Warn(err)
	}
}

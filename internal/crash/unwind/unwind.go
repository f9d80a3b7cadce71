// Package unwind lists the calls that a thread is inside of.
//
// Each step from a frame to its caller takes the best means that there is: the
// kernel's signal frame, then call frame information, then a walk of the
// function's instructions, and last a search of the stack for a return address.
// It reads memory and code, and looks up no names unless it must walk, so that
// a live process can be resumed before the slow work begins.
package unwind

import (
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
)

const (
	mostFrames   = 1 << 21 // as many as 32 MiB of stack can hold
	mostSwitches = 256     // steps that do not lead up the stack
)

// Frame is one call in progress, with all that was inlined into it.
type Frame struct {
	PC uint64
	// Interrupted says that PC is the next instruction to run, and not a return address.
	Interrupted bool
	// Trampoline says that this is the code that a signal handler returns to.
	Trampoline bool
	Evidence   Evidence
}

// Address returns an address inside the instruction that the frame is at.
func (f Frame) Address() uint64 {
	if f.Interrupted || f.Trampoline {
		return f.PC
	}
	return f.PC - 1
}

// Evidence is how a frame is known.
type Evidence uint8

// The kinds of evidence, strongest first.
const (
	Recorded   Evidence = iota // in the registers, or by call frame information
	Walked                     // from the instructions of the function that it called
	Scanned                    // its address was on the stack and follows a call: it may be stale, or not the nearest
	BeyondScan                 // as the caller of a frame that is no surer than Scanned
)

// Stack is the frames of a thread, innermost first.
type Stack struct {
	Frames []Frame
	// Stopped says why the last frame may not be the outermost. It is empty if it is.
	Stopped string
}

// Unwinder remembers what it learns of a process's code from one thread to the next.
type Unwinder struct {
	target  *target.Target
	machine *machine
	log     status.Log

	tables  map[*target.Module]*cfi.Table
	sites   map[Frame]*site
	program program
	walker  *frame.Walker
	reaches map[route]reach
}

// site is what the code says about the frames at one place.
type site struct {
	isTrampoline bool
	endsContext  bool
	fde          *cfi.FDE // nil if there is no call frame information
	row          cfi.Row
}

// New returns an Unwinder for a target that has not been resumed.
func New(t *target.Target, log status.Log) *Unwinder {
	u := &Unwinder{
		target: t, machine: machineFor(t.Machine), log: log,
		tables: map[*target.Module]*cfi.Table{}, sites: map[Frame]*site{}, reaches: map[route]reach{},
	}
	u.program = program{target: t, preserved: u.machine.Preserved}
	u.walker = frame.NewWalker(frame.Convention{Machine: u.machine.Machine}, u.program)
	return u
}

// errOutermost is the good end of a stack.
var errOutermost = errors.New("no caller")

// Stack unwinds a thread.
func (u *Unwinder) Stack(thread *target.Thread) Stack {
	if thread.Unread {
		return Stack{Stopped: "the thread is waiting inside the kernel, and did not stop"}
	}
	var frames []Frame
	here := state{Frame: Frame{PC: thread.PC, Interrupted: true}, values: thread.Registers, known: allRegisters}
	for switches := 0; ; {
		caller, err := u.step(&here)
		frames = append(frames, here.Frame)
		if err == nil {
			if caller.values[u.machine.sp] <= here.values[u.machine.sp] {
				switches++
			}
			err = u.checkCaller(&here, &caller, len(frames), switches)
		}
		switch {
		case errors.Is(err, errOutermost):
			return Stack{Frames: frames}
		case err != nil:
			return Stack{Frames: frames, Stopped: err.Error()}
		case here.Evidence >= Scanned && caller.Evidence != Scanned:
			caller.Evidence = BeyondScan
		}
		here = caller
		if !here.Interrupted {
			here.known &= u.machine.preserved
		}
	}
}

func (u *Unwinder) checkCaller(here, caller *state, frames, switches int) error {
	sp := u.machine.sp
	switch {
	case !caller.Interrupted && !u.isReturnTarget(caller.PC):
		return fmt.Errorf("bad return address %#x (the stack may have been overwritten)", caller.PC)
	case switches > mostSwitches || (caller.PC == here.PC && caller.values[sp] == here.values[sp]):
		return errors.New("the frames go round in a circle (the stack may have been overwritten)")
	case frames == mostFrames:
		return fmt.Errorf("more than %d frames", mostFrames)
	}
	return nil
}

// isReturnTarget allows for a call that ends its segment, and a trampoline that starts one.
func (u *Unwinder) isReturnTarget(pc uint64) bool {
	return u.target.IsCode(pc-1) || u.target.IsCode(pc)
}

// step returns the caller of a frame, and marks the frame if it is a trampoline.
func (u *Unwinder) step(here *state) (state, error) {
	s := u.siteOf(here.Frame)
	here.Trampoline = s.isTrampoline
	if here.Trampoline {
		return u.leaveSignalFrame(here)
	}
	if s.endsContext {
		here.Interrupted = true // no call came before it, so PC-1 is in another function
		return state{}, errOutermost
	}
	if here.Interrupted && !u.target.IsCode(here.PC) {
		return u.leaveBadJump(here)
	}
	if s.fde != nil {
		// An inferred frame may lack a register that the rules need.
		if caller, err := u.applyRow(here, s); !errors.Is(err, errUnknownRegister) {
			return caller, err
		}
	}
	return u.infer(here)
}

func (u *Unwinder) siteOf(f Frame) *site {
	f.Evidence = Recorded
	s := u.sites[f]
	if s != nil {
		return s
	}
	s = &site{isTrampoline: u.isTrampoline(f.PC), endsContext: u.endsContext(f.PC)}
	u.sites[f] = s
	m := u.target.ModuleAt(f.Address())
	if m == nil {
		return s
	}
	if fde := u.tableOf(m).Find(f.Address() - m.Bias); fde != nil {
		var err error
		s.row, err = fde.RowAt(f.Address() - m.Bias)
		if err != nil {
			u.log.Warn(err)
		} else {
			s.fde = fde
		}
	}
	return s
}

// tableOf returns an empty table for a module with no file, and warns of it once.
func (u *Unwinder) tableOf(m *target.Module) *cfi.Table {
	table := u.tables[m]
	if table != nil {
		return table
	}
	file, err := m.File()
	if err == nil {
		table, err = cfi.Read(file)
	}
	if err != nil {
		u.log.Warn(err)
		table = &cfi.Table{}
	}
	u.tables[m] = table
	return table
}

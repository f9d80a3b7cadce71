package target

import (
	"cmp"

	"github.com/innards-dev/innards/internal/program"
)

// Task is what an RTOS records of a thread, and what is known of the kernel's code around it.
type Task struct {
	// StackStart is the lowest address of its stack. It, or StackSize alone, is 0 if it is not known.
	StackStart, StackSize uint64
	// Free is how much of the stack still has its paint and is below the stack pointer, if it IsPainted.
	Free      uint64
	IsPainted bool
	// Overrun is how far its stack pointer is below StackStart, or is seen to have been. Free is then 0.
	Overrun uint64
	// StackPointer is the lowest that is known within its stack, or 0.
	StackPointer uint64
	// IsCaught says that the processor or the kernel has caught it overflowing.
	IsCaught bool
	// IsUnsure says that it was running, with a stack pointer that is not known and may be below the end of the paint.
	IsUnsure bool
	// IsTrampled says that another task or a handler may have overflowed into its stack, so that the mark may be that one's.
	IsTrampled bool
	// IsOverwritten says that the bottom of its stack has data that need not be its own.
	IsOverwritten bool
	// IsTopBroken says that the word above its stack, which the kernel checks, has lost its paint.
	IsTopBroken bool
	// IsDisputed says that only the stack pointer shows it to be running, and the kernel's current task is another, or none.
	IsDisputed bool
	// SecondStack, if not empty, is where its system calls run. IsOnSecondStack says that the kernel has noted it to be in one.
	SecondStack     program.Range
	IsOnSecondStack bool
	// Entry is the function that it was created with, or 0 if the kernel does not keep that.
	Entry uint64

	// IsSaved says that the thread does not have the board's registers, but those that the kernel kept.
	IsSaved bool
	// IsOffStack says that the stack pointer among those is above its stack, so that they may be another task's.
	IsOffStack bool
	// NoFrames, if not nil, says why the thread has no PC or Registers.
	NoFrames error
	// IsInCall says that the thread's PC is a return address.
	IsInCall bool
}

// IsSwitchedOut reports whether a thread is a task that does not have the board's registers.
func (t *Thread) IsSwitchedOut() bool { return t.Task != nil && t.Task.IsSaved }

// HasOverflowed reports whether there is any proof of that.
func (t *Task) HasOverflowed() bool { return t.IsCaught || t.Overrun > 0 }

// IsMarkInDoubt reports whether something other than the task may have left its mark.
func (t *Task) IsMarkInDoubt() bool { return t.IsTrampled || t.IsOverwritten }

// Catch notes that it was found overflowing, which tells nothing of how far it got. Without paint, its stack pointer is then its mark.
func (t *Task) Catch() {
	if !t.HasMark() && t.StackPointer != 0 {
		t.Free = t.StackPointer - t.StackStart
	}
	t.IsCaught = true
}

// HasMark reports whether Free is known.
func (t *Task) HasMark() bool {
	return t.IsPainted || t.Overrun > 0 || (t.IsCaught && t.StackPointer != 0)
}

// IsUsedUp reports whether no more paint is left than a small frame may have passed over.
func (t *Task) IsUsedUp() bool {
	const smallFrame = 32
	return t.HasMark() && t.Free < smallFrame
}

// IsLowerLimit reports whether there is a reason to think that the task has used more than its mark.
func (t *Task) IsLowerLimit() bool { return t.IsUsedUp() || t.IsCaught || (t.HasMark() && t.IsUnsure) }

// Used returns the high-water mark of the stack, if that is known. It is above the size if there is an Overrun.
func (t *Task) Used() (bytes uint64, isKnown bool) {
	if t == nil || !t.HasMark() || t.StackSize == 0 {
		return 0, false
	}
	return t.StackSize - t.Free + t.Overrun, true
}

// MarkTrampled marks the tasks whose stacks lie within some distance below that of one which has overflowed.
func (t *Target) MarkTrampled(culprit *Task, distance uint64) {
	const usual = 512 // bytes in use, of a stack whose size is not known
	for i := range t.Threads {
		if other := t.Threads[i].Task; distance > 0 && other != nil && other.StackStart != 0 && other.StackStart < culprit.StackStart {
			end := other.StackStart + cmp.Or(other.StackSize, other.Free+usual)
			other.IsTrampled = other.IsTrampled || culprit.StackStart < end+distance
		}
	}
}

// Context is the registers of code that will go on at PC.
type Context struct {
	PC        uint64
	Registers Registers
	Floats    *Floats // or nil
	// Status is the xPSR of a Cortex-M's interrupted frame, or 0 if that is not known.
	Status uint64
	// IsInCall says that PC is a return address, and IsInferred that it may be an instruction past one that faulted.
	IsInCall, IsInferred bool
	// IsResuming says that the kernel has already written mepc, so that mcause need not belong with it.
	IsResuming bool
	// Stored is the Kernel's record of what the inner handlers would write on their way out. It is handed back with the next frame.
	Stored any
}

// Kernel knows the code of an RTOS that keeps to no calling convention.
type Kernel interface {
	// IsSwitching reports whether a frame is in code that changes stacks. If so, Beneath gives the next frame.
	IsSwitching(pc uint64) bool
	// Beneath returns the code that such a frame has interrupted, or nil if there is none.
	Beneath(frame Context) (*Context, error)
	// CallerOfKernel returns the PC and stack pointer that a task made a system call with, if a frame is at the top of its
	// SecondStack. Otherwise it returns nil.
	CallerOfKernel(pc, sp uint64) (*Context, error)
}

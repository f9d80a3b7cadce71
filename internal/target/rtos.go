package target

// Task is what an RTOS records of a thread, and what is known of the kernel's code around it.
type Task struct {
	// StackStart is the lowest address of its stack. It, or StackSize alone, is 0 if it is not known.
	StackStart, StackSize uint64
	// Free is how much of the stack still has its paint and is below the stack pointer, if it IsPainted.
	Free      uint64
	IsPainted bool
	// Overrun is how far its stack pointer is below StackStart, or is seen to have been. Free is then 0.
	Overrun uint64
	// Entry is the function that it was created with, or 0 if the kernel does not keep that.
	Entry uint64

	// IsSaved says that the thread does not have the board's registers, but those that the kernel kept.
	IsSaved bool
	// NoFrames, if not nil, says why the thread has no PC or Registers.
	NoFrames error
	// IsInCall says that the thread's PC is a return address.
	IsInCall bool
}

// IsSwitchedOut reports whether a thread is a task that does not have the board's registers.
func (t *Thread) IsSwitchedOut() bool { return t.Task != nil && t.Task.IsSaved }

// Used returns the high-water mark of the stack, if that is known. It is above the size if there is an Overrun.
func (t *Task) Used() (bytes uint64, isKnown bool) {
	if t == nil || (!t.IsPainted && t.Overrun == 0) || t.StackSize == 0 {
		return 0, false
	}
	return t.StackSize - t.Free + t.Overrun, true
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
}

// Kernel knows the code of an RTOS that keeps to no calling convention.
type Kernel interface {
	// IsSwitching reports whether a frame is in code that changes stacks. If so, Beneath gives the next frame.
	IsSwitching(pc uint64) bool
	// Beneath returns the code that such a frame has interrupted, or nil if there is none.
	Beneath(frame Context) (*Context, error)
}

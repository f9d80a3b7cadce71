package unwind

// A stack's outermost frame usually has call frame information that says so. These are the ones that do not.

// longestStart is how far from the entry point code with no name is taken to be the start-up code.
const longestStart = 64

// isStartUpCode knows the code that a process or a musl thread starts in, which may have neither size nor name.
func (u *Unwinder) isStartUpCode(p Position) bool {
	if p.Interrupted {
		return false
	}
	if call := u.linux.ThreadStart; u.hasCodeAt(p.PC-uint64(len(call)), call) {
		return true
	}
	if s, isNamed := functionAt(u.process, p.Address()); isNamed {
		return s.Name == "_start" || s.Name == "__clone"
	}
	return p.Address()-u.process.Entry() < longestStart
}

// isContextStart knows the return address that glibc's makecontext plants under a coroutine.
func (u *Unwinder) isContextStart(pc uint64) bool {
	if !u.hasCodeAt(pc, u.linux.ContextStart) {
		return false
	}
	_, followsCall := u.callBefore(pc)
	return !followsCall
}

// hasNullFramePointer knows the mark that ABIs ask start-up code to leave. Other code
// may use that register for anything, so it counts only once no caller has been found.
func (u *Unwinder) hasNullFramePointer(f *Frame) bool {
	pointer, isKnown := f.Registers.Get(u.linux.FP)
	return isKnown && pointer == 0 && !f.Interrupted && u.isReadable(f.PC)
}

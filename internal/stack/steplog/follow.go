package steplog

import "slices"

// This file keeps a shadow stack beside the program's own. Each pair of steps is a call, a
// return, a move to another symbol, or nothing. For example, where g ends in a tail call to h:
//
//	pc      sp                          shadow stack, with bases   noted
//	f       1000                        f 1000
//	f+4      976   call g               f 1000                     f uses 24
//	g        976                        f 1000, g 976              f calls g at depth 24
//	g+8      976   jump h               f 1000, g 976
//	h        976                        f 1000, g 976, h 976       g jumps to h at depth 0
//	f+8      976   (the return address) f 1000
//
// A move into the middle of a symbol that is on the shadow stack resumes that frame, if the stack
// pointer has given up the calls above it. That covers longjmp, landing pads, the helpers of
// Thumb-1's switches, and the way back from a cold part. Any other move is noted as a jump,
// and it is left to the reader of the Observation to tell a tail call from shared code.

// frame is an entry of a shadow stack.
type frame struct {
	activation int
	routine    uint64
	base       uint64 // the stack pointer from which its depths count
	returnTo   uint64 // 0 unless it was called
}

// thread is the program, a task, or a running exception handler.
type thread struct {
	frames []frame
	last   step
	// localCall is the last call that stayed inside its routine, if the step after it is the last.
	localCall *step
}

func (t *thread) top() frame { return t.frames[len(t.frames)-1] }

// lastCalled returns the index of the frame that a return would end, or 0.
func (t *thread) lastCalled() int {
	i := len(t.frames) - 1
	for i > 0 && t.frames[i].returnTo == 0 {
		i--
	}
	return i
}

// follower builds an Observation from steps.
type follower struct {
	Observation
	routines  routines
	index     map[identity]int // into Activations
	running   *thread
	suspended []*thread // the latest last
}

// identity is what tells one Activation from another.
type identity struct {
	parent      int
	way         Way
	site, entry uint64
}

func newFollower(r routines, pushed uint64) *follower {
	return &follower{Observation: Observation{Names: map[uint64][]string{}, Pushed: pushed}, routines: r, index: map[identity]int{}}
}

func (f *follower) add(s step) {
	f.Steps++
	f.switchThreads(s)
	switch {
	case f.running == nil:
		f.running = &thread{}
		f.start(s)
	case s.pc != f.running.last.pc: // QEMU logs an instruction again if it was interrupted, or repeats
		f.move(s)
	}
	f.running.last = s
	top := f.running.top()
	a, depth := &f.Activations[top.activation], int64(top.base-s.sp)
	if depth > a.Deepest {
		a.Deepest, a.DeepestAt = depth, s.pc
	}
}

func (f *follower) move(s step) {
	t := f.running
	if t.localCall != nil && t.last.isThunk {
		t.last = *t.localCall
	}
	t.localCall = nil
	routine, called := f.routines.around(s.pc), t.lastCalled()
	staysInside := routine == t.top().routine
	isNext := s.pc == t.last.pc+t.last.length
	switch {
	case isNext && staysInside:
	case isNext:
		f.enter(FellInto, s, s.sp+f.Pushed)
	case t.last.isCall && staysInside && !f.routines.isEntry(s.pc):
		// A local subroutine, or a far branch of Thumb-1.
		t.localCall = new(t.last)
	case t.last.isCall:
		f.enter(Called, s, t.last.sp)
	case called > 0 && s.pc == t.frames[called].returnTo && (!staysInside || s.sp >= t.frames[called].base):
		// A recursive function may also branch to its own return address, but then with its frame in place.
		t.frames = t.frames[:called]
	case !staysInside:
		f.jump(s, routine)
	}
}

// jump follows a move to another routine that is neither a call nor a plain return.
func (f *follower) jump(s step, routine uint64) {
	t := f.running
	isEntry, called := f.routines.isEntry(s.pc), t.lastCalled()
	if !isEntry && t.resume(routine, s.sp) {
		return
	}
	if called > 0 && s.sp > t.frames[called].base {
		f.start(s) // the stack was unwound or switched, to a place that was not seen before
		return
	}
	f.enter(Jumped, s, s.sp+f.Pushed)
	// A loop of tail calls goes on in the activation of its first round.
	top := t.top()
	round := slices.IndexFunc(t.frames[called:], func(earlier frame) bool {
		return earlier.base == top.base && f.Activations[earlier.activation].Entry == s.pc
	})
	t.frames = t.frames[:called+round+1]
}

// resume drops the frames above the innermost live one of a routine, and reports whether there is one.
func (t *thread) resume(routine, sp uint64) bool {
	unwinds := false
	for i, fr := range slices.Backward(t.frames) {
		if fr.routine == routine && (!unwinds || sp < fr.base) {
			t.frames = t.frames[:i+1]
			return true
		}
		if fr.returnTo != 0 {
			if sp < fr.base {
				return false
			}
			unwinds = true
		}
	}
	return false
}

// start pushes an activation that has no caller.
func (f *follower) start(s step) {
	if f.Steps > 1 && !f.routines.isEntry(s.pc) {
		f.Lost++
	}
	activation := f.activation(identity{way: Started, entry: s.pc}, 0)
	f.running.frames = append(f.running.frames, frame{activation: activation, routine: f.routines.around(s.pc), base: s.sp})
}

// enter pushes an activation that the last instruction led to.
func (f *follower) enter(way Way, s step, base uint64) {
	t := f.running
	activation := f.activation(identity{t.top().activation, way, t.last.pc, s.pc}, int64(t.top().base-base))
	entered := frame{activation: activation, routine: f.routines.around(s.pc), base: base}
	if way == Called {
		entered.returnTo = t.last.pc + t.last.length
	}
	t.frames = append(t.frames, entered)
}

func (f *follower) activation(id identity, depth int64) int {
	i, known := f.index[id]
	if known {
		f.Activations[i].Depth = max(f.Activations[i].Depth, depth)
		return i
	}
	f.index[id] = len(f.Activations)
	f.Activations = append(f.Activations, Activation{
		Parent: id.parent, Way: id.way, Site: id.site, Entry: id.entry, IsNested: f.routines.isNested[id.entry], Depth: depth,
	})
	if f.routines.isEntry(id.entry) {
		f.Names[id.entry] = f.routines.names[id.entry]
	}
	return f.index[id]
}

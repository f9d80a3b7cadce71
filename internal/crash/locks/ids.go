package locks

import (
	"cmp"

	"github.com/innards-dev/innards/internal/target"
)

// tidOf returns the TID of the thread that the process knows by an ID, or 0. The two differ
// when a process in a PID namespace is seen from outside it, live or by a debugger's core.
func (h *Hangs) tidOf(recorded int) int {
	if recorded == 0 {
		return 0
	}
	if h.tids == nil {
		h.tids = h.readIDs()
	}
	return h.tids[recorded]
}

// readIDs takes a thread's TID for its ID only if no thread shows that they differ.
func (h *Hangs) readIDs() map[int]int {
	tids, differ := map[int]int{}, false
	var unknown []int
	for i := range h.target.Threads {
		thread := &h.target.Threads[i]
		id := thread.InnerTID
		if id == 0 {
			id = h.idInDescriptor(thread)
		}
		if id == 0 {
			unknown = append(unknown, thread.TID)
			continue
		}
		tids[id], differ = thread.TID, differ || id != thread.TID
	}
	for _, tid := range unknown {
		if !differ {
			tids[tid] = cmp.Or(tids[tid], tid)
		}
	}
	return tids
}

// idInDescriptor searches the C library's record of a thread, whose size varies. It is on
// the other side of the thread pointer from the thread's variables.
func (h *Hangs) idInDescriptor(thread *target.Thread) int {
	const largest = 2560
	p := h.target.Processor
	step := -p.WordSize
	if p.Linux.ThreadLocals.AreBelow {
		step = p.WordSize
	}
	for i := 0; thread.Pointer != 0 && i < largest/p.WordSize; i++ {
		if m := (memory{h.target, p, thread.Pointer}).at(i * step); isTID(m.uint32(0)) && (m.isGlibcThreadID() || m.isMuslThreadID()) {
			return int(m.uint32(0))
		}
	}
	return 0
}

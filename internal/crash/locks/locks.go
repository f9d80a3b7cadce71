// Package locks finds what each thread waits for, who holds that, and the cycles that those waits make.
//
// It needs neither symbols nor types. A thread that waits is in the futex call, whose arguments give the
// address of a word and the value that it saw there. Each kind of lock of glibc and musl waits with its
// own operation and value, on a word at its own place:
//
//	futex(0x4040, FUTEX_WAIT_PRIVATE, 2)      glibc's mutex waits like this, on its first word
//	0x4040: 2, 0, 102, 1, 0, 0, 0, 0, 0, 0    locked, count, owner, users, kind, spins, and two links
//
// So this thread waits for thread 102. Every field must fit, and the call must come from the C library.
// Any other wait, such as for a condition or a semaphore, is left out.
package locks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// Kind is what is waited for.
type Kind string

// The kinds. A Join waits for its Owner to end.
const (
	Mutex  Kind = "mutex"
	RWLock Kind = "rwlock"
	Join   Kind = "join"
)

// Wait is what one thread waits for.
type Wait struct {
	Kind   Kind
	Lock   uint64 // 0 for a Join, and for a refused mutex that was not found
	Symbol string // that holds the Lock, with any offset
	Owner  int    // a thread's TID, or 0 if none is proven
	// Absent is the ID that the lock records, if no thread has that: its owner has ended, or is in another process.
	Absent  int
	IsTimed bool
	// IsRefused says that the kernel would not let the thread wait, so that any Lock is inferred; see refused.go.
	IsRefused bool

	recorded int    // the owner, as the process knows it
	caller   uint64 // code that must be the C library's for the wait to be believed, or 0
}

// Hangs is the waits of a process.
type Hangs struct {
	Waits map[int]*Wait // by TID
	// Deadlocks are the cycles of waits that have no time limit. Each starts at its least TID, and each thread in it waits for the next.
	Deadlocks [][]int

	target *target.Target
	tids   map[int]int // by the IDs that the process knows; nil until they are needed
}

// Read looks at a process that has not been resumed. Finish must follow.
func Read(t *target.Target, unwinder *unwind.Unwinder) *Hangs {
	h := &Hangs{Waits: map[int]*Wait{}, target: t}
	if t.Board != nil {
		return h
	}
	parked := map[*target.Thread]*Wait{}
	for i := range t.Threads {
		thread := &t.Threads[i]
		call, isInCall := t.SystemCallOf(thread)
		f, isWaiting := futexOf(call, t.Processor)
		if !isInCall || !isWaiting {
			continue
		}
		f.memory = memory{t, t.Processor, t.StripTag(f.address)}
		if w := f.recognize(); w != nil {
			w.IsTimed, w.Owner = f.isTimed, h.tidOf(w.recorded)
			if w.Owner == 0 {
				w.Absent = w.recorded
			}
			if !f.inheritsPriority { // for which the kernel itself vouches
				w.caller = thread.PC
			}
			h.Waits[thread.TID] = w
		} else if caller := f.parker(thread, unwinder); caller != 0 {
			parked[thread] = &Wait{Kind: Mutex, IsTimed: f.isTimed, IsRefused: true, caller: caller}
		}
	}
	h.addRefused(parked)
	return h
}

// Finish does what needs symbols and no memory, and finds the deadlocks.
func (h *Hangs) Finish() {
	for tid, w := range h.Waits {
		if w.caller != 0 && !h.isFromLibrary(w) {
			delete(h.Waits, tid)
		} else {
			w.Symbol = h.symbolAt(w.Lock)
		}
	}
	h.Deadlocks = cycles(h.Waits)
}

func isCLibrary(m *target.Module) bool {
	return slices.ContainsFunc([]string{"libc.so", "libc-2.", "libc.musl", "ld-musl", "libpthread"}, func(name string) bool { return strings.HasPrefix(m.Name, name) })
}

// hasCLibrary reports whether that is a module of its own.
func (h *Hangs) hasCLibrary() bool { return slices.ContainsFunc(h.target.Modules, isCLibrary) }

// isFromLibrary tells the C library's waits from those that a program makes itself, on memory that happens to look like a lock.
func (h *Hangs) isFromLibrary(w *Wait) bool {
	m := h.target.ModuleAt(w.caller)
	if m == nil {
		return false
	}
	var name string
	if p, err := m.Program(); err == nil {
		symbols, _ := p.Symbols() // whoever names the frames reports any damage
		function, _ := symbols.CodeAt(w.caller - m.Bias)
		name = function.Name
	}
	switch {
	case isCLibrary(m):
		return symname.Unversioned(name) != "syscall"
	case h.hasCLibrary():
		return false
	case w.IsRefused:
		return strings.Contains(name, "pthread_mutex")
	}
	// In a static program. musl makes the calls that could be cancelled in sccp.
	return name == "" || name == "sccp" || strings.HasPrefix(name, "__") || strings.HasPrefix(name, "pthread_")
}

func (h *Hangs) symbolAt(address uint64) string {
	p, bias, _ := h.target.ProgramAt(address)
	if p == nil {
		return ""
	}
	symbols, _ := p.Symbols()
	s := symbols.Objects().Around(address - bias)
	if s == nil {
		return ""
	}
	name := symname.Source(s.Name, false)
	if offset := address - bias - s.Address; offset > 0 {
		name += fmt.Sprintf("+%#x", offset)
	}
	return name
}

// cycles follows the owners from each thread, until it meets one that this walk or an earlier one has met.
func cycles(waits map[int]*Wait) (found [][]int) {
	isMet := map[int]bool{}
	for tid := range waits {
		var path []int
		for ; !isMet[tid] && waits[tid] != nil && !waits[tid].IsTimed; tid = waits[tid].Owner {
			isMet[tid], path = true, append(path, tid)
		}
		if start := slices.Index(path, tid); start >= 0 {
			cycle := path[start:]
			least := slices.Index(cycle, slices.Min(cycle))
			found = append(found, slices.Concat(cycle[least:], cycle[:least]))
		}
	}
	slices.SortFunc(found, slices.Compare)
	return found
}

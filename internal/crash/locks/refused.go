package locks

import (
	"debug/elf"
	"maps"

	"github.com/innards-dev/innards/internal/crash/unwind"
	"github.com/innards-dev/innards/internal/target"
)

// The kernel refuses a wait for a priority-inheriting mutex if it would close a cycle, or if the owner has
// ended. The C library then parks the thread on a word of its own stack, and forgets the mutex. But the
// kernel has marked that as waited for:
//
//	a: held by 101, marked      102 waits for it
//	b: held by 102, marked      no thread waits for it, and 101 is parked
//
// So 101 asked for b. Such a mutex is looked for among the program's variables, beside
// the other mutexes, and at the pointers on the thread's stack.

// parker returns the code in whose frame the word is, if the thread may be parked, or else 0.
func (f futex) parker(thread *target.Thread, unwinder *unwind.Unwinder) (code uint64) {
	const reach, deepest = 512, 8
	spNumber := f.processor.Linux.SP
	if sp, _ := thread.Registers.Get(spNumber); f.inheritsPriority || f.expected != 0 || f.base-sp > reach || f.uint32(0) != 0 {
		return 0
	}
	depth := 0
	for frame, err := range unwinder.Frames(thread) {
		sp, isKnown := frame.Registers.Get(spNumber)
		if err != nil || !isKnown || depth == deepest {
			break
		}
		if sp > f.base {
			return code
		}
		code = frame.Address()
		depth++
	}
	return 0
}

func (h *Hangs) addRefused(parked map[*target.Thread]*Wait) {
	isDynamic := h.hasCLibrary()
	inferred := map[int]*Wait{}
	for thread, w := range parked {
		if m := h.target.ModuleAt(w.caller); m != nil && (isCLibrary(m) || !isDynamic) {
			w.Lock, w.Owner = h.refusedMutex(thread)
			inferred[thread.TID] = w
		}
	}
	maps.Copy(h.Waits, inferred)
}

// refusedMutex returns zeros unless just one mutex explains why a thread is parked.
func (h *Hangs) refusedMutex(thread *target.Thread) (lock uint64, owner int) {
	isAwaited, isInTheWay := map[uint64]bool{}, false
	for _, w := range h.Waits {
		isAwaited[w.Lock], isInTheWay = true, isInTheWay || w.Owner == thread.TID
	}
	count := 0
	for start, word := range h.inheritingMutexesNear(thread) {
		switch holder := h.tidOf(ownerIn(word)); {
		case holder == 0: // its owner has ended, which would explain it too
			return 0, 0
		case holder == thread.TID && !isInTheWay,
			holder != thread.TID && word&hasWaiters != 0 && !isAwaited[start] && h.leadsTo(holder, thread.TID):
			lock, owner = start, holder
			count++
		}
	}
	if count != 1 {
		return 0, 0
	}
	return lock, owner
}

// leadsTo reports whether a thread waits for another, perhaps by way of others.
func (h *Hangs) leadsTo(from, to int) bool {
	for steps := 0; from != to && h.Waits[from] != nil && steps < len(h.Waits); steps++ {
		from = h.Waits[from].Owner
	}
	return from == to
}

// inheritingMutexesNear returns the futex words of the held ones that it finds, by their mutexes' addresses.
func (h *Hangs) inheritingMutexesNear(thread *target.Thread) map[uint64]uint32 {
	const near, mostData, stackWords = 4096, 1 << 20, 256
	t, found := h.target, map[uint64]uint32{}
	search := func(start, size uint64) {
		data := make([]byte, size)
		data = data[:target.ReadPrefix(t, data, start)]
		for at := 0; at+4 <= len(data); at += 4 {
			if word := t.Processor.Order.Uint32(data[at:]); h.tidOf(ownerIn(word)) != 0 || (word&hasWaiters != 0 && ownerIn(word) != 0) {
				if mutex, isFound := (memory{t, t.Processor, start}).at(at).inheritingMutexAround(); isFound {
					found[mutex] = word
				}
			}
		}
	}
	if p, bias, _ := t.ProgramAt(t.Entry()); p != nil {
		for s := range p.File.SegmentsOfType(elf.PT_LOAD) {
			if s.Flags&elf.PF_W != 0 {
				search((s.Address+bias)&^3, min(s.MemorySize, mostData))
			}
		}
	}
	for _, w := range h.Waits {
		if w.Owner == thread.TID && w.Lock != 0 {
			search(w.Lock&^(near-1)-near, near)
			search(w.Lock&^(near-1), 2*near)
		}
	}
	sp, _ := thread.Registers.Get(t.Processor.Linux.SP)
	for i := range stackWords {
		search(memory{t, t.Processor, sp}.word(i)&^3, 8)
	}
	return found
}

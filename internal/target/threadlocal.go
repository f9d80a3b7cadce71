package target

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/symname"
)

// Each thread has a block for each module with thread-local variables. The ABI puts the program's next to the thread
// pointer. For a library, the loader picks a number, which indexes the thread's table of blocks, the DTV:
//
//	thread pointer -> control block -> DTV[2] -> the block of the second such module
//
// musl numbers the modules in the order of its list, and never unloads one. glibc reuses numbers, fills the table only
// when a thread first needs a block, and leaves it empty for a block beside the program's. Where it keeps all that
// is told by symbols that it exports for debuggers.

// ThreadLocal returns the address of a thread's own copy of what is at an offset in a module's thread-local storage.
func (t *Target) ThreadLocal(thread *Thread, m *Module, offset uint64) (uint64, error) {
	switch {
	case thread.Pointer == 0:
		return 0, fmt.Errorf("the thread pointer of thread %d is not known", thread.TID)
	case m.headers == nil || m.headers.SegmentOfType(elf.PT_TLS) == nil:
		return 0, fmt.Errorf("%s has no thread-local storage", m.Name)
	case m == t.Program:
		return t.programsBlock(thread) + offset, nil
	}
	find := t.blockInMusl
	if t.LoadThreadLayout() {
		find = t.blockInGlibc
	}
	block, err := find(thread, m)
	return block + offset, err
}

// programsBlock keeps the segment's address and the block's equal modulo their alignment.
func (t *Target) programsBlock(thread *Thread) uint64 {
	segment, layout := t.Program.headers.SegmentOfType(elf.PT_TLS), t.Processor.Linux.ThreadLocals
	mask := max(segment.Align, 1) - 1
	if layout.AreBelow {
		return thread.Pointer - segment.MemorySize - (-(segment.Address + segment.MemorySize) & mask)
	}
	return thread.Pointer + layout.Gap + ((segment.Address - layout.Gap) & mask)
}

// glibcLayout is where glibc's loader keeps what it knows of thread-local storage.
type glibcLayout struct {
	slots        uint64 // the address of the pointer to its list of numbered modules
	staticOffset uint64 // in a link_map, of the distance of the module's block from the thread pointer
}

// LoadThreadLayout reads the symbols that ThreadLocal may need, once, and reports whether they are glibc's.
func (t *Target) LoadThreadLayout() bool {
	t.glibcRead.Do(func() {
		global := t.systemSymbol("_rtld_global")
		slots, hasSlots := t.offsetForDebuggers("rtld_global__dl_tls_dtv_slotinfo_list")
		static, hasStatic := t.offsetForDebuggers("link_map_l_tls_offset")
		if global != 0 && hasSlots && hasStatic {
			t.glibc = &glibcLayout{global + slots, static}
		}
	})
	return t.glibc != nil
}

// systemSymbol returns the address of a variable of the loader or the C library, or 0.
func (t *Target) systemSymbol(name string) uint64 {
	for _, m := range t.Modules {
		isNamed := func(prefix string) bool { return strings.HasPrefix(m.Name, prefix) }
		if !slices.ContainsFunc([]string{"ld-", "ld.", "ld64.", "libc.", "libc-", "libpthread"}, isNamed) {
			continue
		}
		p, err := m.Program()
		if err != nil {
			continue
		}
		symbols, _ := p.Symbols() // those that could be read will do
		for _, s := range symbols.Objects() {
			if symname.Unversioned(s.Name) == name {
				return s.Address + m.Bias
			}
		}
	}
	return 0
}

// offsetForDebuggers reads the last of the three numbers that describe a member: its width, count and offset.
func (t *Target) offsetForDebuggers(member string) (offset uint64, isKnown bool) {
	var description [12]byte
	address := t.systemSymbol("_thread_db_" + member)
	if address == 0 || t.ReadMemory(description[:], address) != nil {
		return 0, false
	}
	return uint64(t.Processor.Order.Uint32(description[8:])), true
}

func (t *Target) blockInGlibc(thread *Thread, m *Module) (uint64, error) {
	number, generation, link := t.slotOf(m)
	if link == 0 {
		return 0, fmt.Errorf("the loader's record of the thread-local storage of %s cannot be read", m.Name)
	}
	layout, bits := t.Processor.Linux.ThreadLocals, 8*t.Processor.WordSize
	if distance := binio.SignExtend(t.wordAt(link+t.glibc.staticOffset, 0), bits); distance > 0 && layout.AreBelow {
		return thread.Pointer - uint64(distance), nil
	} else if distance > 0 {
		return thread.Pointer + uint64(distance), nil
	}
	table, err := ReadWord(t, t.Processor, thread.Pointer+uint64(layout.GlibcTable))
	if err != nil {
		return 0, err
	}
	// An entry has two words. The first is the table's generation, and an older table may have an unloaded module's block.
	block := t.wordAt(table, 2*number)
	if t.wordAt(table, 0) < generation || block == 0 || binio.SignExtend(block, bits) == -1 {
		return 0, fmt.Errorf("thread %d has not used the thread-local variables of %s, and has no copy of them", thread.TID, m.Name)
	}
	return block, nil
}

// slotOf searches a list of arrays. Each has a length, a link, and for each number a generation and a link_map.
func (t *Target) slotOf(m *Module) (number, generation, link uint64) {
	for part := t.wordAt(t.glibc.slots, 0); part != 0 && number < mostLinked; part = t.wordAt(part, 1) {
		for i := range min(max(t.wordAt(part, 0), 1), mostLinked) {
			if link := t.wordAt(part, 3+2*i); link != 0 && m.holds(t.wordAt(link, dynamicWord)) {
				return number, t.wordAt(part, 2+2*i), link
			}
			number++
		}
	}
	return 0, 0, 0
}

func (t *Target) blockInMusl(thread *Thread, m *Module) (uint64, error) {
	loader := t.ModuleAt(t.auxv[auxLoader])
	if loader == nil || t.Program == nil || t.Program.headers == nil || (loader.Name != "libc.so" && !strings.Contains(loader.Name, "musl")) {
		return 0, errors.New("the C library does not say where a library's thread-local variables are (its file is missing, or has no _thread_db symbols)")
	}
	var number uint64
	for link := range t.links() {
		listed := t.ModuleAt(t.wordAt(link, dynamicWord))
		if listed != nil && listed.headers == nil {
			break
		}
		if listed != nil && listed.headers.SegmentOfType(elf.PT_TLS) != nil {
			number++
		}
		if listed == m {
			table, err := ReadWord(t, t.Processor, thread.Pointer+uint64(t.Processor.Linux.ThreadLocals.MuslTable))
			if err != nil {
				return 0, err
			}
			return ReadWord(t, t.Processor, table+number*uint64(t.Processor.WordSize))
		}
	}
	return 0, fmt.Errorf("the loader's list does not lead to %s", m.Name)
}

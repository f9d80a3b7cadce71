package target

import (
	"cmp"
	"debug/elf"
	"iter"

	"github.com/innards-dev/innards/internal/format/elffile"
)

const (
	mostLinked  = 1 << 14 // libraries in the loader's list, which may be damaged into a circle
	mostDynamic = 1 << 12 // entries of a dynamic section
	longestPath = 4096
)

// addLinkedModules adds what the mappings do not show: all modules in a core of qemu's, and those that
// have moved their code to huge pages. The auxiliary vector leads to the program, and that to the loader's list of libraries.
func (t *Target) addLinkedModules() {
	if (t.Program == nil && !t.addProgram()) || t.Program.headers == nil {
		return
	}
	for link := range t.links() {
		bias, dynamic := t.wordAt(link, biasWord), t.wordAt(link, dynamicWord)
		if dynamic != 0 && !t.IsInModule(dynamic) && bias != t.auxv[auxVDSO] {
			t.addLibrary(t.readPath(t.wordAt(link, nameWord)), bias, dynamic)
		}
	}
}

// The words of a struct link_map.
const biasWord, nameWord, dynamicWord, nextWord = 0, 1, 2, 3

// links yields the addresses of those in the loader's list. The program must have headers.
func (t *Target) links() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		const firstLink = 1 // a word of struct r_debug
		seen := map[uint64]bool{0: true}
		for link := t.wordAt(t.loaderState(t.Program), firstLink); !seen[link] && len(seen) < mostLinked && yield(link); link = t.wordAt(link, nextWord) {
			seen[link] = true
		}
	}
}

// recoverAuxv stands in for the notes that gcore writes last, and so loses first. Among
// the ELF headers in memory, the program's is at its fixed address or has the loader's list.
func (t *Target) recoverAuxv(c *core) map[uint64]uint64 {
	for _, s := range c.loads {
		var m Module
		if !t.readHead(&m, s.Address) {
			continue
		}
		isAtFixedAddress := m.headers.Type == elf.ET_EXEC && m.Bias == 0
		if isAtFixedAddress || t.loaderState(&m) != 0 {
			return map[uint64]uint64{auxProgramHeaders: s.Address + m.headers.SegmentTable.Offset, auxEntry: m.Bias + m.headers.Entry}
		}
	}
	return nil
}

func (t *Target) addProgram() bool {
	name := cmp.Or(t.readPath(t.auxv[auxProgramName]), "the program")
	m, entry, table := t.newModule(name), t.Entry(), t.auxv[auxProgramHeaders]
	t.Program = m
	if t.readHead(m, table&^(pageSize-1)) {
		t.takePathFromMappings(m)
	} else {
		m.fits = func(h *elffile.Headers) bool {
			start, _ := h.Extent()
			return uint64(len(h.Segments)) == t.auxv[auxHeaderCount] && entry-h.Entry == table-h.SegmentTable.Offset-start
		}
		h := m.headersOfFile()
		if h == nil {
			t.finder.log.Warn(m.err)
			t.Program = nil
			return false
		}
		m.place(h, entry-h.Entry)
	}
	t.add(m)
	return true
}

// loaderState returns the address of r_debug, which the loader leaves in the program alone, or 0.
func (t *Target) loaderState(m *Module) uint64 {
	dynamic := m.headers.SegmentOfType(elf.PT_DYNAMIC)
	if dynamic == nil {
		return 0
	}
	entrySize := 2 * uint64(t.Processor.WordSize) // a tag and its value
	for i := range min(dynamic.MemorySize/entrySize, mostDynamic) {
		entry := m.Bias + dynamic.Address + i*entrySize
		if elf.DynTag(t.wordAt(entry, 0)) == elf.DT_DEBUG {
			return t.wordAt(entry, 1)
		}
	}
	return 0
}

func (t *Target) addLibrary(path string, bias, dynamic uint64) {
	if path == "" {
		return
	}
	m := t.newModule(path)
	if t.readHead(m, bias) {
		t.takePathFromMappings(m)
	} else {
		m.Bias, m.Start, m.End = bias, bias, dynamic
		m.fits = func(h *elffile.Headers) bool {
			s := h.SegmentOfType(elf.PT_DYNAMIC)
			return s != nil && bias+s.Address == dynamic
		}
		if h := m.headersOfFile(); h != nil {
			m.place(h, bias)
		}
	}
	t.add(m)
}

// takePathFromMappings prefers the kernel's path for a module's data to the loader's, which may be relative or a link.
func (t *Target) takePathFromMappings(m *Module) {
	for s := range m.headers.SegmentsOfType(elf.PT_LOAD) {
		address := m.Bias + s.Address
		if found, ok := t.mappingAt(address); ok && s.Offset > 0 && found.offset+address-found.start == s.Offset {
			m.setPath(found.path)
			m.original = found.original
		}
	}
}

// readPath returns the string at an address, or "" if it cannot be read whole.
func (t *Target) readPath(address uint64) string {
	var path []byte
	var next [1]byte
	for i := range uint64(longestPath) {
		if t.ReadMemory(next[:], address+i) != nil {
			break
		}
		if next[0] == 0 {
			return string(path)
		}
		path = append(path, next[0])
	}
	return ""
}

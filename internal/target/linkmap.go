package target

import (
	"debug/elf"
	"encoding/binary"
)

const (
	mostLinked  = 1 << 14 // libraries in the loader's list, which may be damaged into a circle
	mostDynamic = 1 << 12 // entries of a dynamic section
	longestPath = 4096
)

// addLinkedModules is for a core that lists no files, as qemu's do not. The
// auxiliary vector leads to the program, and that to the loader's list of libraries.
func (t *Target) addLinkedModules() {
	if !t.addProgram() {
		return
	}
	seen := map[uint64]bool{0: true}
	link, _ := t.ReadWord(t.loaderState(t.Program) + 8)
	for !seen[link] && len(seen) < mostLinked {
		seen[link] = true
		var entry struct{ Bias, Name, Dynamic, Next uint64 }
		var data [32]byte
		if t.ReadMemory(data[:], link) != nil {
			return
		}
		_, _ = binary.Decode(data[:], binary.LittleEndian, &entry)
		if name := t.readPath(entry.Name); name != "" && t.ModuleAt(entry.Dynamic) == nil && entry.Bias != t.auxv[auxVDSO] {
			t.addLibrary(name, entry.Bias, entry.Dynamic)
		}
		link = entry.Next
	}
}

// recoverAuxv stands in for the notes that gcore writes last, and so loses first. Among
// the ELF headers in memory, the program's is at its fixed address or has the loader's list.
func (t *Target) recoverAuxv(c *core) map[uint64]uint64 {
	for _, s := range c.loads {
		var m Module
		if t.readHead(&m, s.address) && ((m.layout.kind == elf.ET_EXEC && m.Bias == 0) || t.loaderState(&m) != 0) {
			return map[uint64]uint64{auxProgramHeaders: s.address + m.layout.tableOffset, auxEntry: m.Bias + m.layout.entry}
		}
	}
	return nil
}

func (t *Target) addProgram() bool {
	name := t.readPath(t.auxv[auxProgramName])
	if name == "" {
		name = "the program"
	}
	m, entry, headers := t.newModule(name), t.Entry(), t.auxv[auxProgramHeaders]
	t.Program = m
	if !t.readHead(m, headers&^(pageSize-1)) {
		m.fits = func(l *layout) bool {
			start, _ := l.extent()
			return uint64(len(l.segments)) == t.auxv[auxHeaderCount] && entry-l.entry == headers-l.tableOffset-start
		}
		l := m.layoutOfFile()
		if l == nil {
			t.finder.log.Warn(m.err)
			t.Program = nil
			return false
		}
		m.place(l, entry-l.entry)
	}
	t.add(m)
	return true
}

// loaderState returns the address of r_debug, which the loader leaves in the program alone, or 0.
func (t *Target) loaderState(m *Module) uint64 {
	dynamic := m.layout.first(elf.PT_DYNAMIC)
	if dynamic == nil {
		return 0
	}
	for i := range min(dynamic.memorySize/16, mostDynamic) {
		at := m.Bias + dynamic.address + 16*i
		if tag, _ := t.ReadWord(at); elf.DynTag(tag) == elf.DT_DEBUG {
			state, _ := t.ReadWord(at + 8)
			return state
		}
	}
	return 0
}

func (t *Target) addLibrary(path string, bias, dynamic uint64) {
	m := t.newModule(path)
	if !t.readHead(m, bias) {
		m.Bias, m.Start, m.End = bias, bias, dynamic
		m.fits = func(l *layout) bool {
			s := l.first(elf.PT_DYNAMIC)
			return s != nil && bias+s.address == dynamic
		}
		if l := m.layoutOfFile(); l != nil {
			m.place(l, bias)
		}
	}
	t.add(m)
}

// readPath returns the string at an address, or "" if it cannot be read whole.
func (t *Target) readPath(address uint64) string {
	var path []byte
	for b := make([]byte, 1); len(path) < longestPath && t.ReadMemory(b, address+uint64(len(path))) == nil; path = append(path, b[0]) {
		if b[0] == 0 {
			return string(path)
		}
	}
	return ""
}

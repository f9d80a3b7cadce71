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
	for link := t.firstLink(); !seen[link] && len(seen) < mostLinked; {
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

// firstLink returns the address of the first link_map, or 0.
func (t *Target) firstLink() uint64 {
	dynamic := t.Program.layout.first(elf.PT_DYNAMIC)
	if dynamic == nil {
		return 0
	}
	for i := range min(dynamic.memorySize/16, mostDynamic) {
		at := t.Program.Bias + dynamic.address + 16*i
		if tag, _ := t.ReadWord(at); elf.DynTag(tag) == elf.DT_DEBUG {
			debug, _ := t.ReadWord(at + 8)
			link, _ := t.ReadWord(debug + 8)
			return link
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

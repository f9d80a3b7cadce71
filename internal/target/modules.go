package target

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const (
	vdsoName = "[vdso]"
	mostVDSO = 1 << 20 // bytes
)

func (t *Target) findModules() {
	if len(t.mappings) > 0 {
		t.addMappedModules()
	} else {
		t.addLinkedModules()
	}
	t.addVDSO()
	t.finder.warnOfUnused(t)
}

func (t *Target) add(m *Module) {
	i, _ := slices.BinarySearchFunc(t.Modules, m.Start, func(m *Module, start uint64) int { return cmp.Compare(m.Start, start) })
	t.Modules = slices.Insert(t.Modules, i, m)
}

// addMappedModules picks the loaded ELF files from among all that are mapped.
func (t *Target) addMappedModules() {
	for i, first := range t.mappings {
		if first.offset != 0 || t.ModuleAt(first.start) != nil {
			continue
		}
		m := t.newModule(first.path)
		m.original, m.Bias, m.Start, m.End = first.original, first.start, first.start, first.end
		for _, next := range t.mappings[i+1:] {
			if next.path != first.path || (next.offset == 0 && next.start != m.End) {
				break
			}
			m.End = next.end
		}
		isProgram := t.Entry()-m.Start < m.End-m.Start
		if isProgram {
			t.Program = m
		}
		if t.placeMapped(m, first) {
			t.add(m)
		} else if isProgram {
			t.Program = nil
		}
	}
}

// placeMapped reports whether a mapping starts a module.
func (t *Target) placeMapped(m *Module, first mapping) bool {
	fits := func(h *elffile.Headers) bool { return t.isLoadedAt(h, first) }
	if t.readHead(m, first.start) {
		return fits(m.headers)
	}
	if t.source.read(make([]byte, 1), first.start) > 0 || !t.hasCode(m) {
		return false
	}
	m.fits = fits
	if h := m.headersOfFile(); h != nil {
		start, _ := h.Extent()
		m.place(h, first.start-start)
	}
	return true
}

// hasCode tells a module whose first page is lost from a file of data.
func (t *Target) hasCode(m *Module) bool {
	for _, part := range t.mappingsFrom(m.Start) {
		if part.start >= m.End {
			break
		}
		if t.source.executable(part.start) {
			return true
		}
	}
	return m == t.Program
}

func (t *Target) mappingsFrom(address uint64) []mapping {
	return t.mappings[sort.Search(len(t.mappings), func(i int) bool { return t.mappings[i].end > address }):]
}

// isLoadedAt tells a file that was loaded from one that was mapped in one piece,
// to be read: only the first has its last segment at the right address.
func (t *Target) isLoadedAt(h *elffile.Headers, first mapping) bool {
	var last *elffile.Segment
	for s := range h.SegmentsOfType(elf.PT_LOAD) {
		if s.Size > 0 {
			last = s
		}
	}
	if last == nil {
		return false
	}
	start, _ := h.Extent()
	address := first.start + last.Address - start
	found := t.mappingsFrom(address)
	return len(found) > 0 && found[0].path == first.path && found[0].start <= address && found[0].offset+address-found[0].start == last.Offset
}

// readHead places a module by its headers in memory, if they are there.
func (t *Target) readHead(m *Module, address uint64) bool {
	head := make([]byte, pageSize)
	head = head[:t.source.read(head, address)]
	h, err := elffile.ParseHeaders(head)
	if err != nil || h.Target != t.Processor.Target || h.SegmentOfType(elf.PT_LOAD) == nil {
		return false
	}
	start, _ := h.Extent()
	m.place(h, address-start)
	m.head, m.BuildID = head, t.readBuildID(m)
	return true
}

func (t *Target) readBuildID(m *Module) []byte {
	data := make([]byte, pageSize)
	for s := range m.headers.SegmentsOfType(elf.PT_NOTE) {
		n := t.source.read(data[:min(s.Size, pageSize)], m.Bias+s.Address)
		if id := debugfile.BuildIDNote(t.reader(data[:n]), s.Align); id != nil {
			return bytes.Clone(id)
		}
	}
	return nil
}

// headersOfFile returns nil if the module has no usable file.
func (m *Module) headersOfFile() *elffile.Headers {
	f, err := m.lookUp()
	if err != nil {
		return nil
	}
	return &f.Headers
}

// addVDSO adds the kernel's library, which has no file but is whole in memory.
func (t *Target) addVDSO() {
	address, m := t.auxv[auxVDSO], t.newModule(vdsoName)
	if address == 0 || t.ModuleAt(address) != nil || !t.readHead(m, address) {
		return
	}
	size := max(m.headers.SegmentsEnd(), m.headers.SectionTable.End())
	image := make([]byte, binio.AlignUp(min(size, mostVDSO), pageSize))
	image = image[:t.source.read(image, address)]
	m.found.Do(func() { m.file, m.err = elffile.Parse(m.Name, image) })
	t.add(m)
}

package target

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const (
	vdsoName = "[vdso]"
	mostVDSO = 1 << 20 // bytes
)

func (t *Target) findModules() {
	t.addMappedModules()
	t.addLinkedModules()
	t.addVDSO()
	t.finder.warnOfUnused(t)
}

func (t *Target) add(m *Module) {
	i, _ := slices.BinarySearchFunc(t.Modules, m.Start, func(m *Module, start uint64) int { return cmp.Compare(m.Start, start) })
	t.Modules = slices.Insert(t.Modules, i, m)
}

// addMappedModules picks the loaded ELF files from among all that are mapped.
func (t *Target) addMappedModules() {
	for i, r := range t.runs() {
		first := t.mappings[i]
		if first.offset != 0 || t.ModuleAt(first.start) != nil {
			continue
		}
		m := t.newModule(first.path)
		m.original, m.Bias, m.Start, m.End = first.original, first.start, first.start, r.end
		switch {
		case t.readHead(m, first.start):
			if t.isLoadedAt(m.headers, first) {
				t.add(m)
			}
		case t.source.read(make([]byte, 1), first.start) > 0: // so it is no ELF file
		case r.hasCode || m.holds(t.Entry()):
			m.fits = func(h *elffile.Headers) bool { return t.isLoadedAt(h, first) }
			t.addHeadless(m)
		}
	}
	t.Program = t.ModuleAt(t.Entry())
}

// addHeadless adds a module whose first page is lost, so that only its file can place it.
func (t *Target) addHeadless(m *Module) {
	if m.holds(t.Entry()) {
		t.Program = m // which decides the files that are meant for it
	}
	if h := m.headersOfFile(); h != nil {
		start, _ := h.Extent()
		m.place(h, m.Start-start)
	}
	t.add(m)
}

// run is the mappings of one file, from a given one on, that may be the segments of one module.
type run struct {
	end     uint64
	hasCode bool
}

// runs returns the run from each mapping. In a small file several segments map offset 0,
// with gaps between them if they are aligned for larger pages than those in use.
func (t *Target) runs() []run {
	const largestAlignment = 2 << 20
	runs := make([]run, len(t.mappings))
	for i, m := range slices.Backward(t.mappings) {
		runs[i] = run{m.end, t.source.executable(m.start)}
		if i+1 == len(runs) {
			continue
		}
		if next := t.mappings[i+1]; next.path == m.path && (next.offset != 0 || next.start-m.end <= largestAlignment) {
			runs[i] = run{runs[i+1].end, runs[i].hasCode || runs[i+1].hasCode}
		}
	}
	return runs
}

// mappingAt returns the part of a file that is mapped at an address.
func (t *Target) mappingAt(address uint64) (mapping, bool) {
	i := sort.Search(len(t.mappings), func(i int) bool { return t.mappings[i].end > address })
	if i == len(t.mappings) || t.mappings[i].start > address {
		return mapping{}, false
	}
	return t.mappings[i], true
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
	found, isMapped := t.mappingAt(address)
	return isMapped && found.path == first.path && found.offset+address-found.start == last.Offset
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
	m.head = head
	m.BuildID = t.readBuildID(m)
	return true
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

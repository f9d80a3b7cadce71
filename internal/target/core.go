package target

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

// core is the memory in a core file.
type core struct {
	file  *mapfile.File
	loads []elffile.Segment // by address
}

func (t *Target) openCore(path string) error {
	t.Name = path
	file, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	if IsCompressed(file.Data) {
		defer file.Close()
		inflated, err := inflateCore(file.Data)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return t.parseCore(inflated)
	}
	return t.parseCore(file)
}

// parseCore takes over the file, even if it fails.
func (t *Target) parseCore(file *mapfile.File) error {
	c := &core{file: file}
	t.source = c
	h, err := parseCoreHeaders(file.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	p, err := processorOfCore(h)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	t.setProcessor(p)
	return t.readSegments(c, h)
}

// readSegments finds the memory and the threads of a core.
func (t *Target) readSegments(c *core, h *elffile.Headers) error {
	t.Truncated = h.SegmentsEnd() > uint64(len(c.file.Data))
	for s := range h.SegmentsOfType(elf.PT_LOAD) {
		c.loads = append(c.loads, *s)
	}
	slices.SortStableFunc(c.loads, func(a, b elffile.Segment) int { return cmp.Compare(a.Address, b.Address) })
	if s := h.SegmentOfType(elf.PT_NOTE); s != nil {
		notes := c.contents(s)
		t.notesCut = uint64(len(notes)) < s.Size
		for note := range elffile.Notes(t.reader(notes), 4) {
			t.readNote(note)
		}
	}
	t.describeDumpedThreads(len(t.mappings) > 0 && h.SectionTable.Offset == 0)
	if t.Truncated && t.auxv == nil {
		t.auxv = t.recoverAuxv(c)
	}
	switch {
	case len(t.Threads) > 0, t.Truncated && t.auxv != nil:
		return nil
	case t.Truncated:
		return fmt.Errorf("%s: the core is truncated, at %d of %d bytes, and its list of threads is lost", t.Name, len(c.file.Data), h.SegmentsEnd())
	}
	return fmt.Errorf("%s: the core has no threads (it is damaged, or not from Linux)", t.Name)
}

// describeDumpedThreads gives the main thread its name, if the kernel wrote the core. gdb, whose cores have
// sections, and QEMU, whose cores list no files, record the name of the program in its place.
func (t *Target) describeDumpedThreads(isFromKernel bool) {
	for i := range t.Threads {
		thread := &t.Threads[i]
		if isFromKernel && thread.TID == t.PID {
			thread.Name = t.shortName
		}
		if thread.isInCall {
			thread.State = Sleeping
		}
	}
}

func parseCoreHeaders(data []byte) (*elffile.Headers, error) {
	h, err := elffile.ParseHeaders(data)
	if err != nil {
		return nil, err
	}
	if h.Type != elf.ET_CORE {
		return nil, errors.New("not a core file (a program goes after -e)")
	}
	return h, nil
}

// processorOfCore refuses the processors whose registers are not known.
func processorOfCore(h *elffile.Headers) (*arch.Processor, error) {
	p := arch.For(h.Machine, h.Target)
	switch {
	case p.Linux != nil:
		return p, nil
	case h.WordSize != 8 || h.Order != binio.Little:
		return nil, errors.New("it is not 64-bit little-endian, and " + supported)
	}
	return nil, fmt.Errorf("it is for %v, and %s", h.Machine, supported)
}

// contents returns what the file still holds of a segment.
func (c *core) contents(s *elffile.Segment) []byte {
	size := uint64(len(c.file.Data))
	return c.file.Data[min(s.Offset, size):min(s.End(), size)]
}

func (c *core) loadAt(address uint64) *elffile.Segment {
	i := sort.Search(len(c.loads), func(i int) bool { return c.loads[i].Address > address })
	if i == 0 || !c.loads[i-1].Holds(address) {
		return nil
	}
	return &c.loads[i-1]
}

func (c *core) read(b []byte, address uint64) int {
	s := c.loadAt(address)
	if s == nil {
		return 0
	}
	contents := c.contents(s)
	return copy(b, contents[min(address-s.Address, uint64(len(contents))):])
}

func (c *core) absence(address uint64) error {
	switch s := c.loadAt(address); {
	case s == nil:
		return ErrNotMapped
	case address-s.Address < s.Size:
		return ErrTruncated
	}
	return ErrNotDumped
}

func (c *core) executable(address uint64) bool {
	s := c.loadAt(address)
	return s != nil && s.Flags&elf.PF_X != 0
}

func (c *core) resume() {}

func (c *core) close() { c.file.Close() }

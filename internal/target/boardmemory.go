package target

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/target/dump"
)

// boardMemory is a microcontroller's memory: what was dumped, and then the constants of its ELF file.
type boardMemory struct {
	file      *elffile.File
	sections  []*elffile.Section // those that take up memory
	constants []*elffile.Section // those of them that the firmware does not change
	blocks    []dump.Block       // may overlap, and the first counts
	mapped    []*mapfile.File
}

func newBoardMemory(file *elffile.File) *boardMemory {
	m := &boardMemory{file: file}
	for i := range file.Sections {
		s := &file.Sections[i]
		if !s.Loaded() || s.Size == 0 {
			continue
		}
		m.sections = append(m.sections, s)
		if s.InFile() && isConstant(s) {
			m.constants = append(m.constants, s)
		}
	}
	return m
}

// isConstant goes by sections, as a segment of firmware often has both code and variables. One table of
// constructors makes a whole section of flash writable, so the usual names count too.
func isConstant(s *elffile.Section) bool {
	isTable := slices.Contains([]elf.SectionType{elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY}, s.Type)
	return s.Flags&elf.SHF_WRITE == 0 || isTable || strings.HasSuffix(s.Name, "rodata")
}

func sectionAt(sections []*elffile.Section, address uint64) *elffile.Section {
	for _, s := range sections {
		if address-s.Address < s.Size {
			return s
		}
	}
	return nil
}

func (m *boardMemory) extent() (start, end uint64) {
	start = ^uint64(0)
	for _, s := range m.sections {
		start, end = min(start, s.Address), max(end, s.Address+s.Size)
	}
	return min(start, end), end
}

// open maps a file until close.
func (m *boardMemory) open(path string) ([]byte, error) {
	file, err := mapfile.Open(path)
	if err != nil {
		return nil, err
	}
	m.mapped = append(m.mapped, file)
	return file.Data, nil
}

// readDumped reads from the blocks alone. With 0 it also returns how much of b lies before the next block.
func (m *boardMemory) readDumped(b []byte, address uint64) (n, gap int) {
	for _, block := range m.blocks {
		if offset := address - block.Address; offset < uint64(len(block.Data)) {
			return copy(b, block.Data[offset:]), 0
		}
		if block.Address > address && len(block.Data) > 0 {
			b = b[:min(uint64(len(b)), block.Address-address)]
		}
	}
	return 0, len(b)
}

func (m *boardMemory) read(b []byte, address uint64) int {
	n, gap := m.readDumped(b, address)
	if n > 0 {
		return n
	}
	if s := sectionAt(m.constants, address); s != nil {
		return copy(b[:gap], m.file.Raw(s)[address-s.Address:])
	}
	return 0
}

// errNotInDump is a board's ErrNotDumped.
type errNotInDump struct{}

func (errNotInDump) Error() string        { return "not in the dump" }
func (errNotInDump) Is(target error) bool { return errors.Is(target, ErrNotDumped) }

func (m *boardMemory) absence(address uint64) error {
	for _, block := range m.blocks {
		if address-block.Address < uint64(len(block.Data))+block.Lost {
			return ErrTruncated
		}
	}
	return errNotInDump{}
}

func (m *boardMemory) executable(address uint64) bool {
	s := sectionAt(m.sections, address)
	return s != nil && s.Flags&elf.SHF_EXECINSTR != 0
}

func (m *boardMemory) resume() {}

func (m *boardMemory) close() {
	for _, file := range m.mapped {
		file.Close()
	}
}

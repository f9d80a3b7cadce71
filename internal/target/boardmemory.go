package target

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/target/dump"
	"github.com/innards-dev/innards/internal/target/remote"
)

// boardMemory is a microcontroller's memory: what was dumped, then what a server reads, and then the constants of its ELF file.
type boardMemory struct {
	file           *elffile.File
	sections       []*elffile.Section // those that take up memory
	constants      []*elffile.Section // those of them that the firmware does not change
	blocks         []dump.Block       // may overlap, and the first counts
	mapped         []*mapfile.File
	remote         *remoteMemory // or nil
	functionAround func(address uint64) *program.Symbol
	// isFlashHidden says that the board shows nothing but blanks for its constants.
	isFlashHidden bool
}

func newBoardMemory(file *elffile.File) *boardMemory {
	m := &boardMemory{file: file}
	for i := range file.Sections {
		s := &file.Sections[i]
		if !s.Loaded() || s.Size == 0 || (s.Flags&elf.SHF_TLS != 0 && !s.InFile()) {
			continue
		}
		m.sections = append(m.sections, s)
		if s.InFile() && isConstant(file, s) {
			m.constants = append(m.constants, s)
		}
	}
	return m
}

// isConstant goes by sections, as a segment of firmware often has both code and variables. One table of
// constructors makes a whole section of flash writable, so the usual names count too.
func isConstant(f *elffile.File, s *elffile.Section) bool {
	isTable := slices.Contains([]elf.SectionType{elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY}, s.Type)
	return !f.IsWritable(s) || isTable || strings.HasSuffix(s.Name, "rodata")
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

// openCore is open for a file that may be compressed.
func (m *boardMemory) openCore(path string) ([]byte, error) {
	data, err := m.open(path)
	if err != nil || !IsCompressed(data) {
		return data, err
	}
	file, err := inflateCore(data)
	if err != nil {
		return nil, mapfile.Named(path, err)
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

// readBoard is readDumped with the server's memory too.
func (m *boardMemory) readBoard(b []byte, address uint64) (n, gap int) {
	n, gap = m.readDumped(b, address)
	if n > 0 || m.remote == nil {
		return n, gap
	}
	if n := m.remote.read(b[:gap], address); n > 0 {
		return n, 0
	}
	return 0, gap
}

func (m *boardMemory) read(b []byte, address uint64) int {
	s, gap := sectionAt(m.constants, address), len(b)
	if s == nil || !m.isFlashHidden {
		var n int
		n, gap = m.readBoard(b, address)
		if n > 0 {
			return n
		}
	}
	if s != nil {
		return copy(b[:gap], m.file.Raw(s)[address-s.Address:])
	}
	return m.readCopiedCode(b[:gap], address)
}

// readCopiedCode takes from the file a function that is kept among the variables.
func (m *boardMemory) readCopiedCode(b []byte, address uint64) int {
	s := sectionAt(m.sections, address)
	if s == nil || !s.InFile() || m.functionAround == nil {
		return 0
	}
	f, data := m.functionAround(address), m.file.Raw(s)
	if f == nil || address-s.Address >= uint64(len(data)) {
		return 0
	}
	return copy(b[:min(uint64(len(b)), f.Address+f.Size-address)], data[address-s.Address:])
}

// absenceError is one of the causes of ReadMemory, in the words for a board.
type absenceError struct {
	text  string
	cause error
}

func (e absenceError) Error() string { return e.text }
func (e absenceError) Unwrap() error { return e.cause }

func (m *boardMemory) absence(address uint64) error {
	if m.remote != nil {
		return cmp.Or[error](m.remote.Err(), absenceError{remote.ErrRefused.Error(), ErrNotMapped})
	}
	for _, block := range m.blocks {
		if address-block.Address < uint64(len(block.Data))+block.Lost {
			return absenceError{"past the end of the truncated dump", ErrTruncated}
		}
	}
	return absenceError{"not in the dump", ErrNotDumped}
}

func (m *boardMemory) executable(address uint64) bool {
	s := sectionAt(m.sections, address)
	return s != nil && s.Flags&elf.SHF_EXECINSTR != 0
}

func (m *boardMemory) resume() {}

func (m *boardMemory) close() {
	if m.remote != nil {
		m.remote.Close()
	}
	for _, file := range m.mapped {
		file.Close()
	}
}

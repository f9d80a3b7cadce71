package code

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
)

// image is the file's memory as the program sees it, once it is loaded at the address of its link.
type image struct {
	order     binio.Order
	word      int
	codeBit   uint64
	sections  []section       // by address
	low, high uint64          // around all the sections
	movable   bool            // so an address is never a plain number
	hosted    bool            // an operating system loads it, so nothing is near address 0, and its variables start as the file says
	allocated []frame.Range   // the sections with and without bytes in the file, sorted
	stored    []frame.Range   // what should be constant but is seen to change, sorted
	rom       map[uint64]bool // the addresses outside the file that its symbols name
	relocated
}

type section struct {
	*elffile.Section
	data []byte
	life life
}

// life is when a section can change.
type life uint8

const (
	changing life = iota
	sealed        // until the program has started: RELRO
	fixed
)

func (s *section) end() uint64 { return s.Address + s.Size }

func (s *section) isCode() bool { return s.Flags&elf.SHF_EXECINSTR != 0 }

func (s *section) isStubs() bool {
	return s.isCode() && (s.Name == ".iplt" || s.Name == ".plt" || strings.HasPrefix(s.Name, ".plt."))
}

func (s *section) isGOT() bool {
	return strings.HasPrefix(s.Name, ".got") || strings.HasPrefix(s.Name, ".igot")
}

// isArray reports whether the section is one table of functions, which needs no symbol.
func (s *section) isArray() bool {
	return s.Type == elf.SHT_INIT_ARRAY || s.Type == elf.SHT_FINI_ARRAY || s.Type == elf.SHT_PREINIT_ARRAY
}

func newImage(f *elffile.File, codeBit uint64) (*image, error) {
	m := &image{order: f.Order, word: f.WordSize, codeBit: codeBit, movable: f.Type == elf.ET_DYN}
	m.hosted = f.SectionOfType(elf.SHT_DYNAMIC) != nil || f.Section(".note.ABI-tag") != nil
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Loaded() && s.Size > 0 {
			m.allocated = append(m.allocated, frame.Range{Start: s.Address, End: s.Address + s.Size})
		}
		if s.Loaded() && s.InFile() && s.Size > 0 && s.Flags&elf.SHF_COMPRESSED == 0 {
			if s.Address+s.Size < s.Address {
				return nil, f.Errorf("section %s runs past the end of memory", s.Name)
			}
			m.sections = append(m.sections, section{Section: s, data: f.Raw(s)})
		}
	}
	slices.SortStableFunc(m.sections, func(a, b section) int { return cmp.Compare(a.Address, b.Address) })
	for i := range m.sections {
		s := &m.sections[i]
		if i > 0 && s.Address < m.sections[i-1].end() && (s.isCode() || m.sections[i-1].isCode()) {
			return nil, f.Errorf("sections %s and %s share addresses, and overlays are not followed (use --source compiler)",
				m.sections[i-1].Name, s.Name)
		}
		s.life = s.lifeOf()
		m.high = max(m.high, s.end())
	}
	if len(m.sections) == 0 {
		return nil, f.Errorf("no section is loaded")
	}
	m.low, m.allocated = m.sections[0].Address, merged(m.allocated)
	return m, m.relocate(f)
}

func (s *section) lifeOf() life {
	switch {
	case s.Flags&elf.SHF_WRITE == 0:
		return fixed
	case s.isGOT(), s.isArray(), strings.HasPrefix(s.Name, ".data.rel.ro"):
		return sealed
	}
	return changing
}

func (m *image) sectionAt(address uint64) *section {
	if address < m.low || address >= m.high {
		return nil
	}
	i := sort.Search(len(m.sections), func(i int) bool { return m.sections[i].Address > address }) - 1
	if s := &m.sections[i]; address < s.end() {
		return s
	}
	return nil
}

// TableEntry reads memory that does not change once the program has started.
func (m *image) TableEntry(address uint64, size int) (uint64, bool) {
	n, life := m.read(address, size)
	return n, life != changing
}

// Constant is TableEntry for a lone value. Start-up code also keeps variables in
// sealed memory, so only an address there is taken to be the one in the file.
func (m *image) Constant(address uint64, size int) (uint64, bool) {
	n, life := m.read(address, size)
	if life == sealed {
		return n, m.sectionAt(address).isGOT() || (size == m.word && n != 0 && (m.sectionAt(n) != nil || m.linkAt(n) != nil))
	}
	return n, life == fixed
}

func (m *image) read(address uint64, size int) (uint64, life) {
	s := m.sectionAt(address)
	if s == nil || s.life == changing || uint64(size) > s.end()-address || len(overlapping(m.stored, address, address+uint64(size))) > 0 {
		return 0, changing
	}
	return m.initial(s, address, size)
}

// initial is read for what a section holds when the program starts.
func (m *image) initial(s *section, address uint64, size int) (uint64, life) {
	if r := m.relocationAt(address, size); r != nil {
		if !r.known || r.address != address || size != m.word {
			return 0, changing
		}
		return r.value, s.life
	}
	return m.order.Uint(s.data[address-s.Address:][:size]), s.life
}

func (m *image) isConstant(address uint64) bool {
	s := m.sectionAt(address)
	return s != nil && s.life != changing
}

// Holds reports whether a number may be the address of code or of a constant.
func (m *image) Holds(n uint64, plain bool) bool {
	// Thumb code loads its addresses, or builds them from halves: a small immediate is only a number.
	if plain && (m.movable || (m.codeBit != 0 && n <= 0xffff)) {
		return false
	}
	s := m.sectionAt(n)
	if s == nil {
		return m.linkAt(n) != nil || m.rom[n]
	}
	return s.life != changing || s.isCode() || (!plain && n&m.codeBit != 0)
}

// IsStoredTo reports whether the program is seen to store at an address that should be constant.
func (m *image) IsStoredTo(address uint64) bool {
	return len(overlapping(m.stored, address, address+1)) > 0
}

// isOutside reports whether an address is of memory that the file says nothing of.
func (m *image) isOutside(address uint64) bool {
	const nullPages = 1 << 16
	return len(overlapping(m.allocated, address, address+1)) == 0 && m.linkAt(address) == nil && (!m.hosted || address >= nullPages)
}

// merged sorts ranges, and joins those that overlap.
func merged(ranges []frame.Range) (joined []frame.Range) {
	slices.SortFunc(ranges, func(a, b frame.Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

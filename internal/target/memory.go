package target

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/innards-dev/innards/internal/arch"
)

// pageSize is the smallest that Linux uses.
const pageSize = 0x1000

// Memory is the bytes of a stopped program, wherever they are kept.
type Memory interface {
	// ReadMemory fills all of b, or fails.
	ReadMemory(b []byte, address uint64) error
}

// The causes that an error of a Target's ReadMemory wraps.
var (
	ErrNotMapped = errors.New("not mapped")
	ErrNotDumped = errors.New("not in the core")
	ErrTruncated = errors.New("past the end of the truncated core")
)

// ReadWord reads a word of a processor's size and byte order. With an error it returns 0.
func ReadWord(m Memory, p *arch.Processor, address uint64) (uint64, error) {
	word := make([]byte, p.WordSize)
	if err := m.ReadMemory(word, address); err != nil {
		return 0, err
	}
	return p.Order.Uint(word), nil
}

// ReadPrefix fills as much of the start of b as can be read, and returns how much that is.
func ReadPrefix(m Memory, b []byte, address uint64) (n int) {
	for step := len(b); step > 0 && n < len(b); {
		step = min(step, len(b)-n)
		if m.ReadMemory(b[n:n+step], address+uint64(n)) == nil {
			n += step
		} else {
			step /= 2
		}
	}
	return n
}

// ReadMemory fills b. Code and constants that a core leaves out come from the
// modules' files; what the process could have written never does.
func (t *Target) ReadMemory(b []byte, address uint64) error {
	for len(b) > 0 {
		n := t.source.read(b, t.StripTag(address))
		if n == 0 {
			var err error
			n, err = t.readFromFile(b, t.StripTag(address))
			if err != nil {
				return fmt.Errorf("cannot read %#x: %w", address, err)
			}
		}
		b, address = b[n:], address+uint64(n)
	}
	return nil
}

func (t *Target) readFromFile(b []byte, address uint64) (int, error) {
	m := t.ModuleAt(address)
	if m == nil || t.Board != nil {
		return 0, t.source.absence(address)
	}
	constant, err := m.constant(address)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%w, and %s is not available", ErrNotDumped, m.Name)
	case len(constant) == 0 || t.mayHaveChanged(m, address):
		return 0, t.source.absence(address)
	}
	// The source may hold the next page, which then comes first.
	return copy(b, constant[:min(uint64(len(constant)), pageSize-address%pageSize)]), nil
}

// mayHaveChanged reports whether the process shows signs of having written to constants that the core lacks.
//
// A page that was written is dumped unless it is marked MADV_DONTDUMP, and that mark makes a mapping of its own:
//
//	one mapping      rrrrrrrr     untouched
//	three            rrr D rr     the middle one is in the core, which explains the cuts
//	three            rrr r rr     nothing explains them, and any of the three may be the marked one
func (t *Target) mayHaveChanged(m *Module, address uint64) bool {
	c, isCore := t.source.(*core)
	if !isCore || m.holdsCodeAt(address) {
		return false
	}
	if load := c.loadAt(address); load != nil && load.Flags&elf.PF_W != 0 {
		return true
	}
	own, isMapped := t.mappingAt(address)
	segment := m.headers.SegmentAt(address - m.Bias)
	isUnexplained := func(beside uint64) bool {
		load := c.loadAt(beside)
		return segment.Holds(beside-m.Bias) && (load == nil || beside-load.Address >= load.Size)
	}
	return isMapped && (isUnexplained(own.start-1) || isUnexplained(own.end))
}

// wordAt reads one of an array of words, or gives 0 if it cannot.
func (t *Target) wordAt(array, index uint64) uint64 {
	word, _ := ReadWord(t, t.Processor, array+index*uint64(t.Processor.WordSize))
	return word
}

// IsCode reports whether the process could have run an instruction at an address.
func (t *Target) IsCode(address uint64) bool {
	if m := t.ModuleAt(address); m != nil && m.headers != nil && t.Board == nil {
		s := m.headers.SegmentAt(address - m.Bias)
		return s != nil && s.Flags&elf.PF_X != 0
	}
	return t.source.executable(address)
}

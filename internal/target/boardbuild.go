package target

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/program"
)

// mostCompared is how much of a section is read from a server to be compared, since a probe is slow.
const mostCompared = 32 << 10

// checkHash compares the hash that ESP-IDF keeps of the whole ELF file.
func (t *Target) checkHash(name, prefix string) error {
	if prefix == "" {
		return nil
	}
	file := t.Program.file
	sum := sha256.Sum256(file.Data)
	if own := hex.EncodeToString(sum[:]); !strings.HasPrefix(own, prefix) {
		return file.Errorf("%s is from another build: the SHA-256 of its ELF file starts with %q, and this one's with %.16q", name, prefix, own)
	}
	t.Board.isProven = true
	return nil
}

// comparison is how the constants of the ELF file agree with the board's memory.
type comparison struct {
	hasCode, hasSameID bool
	isFilled           bool // some byte is neither all zeros nor all ones
	// These are the first difference in a function or the build ID, and the first elsewhere.
	decisive, other *uint64
}

// checkBuild fails if the board has other code than the ELF file. Tools patch checksums and settings into constants,
// so a difference in those only gives a warning.
func (t *Target) checkBuild(m *boardMemory) error {
	var c comparison
	for _, s := range m.constants {
		if s.Name != ".flash.appdesc" { // where ESP-IDF's tools put the file's hash
			t.compare(m, s, &c)
		}
	}
	switch log := t.finder.log; {
	case c.decisive == nil && c.other == nil:
		t.Board.isProven = t.Board.isProven || c.hasCode || c.hasSameID
		if !t.Board.isProven && t.hasStrayPointers(m) {
			t.Board.doubt = "its pointers to functions do not fit this file, which may be another build"
			log.Warnf(t.Name, "its pointers to functions do not fit %s, so it may be from another build", m.file.Name)
		}
	case !c.isFilled:
		m.isFlashHidden = true
		log.Warnf(t.Name, "its flash reads as blank, so it is taken from %s, which may be another build", m.file.Name)
	case c.decisive != nil && !c.hasSameID && !t.Board.isProven:
		return m.file.Errorf("%s is from another build: its memory differs from this file at %#x", t.Name, *c.decisive)
	default:
		t.Board.isProven = c.hasCode || c.hasSameID || t.Board.isProven
		if c.other == nil {
			c.other = c.decisive
		}
		log.Warnf(t.Name, "its memory differs from %s at %#x, so it was changed or is from another build", m.file.Name, *c.other)
	}
	return nil
}

func (t *Target) compare(m *boardMemory, s *elffile.Section, c *comparison) {
	step := uint64(remoteBlock)
	if m.remote != nil {
		step *= (s.Size + mostCompared - 1) / mostCompared
	}
	segment := m.file.SegmentAt(s.Address)
	isCopied := segment != nil && segment.LoadAddress != segment.Address // by start-up code, which may not have run
	isID, own, buffer := s.Name == ".note.gnu.build-id", m.file.Raw(s), make([]byte, remoteBlock)
	for offset := uint64(0); offset < uint64(len(own)); {
		address := s.Address + offset
		n, gap := m.readBoard(buffer[:min(uint64(len(own))-offset, remoteBlock-address%remoteBlock)], address)
		theirs, ours := buffer[:n], own[offset:][:n]
		c.hasCode = c.hasCode || (n > 0 && s.Flags&elf.SHF_EXECINSTR != 0)
		c.hasSameID = c.hasSameID || (isID && bytes.Equal(theirs, own))
		c.isFilled = c.isFilled || len(bytes.Trim(theirs, "\x00\xff")) > 0
		for i := 0; i < n && c.decisive == nil; i++ {
			if theirs[i] == ours[i] {
				continue
			}
			if at := address + uint64(i); isID || (!isCopied && t.functionAround(at) != nil) {
				c.decisive = &at
			} else if c.other == nil {
				c.other = &at
			}
		}
		offset += uint64(n+gap) + step - remoteBlock
	}
}

func (t *Target) functionAround(address uint64) *program.Symbol {
	symbols, _ := t.Program.load().Symbols() // those that could be read will do
	return symbols.Functions().Around(address)
}

// hasStrayPointers is the only test that RAM alone allows. It looks at the variables that start as pointers to
// functions, and reports whether most now point into the middle of one.
func (t *Target) hasStrayPointers(m *boardMemory) bool {
	const smallNumbers = 1 << 16 // which counters pass through too, so that one of them proves nothing
	p, votes := t.Processor, 0
	place := func(pointer uint64) (isInside, isStart bool) {
		address := pointer &^ p.CodeBit()
		if pointer&p.CodeBit() != p.CodeBit() || !m.executable(address) {
			return false, false
		}
		f := t.functionAround(address)
		return f != nil, f != nil && f.Address == address
	}
	now := make([]byte, p.WordSize)
	for _, s := range m.sections {
		if !s.InFile() || isConstant(m.file, s) {
			continue
		}
		for data, address := m.file.Raw(s), s.Address; len(data) >= len(now); data, address = data[len(now):], address+uint64(len(now)) {
			first := p.Order.Uint(data[:len(now)])
			if _, isStart := place(first); !isStart || first == 0 {
				continue
			}
			if n, _ := m.readDumped(now, address); n < len(now) {
				continue
			}
			switch isInside, isStart := place(p.Order.Uint(now)); {
			case isStart:
				votes -= 2
			case isInside && first < smallNumbers:
				votes++
			case isInside:
				votes += 2
			}
		}
	}
	return votes >= 2
}

package cfi

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

const (
	ehFrame    = ".eh_frame"
	debugFrame = ".debug_frame"
)

// section is .eh_frame or .debug_frame: a run of entries, each a CIE or an FDE.
type section struct {
	image *image
	name  string
	data  []byte
	base  uint64
}

func newSection(m *image, name string, data []byte) *section {
	return &section{m, name, data, m.baseOf(name)}
}

func (s *section) reader(from, to, addressSize int) pointerReader {
	return pointerReader{binio.Reader{Data: s.data[:to], Pos: from, Order: s.image.Order, Section: s.name}, s.image, s.base, addressSize}
}

// entry is a CIE or an FDE, read as far as they are alike.
type entry struct {
	pointerReader // of the rest
	offset        uint64
	isCIE         bool
	cie           uint64 // an FDE's CIE, as an offset in the section
}

// walk calls visit for each entry, until one is damaged.
func (s *section) walk(visit func(*entry)) error {
	all, e := s.reader(0, len(s.data), 0), &entry{}
	for all.Len() >= 4 && e.Err == nil {
		offset, idSize := all.Pos, 4
		length := uint64(all.Uint32())
		if length == math.MaxUint32 {
			length = all.Uint64()
			if s.name == debugFrame {
				idSize = 8
			}
		}
		from := all.Pos
		all.Bytes(length)
		if all.Err != nil {
			return binio.Errorf(s.name, uint64(offset), "an entry runs past the end of the section")
		}
		if length == 0 { // a terminator, which partial links leave in the middle
			continue
		}
		e.pointerReader, e.offset = s.reader(from, all.Pos, s.image.WordSize), uint64(offset)
		if id := e.Uint(idSize); s.name == ehFrame {
			e.isCIE, e.cie = id == 0, uint64(from)-id
		} else {
			e.isCIE, e.cie = id == math.MaxUint64>>(64-8*idSize), id
		}
		visit(e)
	}
	return e.Err
}

// addEntries adds the FDEs that lie in code. The CIEs are read first, since one may follow its FDEs.
func (t *Table) addEntries(s *section) error {
	cies, count := map[uint64]*CIE{}, 0
	damage := s.walk(func(e *entry) {
		if !e.isCIE {
			count++
			return
		}
		c := s.readCIE(e)
		if e.Err == nil {
			cies[e.offset] = c
		}
		if c.personality != 0 {
			t.Personalities = append(t.Personalities, c.personality)
		}
	})
	t.FDEs = slices.Grow(t.FDEs, count)
	return cmp.Or(damage, s.walk(func(e *entry) {
		switch c := cies[e.cie]; {
		case e.isCIE:
		case c == nil:
			e.Failf("an FDE names offset %#x, where there is no CIE", e.cie)
		case !c.isUnknown:
			if d, live := c.readFDE(e); live && e.Err == nil {
				t.FDEs = append(t.FDEs, d)
			}
		}
	}))
}

func (s *section) readCIE(e *entry) *CIE {
	c := &CIE{section: s, addressSize: e.addressSize, lsdaEncoding: omitted}
	version := e.Uint8()
	if version != 1 && version != 3 && version != 4 {
		c.isUnknown = true
		return c
	}
	augmentation, ancient := strings.CutPrefix(e.CString(), "eh")
	if ancient {
		e.Uint(e.addressSize)
	}
	if version == 4 {
		c.addressSize, c.segmentSize = int(e.Uint8()), uint64(e.Uint8())
		if c.addressSize == 0 || c.addressSize > 8 {
			e.Failf("addresses of %d bytes are %w", c.addressSize, binio.ErrUnsupported)
			return c
		}
		e.addressSize = c.addressSize
	}
	c.codeAlign, c.dataAlign = e.ULEB(), e.SLEB()
	if version == 1 {
		c.ReturnRegister = uint32(e.Uint8())
	} else {
		c.ReturnRegister = uint32(e.ULEB())
	}
	c.readAugmentation(e, augmentation)
	if !c.isUnknown {
		c.initial, c.initialErr = c.runInitial(e.Pos, len(e.Data))
	}
	return c
}

func (c *CIE) readAugmentation(e *entry, augmentation string) {
	var letters string
	var end uint64
	letters, c.augmented = strings.CutPrefix(augmentation, "z")
	if c.augmented {
		end = e.blockEnd()
	}
	for _, letter := range []byte(letters) {
		switch letter {
		case 'R':
			c.addressEncoding = encoding(e.Uint8())
		case 'L':
			c.lsdaEncoding = encoding(e.Uint8())
		case 'P':
			c.readPersonality(e)
		case 'S':
			c.Signal = true
		case 'B':
			c.KeyB = true
		case 'G':
			c.Tagged = true
		default:
			c.isUnknown = true // such as "armcc+", with which Arm's compiler gives the instructions other meanings
			return
		}
	}
	if c.augmented {
		e.Seek(end)
	}
}

// readPersonality leaves out a routine that is named through a pointer, since that is ordinary data.
func (c *CIE) readPersonality(e *entry) {
	switch how := encoding(e.Uint8()); {
	case how == omitted:
	case how&indirect != 0:
		e.number(how)
	default:
		address, _ := e.pointer(how, 0)
		c.personality = e.image.CodeAddress(address)
	}
}

// blockEnd reads the length of a block, and returns the offset just past it.
func (e *entry) blockEnd() uint64 {
	length := e.ULEB()
	if length > uint64(e.Len()) {
		e.Truncated()
	}
	return uint64(e.Pos) + length
}

// readFDE reports false for an FDE that describes no code of the file, such as one that a linker left at -1.
func (c *CIE) readFDE(e *entry) (FDE, bool) {
	e.addressSize = c.addressSize
	e.Bytes(c.segmentSize)
	start, null := e.pointer(c.addressEncoding, 0)
	d := FDE{CIE: c, Doubtful: null}
	d.Start = e.image.CodeAddress(start)
	d.End = d.Start + e.number(c.addressEncoding&formMask)
	if c.augmented {
		end := e.blockEnd()
		if c.lsdaEncoding != omitted && end > uint64(e.Pos) {
			d.LSDA, _ = e.pointer(c.lsdaEncoding, d.Start)
		}
		e.Seek(end)
	}
	d.from, d.to = e.Pos, len(e.Data)
	erased := null && c.addressEncoding&baseMask == basePC
	// The FDE of a signal trampoline starts one byte before its code.
	startsInCode := e.image.isCode(d.Start) || e.image.isCode(d.Start+1)
	return d, !erased && d.End > d.Start && startsInCode && e.image.isCode(d.End-1)
}

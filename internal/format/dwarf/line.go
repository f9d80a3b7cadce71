package dwarf

import (
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// Row says which source the code from Address up to the next row came from.
type Row struct {
	Address                           uint64
	File, Line, Column, Discriminator uint32
}

// EndOfSequence is the File of the row that marks the end of a run of code.
const EndOfSequence = ^uint32(0)

// LineProgram is one unit's table of lines. Its buffers serve the next unit too.
type LineProgram struct {
	Encoding
	// Openings has the first row of each sequence that AppendRows last gave, even if another took its place.
	Openings []Row

	folders []string
	files   []fileEntry

	code          binio.Reader
	step          uint64 // bytes in the shortest instruction
	lineBase      int8
	lineRange     uint8
	opcodeBase    uint8
	operandCounts []byte
}

// Load reads the header at an offset in the .debug_line section that belongs to u.
func (p *LineProgram) Load(section []byte, offset uint64, u *Unit) error {
	p.folders, p.files, p.code = p.folders[:0], p.files[:0], binio.Reader{}
	r := binio.Reader{Data: section, Order: u.sections.Order, Section: u.sections.label(".debug_line")}
	r.Seek(offset)
	length, offsetSize := readInitialLength(&r)
	start := r.Pos
	r.Bytes(length)
	if r.Err != nil {
		return r.Err
	}
	r.Data, r.Pos = section[:r.Pos], start
	version := r.Uint16()
	if version < 2 || version > 5 {
		r.Failf("line table version %d is not one of 2 to 5", version)
	}
	p.Encoding = Encoding{Version: uint8(version), AddressSize: u.AddressSize, OffsetSize: offsetSize}
	if version == 5 {
		r.Bytes(2) // the sizes of an address and of a segment
	}
	headerLength := r.Uint(int(offsetSize))
	code := r
	code.Bytes(headerLength)
	p.step = uint64(r.Uint8())
	if version >= 4 && r.Uint8() > 1 {
		r.Failf("line tables for VLIW machines are %w", binio.ErrUnsupported)
	}
	r.Uint8() // whether rows start as statements
	p.lineBase, p.lineRange, p.opcodeBase = int8(r.Uint8()), r.Uint8(), r.Uint8()
	if p.lineRange == 0 || p.opcodeBase == 0 || code.Err != nil {
		r.Failf("a damaged line table header")
	}
	p.operandCounts = r.Bytes(uint64(p.opcodeBase - 1))
	if version < 5 {
		p.readOldFiles(&r)
	} else {
		p.readEntries(&r, u.sections, func(e fileEntry) { p.folders = append(p.folders, e.name) })
		p.readEntries(&r, u.sections, func(e fileEntry) { p.files = append(p.files, e) })
	}
	if r.Err == nil {
		p.code = code
	}
	return r.Err
}

// The DW_LNS_ and DW_LNE_ codes that change a Row.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineSetColumn      = 5
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence      = 1
	lineSetAddress       = 2
	lineSetDiscriminator = 4
)

// AppendRows runs the program. Each sequence ends in an EndOfSequence row. Of
// the rows at one address only the last, which is the one that holds, is kept.
func (p *LineProgram) AppendRows(rows []Row) ([]Row, error) {
	r := p.code
	// Division would be the slowest part of a special opcode.
	var advance [256]struct{ address, line int16 }
	for op, address, line := int(p.opcodeBase), int16(0), int16(0); op < len(advance); op++ {
		advance[op].address, advance[op].line = address, int16(p.lineBase)+line
		line++
		if line == int16(p.lineRange) {
			address, line = address+1, 0
		}
	}
	const usualRowBytes = 8
	rows = slices.Grow(rows, r.Len()/usualRowBytes)
	p.Openings = p.Openings[:0]
	row := Row{File: 1, Line: 1}
	first := len(rows) // of the current sequence, which is dropped if it never ends
	for r.Pos < len(r.Data) {
		op := r.Data[r.Pos]
		r.Pos++
		// The cases that do not continue emit a row.
		switch {
		case op >= p.opcodeBase:
			row.Address += uint64(advance[op].address) * p.step
			row.Line += uint32(advance[op].line)
		case op == lineCopy:
		case op == lineSetColumn:
			row.Column = uint32(r.ULEB())
			continue
		case op == lineExtended && p.runExtended(&r, &row):
			row.File = EndOfSequence
		default:
			p.runStandard(op, &r, &row, uint64(advance[255].address))
			continue
		}
		if last := len(rows) - 1; last < first {
			rows, p.Openings = append(rows, row), append(p.Openings, row)
		} else if rows[last].Address == row.Address {
			rows[last] = row
		} else {
			rows = append(rows, row)
		}
		row.Discriminator = 0
		if row.File == EndOfSequence {
			row, first = Row{File: 1, Line: 1}, len(rows)
		}
	}
	return rows[:first], r.Err
}

func (p *LineProgram) runStandard(op uint8, r *binio.Reader, row *Row, longestAdvance uint64) {
	switch op {
	case lineExtended: // runExtended has read it
	case lineAdvancePC:
		row.Address += r.ULEB() * p.step
	case lineAdvanceLine:
		row.Line += uint32(r.SLEB())
	case lineSetFile:
		row.File = uint32(min(r.ULEB(), uint64(EndOfSequence-1)))
	case lineConstAddPC:
		row.Address += longestAdvance * p.step
	case lineFixedAdvancePC:
		row.Address += uint64(r.Uint16())
	default:
		for range p.operandCounts[op-1] {
			r.ULEB()
		}
	}
}

// runExtended reports whether the instruction ends a sequence.
func (p *LineProgram) runExtended(r *binio.Reader, row *Row) bool {
	body := r.Bytes(r.ULEB())
	switch {
	case len(body) == 0:
	case body[0] == lineSetAddress && len(body) <= 9:
		row.Address = r.Order.Uint(body[1:])
	case body[0] == lineSetDiscriminator:
		operand := binio.Reader{Data: body[1:]}
		row.Discriminator = uint32(operand.ULEB())
	}
	return len(body) > 0 && body[0] == lineEndSequence
}

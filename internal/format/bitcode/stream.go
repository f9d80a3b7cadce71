package bitcode

import "errors"

// The abbreviation IDs that every block has.
const (
	endBlock = iota
	enterBlock
	defineAbbreviation
	unabbreviated
	firstAbbreviation
)

// The encodings of an abbreviation's operand.
const (
	literal = iota
	fixed
	variable
	array
	char6
	blob
)

type operand struct{ encoding, value uint64 }

// mostKept is how many of a record's values are kept: enough for a path.
const mostKept = 4096

var errDamaged = errors.New("damaged LLVM bitcode")

// stream reads LLVM's bitstream. After a failure it gives zeros, which end every loop.
type stream struct {
	data   []byte
	at     uint64 // in bits
	failed bool
	values []uint64 // of the last record, its code first
}

func (s *stream) left() uint64 { return 8*uint64(len(s.data)) - s.at }

func (s *stream) require(holds bool) bool {
	s.failed = s.failed || !holds
	return !s.failed
}

func (s *stream) fixed(width uint64) (value uint64) {
	if !s.require(width <= min(64, s.left())) {
		return 0
	}
	for i := range width {
		value |= uint64(s.data[s.at/8]>>(s.at%8)&1) << i
		s.at++
	}
	return value
}

// variable reads chunks of a width, whose top bit says that more follow.
func (s *stream) variable(width uint64) (value uint64) {
	if width == 0 {
		return 0
	}
	more := uint64(1) << (width - 1)
	for shift := uint64(0); ; shift += width - 1 {
		chunk := s.fixed(width)
		value |= (chunk &^ more) << shift
		if chunk&more == 0 {
			return value
		}
	}
}

func (s *stream) align() { s.fixed(-s.at % 32) }

func (s *stream) skipBytes(count uint64) {
	if s.require(count <= s.left()/8) {
		s.at += 8 * count
	}
}

// enter reads what follows enterBlock.
func (s *stream) enter() (id, width, words uint64) {
	id, width = s.variable(8), s.variable(4)
	s.align()
	return id, width, s.fixed(32)
}

// block reads to the end of a block. It gives each record to use, and skips the inner blocks that read declines.
func (s *stream) block(width uint64, read func(id, width uint64) bool, use func(code uint64, values []uint64)) {
	var abbreviations [][]operand
	for !s.failed {
		s.values = s.values[:0]
		switch id := s.fixed(width); {
		case id == endBlock:
			s.align()
			return
		case id == enterBlock:
			if inner, width, words := s.enter(); read == nil || !read(inner, width) {
				s.skipBytes(4 * words)
			}
		case id == defineAbbreviation:
			abbreviations = append(abbreviations, s.abbreviation())
		case id == unabbreviated:
			s.keep(s.variable(6))
			s.list(operand{variable, 6})
		case s.require(id-firstAbbreviation < uint64(len(abbreviations))):
			s.record(abbreviations[id-firstAbbreviation])
		}
		if len(s.values) > 0 {
			use(s.values[0], s.values[1:])
		}
	}
}

func (s *stream) abbreviation() (operands []operand) {
	const mostOperands = 256
	for count := s.variable(5); count > 0 && s.require(count <= mostOperands); count-- {
		var o operand
		if isLiteral := s.fixed(1) != 0; isLiteral {
			o.value = s.variable(8)
		} else {
			o.encoding = s.fixed(3)
		}
		if o.encoding == fixed || o.encoding == variable {
			o.value = s.variable(5)
		}
		operands = append(operands, o)
	}
	return operands
}

func (s *stream) record(operands []operand) {
	for i, o := range operands {
		switch o.encoding {
		case array: // the last operand is that of its elements
			if s.require(i == len(operands)-2) {
				s.list(operands[i+1])
			}
			return
		case blob:
			size := s.variable(6)
			s.align()
			s.skipBytes(size)
			s.align()
		default:
			s.keep(s.scalar(o))
		}
	}
}

func (s *stream) list(element operand) {
	for count := s.variable(6); count > 0 && !s.failed; count-- {
		start := s.at
		s.keep(s.scalar(element))
		s.require(s.at > start)
	}
}

func (s *stream) scalar(o operand) uint64 {
	switch o.encoding {
	case fixed:
		return s.fixed(o.value)
	case variable:
		return s.variable(o.value)
	case char6:
		return uint64("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[s.fixed(6)])
	}
	s.require(o.encoding == literal)
	return o.value
}

func (s *stream) keep(value uint64) {
	if len(s.values) < mostKept {
		s.values = append(s.values, value)
	}
}

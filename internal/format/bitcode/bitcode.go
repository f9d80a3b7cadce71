// Package bitcode reads what an object of clang -flto says of itself, short of its code.
package bitcode

import "bytes"

const magic = "BC\xc0\xde"

// MagicSize is how many bytes Is needs.
const MagicSize = len(magic)

// Is reports whether data starts like LLVM bitcode.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Module is the outline of a translation unit.
type Module struct {
	Source   string // the path of its source file
	Defines  bool   // a function or a variable
	HasTypes bool   // it was compiled with -g, and not for lines alone
}

// The blocks and records that are read, and the places of their fields.
const (
	moduleBlock   = 8
	metadataBlock = 15

	variableRecord, initializerField     = 7, 4
	functionRecord, isPrototypeField     = 8, 4
	sourceRecord                         = 16
	compileUnitRecord, emissionKindField = 20, 8

	fullDebug = 1
)

// Read returns the outline of the first module in data.
func Read(data []byte) (Module, error) {
	const outermostWidth = 2
	var m Module
	s := &stream{data: data}
	s.skipBytes(uint64(len(magic)))
	for s.require(s.fixed(outermostWidth) == enterBlock) {
		id, width, words := s.enter()
		if id != moduleBlock {
			s.skipBytes(4 * words)
			continue
		}
		s.block(width, func(id, width uint64) bool {
			if id == metadataBlock {
				s.block(width, nil, m.noteMetadata)
				s.values = s.values[:0]
			}
			return id == metadataBlock
		}, m.note)
		break
	}
	if s.failed {
		return Module{}, errDamaged
	}
	return m, nil
}

func (m *Module) note(code uint64, values []uint64) {
	switch {
	case code == variableRecord && len(values) > initializerField:
		m.Defines = m.Defines || values[initializerField] != 0
	case code == functionRecord && len(values) > isPrototypeField:
		m.Defines = m.Defines || values[isPrototypeField] == 0
	case code == sourceRecord:
		text := make([]byte, len(values))
		for i, v := range values {
			text[i] = byte(v)
		}
		m.Source = string(text)
	}
}

func (m *Module) noteMetadata(code uint64, values []uint64) {
	if code == compileUnitRecord && len(values) > emissionKindField && values[emissionKindField] == fullDebug {
		m.HasTypes = true
	}
}

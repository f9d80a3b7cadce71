package export

import (
	"encoding/binary"
	"strings"
)

// message is an encoded protocol buffer. Each method appends a field.
type message []byte

// The wire types.
const (
	wireVarint = 0
	wireBytes  = 2
)

func (m message) varint(v uint64) message { return binary.AppendUvarint(m, v) }

func (m message) number(field, v uint64) message { return m.varint(field<<3 | wireVarint).varint(v) }

// nested appends a message, or the varints of a packed repeated field.
func (m message) nested(field uint64, inner message) message {
	return append(m.varint(field<<3|wireBytes).varint(uint64(len(inner))), inner...)
}

func (m message) text(field uint64, s string) message {
	return m.nested(field, message(strings.ToValidUTF8(s, "\uFFFD")))
}

// Package archive reads and rewrites static libraries: GNU's format, thin or
// not, and BSD's.
package archive

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

const (
	magic     = "!<arch>\n"
	thinMagic = "!<thin>\n"

	headerSize         = 60
	sizeStart, sizeEnd = 48, 58 // of the member's size, in the header

	longNamesName = "//"
	bsdIndexName  = "__.SYMDEF"
)

// MagicSize is how many bytes Is needs.
const MagicSize = len(magic)

// Member is one file in an archive.
type Member struct {
	Name string
	Data []byte // shares the archive's memory
	// Thin says that there is no Data, and Name is a path from the archive's folder.
	Thin bool
}

// Is reports whether data starts like an archive.
func Is(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix(data, []byte(thinMagic))
}

// Members returns the files in an archive, without its indexes.
func Members(data []byte) (members []Member, err error) {
	records, err := readRecords(data)
	for _, r := range records {
		if !r.isIndex {
			members = append(members, r.Member)
		}
	}
	return members, err
}

// record is a member, an index of symbols, or the table of long names.
type record struct {
	Member
	offset  uint64
	header  []byte // with BSD's long name
	isIndex bool
}

func readRecords(data []byte) (records []record, err error) {
	r := binio.Reader{Data: data, Section: "archive"}
	thin := string(r.Bytes(uint64(MagicSize))) == thinMagic
	var longNames string
	for r.Len() > 0 {
		offset, headerLength := uint64(r.Pos), uint64(headerSize)
		name, size := readHeader(&r)
		isIndex := name == "/" || name == "/SYM64/" || name == longNamesName
		m := Member{Name: name, Thin: thin && !isIndex}
		if !m.Thin {
			m.Data = r.Bytes(size)
			r.Bytes(min(size%2, uint64(r.Len())))
		}
		switch {
		case name == longNamesName:
			longNames = string(m.Data)
		case isIndex:
		case strings.HasPrefix(name, "#1/"): // BSD puts a long name before the contents
			length := min(number(&r, name[3:]), uint64(len(m.Data)))
			m.Name, m.Data = strings.TrimRight(string(m.Data[:length]), "\x00"), m.Data[length:]
			headerLength += length
		case strings.HasPrefix(name, "/"):
			start := number(&r, name[1:])
			if start >= uint64(len(longNames)) {
				r.Failf("a member's name is outside the table of names")
				break
			}
			m.Name, _, _ = strings.Cut(longNames[start:], "/\n")
		default:
			m.Name = strings.TrimSuffix(name, "/")
		}
		if r.Err != nil {
			break
		}
		records = append(records, record{m, offset, data[offset:][:headerLength], isIndex || strings.HasPrefix(m.Name, bsdIndexName)})
	}
	return records, r.Err
}

func readHeader(r *binio.Reader) (name string, size uint64) {
	header := string(r.Bytes(headerSize))
	if !strings.HasSuffix(header, "`\n") {
		r.Failf("a member's header is damaged")
		return "", 0
	}
	return strings.TrimRight(header[:16], " "), number(r, header[sizeStart:sizeEnd])
}

func number(r *binio.Reader, field string) uint64 {
	n, err := strconv.ParseUint(strings.TrimSpace(field), 10, 63)
	if err != nil {
		r.Failf("%q is not a number", field)
	}
	return n
}

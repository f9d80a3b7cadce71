package archive

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// Rewrite returns an archive whose members have new contents, which must define
// the same symbols as the old. All else is kept, and the index follows the
// members to their new places. A thin archive stays thin if keepThin is set,
// and then only records the new sizes.
func Rewrite(data []byte, contents [][]byte, keepThin bool) ([]byte, error) {
	records, err := readRecords(data)
	if err != nil {
		return nil, err
	}
	out := []byte(magic)
	if keepThin {
		copy(out, data)
	}
	moved := map[uint64]uint64{}
	for _, r := range records {
		moved[r.offset] = uint64(len(out))
		body := r.Data
		if !r.isIndex {
			body, contents = contents[0], contents[1:]
		}
		size := fmt.Sprintf("%-*d", sizeEnd-sizeStart, len(r.header)-headerSize+len(body))
		out = append(out, r.header...)
		copy(out[moved[r.offset]+sizeStart:][:sizeEnd-sizeStart], size)
		if !r.Thin || !keepThin {
			out = append(out, body...)
		}
		if len(out)%2 != 0 {
			out = append(out, '\n')
		}
	}
	for _, r := range records {
		if r.isIndex && r.Name != longNamesName {
			index := out[moved[r.offset]+uint64(len(r.header)):][:len(r.Data)]
			if err := moveIndex(r.Name, index, moved); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

// moveIndex corrects the members' offsets in a symbol index. GNU's is a count and then the
// offsets, big-endian. BSD's is a size in bytes and then pairs of a name and an offset.
func moveIndex(name string, index []byte, moved map[uint64]uint64) error {
	isBSD, width := strings.HasPrefix(name, bsdIndexName), 4
	if strings.Contains(name, "64") {
		width = 8
	}
	r := binio.Reader{Data: index, Order: binio.Big, Section: "archive index"}
	if isBSD {
		r.Order = binio.Little
	}
	count := r.Uint(width)
	if isBSD {
		count /= uint64(2 * width)
	}
	for ; count > 0 && r.Err == nil; count-- {
		if isBSD {
			r.Uint(width)
		}
		at := r.Pos
		offset, found := moved[r.Uint(width)]
		switch {
		case !found:
			r.Failf("a symbol is in no member")
		case width == 4 && offset>>32 != 0:
			r.Failf("a member would start beyond 4 GiB")
		default:
			w := binio.Writer{Order: r.Order}
			w.Uint(width, offset)
			copy(index[at:], w.Data)
		}
	}
	return r.Err
}

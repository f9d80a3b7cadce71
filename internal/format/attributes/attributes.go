// Package attributes reads build attributes: the sections .ARM.attributes and .riscv.attributes,
// in which a toolchain says what processor a file is for.
package attributes

import "github.com/innards-dev/innards/internal/binio"

const (
	version = 'A'
	tagFile = 1
)

// OfFile returns a reader of the tags and values that a vendor gives to the whole file.
// It is empty if there are none, or the section is damaged.
func OfFile(section []byte, vendor string) binio.Reader {
	r := binio.Reader{Data: section}
	if r.Uint8() != version {
		return binio.Reader{}
	}
	for r.Len() > 0 {
		scopes := sizedPart(&r, r.Pos)
		if scopes.CString() != vendor {
			continue
		}
		for scopes.Len() > 0 {
			start := scopes.Pos
			scope := scopes.ULEB()
			tags := sizedPart(&scopes, start)
			if scope == tagFile {
				return tags
			}
		}
	}
	return binio.Reader{}
}

// sizedPart reads a size that counts from start, and returns the rest of what it covers.
func sizedPart(r *binio.Reader, start int) binio.Reader {
	size := uint64(r.Uint32())
	return binio.Reader{Data: r.Bytes(size - uint64(r.Pos-start))}
}

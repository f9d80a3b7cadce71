// Package attributes reads build attributes: the sections .ARM.attributes, .riscv.attributes and .gnu.attributes,
// in which a toolchain says what processor a file is for.
package attributes

import "github.com/innards-dev/innards/internal/binio"

const (
	version = 'A'
	tagFile = 1
)

// OfFile returns a reader of the tags and values that a vendor gives to the whole file.
// It is empty if there are none, or the section is damaged.
func OfFile(section []byte, vendor string) binio.Reader { return ofFile(section, binio.Little, vendor) }

// Number returns the value of a numeric tag of the vendor "aeabi", "riscv" or "gnu", which is 0 if it is left out.
// It reports false if the vendor has no tags, or they are damaged.
func Number(section []byte, order binio.Order, vendor string, wanted uint64) (uint64, bool) {
	const armRawName, armName, compatibility = 4, 5, 32
	r := ofFile(section, order, vendor)
	hasTags := r.Len() > 0
	for r.Len() > 0 {
		switch tag := r.ULEB(); {
		case tag == wanted:
			value := r.ULEB()
			return value, r.Err == nil
		case tag == compatibility:
			r.ULEB()
			r.CString()
		case vendor == "aeabi" && (tag == armRawName || tag == armName), tag%2 == 1 && (vendor != "aeabi" || tag > compatibility):
			r.CString()
		default:
			r.ULEB()
		}
	}
	return 0, hasTags && r.Err == nil
}

func ofFile(section []byte, order binio.Order, vendor string) binio.Reader {
	r := binio.Reader{Data: section, Order: order}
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
	return binio.Reader{Data: r.Bytes(size - uint64(r.Pos-start)), Order: r.Order}
}

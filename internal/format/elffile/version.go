package elffile

import (
	"cmp"
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// Version is the version under which a library defines a dynamic symbol. The zero Version is none.
type Version struct {
	Name string
	// Hidden says that it is kept for programs that are linked already, and is not what a new link gets.
	Hidden bool
}

// String returns the suffix that nm prints: "@@V2" for the default version, and "@V1" for a hidden one.
func (v Version) String() string {
	switch {
	case v.Name == "":
		return ""
	case v.Hidden:
		return "@" + v.Name
	}
	return "@@" + v.Name
}

// Versions returns a Version for each entry of .dynsym, of which there are count.
func (f *File) Versions(count int) ([]Version, error) {
	const hidden = 0x8000
	versions := make([]Version, count)
	indexes, definitions := f.SectionOfType(elf.SHT_GNU_VERSYM), f.SectionOfType(elf.SHT_GNU_VERDEF)
	if indexes == nil || definitions == nil {
		return versions, nil
	}
	names, err := f.versionNames(definitions)
	r := f.Reader(indexes.Name, f.Raw(indexes))
	for i := range versions {
		index := r.Uint16()
		versions[i] = Version{names[index&^hidden], index&hidden != 0}
	}
	if err := cmp.Or(err, r.Err); err != nil {
		return nil, f.Errorf("%w", err)
	}
	return versions, nil
}

// versionNames leaves out the base version, which only repeats the library's name.
func (f *File) versionNames(definitions *Section) (map[uint16]string, error) {
	const baseFlag = 1
	names, r := map[uint16]string{}, f.Reader(definitions.Name, f.Raw(definitions))
	var texts []byte
	if linked := f.Linked(definitions); linked != nil {
		texts = f.Raw(linked)
	}
	for at := uint64(0); r.Err == nil; {
		r.Seek(at)
		r.Uint16() // the record's own version
		flags, index := r.Uint16(), r.Uint16()
		r.Bytes(6) // a count and a hash
		toName, toNext := r.Uint32(), r.Uint32()
		r.Seek(at + uint64(toName))
		name, ok := binio.StringAt(texts, uint64(r.Uint32()))
		if !ok {
			r.Failf("a version's name is outside the string table")
		} else if flags&baseFlag == 0 {
			names[index] = strings.Clone(name)
		}
		if toNext == 0 {
			break
		}
		at += uint64(toNext)
	}
	return names, r.Err
}

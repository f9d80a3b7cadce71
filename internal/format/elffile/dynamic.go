package elffile

import (
	"cmp"
	"debug/elf"

	"github.com/innards-dev/innards/internal/binio"
)

// DynamicNames returns the strings that the entries of the dynamic section with some tag name, such as DT_NEEDED.
func (f *File) DynamicNames(tag elf.DynTag) (names []string) {
	s := f.SectionOfType(elf.SHT_DYNAMIC)
	if s == nil || f.Linked(s) == nil {
		return nil
	}
	for r := f.Reader(s.Name, f.Raw(s)); r.Len() >= 2*f.WordSize; {
		found, value := elf.DynTag(r.Uint(f.WordSize)), r.Uint(f.WordSize)
		if name, ok := binio.StringAt(f.Raw(f.Linked(s)), value); ok && found == tag {
			names = append(names, name)
		}
	}
	return names
}

// Binding is the version under which a dynamic symbol is defined, or is asked for.
type Binding struct {
	Version
	// IsOldest says that it is the file's first version, which is what a reference with no version gets.
	IsOldest bool
}

// Bindings is Versions for the undefined symbols too.
func (f *File) Bindings(count int) ([]Binding, error) {
	const hidden, oldest = 0x8000, 2
	versions, err := f.Versions(count)
	if err != nil {
		return nil, err
	}
	bindings := make([]Binding, count)
	indexes := f.SectionOfType(elf.SHT_GNU_VERSYM)
	if indexes == nil {
		return bindings, nil
	}
	needed, err := f.neededVersions()
	r := f.Reader(indexes.Name, f.Raw(indexes))
	for i := range bindings {
		index := r.Uint16() &^ hidden
		bindings[i] = Binding{versions[i], index == oldest}
		bindings[i].Name = cmp.Or(versions[i].Name, needed[index])
	}
	if err := cmp.Or(err, r.Err); err != nil {
		return nil, f.Errorf("%w", err)
	}
	return bindings, nil
}

// neededVersions reads .gnu.version_r: a list of files, each with a list of versions.
func (f *File) neededVersions() (map[uint16]string, error) {
	s := f.SectionOfType(elf.SHT_GNU_VERNEED)
	if s == nil || f.Linked(s) == nil {
		return nil, nil
	}
	const recordSize = 16
	names, r, texts := map[uint16]string{}, f.Reader(s.Name, f.Raw(s)), f.Raw(f.Linked(s))
	records := s.Size / recordSize // lists that share records would take quadratic time
	for file, toFile := uint64(0), uint32(1); toFile != 0 && r.Err == nil; file += uint64(toFile) {
		r.Seek(file + 8) // past the record's own version, a count and the file's name
		version := file + uint64(r.Uint32())
		toFile = r.Uint32()
		for toVersion := uint32(1); toVersion != 0 && r.Err == nil; version += uint64(toVersion) {
			r.Seek(version + 6) // past a hash and flags
			index := r.Uint16()
			name, ok := binio.StringAt(texts, uint64(r.Uint32()))
			if !ok || records == 0 {
				r.Failf("damaged list of versions")
			}
			names[index], toVersion = name, r.Uint32()
			records--
		}
	}
	return names, r.Err
}

// EachRELR visits the addresses that a section of packed relative relocations lists. An even word is one. An odd word
// is a bitmap of the words that follow the last.
func (f *File) EachRELR(s *Section, visit func(address uint64)) {
	word := uint64(f.WordSize)
	var next uint64
	for r := f.Reader(s.Name, f.Raw(s)); r.Len() >= f.WordSize; {
		entry := r.Uint(f.WordSize)
		if entry&1 == 0 {
			visit(entry)
			next = entry + word
			continue
		}
		for bit := uint64(1); bit < 8*word; bit++ {
			if entry>>bit&1 != 0 {
				visit(next)
			}
			next += word
		}
	}
}

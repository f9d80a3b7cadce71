package elffile

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
)

// DebugSection returns the named section as a linker would have left it:
// inflated, joined with its namesakes from COMDAT groups, and relocated. It
// returns nil if there is none.
func (f *File) DebugSection(name string) ([]byte, error) {
	pieces, err := f.DebugPieces(name)
	if len(pieces) == 1 {
		return pieces[0], err
	}
	return slices.Concat(pieces...), err
}

// DebugPieces is DebugSection before the namesakes are joined.
func (f *File) DebugPieces(name string) ([][]byte, error) {
	var pieces [][]byte
	pieceOf := map[uint32]int{} // by section index
	// Many headers that name the same bytes would make a small file cost gigabytes.
	unclaimed := uint64(len(f.Data))
	claim := func(s *Section) error {
		if s.Size > unclaimed {
			return f.Errorf("damaged section table: the sections named %s overlap", s.Name)
		}
		unclaimed -= s.Size
		return nil
	}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.InFile() && s.PlainName() == name {
			if err := claim(s); err != nil {
				return nil, err
			}
			data, err := f.Contents(s)
			if err != nil {
				return nil, err
			}
			pieceOf[uint32(i)] = len(pieces)
			pieces = append(pieces, data)
		}
	}
	// A linked file may keep its relocations (--emit-relocs), but they are applied already.
	if f.Type != elf.ET_REL || pieces == nil {
		return pieces, nil
	}
	relocator := relocator{file: f}
	owned := make([]bool, len(pieces))
	for i := range f.Sections {
		relocations := &f.Sections[i]
		if !relocations.HoldsRelocations() {
			continue
		}
		piece, ok := pieceOf[relocations.Info]
		if !ok {
			continue
		}
		if err := claim(relocations); err != nil {
			return nil, err
		}
		if !owned[piece] {
			pieces[piece], owned[piece] = slices.Clone(pieces[piece]), true
		}
		if err := relocator.apply(relocations, pieces[piece]); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// firstBase keeps address zero free to mean "nowhere".
const firstBase = 0x10

// Base returns the address of a section. An object file has none, so its loaded
// sections are laid end to end, which gives each function and variable an
// address of its own; any other section counts from its first namesake.
func (f *File) Base(section int) uint64 {
	if f.Type != elf.ET_REL {
		return f.Sections[section].Address
	}
	f.placed.Do(f.placeSections)
	return f.bases[section]
}

// PlaceLike gives the sections of a separate debug file the addresses that they
// have in the object file that it describes, whose sections may since have been
// renumbered, added to or removed. It must come before any use of Base.
func (f *File) PlaceLike(object *File) {
	if f.Type != elf.ET_REL {
		return
	}
	f.placed.Do(func() {
		type likeness struct {
			name string
			size uint64
		}
		places, end := map[likeness][]uint64{}, uint64(0)
		for i := range object.Sections {
			if s := &object.Sections[i]; s.Loaded() {
				key := likeness{s.Name, s.Size}
				places[key], end = append(places[key], object.Base(i)), object.Base(i)+s.Size
			}
		}
		f.placeSections()
		for i := range f.Sections {
			s := &f.Sections[i]
			switch key := (likeness{s.Name, s.Size}); {
			case !s.Loaded():
			case len(places[key]) > 0:
				f.bases[i], places[key] = places[key][0], places[key][1:]
			default: // where no symbol of the object is
				f.bases[i] += end
			}
		}
	})
}

func (f *File) placeSections() {
	f.bases = make([]uint64, len(f.Sections))
	next := f.start + firstBase
	joined := map[string]uint64{}
	for i := range f.Sections {
		s := &f.Sections[i]
		if s.Loaded() {
			f.bases[i] = next
			next = binio.AlignUp(next+s.Size+1, firstBase)
		} else if packed, err := f.packing(s); err == nil && s.InFile() { // whoever reads the section reports err
			f.bases[i] = joined[s.PlainName()]
			joined[s.PlainName()] += packed.size
		}
	}
}

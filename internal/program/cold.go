package program

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/symname"
)

// coldParts joins each "f.cold" to its f, by their addresses.
type coldParts struct {
	owners map[uint64][]uint64
	parts  map[uint64][]uint64
}

// OwnersOf returns the functions that a cold part may belong to, or nil if no cold part starts at the address.
// There are several if statics share a name, and the table does not say which file each is from.
func (s *Symbols) OwnersOf(address uint64) []uint64 { return s.coldParts().owners[address] }

// ColdPartsOf returns the cold parts that may belong to the function at an address.
func (s *Symbols) ColdPartsOf(address uint64) []uint64 { return s.coldParts().parts[address] }

// findColdParts gives "f.cold" to the f of the same source file, or else to the global one.
func (s *Symbols) findColdParts() coldParts {
	type key struct{ name, file string }
	namesakes := map[key][]uint64{}
	var cold []*Symbol
	for _, list := range []List{s.Functions(), s.CodeLabels()} { // clang gives its parts a size, but no type
		for aliases := range list.ByAddress() {
			part := &aliases[0]
			if owner, isCold := symname.ColdParent(part.Name); isCold && (part.Size > 0 || part.Type() == elf.STT_FUNC) {
				cold = append(cold, part)
				namesakes[key{owner, part.File}], namesakes[key{owner, ""}] = nil, nil
			}
		}
	}
	found := coldParts{map[uint64][]uint64{}, map[uint64][]uint64{}}
	if len(cold) == 0 {
		return found
	}
	for _, f := range s.Functions() {
		if others, isWanted := namesakes[key{f.Name, f.File}]; isWanted {
			namesakes[key{f.Name, f.File}] = append(others, f.Address)
		}
	}
	for _, part := range cold {
		name, _ := symname.ColdParent(part.Name)
		owners := namesakes[key{name, part.File}]
		if owners == nil {
			owners = namesakes[key{name, ""}]
		}
		found.owners[part.Address] = owners
		for _, owner := range owners {
			found.parts[owner] = append(found.parts[owner], part.Address)
		}
	}
	return found
}

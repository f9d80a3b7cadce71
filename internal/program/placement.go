package program

import "slices"

// Placement tells which numbers come from where a program is put, if that is not settled in its files: an object has yet
// to be linked, and a position-independent file to be loaded. Such a number may name a place, but says nothing by its size or its bits.
type Placement struct {
	image   *Image
	members []*Member
	// replaceable are the addresses of the definitions that another file's may take the place of.
	replaceable map[uint64]bool
}

// Placement returns nil if every address in the program's Image is final.
func (p *Program) Placement(m *Image) *Placement {
	if !m.IsMovable && m.ObjectsGOT == 0 && len(m.Externals) == 0 && !slices.ContainsFunc(p.Members, (*Member).isShared) {
		return nil
	}
	placement := &Placement{image: m, members: p.Members, replaceable: map[uint64]bool{}}
	for _, address := range m.weak {
		placement.replaceable[address] = true
	}
	if m.IsMovable && !p.First().File.IsPIE() {
		for _, r := range m.Relocations {
			if to := m.SectionAt(r.Value); r.IsKnown && !r.IsForCalls && to != nil && to.IsCode {
				if from := m.SectionAt(r.Address); from != nil && from.IsGOT() {
					placement.replaceable[r.Value] = true
				}
			}
		}
	}
	return placement
}

// IsPatched reports whether some bytes of an object have a relocation, other than that of a branch.
func (p *Placement) IsPatched(address, size uint64) bool {
	return len(p.image.patched) > 0 && len(p.image.patched.Overlapping(address, address+size)) > 0
}

// IsInvented reports whether an address is one that was made up for an object, or for a name that no file defines.
func (p *Placement) IsInvented(address uint64) bool {
	m := p.image
	if address-m.firstExternal < uint64(len(m.Externals))*ExternalSpacing {
		return true
	}
	member := p.memberAt(address)
	return member != nil && member.isObject()
}

// Moves reports whether an address may be another when the program runs.
func (p *Placement) Moves(address uint64) bool {
	member := p.memberAt(address)
	return p.image.IsMovable || (member != nil && member.isShared()) || p.IsInvented(address)
}

// IsDefined reports whether an address is in one of the files, and so is not null.
func (p *Placement) IsDefined(address uint64) bool { return p.image.Allocated.Holds(address) }

// KeepsDistance reports whether two addresses are as far apart wherever the program is put.
func (p *Placement) KeepsDistance(a, b uint64) bool {
	member := p.memberAt(a)
	switch {
	case p.replaceable[a] || p.replaceable[b] || member != p.memberAt(b):
		return false
	case member == nil || !member.isObject():
		return !p.IsInvented(a) && !p.IsInvented(b)
	}
	// The end of a section counts as a part of it, unless it is also the start of the next.
	section := func(address uint64) *Section {
		if p.IsDefined(address) {
			return p.image.sectionOrBlankAt(address)
		}
		return p.image.sectionOrBlankAt(address - 1)
	}
	return section(a) != nil && section(a) == section(b)
}

// memberAt takes in the address just past a member's memory.
func (p *Placement) memberAt(address uint64) *Member {
	for _, m := range p.members {
		if m.Memory.Holds(address) || m.Memory.Holds(address-1) {
			return m
		}
	}
	return nil
}

func (m *Image) sectionOrBlankAt(address uint64) *Section {
	if i := slices.IndexFunc(m.blank, func(s Section) bool { return s.Start <= address && address < s.End }); i >= 0 {
		return &m.blank[i]
	}
	return m.SectionAt(address)
}

// IsLoaded reports whether the word n at an address is an address that the loader puts there.
func (p *Placement) IsLoaded(address, n uint64) bool {
	s := p.image.SectionAt(address)
	mayBeListed := p.image.HasRELR && s != nil && s.Mutability != ReadOnly && p.IsDefined(n)
	return n != 0 && p.Moves(n) && (mayBeListed || p.image.RelocationAt(address, 1) != nil)
}

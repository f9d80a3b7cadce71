package program

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// GOT returns the address from which the position-independent code of one file counts, or 0.
func (p *Program) GOT() uint64 { return p.got() }

// GOTAt is GOT for the file that has an address, of those that Link joined.
func (p *Program) GOTAt(address uint64) uint64 {
	switch m := p.MemberAt(address); {
	case m == nil:
	case m.isObject():
		image, _ := p.Image()
		return image.ObjectsGOT
	case m.GOT() != 0:
		return m.GOT() + m.Bias
	}
	return p.First().GOT()
}

func (p *Program) findGOT() uint64 {
	symbols, _ := p.Symbols()
	if base := symbols.Find("_GLOBAL_OFFSET_TABLE_"); base != nil {
		return base.Address
	}
	// Linkers choose either section. Where the PLT depends on that, the code is asked.
	forCalls, forData := p.File.Section(".got.plt"), p.File.Section(".got")
	if p.Processor.Linking.FormsAddress != nil && forCalls != nil && forData != nil && !p.isFormed(forCalls.Address) && p.isFormed(forData.Address) {
		return forData.Address
	}
	if s := cmp.Or(forCalls, forData); s != nil {
		return s.Address
	}
	return 0
}

func (p *Program) isFormed(address uint64) bool {
	return slices.ContainsFunc(p.codeSections(), func(s *elffile.Section) bool {
		return s.InFile() && p.Processor.Linking.FormsAddress(p.File.Raw(s), s.Address, address)
	})
}

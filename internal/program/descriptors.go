package program

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Descriptors returns the first instruction of each function whose pointers lead to an entry of .opd, as in PowerPC's ELFv1.
func (p *Program) Descriptors() (map[uint64]uint64, error) {
	f := p.File
	if !p.Processor.Linking.HasDescriptors || f.Section(".opd") == nil {
		return nil, nil
	}
	opd, entries := f.Section(".opd"), map[uint64]uint64{}
	base := f.Base(opd.Index)
	if f.Type != elf.ET_REL {
		for r := f.Reader(opd.Name, f.Raw(opd)); r.Len() >= 8; {
			place := base + uint64(r.Pos)
			entries[place] = r.Uint64()
		}
		return entries, nil
	}
	err := f.EachRelocationOf(opd, func(r *elffile.Relocation) {
		if address, isPlaced := f.Address(&r.Symbol); isPlaced {
			entries[base+r.Offset] = address + r.Addend
		}
	})
	return entries, err
}

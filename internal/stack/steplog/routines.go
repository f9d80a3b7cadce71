package steplog

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// routines divides the address space at each function symbol, and at both ends of each section of code.
type routines struct {
	starts   []uint64 // sorted; the first is 0
	names    map[uint64][]string
	isNested map[uint64]bool // by start
}

func readRoutines(f *elf.File, d dialect) (routines, error) {
	symbols, err := f.Symbols()
	if err != nil {
		return routines{}, fmt.Errorf("%w (give the file as it was before it was stripped)", err)
	}
	names, ends := map[uint64][]string{}, map[uint64]uint64{}
	for _, s := range symbols {
		if int(s.Section) >= len(f.Sections) || f.Sections[s.Section].Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		if strings.HasSuffix(f.Sections[s.Section].Name, "plt") {
			continue // lld names a stub after the IFUNC that it leads to
		}
		kind := elf.ST_TYPE(s.Info)
		inCode := f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
		isLabel := inCode && kind == elf.STT_NOTYPE && elf.ST_BIND(s.Info) != elf.STB_LOCAL
		if kind != elf.STT_FUNC && kind != elf.STT_GNU_IFUNC && !isLabel {
			continue
		}
		s.Value &^= d.thumbBit
		names[s.Value] = append(names[s.Value], s.Name)
		ends[s.Value] = max(ends[s.Value], s.Value+s.Size)
	}
	starts := append(slices.Collect(maps.Keys(names)), 0)
	if d.hasBareStubs {
		starts = slices.AppendSeq(starts, maps.Values(ends))
	}
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			starts = append(starts, s.Addr, s.Addr+s.Size)
		}
	}
	slices.Sort(starts)
	r := routines{slices.Compact(starts), names, map[uint64]bool{}}
	var reach uint64
	for _, start := range r.starts {
		r.isNested[start] = start < reach
		reach = max(reach, ends[start])
	}
	return r, nil
}

// around returns the start of the routine that holds an address.
func (r routines) around(address uint64) uint64 {
	i, found := slices.BinarySearch(r.starts, address)
	if !found {
		i--
	}
	return r.starts[i]
}

func (r routines) isEntry(address uint64) bool { return len(r.names[address]) > 0 }

package target

import (
	"debug/elf"
	"sort"
)

// Region is a run of addresses with the same permissions.
type Region struct {
	Start, End             uint64
	IsReadable, IsWritable bool
}

// RegionFrom returns the region that holds an address, or else the next above it.
// A core that a debugger wrote may lack those that cannot be read or that hold a file's code.
func (t *Target) RegionFrom(address uint64) (Region, bool) {
	if lister, ok := t.source.(interface{ regions() []Region }); ok && t.regions == nil {
		t.regions = lister.regions()
	}
	i := sort.Search(len(t.regions), func(i int) bool { return t.regions[i].End > address })
	if i == len(t.regions) {
		return Region{}, false
	}
	return t.regions[i], true
}

// Permits reports whether the process could have read an address, or written to it.
func (t *Target) Permits(address uint64, toWrite bool) bool {
	if r, ok := t.RegionFrom(address); ok && r.Start <= address {
		return r.IsWritable || (r.IsReadable && !toWrite)
	}
	_, isFile := t.mappingAt(address)
	return !toWrite && (isFile || t.IsInModule(address))
}

func (c *core) regions() []Region {
	regions := make([]Region, len(c.loads))
	for i, s := range c.loads {
		regions[i] = Region{s.Address, s.Address + s.MemorySize, s.Flags&elf.PF_R != 0, s.Flags&elf.PF_W != 0}
	}
	return regions
}

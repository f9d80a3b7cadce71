package codemap

import (
	"sync"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
)

// Maps is the code of a program that may be linked from several files. A further file is read when it is first asked about.
type Maps struct {
	program *program.Program
	first   *Map
	further map[*program.Member]func() *Map
}

// OfAll is Of for a program that may come from program.Link.
func OfAll(p *program.Program, log status.Log) *Maps {
	all := &Maps{program: p, first: Of(p.First(), log), further: map[*program.Member]func() *Map{}}
	for i := 1; i < len(p.Members); i++ {
		all.further[p.Members[i]] = sync.OnceValue(func() *Map { return Of(p.Members[i].Program, log) })
	}
	return all
}

// At returns the Map of the file that has an address, and what to take off the address to ask it.
func (all *Maps) At(address uint64) (m *Map, bias uint64) {
	member := all.program.MemberAt(address)
	if open := all.further[member]; open != nil {
		return open(), member.Bias
	}
	return all.first, 0
}

// PrepareLines is that of each Map.
func (all *Maps) PrepareLines(addresses []uint64) {
	byMap := map[*Map][]uint64{}
	for _, address := range addresses {
		m, bias := all.At(address)
		byMap[m] = append(byMap[m], address-bias)
	}
	for m, own := range byMap {
		m.PrepareLines(own)
	}
}

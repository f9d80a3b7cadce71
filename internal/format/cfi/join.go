package cfi

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Join returns one table for several files that share no address. The file f has the sections of them all.
func Join(f *elffile.File, tables []*Table) *Table {
	all := &Table{image: newImage(f)}
	for _, t := range tables {
		all.FDEs = append(all.FDEs, t.FDEs...)
		all.ARMIndex = append(all.ARMIndex, t.ARMIndex...)
		all.Personalities = append(all.Personalities, t.Personalities...)
	}
	slices.SortStableFunc(all.FDEs, func(a, b FDE) int { return cmp.Compare(a.Start, b.Start) })
	all.FDEs = slices.CompactFunc(all.FDEs, func(a, b FDE) bool { return a.Start == b.Start })
	slices.SortStableFunc(all.ARMIndex, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	slices.Sort(all.Personalities)
	return all
}

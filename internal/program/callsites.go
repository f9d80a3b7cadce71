package program

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
)

// CallSites is what the debug information of optimized code says of direct calls. It names the
// function that the source calls, where the instruction has only an address that twins share.
type CallSites struct {
	data  *dwarf.Data
	sites []callSite // by address
}

type callSite struct {
	returnAddress uint64
	callee        dwarf.Offset
}

// The attributes that are read, in the order of newCallCursor. Before DWARF 5, GNU's call sites have the second of each pair.
const (
	returnField dwarf.Field = iota
	gnuReturnField
	calleeField
	gnuCalleeField
)

func newCallCursor() *dwarf.Cursor {
	return dwarf.NewCursor(dwarf.AttrCallReturnPC, dwarf.AttrLowPC, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
}

// ReadCallSites reads every unit, and passes over what cannot be read.
func (p *Program) ReadCallSites() *CallSites {
	debug, err := p.DWARF()
	if err != nil {
		return &CallSites{}
	}
	units := make([][]callSite, len(debug.Data.Units))
	_ = parallel.EachWith(len(units), newCallCursor, func(c *dwarf.Cursor, i int) error {
		units[i] = readCallSites(c, debug.Data.Units[i])
		return nil
	})
	sites := slices.Concat(units...)
	slices.SortFunc(sites, func(a, b callSite) int { return cmp.Compare(a.returnAddress, b.returnAddress) })
	return &CallSites{debug.Data, sites}
}

func readCallSites(c *dwarf.Cursor, u *dwarf.Unit) (sites []callSite) {
	for c.Start(u); c.Next(); {
		at, origin := returnField, calleeField
		if c.Tag == dwarf.TagGNUCallSite {
			at, origin = gnuReturnField, gnuCalleeField
		} else if c.Tag != dwarf.TagCallSite {
			continue
		}
		c.Decode()
		address, hasAddress := c.Address(at)
		if callee, hasCallee := c.Ref(origin); hasAddress && hasCallee {
			sites = append(sites, callSite{address, callee})
		}
	}
	return sites
}

// CalleeBefore returns the link name of the function that is called just before an address, or "".
// If the caller has twins, that may hold for only one of them.
func (s *CallSites) CalleeBefore(address uint64) string {
	i, found := slices.BinarySearchFunc(s.sites, address, func(site callSite, a uint64) int { return cmp.Compare(site.returnAddress, a) })
	if !found {
		return ""
	}
	const mostSteps = 16
	c, at, name := newCursor(), s.sites[i].callee, ""
	for range mostSteps {
		unit := s.data.UnitAt(at)
		if unit == nil {
			break
		}
		c.Start(unit)
		if !c.Seek(at) {
			break
		}
		if c.Has(linkageField) {
			return c.String(linkageField)
		}
		name = cmp.Or(name, c.String(nameField))
		next := specificationField
		if c.Has(originField) {
			next = originField
		}
		at, found = c.Ref(next)
		if !found {
			break
		}
	}
	return name
}

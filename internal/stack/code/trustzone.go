package code

import (
	"bytes"
	"slices"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// findGateways returns the addresses of the SG instructions, at which the non-secure side may enter.
func (a *analysis) findGateways() (entries []uint64) {
	sg := []byte{0x7f, 0xe9, 0x7f, 0xe9}
	for i := range a.Sections {
		s := &a.Sections[i]
		for from := 0; s.IsCode; {
			found := bytes.Index(s.Data[from:], sg)
			if found < 0 {
				break
			}
			if at := s.Start + uint64(from+found); a.byEntry[at] != nil || a.isCode(at) {
				entries = append(entries, at)
			}
			from += found + len(sg)
		}
	}
	return entries
}

// gatewaySet returns the functions that non-secure code can call, and so all that a call to it may run on this stack.
func (b *builder) gatewaySet() graph.SetID {
	if b.gateways == 0 {
		var gateways []graph.ID
		for _, entry := range b.findGateways() {
			gateways = append(gateways, b.idOf(entry))
		}
		b.gateways = b.graph.AddSet(gateways)
	}
	return b.gateways
}

// isSecure reports whether the image is the secure side of TrustZone, by an instruction or a register that only that has.
func (b *builder) isSecure() bool {
	registers := program.Ranges{
		{Start: 0xe000e380, End: 0xe000e3c0}, // NVIC_ITNS
		{Start: 0xe000edd0, End: 0xe000ede4}, // the SAU
		{Start: 0xe002e000, End: 0xe002f000}, // the other side's SCS
	}
	setsUp := func(s frame.Store) bool { return !s.IsAtForeign && registers.Holds(s.Start) }
	return slices.ContainsFunc(b.routines, func(r *routine) bool {
		return r.id >= 0 && !r.isSpeculative && (r.result.Secure || slices.ContainsFunc(r.result.Stores, setsUp))
	})
}

// addNonSecureSide adds one handler that stands for those of the other side. It runs on another stack, but
// leaves an exception frame on this one, and may call back.
func (b *builder) addNonSecureSide() {
	f := graph.Function{Name: "(non-secure handler)", Source: graph.FromCode}
	table, set := b.graph.Vectors, b.gatewaySet()
	table.Gateways = b.graph.Set(set)
	if len(table.Gateways) > 0 {
		f.Sites = []graph.Site{{Rule: graph.ByTable, Targets: set, Detail: "secure entry functions"}}
		f.Reasons = []graph.Reason{{Kind: graph.NonSecureNesting}}
	}
	table.Vectors = append(table.Vectors, graph.Vector{Number: graph.NonSecureVector, Handler: b.graph.Add(f)})
}

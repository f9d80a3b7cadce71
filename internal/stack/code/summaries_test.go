package code

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Three functions call one another in a ring, and each preserves what its callee did in the round before.
func TestALossThatGoesRoundACycleComesToRest(t *testing.T) {
	const other, wandering = insn.RegSet(2), insn.RegSet(4)
	var ring [3]routine
	ring[0].callee.Preserves, ring[1].callee.Preserves, ring[2].callee.Preserves = other, other|wandering, other|wandering
	for range maxRounds {
		before, changed := ring, false
		for i := range ring {
			ring[i].callee.Preserves = ring[i].steady(before[(i+1)%len(ring)].callee.Preserves)
			changed = changed || ring[i].callee != before[i].callee
		}
		if !changed {
			if got := ring[0].callee.Preserves; got != other {
				t.Errorf("it preserves %b, want %b", got, other)
			}
			return
		}
	}
	t.Error("the summaries still change")
}

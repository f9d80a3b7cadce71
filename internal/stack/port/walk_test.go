package port

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch/thumb"
)

// listing is a program of one function, at address 0.
type listing []byte

func (l listing) Code(address uint64) []byte {
	if address >= uint64(len(l)) {
		return nil
	}
	return l[address:]
}

func (listing) Constant(uint64, int) (uint64, bool) { return 0, false }
func (listing) Callee(uint64) Callee                { return Callee{} }
func (listing) Cases(uint64) []uint64               { return nil }

func TestAWalkThatPushesForEverIsGivenUp(t *testing.T) {
	pushes := listing{0x10, 0xb4, 0xfd, 0xd1, 0x70, 0x47} // 1: push {r4}; bne 1b; bx lr
	r := &Reader{Machine: thumb.Machine(), Program: pushes}
	if found := r.Switch(0); found.Doubt == "" || r.spent > 2*mostWork {
		t.Errorf("after %d of work it gives %+v", r.spent, found)
	}
}

package exact

import (
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/frame"
)

// noMemory is a program with no constants or variables.
type noMemory struct{ Program }

func (noMemory) Constant(uint64, int) (uint64, bool) { return 0, false }
func (noMemory) IsVariable(uint64) bool              { return false }
func (noMemory) VariableAt(uint64) frame.Range       { return frame.Range{} }

// newPath returns one in a function whose frame is below -64, and whose caller's is above.
func newPath() (*Machine, *Path) {
	m := &Machine{Convention: frame.Convention{Machine: &insn.Machine{WordSize: 4, Registers: 16}}, Order: binio.Little, Program: noMemory{}}
	return m, &Path{machine: m, active: &activation{base: -64, caller: &activation{}}}
}

func TestConditionsAgreeWithGo(t *testing.T) {
	m, _ := newPath()
	numbers := []uint32{0, 1, 2, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff}
	for _, a := range numbers {
		for _, b := range numbers {
			c := comparison{left: m.Number(uint64(a)), right: m.Number(uint64(b)), size: 4}
			for when, want := range map[insn.Cond]bool{
				insn.Equal: a == b, insn.Below: a < b, insn.Above: a > b,
				insn.Less: int32(a) < int32(b), insn.Greater: int32(a) > int32(b), insn.Negative: int32(a-b) < 0,
			} {
				holds, isDecided := c.decide(when)
				if fails, _ := c.decide(when.Not()); !isDecided || holds != want || fails == want {
					t.Errorf("condition %d of %#x and %#x is %v, and its opposite %v", when, a, b, holds, fails)
				}
			}
			if _, isDecided := (comparison{left: c.left.OrZero(true), right: c.right, size: 4}).decide(insn.Equal); isDecided {
				t.Errorf("a variable that may not be set yet decides a branch")
			}
		}
	}
}

func TestBytesAreReadAsTheyWereWritten(t *testing.T) {
	m, p := newPath()
	at := p.Base().Plus(-16)
	p.Store(at, m.Number(0x8433_2211), 4)
	p.Store(at.Plus(1), m.Number(0xaa), 1)
	if got := p.Load(at, 4); got != m.Number(0x8433_aa11) {
		t.Errorf("the word is %+v", got)
	}
	if got := p.Load(at.Plus(2), 4); got.IsKnown() {
		t.Errorf("a word that is half written is %+v", got)
	}
}

func TestAPointerThatEscapesReachesAllOfItsFrame(t *testing.T) {
	m, p := newPath()
	p.active.caller.caller = &activation{base: 64}
	below, object, above, inCaller, pointee := p.Base().Plus(-32), p.Base().Plus(-24), p.Base().Plus(-4), p.Base().Plus(4), p.Base().Plus(80)
	for _, at := range []Value{below, above, inCaller, pointee} {
		p.Store(at, m.Number(7), 4)
	}
	p.Store(object, pointee, 4)
	p.Store(Value{}, m.Number(1), 4)
	if !p.Load(above, 4).IsKnown() {
		t.Fatal("a store through an unknown pointer changed a frame whose address was not given away")
	}
	p.Store(m.Number(0x4000), object, 4)
	p.Store(Value{}, m.Number(1), 4)
	for at, want := range map[Value]bool{below: false, above: false, inCaller: true, pointee: false} {
		if p.Load(at, 4).IsKnown() != want {
			t.Errorf("the word at %d is known: %v", at.n, !want)
		}
	}
}

func TestPathsAreJoinedOnlyIfNoConstantsDiffer(t *testing.T) {
	m, first := newPath()
	first.regs[1], first.regs[2] = m.Number(1), m.Number(5)
	vaguer, other := first.fork(), first.fork()
	vaguer.regs[2], other.regs[1] = Value{}, m.Number(2)
	paths := gather(gather([]*Path{first}, vaguer), other)
	if len(paths) != 2 || paths[0].regs[1] != m.Number(1) || paths[0].regs[2].IsKnown() || !paths[0].covers(vaguer) || paths[0].covers(other) {
		t.Errorf("the paths are %+v", paths)
	}
}

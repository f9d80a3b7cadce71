package frame

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/binio"
)

// emptyProgram has no memory, so every number is only a number.
type emptyProgram struct{ Program }

func (emptyProgram) MayBeAddress(uint64, bool) bool { return false }

// sample is a number, and a value that holds it.
type sample struct {
	real uint64
	value
}

func randomSample(d *domain, r *rand.Rand) sample {
	starts := []uint64{0, 1, 5, 0x7f, 0xf8, 0xfffc, 0x7ffffffe, 0xfffffff0, 1 << 40, ^uint64(0) - 20}
	lo := (starts[r.IntN(len(starts))] + r.Uint64N(3)) & d.mask
	stride, steps := 1+r.Uint64N(12), r.Uint64N(9)
	switch r.IntN(5) {
	case 0:
		return sample{real: r.Uint64() & d.mask}
	case 1:
		return sample{r.Uint64()&d.mask&^0xff | steps, lowBytesBetween(0, 8, 1, 0)}
	case 2:
		return sample{lo, constant(lo, 0)}
	}
	steps = min(steps, (d.mask-lo)/stride)
	return sample{lo + stride*r.Uint64N(steps+1), between(lo, lo+stride*steps, stride, 0)}
}

// holds does not judge a progression, which is true only of an index that does not wrap round.
func (v value) holds(n uint64) bool {
	switch v.kind() {
	case interval:
		return n == v.lo || (v.lo < n && n <= v.hi && (n-v.lo)%v.stride == 0)
	case lowBytes:
		return n&ones(uint8(v.stride)) >= v.lo && n&ones(uint8(v.stride)) <= v.hi
	}
	return true
}

func TestArithmeticHoldsTheRealResult(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, word := range []int{4, 8} {
		d := &NewWalker(Convention{Machine: &insn.Machine{Set: new(insn.Set), WordSize: word}}, emptyProgram{}).domain
		for range 50_000 {
			a, b := randomSample(d, r), randomSample(d, r)
			size, shift := uint8(1<<r.IntN(3)), uint8(r.IntN(8*word))
			for name, got := range map[string]sample{
				"add":               {a.real + b.real, d.add(a.value, b.value)},
				"subtract":          {a.real - b.real, d.subtract(a.value, b.value)},
				"and":               {a.real & b.real, d.and(a.value, b.value)},
				"or":                {a.real | b.real, d.or(a.value, b.value)},
				"multiply":          {a.real * b.real, d.multiply(a.value, b.real)},
				"shift left":        {a.real << shift, d.multiply(a.value, 1<<shift)},
				"shift right":       {a.real >> shift, d.shiftRight(a.value, shift, d.word, false)},
				"shift with sign":   {uint64(d.signed(a.real) >> shift), d.shiftRight(a.value, shift, d.word, true)},
				"extend with zeros": {a.real & ones(size), d.extend(a.value, size, false)},
				"extend with sign":  {uint64(binio.SignExtend(a.real, 8*size)), d.extend(a.value, size, true)},
				"join":              {b.real, d.join(a.value, b.value, r.IntN(2))},
			} {
				if !got.holds(got.real & d.mask) {
					t.Fatalf("%s of %v and %v (size %d, shift %d, word %d) gives %v", name, a, b, size, shift, word, got)
				}
			}
		}
	}
}

func (s sample) String() string {
	return fmt.Sprintf("%#x in kind %d from %#x to %#x by %#x", s.real, s.kind(), s.lo, s.hi, s.stride)
}

// dataProgram takes every number for the address of a constant.
type dataProgram struct{ Program }

func (dataProgram) MayBeAddress(uint64, bool) bool { return true }
func (dataProgram) Callee(uint64) Callee           { return Callee{} }

func TestOnlyAStepWidensAPointerToAProgression(t *testing.T) {
	d := &NewWalker(Convention{Machine: &insn.Machine{Set: new(insn.Set), WordSize: 8}}, dataProgram{}).domain
	twoTables := d.join(constant(0x100, isAddress), constant(0x110, isAddress), 1)
	if !twoTables.has(isMerged) {
		t.Error("two addresses are taken to be in one array")
	}
	if stepped := d.join(twoTables, d.offsetBy(twoTables, 0x10, 0), 2); stepped.kind() != progression {
		t.Errorf("a step gives %v", sample{value: stepped})
	}
	if assigned := d.join(twoTables, constant(0x120, isAddress), 2); assigned.kind() != unknown {
		t.Errorf("the address of a third table gives %v", sample{value: assigned})
	}
}

package port

import (
	"testing"

	"pgregory.net/rapid"
)

const source = 0x1000

// sample is a number, and some of what can be known of it.
type sample struct {
	real uint64
	value
}

func drawSample(t *rapid.T, read uint64) sample {
	masks := rapid.OneOf(rapid.Uint64(), rapid.SampledFrom([]uint64{0, 0xff, 0xffff_ffff, allBits}))
	n, known := masks.Draw(t, "number"), masks.Draw(t, "known")
	if known == allBits {
		return sample{n, constant(n)}
	}
	kept := masks.Draw(t, "kept") &^ known
	n = n&^kept | read&kept
	return sample{n, value{known: known, bits: n & known, kept: kept, source: source}}
}

func TestWhatIsKnownOfBitsIsTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		read := rapid.Uint64().Draw(t, "read")
		a, b, by := drawSample(t, read), drawSample(t, read), rapid.Uint8Range(0, 31).Draw(t, "by")
		for name, s := range map[string]sample{
			"add": {a.real + b.real, add(a.value, b.value)}, "subtract": {a.real - b.real, subtract(a.value, b.value)},
			"and": {a.real & b.real, and(a.value, b.value)}, "or": {a.real | b.real, or(a.value, b.value)},
			"shift":          {a.real << by, shiftLeft(a.value, by)},
			"zero extension": {uint64(uint8(a.real)), extend(a.value, 1, false)},
			"sign extension": {uint64(int8(a.real)), extend(a.value, 1, true)},
			"join, left":     {a.real, join(a.value, b.value)}, "join, right": {b.real, join(a.value, b.value)},
		} {
			if s.real&s.known != s.bits || (s.real^read)&s.kept != 0 {
				t.Errorf("%s gives %#x, which is not %+v", name, s.real, s.value)
			}
		}
	})
}

func TestAPlaceOnATasksStackIsNeverForgotten(t *testing.T) {
	at := func(offset int64) value { return value{origin: taskStack, offset: offset} }
	for name, c := range map[string]struct{ got, want value }{
		"joined with a number":      {join(constant(4), at(-8)), value{origin: taskStack, offset: -8, isAbove: true}},
		"joined with another stack": {join(value{origin: ownStack}, at(-8)), value{origin: taskStack, offset: -8, isAbove: true}},
		"joined with a lower one":   {join(at(-8), at(-72)), value{origin: taskStack, offset: -72, isAbove: true}},
		"aligned":                   {and(at(-8), constant(^uint64(7))), value{origin: taskStack, offset: -15, isAbove: true}},
		"moved by a variable":       {subtract(at(0), value{}), lost(at(0))},
		"moved down in a loop":      {widen(at(-8), at(-12)), lost(at(0))},
	} {
		if c.got != c.want {
			t.Errorf("%s, it is %+v, want %+v", name, c.got, c.want)
		}
	}
}

package lift

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// randomNumber also returns one value of the term.
func randomNumber(random *rand.Rand) (Term, int64) {
	t := Term{Offset: random.Int64N(100) - 50, Stride: random.Uint32N(9)}
	if t.Stride == 0 {
		return t, t.Offset
	}
	steps := random.Uint32N(5)
	t.Flags = Up
	if random.IntN(2) == 0 {
		t.Span = t.Stride * (steps + 1)
	}
	return t, t.Offset + int64(steps*t.Stride)
}

func (t Term) has(n int64) bool {
	n -= t.Offset
	switch {
	case n == 0 || t.Stride == 0 || n%int64(t.Stride) != 0:
		return n == 0
	case n < 0:
		return t.Flags&Down != 0
	}
	return t.Flags&Up != 0 && (t.Span == 0 || n <= int64(t.Span))
}

func TestArithmeticOnTermsHoldsTheRealResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		a, x := randomNumber(random)
		b, y := randomNumber(random)
		n := random.Int64N(17) - 8
		if sum := a.moved(b); !sum.has(x + y) {
			t.Fatalf("%+v + %+v = %+v, without %d", a, b, sum, x+y)
		}
		if product := a.times(n, 16); !product.has(x * n) {
			t.Fatalf("%+v * %d = %+v, without %d", a, n, product, x*n)
		}
		if both := hull(a, b); !both.has(x) || !both.has(y) {
			t.Fatalf("the hull of %+v and %+v is %+v", a, b, both)
		}
	}
}

func TestExactDivisionGivesAnyQuotient(t *testing.T) {
	times := func(n Term, factor int64) Term { return n.times(factor, 16) }
	byShifts := times(anyTerm, 5)
	for _, shift := range []int{4, 8, 16} {
		byShifts = byShifts.moved(times(byShifts, 1<<shift))
	}
	for name, quotient := range map[string]Term{
		"by 3": times(anyTerm, -0x55555555), "by 3 with shifts": times(byShifts, -1),
		"by 769": times(Term{Offset: 769, Stride: 769, Flags: Up}, 0xe508fd01), "of a few": times(Term{Stride: 3, Span: 18, Flags: Up}, -0x55555555),
	} {
		if offset := times(quotient, 4); !offset.has(4) || !offset.has(24) {
			t.Errorf("%s: got %+v", name, offset)
		}
	}
}

func TestAnIndexIsReadWithAndWithoutItsOffset(t *testing.T) {
	moved := anyTerm
	moved.Offset = 10
	if got := readingsOf([]Term{{From: FirstVar, Offset: 10}}); !slices.Equal(got, []Term{anyTerm, moved}) {
		t.Errorf("got %+v", got)
	}
}

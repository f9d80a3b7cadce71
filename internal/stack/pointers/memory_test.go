package pointers

import (
	"math/rand/v2"
	"testing"

	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

const testSize = 128

func bareSolver() *solver {
	s := &solver{layout: &layout{word: 4}, cells: map[cellKey]*node{}}
	s.firstLocation, s.budget = 1<<20, 1<<30
	return s
}

// randomPosition also returns one offset that the position stands for.
func randomPosition(random *rand.Rand, o *object) (position, int64) {
	p := position{object: o, offset: random.Int64N(32), stride: []uint32{0, 0, 1, 2, 4, 8, 12}[random.IntN(7)]}
	steps := random.Uint32N(4)
	if random.IntN(2) == 0 {
		p.span = p.stride * (steps + random.Uint32N(2))
	}
	return p, p.offset + int64(p.stride*steps)
}

func TestALoadSeesEachStoreThatItOverlaps(t *testing.T) {
	random, apart := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		s, o := bareSolver(), &object{end: testSize}
		to, stored := randomPosition(random, o)
		from, loaded := randomPosition(random, o)
		size, value, got := int64(1)<<random.IntN(3), s.newNode(), s.newNode()
		s.put(value, firstFunction)
		s.read(from, 4, got)
		s.write(to, size, value)
		s.solve()
		if !got.has.holds(firstFunction) {
			apart++
			if stored < loaded+4 && loaded < stored+size {
				t.Fatalf("%d bytes at %+v are not seen at %+v", size, to, from)
			}
		}
	}
	if apart < 5000 {
		t.Errorf("only %d were told apart", apart)
	}
}

func TestACopyCarriesEachWordThatItCovers(t *testing.T) {
	random, apart := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		s, a, b := bareSolver(), &object{end: testSize}, &object{end: testSize}
		from, source := randomPosition(random, a)
		to, destination := randomPosition(random, b)
		size, distance := 4+random.Int64N(24), 4*random.Int64N(8)
		value, got := s.newNode(), s.newNode()
		s.put(value, firstFunction)
		s.write(position{object: a, offset: source + distance}, 4, value)
		s.read(position{object: b, offset: destination + distance}, 4, got)
		(&copier{solver: s, sources: []position{from}, destinations: []position{to}}).grow(size)
		s.solve()
		if !got.has.holds(firstFunction) {
			apart++
			if distance+4 <= size {
				t.Fatalf("a copy of %d bytes from %+v (%d) to %+v (%d) loses the word at %d", size, from, source, to, destination, distance)
			}
		}
	}
	if apart < 1000 {
		t.Errorf("only %d were left behind", apart)
	}
}

func TestANegativeIndexReachesTheWordsBelow(t *testing.T) {
	for flags, want := range map[lift.Flags]bool{lift.Up: false, lift.Up | lift.Indexed: true, lift.Down: true} {
		s, o := bareSolver(), &object{end: testSize}
		value, got := s.newNode(), s.newNode()
		s.put(value, firstFunction)
		s.write(position{object: o, offset: 8}, 4, value)
		p, _ := s.moved(position{object: o, offset: 32}, lift.Term{Stride: 8, Flags: flags})
		s.read(p, 4, got)
		s.solve()
		if got.has.holds(firstFunction) != want {
			t.Errorf("with the flags %b, want it reached: %v", flags, want)
		}
	}
}

package diff

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"math/bits"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// When several types of each side go by one name, which belong together? Two
// may be spelt alike and differ only in which definition of another name they
// use, and that one only in which of a third. So each has a series of hashes,
// which see ever further through such names, and those that agree furthest are
// paired first. No ID enters into a hash.
//
// This is partition refinement. Say that each side has two of both structs:
//
//	struct list { struct node *head; };   struct node { int value; };
//	struct list { struct node *head; };   struct node { long value; };
//
// In round 0 the nodes differ and the lists do not. Each round mixes into a hash those
// of the definitions that it names, so in round 1 the lists differ too, and each finds its
// partner on the other side. The rounds end when the number of distinct hashes stops growing.

// maxRounds is how many conflicting names in a row the last hash sees through.
const maxRounds = 1024

type fingerprint struct {
	hashes []uint64       // after 0, 1, 2, 4... rounds, and after the last
	uses   []*fingerprint // the conflicting definitions that it names
	now    uint64         // the hash of the current round
}

type fingerprints struct {
	sides [2]*side
	of    map[*ctype.Type]*fingerprint // every definition of a conflicting name
	depth int                          // the length of each series
}

func (c *comparer) fingerprints() *fingerprints {
	if c.prints != nil {
		return c.prints
	}
	f := &fingerprints{sides: c.sides, of: map[*ctype.Type]*fingerprint{}}
	var all []*fingerprint
	each := func(do func(s *side, t *ctype.Type)) {
		for _, s := range c.sides {
			for n, definitions := range s.definitions {
				if len(c.sides[0].definitions[n]) > 1 || len(c.sides[1].definitions[n]) > 1 {
					for _, t := range definitions {
						do(s, t)
					}
				}
			}
		}
	}
	each(func(_ *side, t *ctype.Type) { f.of[t] = &fingerprint{} })
	each(func(s *side, t *ctype.Type) {
		*f.of[t] = f.outline(s.Types, t)
		all = append(all, f.of[t])
	})
	next := make([]uint64, len(all))
	for round, classes := 0, -1; ; round++ {
		distinct := map[uint64]bool{}
		for _, p := range all {
			distinct[p.now] = true
		}
		last := len(distinct) == classes || round == maxRounds
		classes = len(distinct)
		if last || bits.OnesCount(uint(round)) <= 1 { // 0 or a power of two
			f.depth++
			for _, p := range all {
				p.hashes = append(p.hashes, p.now)
			}
		}
		if last {
			break
		}
		for i, p := range all {
			next[i] = p.now
			for _, used := range p.uses {
				next[i] = mix(next[i], used.now)
			}
		}
		for i, p := range all {
			p.now = next[i]
		}
	}
	c.prints = f
	return f
}

func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9)
	return (high ^ low) + value
}

// outline hashes a type as it is spelt, down to the names in it.
func (f *fingerprints) outline(g *ctype.Graph, top *ctype.Type) (p fingerprint) {
	var text []byte
	put := func(name string, numbers ...uint64) {
		text = append(append(text, name...), 0)
		for _, n := range numbers {
			text = binary.AppendUvarint(text, n)
		}
	}
	opened := map[*ctype.Type]bool{}
	for queue := []*ctype.Type{top}; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if t == nil || t.Kind == ctype.Unknown {
			put("?")
			continue
		}
		// Of the named types, only the conflicting definition that is being hashed is spelt out.
		isSubject := len(text) == 0 && f.of[t] != nil
		if n, named := nameOf(t); named && !isSubject {
			put(n.text, uint64(n.kind))
			if f.of[t] != nil {
				p.uses = append(p.uses, f.of[t])
			}
			continue
		}
		if t.Reversed {
			put("~")
		}
		switch {
		case t.Kind == ctype.Integer:
			put(cdecl.IntegerName(t)+t.Source, uint64(t.Bits))
			t.Refs(func(id *ctype.ID) { queue = append(queue, g.Type(*id)) })
			continue
		case opened[t]:
			put("^")
			continue
		}
		opened[t] = t.Kind == ctype.Function || t.Kind.IsTagged()
		put(t.Name+t.Source+t.Space, uint64(t.Kind), t.Size, t.Count, uint64(len(t.Params)), uint64(t.Convention))
		if t.Variadic || t.Vector {
			put("...")
		}
		for _, m := range t.Members {
			put(m.Name, m.Offset)
		}
		for _, e := range t.Enumerators {
			put(e.Name+t.Wide[e.Name], uint64(e.Value))
		}
		if t.Virtuals != nil {
			for _, m := range t.Virtuals.Methods {
				put(m.Name, uint64(m.Slot))
			}
		}
		if t.Kind == ctype.Array {
			queue = append(queue, g.Type(cmp.Or(t.Target, t.Ref)))
		} else {
			t.Refs(func(id *ctype.ID) { queue = append(queue, g.Type(*id)) })
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write(text)
	p.now = hash.Sum64()
	return p
}

// series returns the hashes of any type of one side.
func (f *fingerprints) series(side int, t *ctype.Type) []uint64 {
	if p := f.of[t]; p != nil {
		return p.hashes
	}
	p := f.outline(f.sides[side].Types, t)
	hashes := slices.Repeat([]uint64{p.now}, f.depth)
	for i := 1; i < f.depth; i++ {
		for _, used := range p.uses {
			hashes[i] = mix(hashes[i], used.hashes[i])
		}
	}
	return hashes
}

// lookAlike reports whether two definitions of a conflicting name are spelt alike.
func (f *fingerprints) lookAlike(a, b *ctype.Type) bool {
	return f.of[a] != nil && f.of[b] != nil && f.of[a].hashes[0] == f.of[b].hashes[0]
}

type candidate struct {
	typ    *ctype.Type
	hashes []uint64
}

// match pairs as many types of the two sides as it can, and returns the rest.
func (c *comparer) match(types [2][]*ctype.Type) (pairs []pair, rest [2][]*ctype.Type) {
	if len(types[0]) == 1 && len(types[1]) == 1 {
		return []pair{{types[0][0], types[1][0]}}, rest
	}
	if len(types[0])+len(types[1]) < 2 {
		return nil, types
	}
	f := c.fingerprints()
	var left [2][]candidate
	for side := range left {
		for _, t := range types[side] {
			left[side] = append(left[side], candidate{t, f.series(side, t)})
		}
		slices.SortFunc(left[side], func(a, b candidate) int { return slices.Compare(a.hashes, b.hashes) })
	}
	// take pairs each candidate of the first side with the one that choose names, if any.
	take := func(choose func(candidate) int) {
		taken := map[int]bool{}
		left[0] = slices.DeleteFunc(left[0], func(a candidate) bool {
			i := choose(a)
			if i >= 0 {
				pairs = append(pairs, pair{a.typ, left[1][i].typ})
				taken[i] = true
			}
			return i >= 0
		})
		var kept []candidate
		for i, b := range left[1] {
			if !taken[i] {
				kept = append(kept, b)
			}
		}
		left[1] = kept
	}
	for level := f.depth - 1; level >= 0; level-- {
		waiting := map[uint64][]int{}
		for i, b := range left[1] {
			waiting[b.hashes[level]] = append(waiting[b.hashes[level]], i)
		}
		take(func(a candidate) int {
			list := waiting[a.hashes[level]]
			if len(list) == 0 {
				return -1
			}
			waiting[a.hashes[level]] = list[1:]
			return list[0]
		})
	}
	partners := likeliest(left)
	take(func(candidate) (i int) {
		i, partners = partners[0], partners[1:]
		return i
	})
	for side := range left {
		for _, c := range left[side] {
			rest[side] = append(rest[side], c.typ)
		}
	}
	return pairs, rest
}

// likeliest pairs what really changed, those with the most names in common
// first. It returns an index in left[1], or -1, for each of left[0].
func likeliest(left [2][]candidate) []int {
	// Weighing every pair is quadratic, so in a crowd each looks only at its neighbours.
	const window = 64
	type option struct{ a, b, score int }
	var options []option
	partners := slices.Repeat([]int{-1}, len(left[0]))
	for i, a := range left[0] {
		names := map[string]bool{}
		eachName(a.typ, func(name string) { names[name] = true })
		for j := max(i-window, 0); j < min(i+window, len(left[1])); j++ {
			score := -len(names) // ends as 2 for each name in common, less 1 for each that only one has
			eachName(left[1][j].typ, func(name string) {
				score--
				if names[name] {
					score += 4
				}
			})
			options = append(options, option{i, j, score})
		}
	}
	slices.SortStableFunc(options, func(x, y option) int { return cmp.Compare(y.score, x.score) })
	taken := map[int]bool{}
	for _, o := range options {
		if partners[o.a] < 0 && !taken[o.b] {
			partners[o.a], taken[o.b] = o.b, true
		}
	}
	return partners
}

func eachName(t *ctype.Type, yield func(string)) {
	if t == nil {
		return
	}
	for _, m := range t.Members {
		yield(m.Name)
	}
	for _, e := range t.Enumerators {
		yield(e.Name)
	}
}

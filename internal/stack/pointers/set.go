package pointers

import (
	"iter"
	"math/bits"
	"slices"
)

// element is something that a word may hold: a token, a function or a location.
// Each has an even number, and the next number is its mangled twin (see lift.Mangled).
type element uint32

// The tokens, which fill the first chunk of a set.
const (
	// outside is any pointer that has escaped, and any that comes from code which is not in the file.
	outside element = 2 * iota
	// device is an address outside the image, or a word that was read from there or from a special register.
	device
	// doubt marks a value that has passed through something which only the assumption pointer-flow accounts for.
	doubt
	// computed is the address of code or of a constant, plus something. A relative table gives one.
	computed
	// computedCode comes with computed, if the address is of code.
	computedCode
	// inert is the address of constants that hold no pointer, such as a string.
	inert
	anyNumber
	// oneWord and the rest are numbers up to that many words, which may be the size of a copy.
	oneWord
	firstFunction element = 64
)

const (
	plainBits   = 0x5555_5555_5555_5555
	mangledBits = plainBits << 1
	numberBits  = ^uint64(1<<anyNumber - 1)
)

func (e element) plain() element { return e &^ 1 }

// both returns the bits of a token and its twin.
func both(token element) uint64 { return 3 << token }

// set is a sparse bit set, in order.
type set []chunk

type chunk struct {
	index uint32
	bits  uint64
}

func setOf(e element) set { return set{{uint32(e / 64), 1 << (e % 64)}} }

func (s set) tokens() uint64 {
	if len(s) > 0 && s[0].index == 0 {
		return s[0].bits
	}
	return 0
}

// search returns where a chunk is, or would be.
func (s set) search(index uint32) (int, bool) {
	low, high := 0, len(s)
	if high > 0 && s[high-1].index < index { // as when a set is filled in order
		return high, false
	}
	for low < high {
		if middle := (low + high) / 2; s[middle].index < index {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(s) && s[low].index == index
}

func (s set) bitsAt(index uint32) uint64 {
	if i, isFound := s.search(index); isFound {
		return s[i].bits
	}
	return 0
}

// holds reports whether the set has an element or its twin.
func (s set) holds(e element) bool { return s.bitsAt(uint32(e/64))>>(e.plain()%64)&3 != 0 }

// insert returns the bits that are new.
func (s *set) insert(c chunk) uint64 {
	i, isFound := s.search(c.index)
	if !isFound {
		*s = slices.Insert(*s, i, c)
		return c.bits
	}
	added := c.bits &^ (*s)[i].bits
	(*s)[i].bits |= added
	return added
}

// merge adds another set. It works from the end, so that each chunk moves once.
func (s *set) merge(other set) {
	if len(*s) == 0 || len(other) == 0 || (*s)[len(*s)-1].index < other[0].index {
		*s = append(*s, other...)
		return
	}
	old, count, i := *s, len(*s), 0
	for _, c := range other {
		for i < len(old) && old[i].index < c.index {
			i++
		}
		if i == len(old) || old[i].index != c.index {
			count++
		}
	}
	merged, last := slices.Grow(old, count-len(old))[:count], len(old)-1
	for _, c := range slices.Backward(other) {
		for ; last >= 0 && old[last].index > c.index; last-- {
			count--
			merged[count] = old[last]
		}
		if last >= 0 && old[last].index == c.index {
			c.bits |= old[last].bits
			last--
		}
		count--
		merged[count] = c
	}
	*s = merged
}

// between returns the chunks from one element up to another. Both must start a chunk.
func (s set) between(first, end element) set {
	i, _ := s.search(uint32(first / 64))
	j, _ := s.search(uint32(end / 64))
	return s[i:j]
}

func (s set) from(first element) set {
	i, _ := s.search(uint32(first / 64))
	return s[i:]
}

func (s set) all() iter.Seq[element] {
	return func(yield func(element) bool) {
		for _, c := range s {
			for rest := c.bits; rest != 0; rest &= rest - 1 {
				if !yield(element(c.index*64) + element(bits.TrailingZeros64(rest))) {
					return
				}
			}
		}
	}
}

// without returns a new set.
func (s set) without(other set) (rest set) {
	for _, c := range s {
		c.bits &^= other.bitsAt(c.index)
		if c.bits != 0 {
			rest = append(rest, c)
		}
	}
	return rest
}

package inflate

import "math/bits"

const (
	longestCode = 15 // bits
	quickBits   = 11 // codes up to this long are decoded in one look-up
)

// meaning is what a DEFLATE code stands for. From the lowest bit up, it has the
// length of the code (8 bits), the extra bits that follow it (4), a kind (4) and
// a value (16). It is 0 for a code that stands for nothing.
type meaning uint32

const (
	isLiteral meaning = 1 << (12 + iota)
	isNumber          // a length or a distance, to which the extra bits are added
	isEnd
)

func (m meaning) length() uint { return uint(m & 63) }
func (m meaning) extra() uint  { return uint(m >> 8 & 15) }
func (m meaning) value() int   { return int(m >> 16) }

func literalOrLength(symbol int) meaning {
	switch {
	case symbol < 256:
		return isLiteral | meaning(symbol)<<16
	case symbol == 256:
		return isEnd
	case symbol < 285:
		return scaled(symbol-257, 4, 3)
	case symbol == 285:
		return isNumber | 258<<16
	}
	return 0
}

func distance(symbol int) meaning {
	if symbol < 30 {
		return scaled(symbol, 2, 1)
	}
	return 0
}

// scaled gives the nth of a series of ranges, which double in width after each group but the first.
func scaled(n, group, least int) meaning {
	extra := max(n/group-1, 0)
	return isNumber | meaning(extra)<<8 | meaning(least+(n-extra*group)<<extra)<<16
}

// huffman decodes a canonical prefix code.
type huffman struct {
	quick   [1 << quickBits]meaning // by the next bits of input
	counts  [longestCode + 1]int    // of the codes of each length
	ordered [288]meaning            // by code
}

// build takes the length of each symbol's code, and reports whether there is room for them all.
func (h *huffman) build(lengths []uint8, meaningOf func(symbol int) meaning) bool {
	*h = huffman{}
	for _, length := range lengths {
		h.counts[length]++
	}
	var code, place [longestCode + 2]int // the next of each length
	for length := 1; length <= longestCode; length++ {
		end := code[length] + h.counts[length]
		if end > 1<<length {
			return false
		}
		code[length+1], place[length+1] = end<<1, place[length]+h.counts[length]
	}
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		m := meaningOf(symbol) | meaning(length)
		h.ordered[place[length]] = m
		for i := int(bits.Reverse16(uint16(code[length])) >> (16 - length)); length <= quickBits && i < len(h.quick); i += 1 << length {
			h.quick[i] = m
		}
		code[length]++
		place[length]++
	}
	return true
}

// decode returns the meaning of the code in the low bits of input.
func (h *huffman) decode(input uint64) meaning {
	if m := h.quick[input%(1<<quickBits)]; m != 0 {
		return m
	}
	return h.decodeLong(input)
}

func (h *huffman) decodeLong(input uint64) meaning {
	rank, place := 0, 0 // among the codes of this length; of the first of them
	for _, count := range h.counts[1:] {
		rank, input = rank<<1|int(input&1), input>>1
		if rank < count {
			return h.ordered[place+rank]
		}
		rank, place = rank-count, place+count
	}
	return 0
}

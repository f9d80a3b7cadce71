package pointers

import (
	"math/bits"

	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/stack/pointers/lift"
)

// copier is a call of memcpy or its like. It copies every source to a buffer, and the buffer to every destination,
// so that m sources and n destinations take m+n steps. Each word keeps its distance from the start:
//
//	queue_send(q, &(struct work){7, checksum})       source {frame, -16}, size 8
//	    memcpy(q->items + i*q->size, item, q->size)  buffer word 4 = checksum; destination {items, in steps of 1}
//
// The size is the largest that reaches the call. When that grows, all is done again with a new buffer.
type copier struct {
	*solver
	size                  int64
	buffer                *object
	sources, destinations []position
	// The tokens that stand among the sources and destinations.
	sourceTokens, destinationTokens uint64
}

func (s *solver) addCopy(in *instance, to, from, size lift.Term) {
	c := &copier{solver: s}
	s.access(in, from, func(p position) {
		p = p.withBelow()
		c.sources = append(c.sources, p)
		c.addSource(p)
	}, func(tokens uint64) {
		c.sourceTokens |= tokens
		c.addSourceTokens(tokens)
	})
	s.access(in, to, func(p position) {
		p = p.withBelow()
		c.destinations = append(c.destinations, p)
		c.addDestination(p)
	}, func(tokens uint64) {
		c.addDestinationTokens(tokens &^ c.destinationTokens)
		c.destinationTokens |= tokens
	})
	if size.From == lift.Constant && size.Stride == 0 {
		c.grow(min(int64(s.Unsigned(size.Offset)), largestBlock))
		return
	}
	s.watch(s.nodeOf(in, size), func(sizes set) { c.grow(c.largest(sizes)) })
}

func (c *copier) largest(sizes set) int64 {
	tokens := sizes.tokens() &^ both(doubt)
	switch {
	case len(sizes.from(firstFunction)) > 0 || tokens&(1<<oneWord-1) != 0:
		return largestBlock
	case tokens == 0:
		return 0
	}
	return (int64(bits.Len64(tokens)-1-int(oneWord))/2 + 1) * c.word
}

func (c *copier) grow(size int64) {
	if size <= c.size {
		return
	}
	c.size, c.buffer = size, &object{end: size}
	for _, p := range c.sources {
		c.addSource(p)
	}
	for _, p := range c.destinations {
		c.addDestination(p)
	}
	c.addSourceTokens(c.sourceTokens)
	c.addDestinationTokens(c.destinationTokens)
}

func (c *copier) addSource(p position) {
	buffer := c.buffer
	if buffer == nil {
		return
	}
	if p.isLost() {
		c.addSourceTokens(1 << outside)
		return
	}
	c.eachWritten(p.object, func(from cell) {
		if buffer != c.buffer {
			return
		}
		if r, isCopied := c.distances(p, from.region); isCopied {
			c.link(from.node, c.cell(buffer, r, false))
		}
	})
}

// distances returns how far from a source's start the words of a region may be.
func (c *copier) distances(source position, r region) (region, bool) {
	last := r.end - c.word - source.offset
	first := r.start - source.offset - int64(source.span)
	if source.stride != 0 && source.span == 0 {
		first = min(first, 0)
	}
	p := position{object: c.buffer, offset: r.start - source.offset, stride: frame.GCD(source.stride, r.stride)}
	if step := int64(p.stride); step != 0 {
		lowest := max(first, 1-min(step, c.word))
		p.offset = lowest + ((p.offset-lowest)%step+step)%step
		p.span = uint32(min(max(last-p.offset, 0), largestBlock))
		if p.span < p.stride {
			p.stride, p.span = 0, 0
		}
	}
	if p.offset <= -c.word || p.offset > last {
		return region{}, false
	}
	size := c.word + min(p.offset, 0)
	p.offset = max(p.offset, 0)
	return c.regionOf(p, size)
}

func (c *copier) addDestination(p position) {
	buffer := c.buffer
	if buffer == nil || p.object.isReadOnly {
		return
	}
	if p.isLost() {
		c.addDestinationTokens(1 << outside)
		return
	}
	c.eachWritten(buffer, func(from cell) {
		if buffer != c.buffer {
			return
		}
		by := lift.Term{Offset: from.start, Stride: from.stride, Flags: lift.Up}
		if from.stride != 0 && from.end < largestBlock {
			by.Span = uint32(from.end - from.start - c.word)
		}
		// Copies that go round in a circle must not carry a word on and on.
		const farthest = 1024
		if from.start > farthest && c.size == largestBlock {
			by = lift.Term{Offset: farthest, Stride: uint32(c.word), Flags: lift.Up}
		}
		if to, isInside := c.moved(p, by); isInside {
			if r, isInside := c.regionOf(to, min(c.word, c.size)); isInside {
				c.link(from.node, c.cell(to.object, r, false))
			}
		}
	})
}

func (c *copier) addSourceTokens(tokens uint64) {
	if loaded := loadedThrough(tokens); c.buffer != nil && loaded&^both(doubt) != 0 {
		c.add(c.cell(c.buffer, c.whole(c.buffer), false), chunk{0, loaded})
	}
}

func (c *copier) addDestinationTokens(tokens uint64) {
	if c.buffer != nil && tokens&(both(outside)|both(device)) != 0 {
		c.storeThrough(tokens, c.cell(c.buffer, c.whole(c.buffer), true))
	}
}

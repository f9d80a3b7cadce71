package value

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// sequence is any container. Its elements come in runs: a vector has one, a deque one for each block, and a list one for each node.
type sequence struct {
	element  sized
	areBits  bool // and element is the word that holds them
	isInside bool // the elements are in the object
	start    func(*place) walk
}

// walk goes through a container once.
type walk struct {
	count     uint64
	isCounted bool
	next      func() (address, count uint64) // a count of 0 is the end
}

func oneRun(address, count uint64) walk {
	left := count
	return walk{count, true, func() (uint64, uint64) {
		n := left
		left = 0
		return address, n
	}}
}

func gnuVector(f *fitting) shape {
	own := f.whole.find("_M_impl")
	return f.vector(f.pointer(own, "_M_start"), f.pointer(own, "_M_finish"), f.pointer(own, "_M_end_of_storage"))
}

func llvmVector(f *fitting) shape {
	return f.vector(f.pointer(f.whole, "__begin_"), f.pointer(f.whole, "__end_"), f.pointer(f.whole, "__cap_", "__end_cap_"))
}

func (f *fitting) vector(first, end, limit field) shape {
	element := f.pointee(first)
	return &sequence{element: element, start: func(p *place) walk {
		from, to := p.get(first), p.get(end)
		count := p.span(from, to, element.bytes)
		room := p.span(from, p.getOr(limit, to), element.bytes)
		p.check(count <= room, "it claims %d elements in room for %d", count, room)
		p.checkExtent(from, count, element.bytes, "elements")
		if from != 0 {
			p.checkReadable(from, 1)
		}
		return oneRun(from, count)
	}}
}

// span returns how many elements are between two pointers.
func (p *place) span(from, to, size uint64) uint64 {
	p.check(from <= to && (to-from)%size == 0 && (from != 0 || to == 0), "it runs from %#x to %#x", from, to)
	if p.err != nil {
		return 0
	}
	return (to - from) / size
}

func gnuBits(f *fitting) shape {
	own := f.whole.find("_M_impl")
	first, last, used := f.pointer(own, "_M_start._M_p"), f.pointer(own, "_M_finish._M_p"), f.integer(own, "_M_finish._M_offset")
	limit, word := f.pointer(own, "_M_end_of_storage"), f.pointee(first)
	return f.bits(first, word, func(p *place) (count, words uint64) {
		whole, rest := p.span(p.get(first), p.get(last), word.bytes), p.get(used)
		p.check(rest < 8*word.bytes && whole < 1<<56, "it claims %d words and %d bits", whole, rest)
		return 8*word.bytes*whole + rest, p.span(p.get(first), p.get(limit), word.bytes)
	})
}

func llvmBits(f *fitting) shape {
	first, length, room := f.pointer(f.whole, "__begin_"), f.integer(f.whole, "__size_"), f.integer(f.whole, "__cap_", "__cap_alloc_")
	return f.bits(first, f.pointee(first), func(p *place) (count, words uint64) { return p.get(length), p.get(room) })
}

func (f *fitting) bits(first field, word sized, measure func(*place) (count, words uint64)) shape {
	f.need(strings.Contains(f.whole.resolved().Name, "vector<bool,") && word.bytes <= numberBits/8)
	return &sequence{element: word, areBits: true, start: func(p *place) walk {
		count, room := measure(p)
		words := count/(8*word.bytes) + min(count%(8*word.bytes), 1)
		p.check(words <= room, "it claims %d bits in room for %d words", count, room)
		p.checkExtent(p.get(first), words, word.bytes, "words")
		return oneRun(p.get(first), count)
	}}
}

func (s *sequence) bit(p *place, words, index uint64) uint64 {
	size := s.element.bytes
	return p.number(words+index/(8*size)*size, size) >> (index % (8 * size)) & 1
}

func (a abi) boolType() cType {
	t := a.keywords("bool")
	t.resolved().Name = "bool"
	return t
}

func fixedArray(f *fitting) shape {
	all := f.whole.find("_M_elems", "__elems_")
	f.need(all.is(ctype.Array) && !strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(f.whole.resolved().Name, ">"), "UL"), " 0"))
	return &sequence{element: f.pointee(all), isInside: true, start: func(p *place) walk { return oneRun(p.address+all.offset, all.resolved().Count) }}
}

// gnuDeque has an iterator for each end, with the block that it is in and the place of that in the list of blocks.
func gnuDeque(f *fitting) shape {
	from, to := f.whole.find("_M_impl._M_start"), f.whole.find("_M_impl._M_finish")
	first, firstBlock, firstLimit, firstSlot := f.pointer(from, "_M_cur"), f.pointer(from, "_M_first"), f.pointer(from, "_M_last"), f.pointer(from, "_M_node")
	end, lastBlock, lastSlot := f.pointer(to, "_M_cur"), f.pointer(to, "_M_first"), f.pointer(to, "_M_node")
	element := f.pointee(first)
	return &sequence{element: element, start: func(p *place) walk {
		between := func(a, b field) uint64 { return p.span(p.get(a), p.get(b), element.bytes) }
		perBlock, skipped, inLast := between(firstBlock, firstLimit), between(firstBlock, first), between(lastBlock, end)
		slots := p.get(firstSlot)
		blocks := p.span(slots, p.get(lastSlot), p.wordSize())
		p.check(slots != 0 && p.word(slots) == p.get(firstBlock), "its first block is not in its list")
		p.check(skipped < perBlock && inLast < perBlock && blocks < 1<<62/perBlock && blocks*perBlock+inLast >= skipped, "its ends are outside its blocks")
		p.checkExtent(slots, blocks+1, p.wordSize(), "blocks")
		return p.blocks(slots, perBlock, skipped, blocks*perBlock+inLast-skipped, element.bytes)
	}}
}

// llvmDeque counts from the start of its first block. The size of a block is a rule of the ABI.
func llvmDeque(f *fitting) shape {
	const blockSize, leastInBlock = 4096, 16
	first, end := f.pointer(f.whole, "__map_.__begin_"), f.pointer(f.whole, "__map_.__end_")
	start, length := f.integer(f.whole, "__start_"), f.integer(f.whole, "__size_")
	element := f.pointee(field{object: object{cType: f.pointee(first).cType}})
	return &sequence{element: element, start: func(p *place) walk {
		slots, skipped, count := p.get(first), p.get(start), p.get(length)
		blocks, perBlock := p.span(slots, p.get(end), p.wordSize()), max(blockSize/element.bytes, leastInBlock)
		p.checkExtent(slots, blocks, p.wordSize(), "blocks")
		p.check(skipped <= blocks*perBlock && count <= blocks*perBlock-skipped, "it claims %d elements in %d blocks", count, blocks)
		return p.blocks(slots, perBlock, skipped, count, element.bytes)
	}}
}

func (p *place) blocks(slots, perBlock, skipped, count, size uint64) walk {
	at, end := skipped, skipped+count
	return walk{count, true, func() (uint64, uint64) {
		if at == end || p.err != nil {
			return 0, 0
		}
		address, n := p.word(slots+at/perBlock*p.wordSize())+at%perBlock*size, min(perBlock-at%perBlock, end-at)
		at += n
		return address, n
	}}
}

func (s *sequence) read(r *reader, v *Value, p *place, depth int) {
	w := s.start(p)
	if p.err != nil {
		return
	}
	if w.isCounted {
		v.Size = fmt.Sprint(w.count)
	}
	v.Elements = []Value{}
	if depth >= r.limits.Depth && (w.count > 0 || !w.isCounted) {
		v.Cut = beyondDepth
		return
	}
	defer r.enter(!s.isInside)()
	_, isPair := r.process.library.shapeOf(s.element.cType).(pair)
	v.isMap = isPair && strings.HasSuffix(templateOf(v.class.resolved().Name), "map")
	if !v.isMap { // whose pairs are no level of their own
		depth++
	}
	for address, n := w.next(); n > 0 && p.err == nil; address, n = w.next() {
		if n == w.count && !s.areBits {
			r.readElements(v, s.element.cType, n, address, depth)
			continue
		}
		for i := range n {
			v.Cut = r.whyNoMore(uint64(len(v.Elements)), w)
			if v.Cut != "" {
				return
			}
			if !s.areBits {
				v.Elements = append(v.Elements, r.read(object{cType: s.element.cType}, address+i*s.element.bytes, depth))
			} else if bit := s.bit(p, address, i); p.err == nil {
				v.Elements, r.valuesLeft = append(v.Elements, r.computed(r.process.boolType(), bit)), r.valuesLeft-1
			} else {
				return
			}
		}
	}
	if !w.isCounted && p.err == nil {
		v.Size = fmt.Sprint(len(v.Elements))
	}
}

// whyNoMore returns "" if another element may be shown.
func (r *reader) whyNoMore(shown uint64, w walk) string {
	why := ""
	if shown >= r.limits.Length {
		why = beyondLength(w.count - shown)
	} else if r.valuesLeft <= 0 {
		why = r.beyondMaxValues(w.count - shown)
	}
	if !w.isCounted {
		_, why, _ = strings.Cut(why, " ")
	}
	return why
}

// at returns the address of an element, or the value of a bit.
func (s *sequence) at(p *place, index uint64) (uint64, error) {
	const mostRuns = 1 << 20
	w := s.start(p)
	var passed uint64
	for runs := 0; p.err == nil && (index < w.count || !w.isCounted); runs++ {
		address, n := w.next()
		switch {
		case p.err != nil:
		case n == 0:
			w.count, w.isCounted = passed, true
		case index-passed < n && s.areBits:
			bit := s.bit(p, address, index)
			return bit, p.err
		case index-passed < n:
			return address + (index-passed)*s.element.bytes, nil
		case runs == mostRuns:
			return 0, fmt.Errorf("index %d is beyond the limit of %d links", int64(index), mostRuns)
		}
		passed += n
	}
	if p.err != nil {
		return 0, p.err
	}
	return 0, fmt.Errorf("index %d is outside the container, whose size is %d", int64(index), w.count)
}

package frame

import "sort"

// part is a Part with what the walk has learnt of each of its bytes.
type part struct {
	Part
	marks   []mark
	heads   []int32 // for each byte, the newest block that starts there, or 0
	decoded []int32 // for each boundary, its index in body.instructions
	// first and end are the run of body.instructions that is its own, less end.
	first, end int
	loops      []Range // that the processor repeats by itself
}

type mark uint16

const (
	boundary mark = 1 << iota // an instruction starts here, if the part is read straight through
	leader                    // paths may meet here
	walked
	data     // marked so in the file
	literal  // read as data by the code
	throws   // starts a range that has a landing pad but no call
	forks    // has a Detour
	dead     // reached only by a way that is known not to be taken
	learnt   // a label that an earlier pass did not read as an instruction
	interior // of an instruction that follows a label, in a set that FillsWithZeros
	endsLoop
	plain      // written in the PlainSet
	correlated // a condition that an earlier instruction tested may be tested again

	upperHalf    // forms a constant that may be a part of an address
	finishedHalf // and that constant was seen to be added to, or accessed through
	usedHalf     // or to serve as a number
)

func (p *part) holds(address uint64) bool { return address-p.Start < uint64(len(p.Code)) }

func (p *part) endAddress() uint64 { return p.Start + uint64(len(p.Code)) }

// onward returns where control really goes for an address, which differs only at the end of an alternative.
func (p *part) onward(address uint64) uint64 {
	if p.Resume != 0 && address == p.endAddress() {
		return p.Resume
	}
	return address
}

func (p *part) codeFrom(address uint64) []byte {
	return p.Code[address-p.Start : len(p.Code)+p.Overhang]
}

// has reports whether a byte has any of some marks.
func (p *part) has(address uint64, m mark) bool { return p.marks[address-p.Start]&m != 0 }

func (p *part) mark(address uint64, m mark) { p.marks[address-p.Start] |= m }

// markRange leaves out the addresses that are not the part's.
func (p *part) markRange(start, end uint64, m mark) {
	for at := max(start, p.Start); at < min(end, p.endAddress()); at++ {
		p.mark(at, m)
	}
}

// padAt returns the landing pad of an address, or nil.
func (p *part) padAt(address uint64) *Pad {
	i := sort.Search(len(p.Pads), func(i int) bool { return p.Pads[i].End > address })
	if i == len(p.Pads) || p.Pads[i].Start > address {
		return nil
	}
	return &p.Pads[i]
}

func partAmong(parts []*part, address uint64) *part {
	for _, p := range parts {
		if p.holds(address) {
			return p
		}
	}
	return nil
}

package frame

import (
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// part is a Part with what the walk has learnt of each of its bytes.
type part struct {
	Part
	marks  []mark
	heads  []int32 // the newest block that starts at each byte, or 0
	cached []int32 // for each boundary, its index in Walker.decoded
	// first and last are the run of Walker.decoded that is its own, less last.
	first, last int
}

type mark uint16

const (
	boundary mark = 1 << iota // an instruction starts here, if the part is read straight through
	leader                    // paths may meet here
	walked
	data         // marked so in the file
	literal      // read as data by the code
	throws       // starts a range that has a landing pad but no call
	dead         // reached only by a way that is known not to be taken
	half         // forms a constant that may be a part of an address
	finishedHalf // and that constant was seen to be added to, or accessed through
	usedHalf     // or to serve as a number
)

func (p *part) holds(address uint64) bool { return address-p.Start < uint64(len(p.Code)) }

func (p *part) end() uint64 { return p.Start + uint64(len(p.Code)) }

func (p *part) codeFrom(address uint64) []byte {
	return p.Code[address-p.Start : len(p.Code)+p.Overhang]
}

func (p *part) has(address uint64, m mark) bool { return p.marks[address-p.Start]&m != 0 }

func (p *part) mark(r Range, m mark) {
	for at := max(r.Start, p.Start); at < min(r.End, p.end()); at++ {
		p.marks[at-p.Start] |= m
	}
}

func (p *part) padAt(address uint64) *Pad {
	i := sort.Search(len(p.Pads), func(i int) bool { return p.Pads[i].End > address })
	if i == len(p.Pads) || p.Pads[i].Start > address {
		return nil
	}
	return &p.Pads[i]
}

// adopt makes a stretch of code ready to be walked.
func (w *Walker) adopt(code Part) *part {
	p := grow(&w.parts)
	p.Part = code
	p.marks = zeroed(p.marks, len(code.Code))
	p.heads = zeroed(p.heads, len(code.Code))
	p.cached = slices.Grow(p.cached[:0], len(code.Code))[:len(code.Code)]
	for _, r := range code.Data {
		p.mark(r, data)
	}
	for _, pad := range code.Pads {
		p.mark(Range{pad.Start, pad.Start + 1}, throws)
		p.mark(Range{pad.Landing, pad.Landing + 1}, leader)
	}
	p.first = len(w.decoded)
	w.findLeaders(p)
	p.last = len(w.decoded)
	return p
}

// findLeaders reads the part straight through, so that the head of a loop is known before its first turn.
// A false leader, from data read as code, does no harm.
func (w *Walker) findLeaders(p *part) {
	var mode insn.Mode
	for i := 0; i < len(p.Code); {
		at := p.Start + uint64(i)
		in := w.decodeAndKeep(p, at, mode)
		if in == nil {
			i, mode = i+w.Alignment, 0
			continue
		}
		if in.Flow == insn.Jump && in.Via == insn.None && p.holds(in.Target) {
			p.marks[in.Target-p.Start] |= leader
		} else if in.Flow == insn.Call && len(p.Pads) > 0 {
			if pad := p.padAt(at); pad != nil && p.holds(pad.Start) {
				p.marks[pad.Start-p.Start] &^= throws
			}
		}
		i, mode = i+int(in.Len), in.NextMode
	}
}

// decoded is an instruction as findLeaders read it.
type decoded struct {
	insn.Inst
	mode insn.Mode
	at   uint64
}

// decodeAndKeep adds an instruction to Walker.decoded, or returns nil.
func (w *Walker) decodeAndKeep(p *part, at uint64, mode insn.Mode) *insn.Inst {
	const usualOps, leastRoom = 8, 1024
	i, n := at-p.Start, len(w.decoded)
	if n == cap(w.decoded) {
		w.decoded = slices.Grow(w.decoded, max(n, leastRoom))
	}
	if cap(w.ops)-len(w.ops) < usualOps {
		w.ops = make([]insn.Op, 0, 2*cap(w.ops)+leastRoom) // those so far stay where they are
	}
	kept := &w.decoded[:n+1][n]
	kept.Ops, kept.mode, kept.at = w.ops[len(w.ops):], mode, at
	if p.marks[i]&data != 0 || !w.Decode(&kept.Inst, p.codeFrom(at), at, mode) {
		return nil
	}
	w.decoded, w.ops = w.decoded[:n+1], w.ops[:min(len(w.ops)+len(kept.Ops), cap(w.ops))]
	p.marks[i] |= boundary
	p.cached[i] = int32(n)
	return &kept.Inst
}

// decode returns the instruction at an address, or nil. If findLeaders did not see it, it goes into room.
func (w *Walker) decode(p *part, at uint64, mode insn.Mode, room *insn.Inst) *insn.Inst {
	i := at - p.Start
	if p.marks[i]&boundary != 0 {
		if kept := &w.decoded[p.cached[i]]; kept.mode == mode {
			return &kept.Inst
		}
	}
	if p.marks[i]&data != 0 || !w.Decode(room, p.codeFrom(at), at, mode) {
		return nil
	}
	return room
}

// ownPart returns the part of the function itself that holds an address.
func (w *Walker) ownPart(address uint64) *part {
	return partAmong(w.parts[:len(w.function.Parts)], address)
}

func partAmong(parts []*part, address uint64) *part {
	for _, p := range parts {
		if p.holds(address) {
			return p
		}
	}
	return nil
}

// partAt returns the part that holds an address, which may be another function's, or nil.
func (w *Walker) partAt(address uint64) *part {
	if p := partAmong(w.parts, address); p != nil {
		return p
	}
	if code, ok := w.program.Part(address); ok && len(w.parts) < len(w.function.Parts)+maxBorrowed {
		return w.adopt(code)
	}
	return nil
}

// isLabel reports whether an address is that of an instruction in the code being walked, other than the first.
// It may have the CodeBit.
func (w *Walker) isLabel(address uint64) bool {
	address &^= w.CodeBit
	p := partAmong(w.parts, address)
	return p != nil && address != w.function.Entry && p.has(address, boundary) && !p.has(address, literal)
}

func (w *Walker) markLiteral(at value, size uint8) {
	if at.isConstant() && w.part.holds(at.lo) {
		w.part.mark(Range{at.lo, at.lo + uint64(size)}, literal)
	}
}

// grow adds an element to a list of pointers, reusing one that an earlier walk left beyond its end.
func grow[T any](list *[]*T) *T {
	n := len(*list)
	*list = slices.Grow(*list, 1)[:n+1]
	if (*list)[n] == nil {
		(*list)[n] = new(T)
	}
	return (*list)[n]
}

func zeroed[T any](room []T, n int) []T {
	room = slices.Grow(room[:0], n)[:n]
	clear(room)
	return room
}

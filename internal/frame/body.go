package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// maxBorrowed limits the parts of other functions that one walk takes in.
const maxBorrowed = 256

// body is the code of one walk: the function's own parts, and those of other functions that it runs into.
type body struct {
	*context
	function     *Function
	parts        []*part // the function's own come first
	instructions []instruction
	ops          []insn.Op // of those, with room for more
}

// instruction is one that was decoded when its part was read straight through.
type instruction struct {
	insn.Inst
	mode insn.Mode
	at   uint64
}

func (b *body) reset(f *Function) {
	b.function, b.parts, b.instructions, b.ops = f, b.parts[:0], b.instructions[:0], b.ops[:0]
	for _, code := range f.Parts {
		b.add(code)
	}
}

// add makes a stretch of code ready to be walked.
func (b *body) add(code Part) *part {
	p := grow(&b.parts)
	p.Part, p.loops = code, p.loops[:0]
	p.marks, p.heads, p.decoded = Zeroed(p.marks, len(p.Code)), Zeroed(p.heads, len(p.Code)), resized(p.decoded, len(p.Code))
	for _, r := range p.Data {
		p.markRange(r.Start, r.End, data)
	}
	for _, r := range p.Plain {
		p.markRange(r.Start, r.End, plain)
	}
	for _, pad := range p.Pads {
		p.markRange(pad.Start, pad.Start+1, throws)
		p.markRange(pad.Landing, pad.Landing+1, leader)
	}
	for _, label := range b.earlier.labels {
		p.markRange(label, label+1, leader|learnt)
	}
	for _, detour := range p.Detours {
		p.markRange(detour.At, detour.At+1, forks)
		p.markRange(detour.To, detour.To+1, leader)
	}
	p.first = len(b.instructions)
	b.findLeaders(p)
	p.end = len(b.instructions)
	if len(p.Plain) > 0 {
		b.findCorrelated(p)
	}
	return p
}

// findLeaders reads the part straight through, so that the head of a loop is known before its first turn.
// A false leader, from data read as code, does no harm.
func (b *body) findLeaders(p *part) {
	var mode insn.Mode
	mayBeData := false // no label has come since a jump, in a set that FillsWithZeros
	for at := p.Start; p.holds(at); {
		mayBeData = mayBeData && !p.has(at, leader)
		in := b.decodeAndKeep(p, at, mode)
		if in == nil {
			at, mode = at+uint64(b.setAt(p, at).Alignment), 0
			continue
		}
		switch {
		case in.Flow == insn.Jump && in.Via == insn.None && p.holds(in.Target):
			p.mark(in.Target, leader)
		case in.Flow == insn.Call && len(p.Pads) > 0:
			// The call itself will lead to the landing pad.
			if pad := p.padAt(at); pad != nil && p.holds(pad.Start) {
				p.marks[pad.Start-p.Start] &^= throws
			}
		}
		next := at + uint64(in.Len)
		if in.StartsLoop {
			p.addLoop(Range{Start: next, End: in.Target})
		}
		if b.FillsWithZeros {
			next, mayBeData = p.readOn(in, at, mayBeData)
		}
		at, mode = next, in.NextMode
	}
}

// decodeAndKeep adds to the instructions, or returns nil. Their operations share large arrays.
func (b *body) decodeAndKeep(p *part, at uint64, mode insn.Mode) *insn.Inst {
	const usualOps, leastRoom = 8, 1024
	n := len(b.instructions)
	if n == cap(b.instructions) {
		b.instructions = slices.Grow(b.instructions, max(n, leastRoom))
	}
	if cap(b.ops)-len(b.ops) < usualOps {
		b.ops = make([]insn.Op, 0, 2*cap(b.ops)+leastRoom) // those so far stay where they are
	}
	kept := &b.instructions[:n+1][n]
	kept.Ops, kept.mode, kept.at = b.ops[len(b.ops):], mode, at
	if p.has(at, data) || !b.setAt(p, at).Decode(&kept.Inst, p.codeFrom(at), at, mode) {
		return nil
	}
	b.abridge(p, at, &kept.Inst)
	b.instructions = b.instructions[:n+1]
	b.ops = b.ops[:min(len(b.ops)+len(kept.Ops), cap(b.ops))]
	p.mark(at, boundary)
	p.decoded[at-p.Start] = int32(n)
	return &kept.Inst
}

// atBoundary returns the instruction that findLeaders saw at an address.
func (b *body) atBoundary(p *part, at uint64) *instruction {
	return &b.instructions[p.decoded[at-p.Start]]
}

// decode returns the instruction at an address, or nil. If findLeaders did not see it, it goes into room.
func (b *body) decode(p *part, at uint64, mode insn.Mode, room *insn.Inst) *insn.Inst {
	if p.has(at, boundary) {
		if kept := b.atBoundary(p, at); kept.mode == mode {
			return &kept.Inst
		}
	}
	if p.has(at, data) || !b.setAt(p, at).Decode(room, p.codeFrom(at), at, mode) {
		return nil
	}
	b.abridge(p, at, room)
	return room
}

func (b *body) abridge(p *part, at uint64, in *insn.Inst) {
	if in.Flow == insn.Call && b.Abridge != nil {
		b.Abridge(in, p.codeFrom(at), at, b.program)
	}
}

func (b *body) ownParts() []*part { return b.parts[:len(b.function.Parts)] }

// ownPartAt returns the part of the function itself that holds an address, or nil.
func (b *body) ownPartAt(address uint64) *part { return partAmong(b.ownParts(), address) }

// partAt returns the part that holds an address, among those of the walk so far, or nil.
func (b *body) partAt(address uint64) *part { return partAmong(b.parts, address) }

// borrowPartAt is partAt, but takes in the code of another function if it must.
func (b *body) borrowPartAt(address uint64) *part {
	if p := b.partAt(address); p != nil {
		return p
	}
	if code, ok := b.program.Part(address); ok && b.borrowedCount() < maxBorrowed {
		if code.TakesAnySet && b.entersPlain() {
			code.Plain = []Range{{Start: code.Start, End: code.Start + uint64(len(code.Code))}}
		}
		return b.add(code)
	}
	return nil
}

func (b *body) borrowedCount() int { return len(b.parts) - len(b.function.Parts) }

// isLabel reports whether a pointer leads to an instruction in the code being walked, other than the first.
func (b *body) isLabel(pointer uint64) bool {
	address := pointer &^ b.CodeBit
	p := b.partAt(address)
	isMisread := p != nil && address != pointer && p.has(address, plain)
	return p != nil && !isMisread && address != b.function.Entry && b.mayStartInstruction(p, address) && !p.has(address, literal)
}

// isJustPastEnd reports whether an address is where clang sends the cases that cannot happen.
func (b *body) isJustPastEnd(address uint64) bool {
	return b.ownPartAt(address) == nil && b.ownPartAt(address-1) != nil
}

// constant reads memory that does not change, or a literal of the current part, which may run from writable memory.
func (b *body) constant(at uint64, size uint8, isIndexed bool) (uint64, bool) {
	if n, ok := b.program.Constant(at, int(size), isIndexed); ok {
		return n, true
	}
	n, isLiteral := b.part.literal(&b.Convention, at, size)
	return n, isLiteral && !b.program.IsStoredTo(at)
}

// literal reads the part's own bytes. Only the processors that have a link register keep literals among their code.
func (p *part) literal(c *Convention, at uint64, size uint8) (uint64, bool) {
	if c.Link == insn.None || !p.holds(at) || !p.holds(at+uint64(size)-1) {
		return 0, false
	}
	return c.Order.Uint(p.Code[at-p.Start:][:size]), true
}

// markLiteral notes that the current part reads some of its own bytes.
func (b *body) markLiteral(at value, size uint8) {
	if at.isConstant() && b.part.holds(at.lo) {
		b.part.markRange(at.lo, at.lo+uint64(size), literal)
	}
}

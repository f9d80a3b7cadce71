package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// This file keeps the straight reading of a part in step with its instructions, in a set that FillsWithZeros.
// An instruction may start with a zero byte too, so the bytes alone do not tell:
//
//	j .L2                                   j .L2
//	00           fill                       00 22 11   .L1: slli a2, a2, 16
//	22 11 00     .L1: l16ui a2, a1, 0
//
// The zeros after a jump are taken for fill, up to the next label that is known. Literals and tables may lie there too,
// so any byte up to that label may start an instruction. If the walk reaches one that was not read as such, by a jump backwards
// or through a table, the function is read again with that label known.

// readOn returns where to read after an instruction, and whether no label will have come since the last jump.
// A label inside the instruction shows that it was data.
func (p *part) readOn(in *insn.Inst, at uint64, mayBeData bool) (next uint64, staysDoubtful bool) {
	next = at + uint64(in.Len)
	if mayBeData {
		next = p.markInside(at, next, leader)
	} else {
		next = p.markInside(at, next, learnt)
		p.markRange(at+1, next, interior)
	}
	if in.MayFallThrough() {
		return next, mayBeData
	}
	for p.holds(next) && p.Code[next-p.Start] == 0 && !p.has(next, leader) {
		next++
	}
	return next, true
}

func (b *body) mayStartInstruction(p *part, at uint64) bool {
	return p.has(at, boundary) || (b.FillsWithZeros && !p.has(at, interior))
}

// markInside returns the first byte after an instruction's start that has a mark, or else its end.
func (p *part) markInside(at, end uint64, m mark) uint64 {
	for at++; at < end; at++ {
		if p.holds(at) && p.has(at, m) {
			break
		}
	}
	return at
}

// learnLabels keeps for the next pass the places that were jumped to and not read, and reports whether there are any.
func (b *body) learnLabels() bool {
	known := len(b.earlier.labels)
	for _, p := range b.parts {
		for at := p.Start; b.FillsWithZeros && p.holds(at); at++ {
			if p.has(at, leader) && p.has(at, walked) && !p.has(at, boundary|learnt) {
				b.earlier.labels = append(b.earlier.labels, at)
			}
		}
	}
	return len(b.earlier.labels) > known
}

// cannotFallInto reports whether the end of a function is followed by what no code runs into: the fill before
// another function, or the instruction with which one opens its register window.
func (c *control) cannotFallInto(end uint64) bool {
	const mostFill = 3
	if !c.FillsWithZeros || !c.part.IsSized {
		return false
	}
	for at := end; at <= end+mostFill; at++ {
		if next := c.program.Callee(at); next.IsKnown && next.IsEntry {
			return at > end || c.opensWindow(at)
		}
		if fill, isRead := c.program.Constant(at, 1, true); !isRead || fill != 0 {
			break
		}
	}
	return false
}

func (c *control) opensWindow(entry uint64) bool {
	next, isCode := c.program.Part(entry)
	return isCode && c.OpensWindow(&c.peeked, next.Code[entry-next.Start:], entry)
}

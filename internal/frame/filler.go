package frame

import "github.com/innards-dev/innards/internal/arch/insn"

// This file keeps the straight reading of a part in step with its instructions, in a set that FillsWithZeros.
// An instruction may start with a zero byte too, so the bytes alone do not tell:
//
//	j .L2                                   j .L2
//	00           fill                       00 22 11   .L1: slli a2, a2, 16
//	22 11 00     .L1: l16ui a2, a1, 0
//
// The zeros after a jump are taken for fill up to the first that is known to be a label. If the walk then reaches
// one of the others, by a jump backwards or through a table, the function is read again with that label known.

func goesStraightOn(in *insn.Inst) bool {
	return in.Flow == insn.Next || in.Flow == insn.Call || in.When != insn.Always || in.Guard != insn.Always
}

// skipFiller is for code that nothing falls into. It returns the place from which to read on.
func (p *part) skipFiller(at uint64) uint64 {
	for p.holds(at) && p.Code[at-p.Start] == 0 && !p.has(at, leader) {
		p.mark(at, filler)
		at++
	}
	return at
}

// leaderInside returns the first label in the bytes of an instruction, which shows them to be data, or else its end.
func (p *part) leaderInside(at, end uint64) uint64 {
	for at++; at < end && !(p.holds(at) && p.has(at, leader)); at++ {
	}
	return at
}

// learnLabels notes each byte of fill that was walked for the next pass, and reports whether there is any.
func (b *body) learnLabels() bool {
	known := len(b.earlier.labels)
	for _, p := range b.parts {
		for at := p.Start; p.Set.FillsWithZeros && p.holds(at); at++ {
			if p.has(at, filler) && p.has(at, walked) {
				b.earlier.labels = append(b.earlier.labels, at)
			}
		}
	}
	return len(b.earlier.labels) > known
}

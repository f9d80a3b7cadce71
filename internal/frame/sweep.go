package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/format/insn"
)

// snapshot is a state that may not have been taken yet.
type snapshot struct {
	state
	isSet bool
}

// jumpSomewhere notes a jump that may go to any code of the function.
func (w *Walker) jumpSomewhere(s *state) {
	w.result.Doubtful = true
	w.result.Returns = w.result.Returns || w.inst.Flow == insn.Return
	from := &w.atJump
	switch mine, theirs := &s.regs[w.SP], &from.regs[w.SP]; {
	case !from.isSet || mine.offset() < theirs.offset():
		from.copyFrom(s)
		from.isSet = true
	case *mine == *theirs:
		w.merge(&from.state, s, 1)
	}
}

// sweep walks the code that no known path leads to, if a jump could not be followed. Without such a jump
// it walks only the labels whose address is taken, where a callee may resume the function.
func (w *Walker) sweep() {
	if w.atCall.isSet {
		if slices.ContainsFunc(w.function.Parts, func(p Part) bool { return p.HasUnknownPads }) {
			w.jumpSomewhere(&w.atCall.state)
		}
		for _, label := range slices.Concat(w.function.Labels, w.references) {
			if label &^= w.CodeBit; w.isLabel(label) && !w.atJump.isSet {
				w.guess(&w.atCall.state, partAmong(w.parts, label), label)
			}
		}
	}
	if !w.atJump.isSet {
		return
	}
	for _, p := range w.parts[:len(w.function.Parts)] {
		for at := p.Start; at < p.end(); at += uint64(w.Alignment) {
			if !p.has(at, boundary) {
				continue
			}
			if !p.Sized && !w.lostJump && !p.has(at, walked) && w.program.Callee(at).Listed {
				break // a pointer leads here and no table does, so it is the next function
			}
			w.guess(&w.atJump.state, p, at)
		}
	}
}

func (w *Walker) guess(from *state, p *part, at uint64) {
	if p.has(at, walked|data|literal) || w.decoded[p.cached[at-p.Start]].Padding {
		return
	}
	s := &w.branched
	s.copyFrom(from)
	s.situation = situation{guessed: true}
	w.edge = edge{at: at}
	w.reach(s, p, at)
	w.drain()
}

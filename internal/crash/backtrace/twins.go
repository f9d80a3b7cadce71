package backtrace

import (
	"slices"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/crash/unwind"
)

// site is a frame's address, with the call that it was entered by.
type site struct {
	address uint64
	caller  codemap.Caller
}

// findFoldings tells, from the outermost frame inwards, which of any folded functions each frame is in.
func (r *report) findFoldings() {
	known := map[site]codemap.Folding{}
	for i := range r.stacks {
		s, caller := &r.stacks[i], codemap.Caller{}
		for depth, f := range slices.Backward(s.frames) {
			p, at := r.places[f.Address()], site{f.Address(), caller}
			caller = codemap.Caller{}
			if p.frames == nil {
				continue
			}
			code, address := p.module.Code(), f.Address()-p.module.Bias
			folding, isKnown := known[at]
			if !isKnown {
				folding = code.FoldingAt(address, p.frames[len(p.frames)-1], at.caller)
				known[at] = folding
			}
			isSettled := folding == codemap.Folding{}
			if !isSettled {
				if s.foldings == nil {
					s.foldings = make([]codemap.Folding, len(s.frames))
				}
				s.foldings[depth] = folding
			}
			if isAtCall(f) {
				caller = codemap.Caller{Map: code, Address: address, IsSettled: isSettled}
			}
		}
	}
}

// isAtCall reports whether a frame is surely at the call that led straight to the next.
func isAtCall(f unwind.Position) bool {
	return f.Address() != f.PC && !f.HidesMore && f.Evidence != unwind.Scanned && f.Evidence != unwind.BeyondScan
}

func (s *stack) foldingAt(depth int) codemap.Folding {
	if s.foldings == nil {
		return codemap.Folding{}
	}
	return s.foldings[depth]
}

// turnsAlike counts the turns of a cycle that are in the same twins as the first. The outermost has another caller.
func (s *stack) turnsAlike(depth, length, turns int) int {
	for i := length; s.foldings != nil && i < length*turns; i++ {
		if s.foldings[depth+i] != s.foldings[depth+i-length] {
			return i / length
		}
	}
	return turns
}

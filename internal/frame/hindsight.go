package frame

import "slices"

// hindsight is what one walk of a function tells the next.
type hindsight struct {
	references []uint64 // sorted; a jump table ends where one of them starts something else
	// isPrivate says that no pointer into the frame is ever made, so only the function itself changes its slots.
	isPrivate bool
	cuts      []uint64 // instructions that are taken never to go on
}

// gainHindsight reports whether a second walk may follow more than the first did.
func (w *Walker) gainHindsight(first *Result) bool {
	overran := slices.ContainsFunc(w.uncheckedTables, func(read Range) bool {
		next, _ := slices.BinarySearch(first.References, read.Start+1)
		return next < len(first.References) && first.References[next] < read.End
	})
	isVague := len(w.lostJumps) > 0 || slices.ContainsFunc(first.Sites, func(s Site) bool {
		return len(s.Tables)+len(s.Targets) == 0 || slices.ContainsFunc(s.Tables, func(t Table) bool { return !t.Checked })
	})
	w.hindsight.references = first.References
	isExposed := w.exposesFrame || w.losesFrameAddress || w.mergesFrameAddress
	isPrivate := isVague && w.forgotPointer && !isExposed && len(first.Troubles) == 0
	w.hindsight.isPrivate = w.hindsight.isPrivate || isPrivate
	return overran || isPrivate
}

func (w *Walker) isCut(at uint64) bool { return slices.Contains(w.hindsight.cuts, at) }

// suspects returns the calls that are followed by code which other paths reach at another depth.
// Compilers do that only after a call that never returns.
func (w *Walker) suspects() (calls []uint64) {
	for _, b := range w.blocks[1:] {
		if !b.from.afterCall || slices.Contains(calls, b.from.at) {
			continue
		}
		for i := w.head(b.part, b.start, b.inlined); i != 0; i = w.blocks[i].sibling {
			if other := w.blocks[i]; !other.from.afterCall && other.inlined == b.inlined && other.regs[w.SP] != b.regs[w.SP] {
				calls = append(calls, b.from.at)
				break
			}
		}
	}
	return calls
}

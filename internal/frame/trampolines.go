package frame

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// A pointer to a nested function of GNU C leads to a trampoline, which the parent writes in its frame. On i386 that ends
// in a relative jump, so the function's address is nowhere in the code:
//
//	lea 32(%esp), %edx
//	mov $inner+10, %eax
//	sub %edx, %eax          inner + 10 - (sp+32)
//	mov %eax, 18(%esp)      which counts from the end of this word, sp+22, and so leads to inner

// noteSubtracted keeps the slots whose address is taken from what may be another address.
func (t *transfer) noteSubtracted(op *insn.Op, b, result value) {
	if op.Kind == insn.Sub && b.isSlot() && result.kind() == progression && !slices.Contains(t.subtracted, b.offset()) {
		t.subtracted = append(t.subtracted, b.offset())
	}
}

// noteTrampoline looks at a store in a slot for the distance from its end to a function.
func (t *transfer) noteTrampoline(end int64, v value) {
	for i := 0; i < len(t.subtracted) && v.kind() == progression; i++ {
		target := (v.lo + uint64(end-t.subtracted[i])) & t.mask
		if callee := t.calleeOf(target); callee.IsKnown && callee.IsEntry {
			t.refs.add(target)
			t.out.result.Nested = append(t.out.result.Nested, target)
		}
	}
}

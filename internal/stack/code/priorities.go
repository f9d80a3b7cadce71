package code

import (
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/stack/port"
)

// addPriorities gives a Cortex-M's vectors the priorities that the code sets by constants.
func (b *builder) addPriorities(functions []*routine) {
	if b.vectors == nil {
		return
	}
	setters := slices.DeleteFunc(slices.Clone(functions), func(r *routine) bool { return !b.mayRun[r.id] || !b.mayReachControlSpace(r) })
	reader := b.ports.reader(nil, nil)
	var all port.Priorities
	for _, found := range readWithCallers(b, setters, func(entry uint64, enters func(uint64) bool) (*port.Priorities, bool) {
		found := reader.Priorities(entry, enters)
		return found, !found.IsVague
	}) {
		all.Merge(found)
	}
	for i := range b.graph.Vectors.Vectors {
		vector := &b.graph.Vectors.Vectors[i]
		vector.Priorities = string(all.Of(vector.Number))
	}
}

func (b *builder) mayReachControlSpace(r *routine) bool {
	isLiteral := func(at uint64) bool {
		n, ok := b.ports.Constant(at, b.word)
		return ok && port.IsNearControlSpace(n)
	}
	var in insn.Inst
	return slices.ContainsFunc(r.result.Reads, isLiteral) || b.hasCode(r, func(code []byte, address uint64) bool {
		const wide = 0xf0 // in the second byte of an instruction that can hold such a constant
		return len(code) > 1 && code[1] >= wide && b.convention.Decode(&in, code, address, 0) &&
			slices.ContainsFunc(in.Ops, func(op insn.Op) bool { return port.MayFormControlAddress(&op) })
	})
}

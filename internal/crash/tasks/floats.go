package tasks

import (
	"bytes"
	"maps"
	"slices"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/crash/emulate"
	"github.com/innards-dev/innards/internal/target"
)

// moveFloats does an instruction's part in saving or restoring the FPU's registers, before its base changes.
// What it saves is not known, as the switch is started without them.
func (m *machine) moveFloats(set *insn.Set, code []byte) {
	const part = 4 // bytes, which any processor can load
	decode := m.processor.Board().FloatTransfer
	if decode == nil || m.wordSize() != part {
		return
	}
	t := decode(code, set == m.processor.PlainSet)
	at := m.Read(insn.Reg(t.Base + 1))
	at.Bits += uint64(t.Offset)
	for i := range t.Count {
		data, isKnown := make([]byte, t.Size), true
		for word := range slices.Chunk(data, part) {
			if !t.IsLoad {
				m.Store(at, part, emulate.Number{})
			}
			n := m.Load(at, part)
			m.processor.Order.Put(word, n.Bits)
			isKnown, at.Bits = isKnown && n.IsKnown, at.Bits+part
		}
		if !isKnown {
			data = nil
		}
		if t.IsLoad {
			m.floats.SetFloat(m.processor, t.First+i, data)
		}
	}
}

// keepCommonFloats forgets those on which two paths disagree.
func keepCommonFloats(f, other *target.Floats) {
	maps.DeleteFunc(f.Values, func(number uint32, value []byte) bool { return !bytes.Equal(value, other.Values[number]) })
	if f.Frame != other.Frame {
		f.Frame = 0
	}
}

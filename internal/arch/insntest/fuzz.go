package insntest

import (
	"errors"
	"reflect"
	"testing"

	"github.com/innards-dev/innards/internal/arch/insn"
)

// Fuzz checks that whatever the decoder accepts is well formed, and depends on all of its bytes and no others.
func (a Arch) Fuzz(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, code []byte, mode uint8) {
		const address = 0x10000
		var in, again insn.Inst
		if !a.Machine.Decode(&in, code, address, insn.Mode(mode)) {
			return
		}
		if in.Len == 0 || int(in.Len) > len(code) {
			t.Fatalf("% x: length %d", code, in.Len)
		}
		if err := errors.Join(WellFormed(&in), wellFormedMoves(&in, a.Machine.Moves(nil, &in, code, address, insn.Mode(mode)))); err != nil {
			t.Fatalf("% x: %s: %v", code, a.Format(&in), err)
		}
		if !a.Machine.Decode(&again, code[:in.Len], address, insn.Mode(mode)) || !reflect.DeepEqual(in, again) {
			t.Fatalf("% x: %q depends on later bytes", code, a.Format(&in))
		}
		if a.Machine.Decode(&again, code[:in.Len-1], address, insn.Mode(mode)) {
			t.Fatalf("% x: accepted without its last byte", code)
		}
	})
}

// WellFormed checks that an instruction names only registers that exist, and sets T0 and T1 before it reads them.
func WellFormed(in *insn.Inst) error {
	readable := insn.Regs(insn.T0) - 1
	for _, op := range in.Ops {
		if op.Dst >= insn.RegCount || !readable.Has(op.A) || !readable.Has(op.B) || (op.Kind == insn.Store && !readable.Has(op.Dst)) {
			return errors.New("an operand has no value")
		}
		if op.Kind <= insn.Load {
			readable |= insn.Regs(op.Dst)
		}
	}
	if !readable.Has(in.Via) {
		return errors.New("the destination has no value")
	}
	return nil
}

// Benchmark decodes the code of a file, one instruction for each iteration.
func (a Arch) Benchmark(b *testing.B, path string) {
	var code []byte
	for _, line := range Disassemble(b, a.Objdump, path) {
		code = append(code, line.Code...)
	}
	in := insn.Inst{Ops: make([]insn.Op, 0, 32)}
	b.ReportAllocs()
	for at := 0; b.Loop(); {
		if at >= len(code) {
			at = 0
		}
		if !a.Machine.Decode(&in, code[at:], uint64(at), in.NextMode) {
			in.Reset(a.Machine.Alignment)
		}
		at += int(in.Len)
	}
}

package llvm

import (
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
)

// scanner returns the addresses of the instructions in a function's code that call, or tail-call, through a pointer.
// It reads straight through the code, and so tells a tail call from a switch only by the shapes that clang gives them.
type scanner func(entry uint64, code []byte) []uint64

// newScanner returns nil for a processor whose code we do not search.
func newScanner(p *arch.Processor) scanner {
	switch {
	case p.PlainSet != nil: // Thumb code is never searched, since its records lack direct calls too
		return exchangeScanner(p.PlainSet)
	case p.Set != nil:
		return decodingScanner(p.Set)
	}
	return nil
}

// exchangeScanner is for A32, which has literals among its code, and in which no switch jumps by bx.
func exchangeScanner(set *insn.Set) scanner {
	var in insn.Inst
	return func(entry uint64, code []byte) (calls []uint64) {
		var mode insn.Mode
		for at := 0; at < len(code); at += set.Alignment {
			if !set.Decode(&in, code[at:], entry+uint64(at), mode) {
				in.Reset(0)
			}
			if in.Via != insn.None && (in.Flow == insn.Call || (in.Flow == insn.Jump && in.Exchanges && len(in.Ops) == 0)) {
				calls = append(calls, entry+uint64(at))
			}
			mode = in.NextMode
		}
		return calls
	}
}

// origin is how a register got its value.
type origin uint8

const (
	computed origin = iota
	constant        // as in RISC-V's "auipc; jalr", which is a direct call
	indexed         // from a table, as in a switch
)

func decodingScanner(set *insn.Set) scanner {
	var in insn.Inst
	return func(entry uint64, code []byte) (calls []uint64) {
		var origins [insn.RegCount]origin
		for at := 0; at < len(code); at += int(in.Len) {
			if !set.Decode(&in, code[at:], entry+uint64(at), 0) {
				return append(calls, entry+uint64(at)) // for all we know, it is one
			}
			for i := range in.Ops {
				if op := &in.Ops[i]; op.Kind != insn.Store && op.Dst != insn.None {
					origins[op.Dst] = originOf(op, origins[op.A])
				}
			}
			via := origins[in.Via]
			if in.Via != insn.None && ((in.Flow == insn.Call && via != constant) || (in.Flow == insn.Jump && via == computed)) {
				calls = append(calls, entry+uint64(at))
			}
			if in.Flow != insn.Next && in.When == insn.Always {
				clear(origins[:])
			}
		}
		return calls
	}
}

func originOf(op *insn.Op, base origin) origin {
	switch {
	case op.Kind != insn.Add && op.Kind != insn.Load:
		return computed
	case op.B != insn.None:
		return indexed
	case op.Kind == insn.Load && base != indexed:
		return computed
	case op.A == insn.None:
		return constant
	case op.Kind == insn.Load && op.Imm != 0: // a slot of the virtual table of an array's element
		return computed
	}
	return base
}

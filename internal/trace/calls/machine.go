package calls

import (
	"bytes"
	"debug/elf"
	"iter"
	"slices"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const wordSize = 8

// machine is an instruction set that the tracer runs on.
type machine struct {
	*insn.Machine
	pushed      int64 // by a call instruction
	callLengths []uint64
	sigreturns  []string // the code that a signal's handler returns to
}

func machineFor(f *elffile.File) *machine {
	switch {
	case f.WordSize != wordSize:
		return nil
	case f.Machine == elf.EM_X86_64: // mov $15, %rax or %eax; syscall
		return &machine{amd64.Machine(), wordSize, []uint64{5, 2, 3, 6, 4, 7}, []string{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", "\xb8\x0f\x00\x00\x00\x0f\x05"}}
	case f.Machine == elf.EM_AARCH64: // mov x8, #139; svc #0
		return &machine{arm64.Machine(), 0, []uint64{4}, []string{"\x68\x11\x80\xd2\x01\x00\x00\xd4"}}
	}
	return nil
}

func (m *machine) isSigreturn(code []byte) bool {
	return slices.ContainsFunc(m.sigreturns, func(s string) bool { return bytes.HasPrefix(code, []byte(s)) })
}

// branch is a call or a jump.
type branch struct {
	at, next uint64
	target   uint64 // where it goes, or the slot that holds that; 0 if neither is plain to see
	isCall   bool
}

// branches lists the calls and jumps of some code, in order of address.
func (m *machine) branches(code []byte, start uint64) iter.Seq[branch] {
	return func(yield func(branch) bool) {
		var in insn.Inst
		var addresses addressSet
		for offset := 0; offset < len(code); {
			at := start + uint64(offset)
			if !m.Decode(&in, code[offset:], at, 0) {
				offset += m.Alignment
				continue
			}
			offset += int(in.Len)
			addresses.follow(in.Ops)
			if in.Flow != insn.Call && in.Flow != insn.Jump {
				continue
			}
			b := branch{at, at + uint64(in.Len), in.Target, in.Flow == insn.Call}
			if in.Via != insn.None {
				b.target = addresses[in.Via]
			}
			if !yield(b) {
				return
			}
		}
	}
}

// slotOfStub returns the slot that a PLT entry jumps through, or 0.
func (m *machine) slotOfStub(code []byte, start uint64) uint64 {
	const longestStub = 24
	for b := range m.branches(code[:min(len(code), longestStub)], start) {
		if !b.isCall {
			return b.target
		}
		break
	}
	return 0
}

// alignmentOf returns what the code before a function's first call rounds the stack pointer to, or 0.
func (m *machine) alignmentOf(code []byte, at uint64) int64 {
	var in insn.Inst
	for m.Decode(&in, code, at, 0) && in.Flow != insn.Call {
		for _, op := range in.Ops {
			if op.Kind == insn.And && op.Dst == m.SP && op.Imm < 0 {
				return -op.Imm
			}
		}
		code, at = code[in.Len:], at+uint64(in.Len)
	}
	return 0
}

// addressSet has, for each register, the fixed address that it holds or was loaded from, or 0.
type addressSet [insn.RegCount]uint64

func (s *addressSet) follow(ops []insn.Op) {
	for _, op := range ops {
		switch {
		case op.Dst == insn.None || op.Kind == insn.Store:
		case (op.Kind == insn.Add || op.Kind == insn.Load) && op.B == insn.None && (op.A == insn.None || s[op.A] != 0):
			s[op.Dst] = s[op.A] + uint64(op.Imm)
		default:
			s[op.Dst] = 0
		}
	}
}

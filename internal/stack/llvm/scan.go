package llvm

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/arch/amd64"
	"github.com/innards-dev/innards/internal/arch/arm64"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/arch/riscv"
	"github.com/innards-dev/innards/internal/binio"
)

// scanner returns the addresses of the instructions in a function's code that call, or tail-call, through a pointer.
// It reads straight through the code, and so tells a tail call from a switch only by the shapes that clang gives them.
type scanner func(entry uint64, code []byte) []uint64

// newScanner returns nil for a machine whose code we do not search.
func (m *image) newScanner() scanner {
	switch m.Machine {
	case elf.EM_X86_64:
		return decodingScanner(amd64.Machine())
	case elf.EM_RISCV:
		arch := ""
		if s := m.Section(".riscv.attributes"); s != nil {
			arch = riscv.ArchAttribute(m.Raw(s))
		}
		return decodingScanner(riscv.Machine(m.WordSize, arch))
	case elf.EM_AARCH64:
		return decodingScanner(arm64.Machine())
	case elf.EM_ARM:
		const littleEndianCode = 0x00800000 // BE8
		if m.Flags&littleEndianCode != 0 {
			return a32Scanner(binio.Little)
		}
		return a32Scanner(m.Order)
	}
	return nil
}

// origin is how a register got its value.
type origin uint8

const (
	computed origin = iota
	constant        // as in RISC-V's "auipc; jalr", which is a direct call
	indexed         // from a table, as in a switch
)

func decodingScanner(machine *insn.Machine) scanner {
	var in insn.Inst
	return func(entry uint64, code []byte) (calls []uint64) {
		var origins [insn.RegCount]origin
		for at := 0; at < len(code); at += int(in.Len) {
			if !machine.Decode(&in, code[at:], entry+uint64(at), 0) {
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

func a32Scanner(order binio.Order) scanner {
	return func(entry uint64, code []byte) (calls []uint64) {
		var previous uint32
		for at := 0; at+4 <= len(code); at += 4 {
			word := order.Uint32(code[at:])
			if a32CallsPointer(previous, word) {
				calls = append(calls, entry+uint64(at))
			}
			previous = word
		}
		return calls
	}
}

func a32CallsPointer(previous, word uint32) bool {
	const (
		branchMask, branch = 0x0fffffd0, 0x012fff10 // bx and blx
		linkRegister, link = 14, 1 << 5
		moveMask, setLink  = 0x0fffffff, 0x01a0e00f // mov lr, pc
	)
	if word&branchMask == branch {
		return word&link != 0 || word&15 != linkRegister
	}
	return previous&moveMask == setLink && word>>25&7 != 5 // anything but a direct branch
}

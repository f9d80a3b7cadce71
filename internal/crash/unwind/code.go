package unwind

import (
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// symbolsAt returns the symbols of the module at an address, and its bias, or nil.
// It reports no problem with them: whoever names the frames will meet it too.
func symbolsAt(process Process, address uint64) (symbols *program.Symbols, bias uint64) {
	p, bias, _ := process.ProgramAt(address)
	if p == nil {
		return nil, 0
	}
	symbols, _ = p.Symbols()
	return symbols, bias
}

// functionAt returns the function or cold part around an address, at its address in the process.
func functionAt(process Process, address uint64) (program.Symbol, bool) {
	symbols, bias := symbolsAt(process, address)
	if symbols == nil {
		return program.Symbol{}, false
	}
	s, isNamed := symbols.CodeAt(address - bias)
	s.Address += bias
	return s, isNamed
}

// entriesFor returns where the function around an address may start. A cold part runs in the frame of its owner.
func entriesFor(process Process, address uint64) (entries []uint64) {
	s, isNamed := functionAt(process, address)
	if !isNamed {
		return nil
	}
	if _, isCold := symname.ColdParent(s.Name); !isCold {
		return []uint64{s.Address}
	}
	symbols, bias := symbolsAt(process, address)
	for _, owner := range symbols.OwnersOf(s.Address - bias) {
		entries = append(entries, owner+bias)
	}
	return entries
}

// isReturnTarget reports whether pc is in code. It allows for a call that ends its segment, and a trampoline that starts one.
func (u *Unwinder) isReturnTarget(pc uint64) bool {
	return u.process.IsCode(pc-1) || u.process.IsCode(pc)
}

// mayBeReturnAddress also looks at that code. It gives the benefit of the doubt to code whose file is missing.
func (u *Unwinder) mayBeReturnAddress(pc uint64) bool {
	if !u.isReturnTarget(pc) {
		return false
	}
	_, followsCall := u.callBefore(pc)
	return followsCall || u.isTrampoline(pc) || !u.isReadable(pc)
}

// FitsCode reports whether a frame is at a place where the code could have left it. Go plants the return address under a goroutine.
func (u *Unwinder) FitsCode(f Position) bool {
	return f.Interrupted || f.Evidence == TailCall || u.mayBeReturnAddress(f.PC) || u.goRoleAt(f.Address()) == goOutermost
}

// callBefore returns the call that ends at pc. Bytes that would call where there is no code are taken for something else.
func (u *Unwinder) callBefore(pc uint64) (insn.Inst, bool) {
	for _, set := range setsAt(u.process, u.processor, pc-1) {
		for call := range set.CallsBefore(u.codeBefore(pc), pc) {
			if call.Via != insn.None || u.process.IsCode(call.Target) {
				return call, true
			}
		}
	}
	return insn.Inst{}, false
}

// codeBefore returns enough of the code that ends at pc to hold any call, or as much as there is.
func (u *Unwinder) codeBefore(pc uint64) []byte {
	for code := make([]byte, insn.LongestCall); len(code) > 0; code = code[1:] {
		start := pc - uint64(len(code))
		if u.process.IsCode(start) && u.process.ReadMemory(code, start) == nil {
			return code
		}
	}
	return nil
}

// hasCodeAt reports whether some instructions are at an address. Those that a processor has no form of, "", never are.
func (u *Unwinder) hasCodeAt(address uint64, want string) bool {
	code := make([]byte, len(want))
	return want != "" && u.process.ReadMemory(code, address) == nil && string(code) == want
}

func (u *Unwinder) isReadable(address uint64) bool {
	return u.process.ReadMemory(make([]byte, 1), address) == nil
}

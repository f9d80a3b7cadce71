package codemap

import (
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
)

// LLVM's MergeFunctions points the calls of one function at its twin, in the debug information too. All that is left
// of the first is a symbol, with no lines, on one jump:
//
//	1130 <second>:  mov (%rdi),%eax ...     a.c:2
//	1160 <first>:   jmp 1130
//
// A stub that was written in assembly looks the same, so this only casts doubt.

// thunkInto returns the link name of a function that may have been merged into that of a frame at an address, or "".
func (m *Map) thunkInto(address uint64, found Frame) string {
	symbol, isNamed := m.SymbolAt(address)
	if !isNamed || found.NoLines {
		return ""
	}
	for _, thunk := range m.jumps()[symbol.Address] {
		isOwn := strings.Contains(thunk.Name, "_"+symbol.Name) || strings.HasPrefix(symbol.Name, thunk.Name+".") // a veneer, or CFI's table
		if frames, _ := m.AppendFrames(nil, thunk.Address); !isOwn && (len(frames) == 0 || frames[0].NoLines) {
			return thunk.Name
		}
	}
	return ""
}

// findJumps lists the functions that only jump, by where to.
func (m *Map) findJumps() map[uint64]program.List {
	const longest = 9 // endbr64 and jmp
	if m.File == nil || m.Program.Processor.Set == nil || m.Program.IsCompiledByGCC() {
		return nil
	}
	jumps := map[uint64]program.List{}
	var in insn.Inst
	for _, s := range m.symbols().Functions() {
		if s.Size > longest {
			continue
		}
		code := m.Program.CodeFrom(s.Address)
		for at := uint64(0); at < min(s.Size, uint64(len(code))) && m.Program.Processor.Set.Decode(&in, code[at:], s.Address+at, 0); at += uint64(in.Len) {
			if in.Flow == insn.Jump && in.Via == insn.None && at+uint64(in.Len) == s.Size {
				jumps[in.Target] = append(jumps[in.Target], s)
			} else if len(in.Ops) > 0 {
				break
			}
		}
	}
	return jumps
}

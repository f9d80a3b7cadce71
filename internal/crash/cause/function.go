package cause

import (
	"iter"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// longestFunction is how many bytes of a function are decoded.
const longestFunction = 256 << 10

// function is the code that a frame is in. What is not known is empty.
type function struct {
	module  *target.Module
	link    string    // the symbol, without the suffix of a clone or a version
	name    string    // as in the source, without parameters
	piece   string    // see pieceOf
	whole   *function // of which this is the cold part, or nil
	start   uint64
	code    []byte
	isPlain bool // it is A32 code
}

func (c *crash) functionOf(depth int) *function { return c.functionAt(c.frames[depth].Address()) }

// calleeOf returns the function that a frame's call names, or else that of the frame above it. They
// differ after a tail call, or a jump to a cold part that has no symbol.
func (c *crash) calleeOf(depth int) *function {
	for address, in := range c.instructions(c.functionOf(depth)) {
		if in.Flow == insn.Call && in.Via == insn.None && address+uint64(in.Len) == c.frames[depth].PC && c.functionAt(in.Target).name != "" {
			return c.functionAt(in.Target)
		}
	}
	return c.functionOf(depth - 1)
}

// functionAt takes the extent of a function with no symbol from its call frame information.
func (c *crash) functionAt(address uint64) *function {
	if f := c.functions[address]; f != nil {
		return f
	}
	f := &function{module: c.ModuleAt(address)}
	c.functions[address] = f
	if f.module == nil || f.module.Code() == nil {
		return f
	}
	p, linked := f.module.Code().Program, address-f.module.Bias
	var extent program.Range
	if s, isNamed := f.module.Code().SymbolAt(linked); isNamed {
		if _, isCold := symname.ColdParent(s.Name); isCold {
			for _, owner := range f.module.Code().Symbols().OwnersOf(s.Address) {
				f.whole = c.functionAt(owner + f.module.Bias)
			}
		}
		f.link = strings.TrimSuffix(symname.Origin(symname.Unversioned(s.Name)), ".abi0")
		f.piece = pieceOf(s.Name)
		f.name = symname.WithoutParameters(symname.Demangle(f.link))
		extent, f.isPlain = program.Range{Start: s.Address, End: s.End()}, s.IsPlain
	} else if fde, _ := p.FDEAt(linked); fde != nil {
		extent = program.Range{Start: fde.Start, End: fde.End}
	}
	if extent.End > extent.Start {
		code := p.CodeFrom(extent.Start)
		f.start, f.code = extent.Start+f.module.Bias, code[:min(uint64(len(code)), extent.End-extent.Start, longestFunction)]
	}
	return f
}

// pieceOf tells a function's cold part and its clones from its body, for which it returns "".
func pieceOf(symbol string) string {
	if _, isCold := symname.ColdParent(symbol); isCold {
		return ".cold"
	}
	if symname.IsClone(symbol) {
		return ".clone"
	}
	return ""
}

// nearFrames is how far from the fault a run-time system's frames are looked for.
const nearFrames = 64

// find returns the depth of the innermost frame whose function passes a test, or -1.
func (c *crash) find(test func(*function) bool) int {
	for depth := range min(len(c.frames), nearFrames) {
		if test(c.functionOf(depth)) {
			return depth
		}
	}
	return -1
}

// findNamed is find for a function with one of some names.
func (c *crash) findNamed(names ...string) int {
	return c.find(func(f *function) bool { return slices.Contains(names, f.name) })
}

// instructions yields those of a function with their addresses, in order, up to any that is not known.
func (c *crash) instructions(f *function) iter.Seq2[uint64, *insn.Inst] {
	return func(yield func(uint64, *insn.Inst) bool) {
		var in insn.Inst
		var mode insn.Mode
		set := c.Processor.Set
		if f.isPlain {
			set = c.Processor.PlainSet
		}
		for at := 0; at < len(f.code); at += int(in.Len) {
			address := f.start + uint64(at)
			if !set.Decode(&in, f.code[at:], address, mode) || !yield(address, &in) {
				return
			}
			mode = in.NextMode
		}
	}
}

func (f *function) holds(address uint64) bool { return address-f.start < uint64(len(f.code)) }

// codeAt returns enough bytes for the instruction at an address, or as many as can be read.
func (c *crash) codeAt(address uint64) []byte {
	const longestInstruction = 16
	code := make([]byte, longestInstruction)
	return code[:target.ReadPrefix(c, code, address)]
}

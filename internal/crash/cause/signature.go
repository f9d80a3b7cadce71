package cause

// A signature is a hash of the kind of fault and of its place. The place is the innermost frame of the program's own:
//
//	raise, abort    the system's: left out
//	die+0x21        it never returns, so that many faults may end in it: taken, and so is its caller
//	parse+0x4c      taken
//	parse, main     left out, as they depend on the input
//
// Offsets count from the function, so they stay as they are when other code moves. A function with no symbol goes by
// the shape of its code. A stack overflows at any step of a recursion, so its place is the set of functions that recur.
// If tail calls have left no frame of the program's own there is no signature, as unrelated faults would share it.

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func (c *crash) signature(cause *Cause) string {
	parts := []string{string(cause.Kind), cause.subject}
	if cause.Kind == SentSignal || cause.Kind == Fault {
		parts = append(parts, fmt.Sprint(cause.Signal))
	}
	var recurring []*function
	if cause.Kind == StackOverflow {
		recurring = c.recursion()
	}
	for _, f := range recurring {
		parts = append(parts, c.identify(f))
	}
	if len(recurring) == 0 {
		place := c.place(cause.Kind, cause.depth)
		if isKnownByCondition := cause.Kind == Assertion && cause.subject != ""; place == nil && c.Board == nil && !isKnownByCondition {
			return ""
		}
		if place == nil && len(c.frames) > 0 {
			place = []string{c.identify(c.functionOf(0))}
		}
		parts = append(parts, place...)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:8])
}

func (c *crash) place(kind Kind, first int) (parts []string) {
	const mostHelpers = 16
	isDeliberate := kind == Abort || kind == Assertion || kind == Exception || kind == Panic
	for depth := first; depth < len(c.frames); depth++ {
		f := c.functionOf(depth)
		if f.module == nil || c.frames[depth].Trampoline {
			continue
		}
		if f.isSystem() && !f.isInvoker() && (depth > 0 || !f.isDisposer()) {
			continue
		}
		part := c.identify(f)
		if kind != StackOverflow && !c.isFromOutside() && f.code != nil {
			part += f.pieceMark() + "+" + hex(c.frames[depth].PC-f.start)
		} else if f.code == nil {
			part += "+" + hex(c.frames[depth].PC-f.module.Bias)
		}
		if kind == Abort && len(parts) == 0 && depth > first && c.mayHideTailCall(depth) {
			part += " to " + c.identify(c.functionOf(depth-1))
		}
		parts = append(parts, part)
		if !isDeliberate || c.isOrdinary(f) || len(parts) > mostHelpers {
			break
		}
	}
	return parts
}

// pieceMark keeps equal offsets in a function's body, its cold part and its clones apart.
func (f *function) pieceMark() string {
	switch {
	case f.piece == ".cold":
		return ""
	case f.piece == "" && f.link != "" && f.module.Code().Symbols().Find(f.link+".cold") != nil:
		return ".hot"
	}
	return f.piece
}

// mayHideTailCall reports whether a frame's call may have led to any of several of the system's functions.
func (c *crash) mayHideTailCall(depth int) bool {
	for address, in := range c.instructions(c.functionOf(depth)) {
		if in.Flow == insn.Call && address+uint64(in.Len) == c.frames[depth].PC {
			if in.Via != insn.None {
				return true
			}
			callee := c.functionAt(in.Target)
			return callee.link != "" && (!callee.isSystem() || callee.isInvoker())
		}
	}
	return c.frames[depth].IsVague || c.frames[depth].HidesMore
}

// identify returns what stands for a function in every build that has the same code for it.
// The mangled name tells apart overloads, closures and the instances of a template.
func (c *crash) identify(f *function) string {
	if f.link == "" {
		return c.shapeOf(f)
	}
	identity := f.link
	if f.module != c.Program {
		library, _, _ := strings.Cut(f.module.Name, ".") // without its version
		identity += " in " + library
	}
	if f.hasNamesake() {
		identity += " of " + f.sourceName() + " " + c.shapeOf(f)
	}
	return identity
}

// hasNamesake reports whether the module has another function of this name, as when two files each have a static one.
func (f *function) hasNamesake() bool {
	files, bodies := map[string]bool{}, map[uint64]bool{}
	for _, s := range f.module.Code().Symbols().Functions() {
		if !strings.HasPrefix(s.Name, f.link) || symname.Origin(s.Name) != f.link {
			continue
		}
		if s.File != "" {
			files[s.File] = true
		}
		if pieceOf(s.Name) == "" {
			bodies[s.Address] = true
		}
	}
	return len(files) > 1 || len(bodies) > 1
}

// sourceName returns that of the file which defines a function, or "". With DWARF, the copies of a header's function have the same one.
func (f *function) sourceName() string {
	frames, _ := f.module.Code().AppendFrames(nil, f.start-f.module.Bias) // whoever names the frames reports any damage
	if len(frames) == 0 {
		return ""
	}
	return path.Base(frames[len(frames)-1].File)
}

// shapeOf returns a hash of a function's instructions that leaves out addresses.
func (c *crash) shapeOf(f *function) string {
	shape := sha256.New()
	for _, in := range c.instructions(f) {
		if in.Padding {
			continue
		}
		shape.Write([]byte{in.Len, byte(in.Flow)})
		for _, op := range in.Ops {
			shape.Write([]byte{byte(op.Kind), byte(op.Dst), byte(op.A), byte(op.B)})
			// Other numbers may be lines, or parts of addresses.
			isMember := (op.Kind == insn.Load || op.Kind == insn.Store) && c.Processor.HasWideDisplacements
			if (op.Kind == insn.Compare || isMember) && !op.Address && max(op.Imm, -op.Imm) < nullPage {
				_, _ = fmt.Fprint(shape, op.Imm)
			}
		}
	}
	return fmt.Sprintf("%x", shape.Sum(nil))
}

// isOrdinary reports whether a function may return, or calls itself. The others exist to end the program or to throw.
func (c *crash) isOrdinary(f *function) bool {
	if f.whole != nil {
		f = f.whole
	}
	for _, in := range c.instructions(f) {
		switch isDirect := in.Via == insn.None; {
		case in.Flow == insn.Return, in.Flow == insn.Call && isDirect && in.Target == f.start:
			return true
		case in.Flow == insn.Jump && isDirect && !f.holds(in.Target) && c.functionAt(in.Target).whole == nil:
			return true // a tail call
		}
	}
	return f.code == nil
}

// recursion returns the functions that fill the stack, in an order that does not depend on where it ended.
func (c *crash) recursion() []*function {
	const fewestTurns, rarestShare = 3, 8
	counts, functions, most := map[string]int{}, map[string]*function{}, 0
	names := map[*function]string{}
	for depth := range c.frames {
		f := c.functionOf(depth)
		if names[f] == "" {
			names[f] = c.identify(f)
		}
		functions[names[f]] = f
		counts[names[f]]++
		most = max(most, counts[names[f]])
	}
	var recurring []*function
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] >= max(fewestTurns, most/rarestShare) {
			recurring = append(recurring, functions[name])
		}
	}
	if !c.fillsStack(func(f *function) bool { return slices.Contains(recurring, functions[names[f]]) }) {
		return nil
	}
	return recurring
}

// fillsStack reports whether the frames of some functions hold most of the stack, and no single frame does.
func (c *crash) fillsStack(recurs func(*function) bool) bool {
	var held, others, largest uint64
	for depth := range len(c.frames) - 1 {
		f, caller := c.functionOf(depth), &c.frames[depth+1]
		start, hasStart := c.sp(&c.frames[depth])
		end, hasEnd := c.sp(caller)
		switch {
		case !hasStart || !hasEnd || end < start || caller.Interrupted || caller.Exception:
			continue
		case recurs(f):
			held += end - start
		case f.module != nil && f.isSystem(): // it may have changed stacks, as Go's do
			continue
		default:
			others += end - start
		}
		largest = max(largest, end-start)
	}
	if len(c.frames) == mostFrames { // the recursion is taken to go on in the frames that were not read
		sp, _ := c.sp(&c.frames[mostFrames-1])
		stack, exists := c.RegionFrom(sp)
		if !exists || sp < stack.Start {
			return true
		}
		held += stack.End - sp
	}
	return held >= others && largest <= (held+others)/2
}

// describeRecursion returns "" if there is none.
func (c *crash) describeRecursion() string {
	const mostNames = 3
	recurring := c.recursion()
	var names []string
	for _, f := range recurring {
		if f.name != "" && len(names) < mostNames {
			names = append(names, symname.Brief(f.name))
		}
	}
	switch others := len(recurring) - len(names); {
	case len(recurring) == 0:
		return ""
	case len(names) == 0:
		return "in a recursion"
	case others > 0:
		return fmt.Sprintf("in a recursion of %s and %d more", strings.Join(names, ", "), others)
	}
	return "in a recursion of " + strings.Join(names, ", ")
}

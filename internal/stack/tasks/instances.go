package tasks

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/arch/insn"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// instance is a copy of a creator as DWARF describes it: a function, or code that was inlined into one.
type instance struct {
	of        *creator
	function  graph.ID
	isInlined bool
	start     uint64
	ranges    []dwarf.Range
	places    map[int]place // at start, by the number of the argument
}

// place is a constant, a register plus a constant, or a word in the frame.
type place struct {
	register insn.Reg
	n        int64
	inFrame  bool // n counts from the stack pointer before the call
}

func (in *instance) has(a rtos.Argument) bool {
	_, isPlaced := in.places[a.Number]
	return isPlaced || a.Number == 0
}

func (in *instance) holds(address uint64) bool {
	return slices.ContainsFunc(in.ranges, func(r dwarf.Range) bool { return r.Low <= address && address < r.High })
}

func (in *instance) argument(m *exact.Machine, p *exact.Path, base exact.Value, number int) exact.Value {
	switch at, isPlaced := in.places[number]; {
	case !isPlaced:
		return exact.Value{}
	case at.inFrame:
		return p.Load(base.Plus(at.n), m.WordSize)
	case at.register != insn.None:
		return p.Register(at.register).Plus(at.n)
	default:
		return m.Number(uint64(at.n))
	}
}

// The attributes that are read.
const (
	nameField dwarf.Field = iota
	linkageField
	originField
	lowField
	entryField
	rangesField
	locationField
	constantField
	frameBaseField
	typeField
)

// noNumber is that of a parameter which no argument stands for.
const noNumber = -1

const attrEntryPC dwarf.Attr = 0x52

// callFrameCFA is DW_OP_call_frame_cfa.
const callFrameCFA = 0x9c

func newCursor() *dwarf.Cursor {
	return dwarf.NewCursor(dwarf.AttrName, dwarf.AttrLinkageName, dwarf.AttrAbstractOrigin, dwarf.AttrLowPC, attrEntryPC, dwarf.AttrRanges,
		dwarf.AttrLocation, dwarf.AttrConstValue, dwarf.AttrFrameBase, dwarf.AttrType, dwarf.AttrHighPC)
}

// instanceReader walks the units twice: for the declarations of the creators, and then for the copies that name them.
type instanceReader struct {
	*finder
	cursor     *dwarf.Cursor
	declared   map[dwarf.Offset]*creator
	parameters map[dwarf.Offset]int
	found      []*instance
}

// readInstances leaves out a copy that is inlined into another.
func (f *finder) readInstances(byName map[string]*creator) []*instance {
	debug, err := f.Program.DWARF()
	if err != nil || debug == nil {
		return nil
	}
	r := instanceReader{finder: f, cursor: newCursor(), declared: map[dwarf.Offset]*creator{}, parameters: map[dwarf.Offset]int{}}
	var faults error
	for _, unit := range debug.Data.Units {
		r.readDeclarations(unit, byName)
	}
	for i := 0; i < len(debug.Data.Units) && len(r.declared) > 0; i++ {
		r.readCopies(debug.Data.Units[i])
		faults = cmp.Or(faults, r.cursor.Err())
	}
	if faults != nil && !errors.Is(faults, dwarf.ErrNoDebugInfo) {
		f.Log.Warn(fmt.Errorf("%w; that unit is not searched for tasks", faults))
	}
	return r.found
}

func (r *instanceReader) readDeclarations(unit *dwarf.Unit, byName map[string]*creator) {
	c, depth, count := r.cursor, -1, 0
	var words *arch.WordCounter // nil for a known kernel, whose parameters take a word each
	var numbers []int
	for c.Start(unit); c.Next(); {
		if c.Depth <= depth {
			depth = -1
		}
		switch {
		case c.Tag == dwarf.TagSubprogram && c.Has(nameField):
			c.Decode()
			if found := byName[cmp.Or(c.String(linkageField), c.String(nameField))]; found != nil {
				r.declared[c.Offset()], depth, count = found, c.Depth, 0
				words, numbers = nil, found.numbers
				if found.kernel.Name == rtos.User {
					words = r.newCounter(r.declaredShape())
				}
			}
		case c.Tag == dwarf.TagFormalParameter && depth >= 0 && c.Depth == depth+1:
			count++
			number := count
			if count <= len(numbers) {
				number = numbers[count-1]
			} else if words != nil {
				c.Decode()
				number = words.Next(r.declaredShape())
			}
			r.parameters[c.Offset()] = cmp.Or(number, noNumber)
		}
	}
}

// origin returns the entry that the current one is a copy of, or else its own. With LTO that takes two steps.
func (r *instanceReader) origin(other *dwarf.Cursor) dwarf.Offset {
	offset, hasOrigin := r.cursor.Ref(originField)
	if !hasOrigin {
		return r.cursor.Offset()
	}
	if r.declared[offset] != nil || r.parameters[offset] != 0 {
		return offset
	}
	if unit := r.cursor.Unit().Data().UnitAt(offset); unit != nil {
		if other.Unit() != unit {
			other.Start(unit)
		}
		if other.Seek(offset) && other.Has(originField) {
			offset, _ = other.Ref(originField)
		}
	}
	return offset
}

func (r *instanceReader) readCopies(unit *dwarf.Unit) {
	c, other := r.cursor, newCursor()
	function, usesCFA := graph.NoFunction, false
	var open *instance
	depth := 0 // of open
	for c.Start(unit); c.Next(); {
		if c.Depth <= depth {
			open = nil
		}
		switch {
		case c.Tag == dwarf.TagSubprogram && (c.Has(lowField) || c.Has(rangesField)):
			c.Decode()
			base, _ := c.Block(frameBaseField)
			function, usesCFA = r.functionOfEntry(), slices.Equal(base, []byte{callFrameCFA})
			open, depth = r.openCopy(function, other), c.Depth
		case c.Tag == dwarf.TagInlinedSubroutine && (open == nil || (!open.isInlined && !r.keepsConvention(function))):
			c.Decode()
			if inner := r.openCopy(function, other); inner != nil {
				open, depth = inner, c.Depth
			}
		case c.Tag == dwarf.TagFormalParameter && open != nil && c.Depth == depth+1:
			c.Decode()
			if at, isPlaced := r.placeOf(open, usesCFA); isPlaced {
				open.places[r.parameters[r.origin(other)]] = at
			}
		}
	}
}

// functionOfEntry passes over the entries of discarded code, which a linker leaves at address 0.
func (r *instanceReader) functionOfEntry() graph.ID {
	if ranges := r.cursor.AppendRanges(nil); len(ranges) > 0 && ranges[0].Low > 1 {
		id, isFunction := r.FunctionAt(ranges[0].Low | r.Convention.CodeBit)
		if !isFunction {
			id, isFunction = r.FunctionAt(ranges[0].Low)
		}
		if isFunction {
			return id
		}
	}
	return graph.NoFunction
}

func (r *instanceReader) openCopy(function graph.ID, other *dwarf.Cursor) *instance {
	c, codeBit := r.cursor, r.Convention.CodeBit
	of := r.declared[r.origin(other)]
	if of == nil || function == graph.NoFunction {
		return nil
	}
	in := &instance{of: of, function: function, isInlined: c.Tag != dwarf.TagSubprogram, ranges: c.AppendRanges(nil), places: map[int]place{}}
	if len(in.ranges) == 0 {
		return nil
	}
	in.start = in.ranges[0].Low &^ codeBit
	if start, hasStart := c.Address(entryField); hasStart {
		in.start = start &^ codeBit
	}
	r.found = append(r.found, in)
	return in
}

// placeOf reads the current parameter. A place that is given for a whole function may hold only after its prologue.
func (r *instanceReader) placeOf(in *instance, usesCFA bool) (at place, isPlaced bool) {
	c := r.cursor
	if n, isConstant := c.Const(constantField); isConstant {
		return place{n: int64(n)}, true
	}
	for _, location := range c.AppendLocations(nil, locationField) {
		if !location.IsDefault && (location.Low > in.start || in.start >= max(location.High, location.Low+1)) {
			continue
		}
		if n, isConstant := r.constantOf(location.Expr); isConstant {
			return place{n: n}, true
		}
		places := c.AppendPlaces(nil, location.Expr)
		if len(places) != 1 || places[0].Size != 0 {
			continue
		}
		switch p := places[0]; {
		case p.Kind == dwarf.InRegister && int(p.Register) < r.Convention.General():
			at = (place{register: insn.Reg(p.Register + 1), n: p.Offset})
			if in.isInlined || r.Convention.ArgumentSet().Has(at.register) {
				return at, true
			}
		case p.Kind == dwarf.AtFrameBase && usesCFA && (in.isInlined || p.Offset >= 0):
			return place{n: p.Offset, inFrame: true}, true
		}
	}
	return place{}, false
}

// constantOf knows the expressions that push one number, and give that as the value.
func (r *instanceReader) constantOf(expression []byte) (n int64, isConstant bool) {
	const address, const1u, const8s, constU, literal0, literal31, stackValue = 0x03, 0x08, 0x0f, 0x10, 0x30, 0x4f, 0x9f
	if len(expression) < 2 || expression[len(expression)-1] != stackValue {
		return 0, false
	}
	switch op, operand := expression[0], expression[1:len(expression)-1]; {
	case op >= literal0 && op <= literal31:
		return int64(op - literal0), len(operand) == 0
	case op == constU:
		u, length := binary.Uvarint(operand)
		return int64(u), length > 0 && length == len(operand)
	case op == address && len(operand) == r.Convention.WordSize, op >= const1u && op <= const8s && len(operand) == 1<<((op-const1u)/2):
		n = int64(r.Program.Processor.Order.Uint(operand))
		if drop := 64 - 8*len(operand); op != address && op&1 == 1 {
			n = n << drop >> drop
		}
		return n, true
	}
	return 0, false
}

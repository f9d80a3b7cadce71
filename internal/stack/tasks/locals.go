package tasks

import (
	"cmp"
	"math"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// local is a variable in a frame, by its offsets from the stack pointer before the call.
type local struct {
	start, end int64
	// isFixed says that it has no other place. One that moves may only be said to be where a copy of its value is.
	isFixed bool
}

// frames has the local variables of the functions that were asked for.
type frames struct {
	locals map[graph.ID][]local
	units  map[graph.ID]*dwarf.Unit // nil until they are needed
}

// roomInFrame returns the bytes from an offset to the end of the largest variable there, or else to the end of the frame.
func (f *finder) roomInFrame(id graph.ID, offset int64) (room int64, isExact bool) {
	for _, v := range f.localsOf(id) {
		if v.start <= offset {
			room = max(room, v.end-offset)
		}
	}
	return cmp.Or(room, -offset), room > 0
}

// boundsInFrame returns what a pointer into a variable may reach. It may also be one past the end of the variable before, and
// a temporary that DWARF does not name may share the place of either. So with a at -64..-48, b at -48..-40 and c at -16:
//
//	-44  reaches  -48..-16
//	-48  reaches  -64..-16
//	-32  is in no variable
func (f *finder) boundsInFrame(id graph.ID, offset int64) (start, end int64, isKnown bool) {
	all := slices.DeleteFunc(slices.Clone(f.localsOf(id)), func(v local) bool { return !v.isFixed })
	below, last := int64(math.MinInt32), offset
	start = offset
	for _, v := range all {
		if v.start <= offset && offset <= v.end {
			start, last, isKnown = min(start, v.start), max(last, v.end), isKnown || offset < v.end
		} else if v.end < offset {
			below = max(below, v.end)
		}
	}
	for _, v := range all {
		if v.start >= last {
			end = min(end, v.start)
		}
	}
	if start == offset { // a temporary may end here
		start = below
	}
	return start, end, isKnown
}

func (f *finder) localsOf(id graph.ID) []local {
	locals, isRead := f.frames.locals[id]
	if !isRead && f.hasDWARF(id) {
		locals = f.readLocals(id, f.frames.units[id])
		f.frames.locals[id] = locals
	}
	return locals
}

// hasDWARF reports whether the debug information describes a function.
func (f *finder) hasDWARF(id graph.ID) bool {
	if f.frames.units == nil {
		f.findUnits()
	}
	return f.frames.units[id] != nil
}

func (f *finder) findUnits() {
	f.frames = frames{locals: map[graph.ID][]local{}, units: map[graph.ID]*dwarf.Unit{}}
	debug, err := f.Program.DWARF()
	if err != nil || debug == nil {
		return
	}
	r := instanceReader{finder: f, cursor: newCursor()}
	for _, unit := range debug.Data.Units {
		for r.cursor.Start(unit); r.cursor.Next(); {
			if c := r.cursor; c.Tag == dwarf.TagSubprogram && (c.Has(lowField) || c.Has(rangesField)) {
				c.Decode()
				f.frames.units[r.functionOfEntry()] = unit
			}
		}
	}
}

func (f *finder) readLocals(id graph.ID, unit *dwarf.Unit) (locals []local) {
	r := instanceReader{finder: f, cursor: newCursor()}
	c, isInside := r.cursor, false
	for c.Start(unit); c.Next(); {
		switch {
		case c.Tag == dwarf.TagSubprogram && (c.Has(lowField) || c.Has(rangesField)):
			c.Decode()
			base, _ := c.Block(frameBaseField)
			isInside = r.functionOfEntry() == id && slices.Equal(base, []byte{callFrameCFA})
		case (c.Tag == dwarf.TagVariable || c.Tag == dwarf.TagFormalParameter) && isInside:
			c.Decode()
			for _, location := range c.AppendLocations(nil, locationField) {
				if places := c.AppendPlaces(nil, location.Expr); len(places) == 1 && places[0].Kind == dwarf.AtFrameBase {
					size := sizeOfEntry(unit.Data(), c.Offset(), 0)
					locals = append(locals, local{places[0].Offset, places[0].Offset + size, location.IsDefault && size > 0})
				}
			}
		}
	}
	return locals
}

// sizeOfEntry returns the bytes of a variable or a type, or 0 if they are not known.
func sizeOfEntry(data *dwarf.Data, offset dwarf.Offset, depth int) int64 {
	const deepest = 32
	const sizeField, typeField, copiedField, countField, upperField dwarf.Field = 0, 1, 2, 3, 4
	c, unit := dwarf.NewCursor(dwarf.AttrByteSize, dwarf.AttrType, dwarf.AttrAbstractOrigin, dwarf.AttrCount, dwarf.AttrUpperBound), data.UnitAt(offset)
	if unit == nil || depth == deepest {
		return 0
	}
	c.Start(unit)
	if !c.Seek(offset) {
		return 0
	}
	if size, hasSize := c.Const(sizeField); hasSize {
		return int64(min(size, largestStack))
	}
	next, hasNext := c.Ref(typeField)
	if !hasNext {
		next, hasNext = c.Ref(copiedField)
	}
	if !hasNext || c.Tag == dwarf.TagPointerType {
		return 0
	}
	size, isArray := sizeOfEntry(data, next, depth+1), c.Tag == dwarf.TagArrayType
	for isArray && c.Next() && c.Tag == dwarf.TagSubrangeType {
		c.Decode()
		count, _ := c.Const(countField)
		if upper, hasUpper := c.Const(upperField); hasUpper {
			count = upper + 1
		}
		size = min(size*int64(min(count, largestStack)), largestStack)
	}
	return size
}

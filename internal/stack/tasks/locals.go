package tasks

import (
	"cmp"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// local is a variable in a frame, by its offsets from the stack pointer before the call.
type local struct{ start, end int64 }

// roomInFrame returns the bytes from an offset to the end of the largest variable there, or else to the end of the frame.
func (f *finder) roomInFrame(id graph.ID, offset int64) (room int64) {
	if f.localsOf == nil {
		f.localsOf = map[graph.ID][]local{}
	}
	if _, isRead := f.localsOf[id]; !isRead {
		f.localsOf[id] = f.readLocals(id)
	}
	for _, v := range f.localsOf[id] {
		if v.start <= offset {
			room = max(room, v.end-offset)
		}
	}
	return cmp.Or(room, -offset)
}

func (f *finder) readLocals(id graph.ID) (locals []local) {
	debug, err := f.Program.DWARF()
	if err != nil || debug == nil {
		return nil
	}
	r := instanceReader{finder: f, cursor: newCursor()}
	c, isInside := r.cursor, false
	for _, unit := range debug.Data.Units {
		for c.Start(unit); c.Next(); {
			switch {
			case c.Tag == dwarf.TagSubprogram && (c.Has(lowField) || c.Has(rangesField)):
				c.Decode()
				base, _ := c.Block(frameBaseField)
				isInside = r.functionOfEntry() == id && slices.Equal(base, []byte{callFrameCFA})
			case c.Tag == dwarf.TagVariable && isInside:
				c.Decode()
				for _, location := range c.AppendLocations(nil, locationField) {
					if places := c.AppendPlaces(nil, location.Expr); len(places) == 1 && places[0].Kind == dwarf.AtFrameBase {
						locals = append(locals, local{places[0].Offset, places[0].Offset + sizeOfEntry(debug.Data, c.Offset(), 0)})
					}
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

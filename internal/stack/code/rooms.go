package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/port"
)

// A stack is measured from the top that the code loads, whatever a symbol says of its size:
//
//	0x1000  counter            a variable of 4 bytes, so the stack has at most 0x4fc
//	0x1400  __irq_stack_start  the nearest symbol below the top. It names a stack, so the size is 0x100
//	0x1500  the top

func namesStack(name string) bool { return strings.Contains(strings.ToLower(name), "stack") }

// roomBelow returns what the symbols say of the stack that starts at an address.
func (a *analysis) roomBelow(top uint64) graph.Room {
	room := graph.Room{Top: top}
	if top == 0 {
		return room
	}
	if array := a.objects.Around(top - 1); array != nil {
		room.Most = int64(top - array.Address)
		if namesStack(array.Name) {
			room.Size = room.Most
		}
		return room
	}
	for _, object := range a.objects {
		if object.Size > 0 && object.End() < top && !namesStack(object.Name) {
			room.Most = room.Limit(int64(top - object.End()))
		}
	}
	for _, s := range a.program.File.Sections {
		if !a.program.File.IsWritable(&s) || top-1-s.Address >= s.Size {
			continue
		}
		nearest, isStack := s.Address, namesStack(s.Name) && !strings.Contains(strings.ToLower(s.Name), "heap")
		for symbol := range a.symbols.All() {
			if at := symbol.Address; at >= nearest && at < top && symbol.InSection && !strings.HasPrefix(symbol.Name, "$") {
				nearest, isStack = at, (isStack && at == nearest) || (symbol.Size == 0 && namesStack(symbol.Name))
			}
		}
		if isStack {
			room.Size = room.Limit(int64(top - nearest))
		}
	}
	return room
}

// addressOfTop returns 0 for one that is not known. The only variable that is trusted is the kernel's constant.
func (b *builder) addressOfTop(top port.Top) uint64 {
	constant := b.symbolOfSource(b.kernel.InterruptStackTop)
	if top.Address != 0 || constant == nil || cmp.Or(top.Source, constant.Address) != constant.Address || b.SectionAt(constant.Address) == nil {
		return top.Address
	}
	address, _ := b.Initial(b.SectionAt(constant.Address), constant.Address, b.word)
	return address
}

// placeTraps says which stack the traps move to, unless the kernel is known to keep them on the main one.
func (b *builder) placeTraps(vector *graph.Vector, table *graph.VectorTable) {
	var sizes []int64
	isOnMain := false
	for _, h := range b.traps.handlers {
		for _, loaded := range h.Tops {
			switch top := b.addressOfTop(loaded); {
			case top == 0:
				isOnMain, vector.MayBeElsewhere = true, vector.MayBeElsewhere || !b.kernel.CountsNesting
			case b.isMainTop(top, table):
				isOnMain = true
			default:
				sizes = append(sizes, cmp.Or(b.roomBelow(top).Size, b.roomInDescribedArray(top), graph.UnknownSize))
			}
		}
	}
	if sizes != nil && isOnMain {
		vector.MayBeElsewhere = true
	} else if sizes != nil {
		vector.OwnStack = slices.Min(sizes)
	}
}

func (b *builder) isMainTop(top uint64, table *graph.VectorTable) bool {
	if table.Room.Top != 0 {
		return top == table.Room.Top
	}
	return slices.ContainsFunc(rtos.MainStackEnds(), func(ends rtos.StackEnds) bool {
		s := b.symbols.Find(ends.Top)
		return s != nil && s.Address == top
	})
}

// roomInDescribedArray is for an interrupt stack that has lost its symbol. It returns 0 unless that is DWARF's last variable below a top.
func (b *builder) roomInDescribedArray(top uint64) int64 {
	start, name := describedBelow(b.program, top)
	if name == "" || name != b.kernel.InterruptStack {
		return 0
	}
	return b.roomBelow(top).Limit(int64(top - start))
}

func describedBelow(p *program.Program, top uint64) (start uint64, name string) {
	const nameField, originField, locationField, opAddress = 0, 1, 2, 3
	debug, err := p.DWARF()
	if err != nil || debug == nil {
		return 0, ""
	}
	c, origin := dwarf.NewCursor(dwarf.AttrName, dwarf.AttrAbstractOrigin, dwarf.AttrLocation), dwarf.Offset(0)
	for _, unit := range debug.Data.Units {
		for c.Start(unit); c.Next(); {
			if c.Tag != dwarf.TagVariable || !c.Has(locationField) {
				continue
			}
			c.Decode()
			location, _ := c.Block(locationField)
			if len(location) != 1+p.Processor.PointerSize || location[0] != opAddress {
				continue
			}
			if at := p.File.Order.Uint(location[1:]); at > start && at < top {
				start, name = at, c.String(nameField)
				origin, _ = c.Ref(originField)
			}
		}
	}
	if unit := debug.Data.UnitAt(origin); name == "" && origin != 0 && unit != nil { // as with LTO
		c.Start(unit)
		if c.Seek(origin) {
			name = c.String(nameField)
		}
	}
	return start, name
}

// sizeOfBank returns the least of what a symbol such as IRQ_STACK_SIZE says and what there is below the mode's top, or 0.
func (b *builder) sizeOfBank(bank port.Bank, uses []exceptionUse) int64 {
	room := b.roomBelow(uses[0].tops[bank])
	for other, top := range uses[0].tops {
		isUsed := slices.ContainsFunc(uses, func(use exceptionUse) bool { return usesStack(&use.parts[other]) })
		switch {
		case top == 0 && isUsed: // it may have a part of the same array
			room.Size = 0
		case top == 0 || port.Bank(other) == bank:
		case top < room.Top:
			room.Most = room.Limit(int64(room.Top - top))
		case top == room.Top && isUsed: // neither has it to itself
			return 0
		}
	}
	return room.Fit(b.statedSizeOfBank(bank))
}

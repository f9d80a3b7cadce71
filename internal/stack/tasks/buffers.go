package tasks

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
)

// roomAt returns the bytes from a pointer to the end of its array, variable or allocated block, or else largestStack.
// A stack that wants all the rest of a variable is taken to be meant so, whatever the type.
// Unless it is exact, the buffer may end sooner.
func (r *reader) roomAt(pointer exact.Value, wanted int64) (room int64, isExact bool) {
	if address, isVariable := r.machine.Near(pointer); isVariable {
		// GCC gives some static variables a size but no type.
		object := cmp.Or(r.Symbols.Objects().Around(address), r.Symbols.Labels().Around(address))
		if object != nil && pointer.IsKnown() {
			room = int64(min(object.End()-address, largestStack))
			if room == wanted && address == object.Address {
				return room, true
			}
			byType := r.roomByType(address)
			return min(room, byType), byType != largestStack
		}
	}
	if owner, offset, isInFrame := r.path.OwnerOf(pointer); isInFrame {
		return r.roomInFrame(owner, offset)
	}
	start, size := r.machine.BlockOf(pointer)
	offset, isInside := pointer.From(start)
	if n, isKnown := r.machine.Uint(size); isKnown && isInside && n <= largestStack {
		return max(int64(n)-offset, 0), !size.MayBeZero()
	}
	return largestStack, false
}

func (f *finder) roomByType(address uint64) int64 {
	program := f.Types()
	if program == nil {
		return largestStack
	}
	all := program.Variables
	if i := sort.Search(len(all), func(i int) bool { return all[i].Address > address }) - 1; i >= 0 {
		if room := roomInArray(program.Types, all[i].Type, address-all[i].Address, 0); room > 0 {
			return int64(min(room, largestStack))
		}
	}
	return largestStack
}

// roomInArray returns the bytes from an offset in a type to the end of the innermost array around it, or 0 if there is none.
// An array that is too small for any stack, like that in a unit of aligned storage, is only a part of one.
func roomInArray(types *ctype.Graph, id ctype.ID, offset uint64, depth int) (room uint64) {
	const smallestStack, deepest = 65, 32
	t := types.Type(types.Resolve(id))
	size, err := types.Size(id)
	if t == nil || err != nil || offset >= size || size < smallestStack || depth == deepest {
		return 0
	}
	if t.Kind == ctype.Array && t.Count > 0 {
		return cmp.Or(roomInArray(types, t.Ref, offset%max(size/t.Count, 1), depth+1), size-offset)
	}
	if t.Kind == ctype.Union { // any member may be the one that is meant
		return size - offset
	}
	for _, m := range t.Members {
		if start := m.Offset / 8; start <= offset {
			room = max(room, roomInArray(types, m.Type, offset-start, depth+1))
		}
	}
	return room
}

// reservedBytes returns what the kernel takes from a buffer on top of the size, as Zephyr does for a guard. Its own stacks show that.
func (r *reader) reservedBytes() int64 {
	var spares []int64
	for _, own := range r.kernel.OwnStacks {
		if array, size := r.Symbols.Find(own.Array), r.Symbols.Find(own.Size); array != nil && size != nil && array.Size >= size.Address {
			spares = append(spares, int64(min(array.Size-size.Address, largestStack)))
		}
	}
	if len(spares) < 2 { // one alone may only have been rounded up
		return 0
	}
	return slices.Min(spares) &^ (largestAlignment - 1)
}

// withShortBuffers returns some creations with what a run of more effort has found of their buffers.
func withShortBuffers(creations, better []creation) []creation {
	creations = slices.Clone(creations)
	for i := range creations {
		c := &creations[i]
		for _, other := range better {
			if other.identity == c.identity && other.turn == c.turn && other.claimed != 0 && other.claimed == c.size {
				c.size, c.claimed, c.usesVariables, c.lacksBuffer = other.size, other.claimed, true, false
			}
			if other.identity == c.identity && other.turn == c.turn && !other.lacksBuffer && other.buffers != nil {
				c.buffers, c.frames, c.source = other.buffers, other.frames, other.source
				if c.trustsBuffer && !other.trustsBuffer && other.size == c.size {
					c.trustsBuffer, c.usesVariables = false, true
				}
				c.leaveOut(other.source.guards)
			}
		}
	}
	return creations
}

// extent is some bytes from an address.
type extent struct {
	start exact.Value
	bytes int64
}

func (r *run) notePaint(c *exact.Call) {
	if r.models[c.Callee] == nil || !strings.HasPrefix(r.Graph.Functions[c.Callee].Name, "memset") {
		return
	}
	isPaint := func(k *rtos.Kernel) bool { return k.Paint != 0 && c.Argument(2) == r.machine.Number(uint64(k.Paint)) }
	if n, isKnown := r.machine.Uint(c.Argument(3)); isKnown && n <= largestStack && !c.Argument(3).MayBeZero() && slices.ContainsFunc(r.kernels, isPaint) {
		r.painted = append(r.painted, extent{c.Argument(1), int64(n)})
	}
}

// paintedBelow returns the stack that ends at about an address, for a creator that was inlined and so is told no size.
func (r *reader) paintedBelow(top exact.Value) (start exact.Value, bytes int64, isKnown bool) {
	var found []extent
	for _, e := range r.painted {
		if offset, isNear := top.From(e.start); isNear && offset <= e.bytes && e.bytes-offset <= largestAlignment {
			found = append(found, e)
		}
	}
	if len(slices.Compact(found)) != 1 {
		return exact.Value{}, 0, false
	}
	return found[0].start, found[0].bytes, true
}

package value

import (
	"fmt"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/target"
)

const (
	maxValues = 1 << 18  // in one expression, unless its Limits say less
	maxScan   = 64 << 20 // bytes that one expression may look through to fold runs
	leastRun  = 5        // equal elements that are folded
	pageSize  = 4096     // memory that cannot be read goes on to a multiple of this
)

// reader turns memory into Values.
type reader struct {
	memory     source // that the value is in
	process    source // that its pointers point into
	isReshaped bool   // so memory is the variable alone
	limits     Limits
	valuesLeft int
	scanLeft   uint64
	probe      [1]byte
	buffers    *[2][pageSize]byte // nil until they are needed, which for most of a backtrace's thousands of values is never
}

func (r *reader) read(o object, address uint64, depth int) Value {
	r.valuesLeft--
	t := o.resolved()
	v := Value{Type: o.String(), Kind: kindOf(t)}
	if _, isFloat := floatBehind(o.cType); isFloat {
		v.Kind = Float
	}
	if o.bits == 0 && !r.isReshaped {
		v.Address = hex(address)
	}
	switch size, err := o.size(); {
	case v.Kind == Function:
		v.Number, v.target = hex(address), address
	case err != nil || v.Kind == Unknown:
		v.Error = "the type " + v.Type + " is not described"
	case v.Kind != Array && v.Kind != Struct && v.Kind != Union:
		r.readScalar(&v, o, address)
		if v.Kind == Pointer && v.Number != "" {
			r.readPointee(&v, o.cType, depth)
		}
	case size > 0 && r.unreadableBytes(address, size) == size:
		v.Error = unreadable(r.memory, address).Error()
	case v.Kind == Array && t.Count == 0:
		v.Cut = "length unknown"
	case v.Kind == Array && o.inner().isText():
		r.readChars(&v, address, t.Count)
	case v.Kind != Array:
		r.readClass(&v, o, address, depth)
	case depth >= r.limits.Depth:
		v.Cut = beyondDepth
	default:
		r.readElements(&v, o.inner(), t.Count, address, depth+1)
	}
	return v
}

func (r *reader) readStruct(v *Value, o object, address uint64, depth int) {
	if depth >= r.limits.Depth {
		v.Cut = beyondDepth
		return
	}
	r.readMembers(v, o.cType, address, depth+1)
	if !o.isBase && mayHaveVirtualBases(o.cType) {
		r.readVirtualBases(v, o.cType, address, depth+1)
	}
}

func kindOf(t *ctype.Type) Kind {
	switch t.Kind {
	case ctype.Integer:
		if t.Flags&ctype.Bool != 0 {
			return Bool
		}
		return Integer
	case ctype.Enum, ctype.Float, ctype.Pointer, ctype.Function, ctype.Array, ctype.Struct, ctype.Union:
		return Kind(t.Kind.String())
	}
	return Unknown
}

func (r *reader) readScalar(v *Value, o object, address uint64) {
	data, err := load(r.memory, o, address)
	if err != nil {
		v.Error = err.Error()
		return
	}
	r.describeScalar(v, o, data)
}

// computed describes an integer or a pointer that is not in memory.
func (r *reader) computed(t cType, n uint64) Value {
	v := Value{Type: t.String(), Kind: kindOf(t.resolved())}
	size, _ := t.size()
	data := make([]byte, size)
	r.memory.orderOf(t).Put(data, n)
	r.describeScalar(&v, object{cType: t}, data)
	if v.Kind == Pointer {
		r.readPointee(&v, t, 0)
	}
	return v
}

func (r *reader) readMembers(v *Value, t cType, address uint64, depth int) {
	members := t.resolved().Members
	v.Members = slices.Grow(v.Members, max(0, min(len(members), r.valuesLeft)))
	for i, m := range members {
		if r.valuesLeft <= 0 {
			v.Cut = r.beyondMaxValues(uint64(len(members) - i))
			return
		}
		member, offset := memberOf(t, m)
		if m.Name == "" && member.isInteger() { // padding
			continue
		}
		value := r.read(member, address+offset, depth)
		value.Name = m.Name
		v.Members = append(v.Members, value)
	}
}

func (r *reader) readElements(v *Value, element cType, count, address uint64, depth int) {
	size, _ := element.size()
	for count > 0 {
		switch {
		case uint64(len(v.Elements)) >= r.limits.Length:
			v.Cut = beyondLength(count)
			return
		case r.valuesLeft <= 0:
			v.Cut = r.beyondMaxValues(count)
			return
		case r.scanLeft == 0 && v.Elements != nil:
			v.Cut = fmt.Sprintf("%d more beyond the limit of %d MiB", count, maxScan>>20)
			return
		}
		value, run := r.read(object{cType: element}, address, depth), uint64(1)
		if n := r.runLength(address, size, count); n >= leastRun {
			value.Repeats, run = n, n
		}
		v.Elements = append(v.Elements, value)
		count, address = count-run, address+run*size
	}
}

const beyondDepth = "deeper than --depth"

func beyondLength(n uint64) string { return fmt.Sprintf("%d more beyond --length", n) }

func (r *reader) beyondMaxValues(n uint64) string {
	return fmt.Sprintf("%d more beyond the limit of %d values", n, r.limits.Values)
}

// runLength returns how many of the elements from address on have the bytes of
// the first, or are, like it, wholly unreadable.
func (r *reader) runLength(address, size, count uint64) uint64 {
	if size == 0 {
		return count
	}
	if lost := r.unreadableBytes(address, size*count); lost > 0 {
		return lost / size
	}
	return 1 + r.equalBytes(address, address+size, size*(count-1))/size
}

// equalBytes returns the length of the common start of two stretches of memory.
// Most differ at once, so its steps start small.
func (r *reader) equalBytes(a, b, limit uint64) (equal uint64) {
	if r.buffers == nil {
		r.buffers = new([2][pageSize]byte)
	}
	left, right := r.buffers[0][:], r.buffers[1][:]
	for step := uint64(16); equal < limit; step = min(2*step, pageSize) {
		n := min(step, limit-equal, r.scanLeft, restOfPage(a+equal), restOfPage(b+equal))
		n = uint64(min(target.ReadPrefix(r.memory, left[:n], a+equal), target.ReadPrefix(r.memory, right[:n], b+equal)))
		if n == 0 {
			break
		}
		r.scanLeft -= n
		for i := range n {
			if left[i] != right[i] {
				return equal + i
			}
		}
		equal += n
	}
	return equal
}

// unreadableBytes returns how many bytes from address on are known to be unreadable.
func (r *reader) unreadableBytes(address, limit uint64) (lost uint64) {
	for lost < limit && r.scanLeft > 0 && r.memory.ReadMemory(r.probe[:], address+lost) != nil {
		step := restOfPage(address + lost)
		if r.isReshaped {
			step = 1
		}
		lost, r.scanLeft = lost+step, r.scanLeft-min(step, limit, r.scanLeft)
	}
	return min(lost, limit)
}

func restOfPage(address uint64) uint64 { return pageSize - address%pageSize }

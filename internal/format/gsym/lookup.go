package gsym

import "github.com/innards-dev/innards/internal/binio"

// Range is the addresses from Low up to, but not including, High.
type Range struct{ Low, High uint64 }

// Location is a line in a function. Its strings share the file's memory.
type Location struct {
	Name, Path string
	Line       uint32
}

// AppendLocations appends where an address is, the function that holds it first
// and then each that is inlined there. It appends nothing if no function holds it.
func (f *File) AppendLocations(locations []Location, address uint64) ([]Location, error) {
	index := f.indexOf(address)
	if index < 0 {
		return locations, nil
	}
	r, code, name := f.holderOf(address, index)
	if address >= code.High {
		return locations, r.Err
	}
	before := len(locations)
	locations = append(locations, Location{Name: name})
	var innermost Location
	for kind := r.Uint32(); kind != partEnd; kind = r.Uint32() {
		part := cutPart(&r)
		switch {
		case r.Err != nil:
		case kind == partLines:
			innermost = f.findLine(&part, code.Low, address)
		case kind == partInlines:
			locations = f.appendInlines(locations, &part, code.Low, address)
		}
		if part.Err != nil {
			return locations[:before], part.Err
		}
	}
	if r.Err != nil {
		return locations[:before], r.Err
	}
	last := &locations[len(locations)-1]
	last.Path, last.Line = innermost.Path, innermost.Line
	return locations, nil
}

// cutPart reads a length, and returns a reader of that many bytes.
func cutPart(r *binio.Reader) binio.Reader {
	size := uint64(r.Uint32())
	part := *r
	r.Bytes(size)
	part.Data = part.Data[:r.Pos]
	return part
}

// MergedAt returns the names of the other functions that were folded into the one that holds an address.
func (f *File) MergedAt(address uint64) (names []string) {
	index := f.indexOf(address)
	if index < 0 {
		return nil
	}
	r, code, _ := f.holderOf(address, index)
	for kind := r.Uint32(); kind != partEnd && address < code.High; kind = r.Uint32() {
		part := cutPart(&r)
		if kind != partMerged {
			continue
		}
		for count := part.Uint32(); count > 0 && part.Err == nil; count-- {
			function := cutPart(&part)
			function.Uint32() // its size
			if name := f.stringAt(&function, function.Uint32()); function.Err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// holderOf returns the heading that may hold an address, given the last that starts at or below it.
//
// LLVM writes a size of 0 for a symbol that has none, as is common in assembly, and means "up to the next".
// Such an entry yields to a function around it. It has only its first byte if it is the last, or if it is
// _init, which has a section to itself and is followed by the PLT.
func (f *File) holderOf(address uint64, index int) (r binio.Reader, code Range, name string) {
	r, code, name = f.heading(index)
	if code.High > code.Low {
		return r, code, name
	}
	const mostLabels = 256 // in one function
	for i := index - 1; i >= max(index-mostLabels, 0); i-- {
		if outer, around, outerName := f.heading(i); around.High > address {
			return outer, around, outerName
		} else if around.High > around.Low {
			break
		}
	}
	code.High = code.Low + 1
	if index+1 < f.Len() && name != "_init" {
		code.High = f.start(index + 1)
	}
	return r, code, name
}

func (f *File) findLine(r *binio.Reader, start, address uint64) Location {
	lowest, highest := r.SLEB(), r.SLEB()
	deltas := uint32(min(uint64(highest-lowest)+1, 256))
	if deltas == 0 {
		r.Failf("a damaged line table")
	}
	at, file, line := start, uint64(1), uint32(r.ULEB())
	var foundFile uint64
	var foundLine uint32
	reciprocal := (1<<16 + deltas - 1) / max(deltas, 1) // exact for dividing a byte, and far quicker
	for r.Pos < len(r.Data) && r.Data[r.Pos] != opEnd {
		op := r.Data[r.Pos]
		r.Pos++
		switch op {
		case opSetFile:
			file = r.ULEB()
			continue
		case opAdvanceLine:
			line += uint32(r.SLEB())
			continue
		case opAdvanceAddress:
			at += r.ULEB()
		default:
			distance := uint32(op-opSpecial) * reciprocal >> 16
			at += uint64(distance)
			line += uint32(lowest) + uint32(op-opSpecial) - distance*deltas
		}
		if at > address {
			break
		}
		foundFile, foundLine = file, line
	}
	return Location{Path: f.path(r, foundFile), Line: foundLine}
}

// appendInlines walks down a tree that is stored in order, with a zero after each
// list of children. Its root is the function itself. Each call that holds the
// address gives the line of the one before it.
func (f *File) appendInlines(locations []Location, r *binio.Reader, base, address uint64) []Location {
	skipped := 0 // how deep this is inside a call that does not hold the address
	for isRoot := true; r.Err == nil; isRoot = false {
		count := r.ULEB()
		if count == 0 {
			skipped--
			if skipped < 0 {
				break
			}
			continue
		}
		var first uint64
		holds := false
		for i := uint64(0); i < count && r.Err == nil; i++ {
			low, size := base+r.ULEB(), r.ULEB()
			holds = holds || address-low < size
			if i == 0 {
				first = low
			}
		}
		hasChildren := r.Uint8() != 0
		name := r.Uint32()
		callFile, callLine := r.ULEB(), r.ULEB()
		switch {
		case skipped > 0 || (!holds && !isRoot):
			if hasChildren {
				skipped++
			}
			continue
		case !isRoot:
			caller := &locations[len(locations)-1]
			caller.Path, caller.Line = f.path(r, callFile), uint32(callLine)
			locations = append(locations, Location{Name: f.stringAt(r, name)})
		}
		base = first
		if !hasChildren || !holds {
			break
		}
	}
	return locations
}

package gsym

import (
	"errors"
	"math"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
)

// Function is one unbroken piece of a function's code.
type Function struct {
	Range
	Name    string
	Lines   []Line   // in order of address, the first at Low; or none
	Inlines []Inline // each before its children
	Merged  []string // the names of other functions that were folded into it
}

// Line says which source the code from Address up to the next Line came from.
type Line struct {
	Address uint64
	Path    string
	Line    uint32
}

// Inline is a call that was inlined.
type Inline struct {
	Depth    int     // 1 for a call in the function itself
	Ranges   []Range // in order, and inside those of its parent
	Name     string
	CallPath string
	CallLine uint32
}

// Writer builds a GSYM file.
type Writer struct {
	records  binio.Writer
	starts   []uint64
	offsets  []int // in records
	strings  []byte
	stringAt map[string]uint32
	files    binio.Writer
	fileAt   map[string]uint64
}

// NewWriter returns an empty Writer.
func NewWriter(order binio.Order) *Writer {
	// String 0 is the empty one, and file 0 is a pair of those.
	return &Writer{
		records: binio.Writer{Order: order}, files: binio.Writer{Order: order, Data: make([]byte, 8)},
		strings: []byte{0}, stringAt: map[string]uint32{"": 0}, fileAt: map[string]uint64{"": 0},
	}
}

func (w *Writer) intern(s string) uint32 {
	offset, ok := w.stringAt[s]
	if !ok {
		offset = uint32(len(w.strings))
		w.stringAt[s] = offset
		w.strings = append(append(w.strings, s...), 0)
	}
	return offset
}

func (w *Writer) file(path string) uint64 {
	index, ok := w.fileAt[path]
	if !ok {
		folder, name := "", path
		if slash := strings.LastIndexByte(path, '/'); slash > 0 {
			folder, name = path[:slash], path[slash+1:]
		}
		index = uint64(len(w.fileAt))
		w.fileAt[path] = index
		w.files.Uint32(w.intern(folder))
		w.files.Uint32(w.intern(name))
	}
	return index
}

// Add appends a function, which needs a name and must lie above the one before.
func (w *Writer) Add(f *Function) {
	r := &w.records
	r.Align(4)
	w.starts = append(w.starts, f.Low)
	w.offsets = append(w.offsets, len(r.Data))
	r.Uint32(uint32(min(f.High-f.Low, math.MaxUint32)))
	r.Uint32(w.intern(f.Name))
	part := func(kind uint32, write func(*Function)) {
		r.Uint32(kind)
		r.Uint32(0) // the length, which is filled in below
		start := len(r.Data)
		write(f)
		r.Order.Put(r.Data[start-4:start], uint64(len(r.Data)-start))
	}
	if len(f.Lines) > 0 {
		part(partLines, w.lines)
	}
	if len(f.Inlines) > 0 {
		part(partInlines, w.inlines)
	}
	if len(f.Merged) > 0 {
		part(partMerged, w.merged)
	}
	part(partEnd, func(*Function) {})
}

// merged writes a function for each name, after its length. Each has only a size, that name and the part that ends it.
func (w *Writer) merged(f *Function) {
	const length = 16
	r := &w.records
	r.Uint32(uint32(len(f.Merged)))
	for _, name := range f.Merged {
		for _, word := range [...]uint32{length, uint32(min(f.High-f.Low, math.MaxUint32)), w.intern(name), partEnd, 0} {
			r.Uint32(word)
		}
	}
}

// lines writes a line table. As in DWARF, a special opcode advances the address and the line
// at once: 2 bytes on and 1 line down is opSpecial + 2*deltas + (1 - lowest).
func (w *Writer) lines(f *Function) {
	// One range for every table compresses better than the best for each.
	const lowest, highest = -4, 9
	const deltas = highest - lowest + 1
	r := &w.records
	r.SLEB(lowest)
	r.SLEB(highest)
	r.ULEB(uint64(f.Lines[0].Line))
	previous := Line{Address: f.Low, Line: f.Lines[0].Line}
	for i, line := range f.Lines {
		if i == 0 || line.Path != previous.Path {
			r.Uint8(opSetFile)
			r.ULEB(w.file(line.Path))
		}
		delta, distance := int64(line.Line)-int64(previous.Line), line.Address-previous.Address
		previous = line
		if delta >= lowest && delta <= highest && distance < (math.MaxUint8-opSpecial+1)/deltas {
			r.Uint8(uint8(opSpecial + distance*deltas + uint64(delta-lowest)))
			continue
		}
		if delta != 0 {
			r.Uint8(opAdvanceLine)
			r.SLEB(delta)
		}
		r.Uint8(opAdvanceAddress)
		r.ULEB(distance)
	}
	r.Uint8(opEnd)
}

// inlines writes the tree of calls in preorder. Its root, at i = -1, is the function itself.
func (w *Writer) inlines(f *Function) {
	r := &w.records
	bases := []uint64{f.Low} // of the open calls: what their children's addresses count from
	for i := -1; i < len(f.Inlines); i++ {
		call := Inline{Ranges: []Range{f.Range}, Name: f.Name}
		if i >= 0 {
			call = f.Inlines[i]
		}
		r.ULEB(uint64(len(call.Ranges)))
		for _, code := range call.Ranges {
			r.ULEB(code.Low - bases[call.Depth])
			r.ULEB(code.High - code.Low)
		}
		nextDepth := 0
		if i+1 < len(f.Inlines) {
			nextDepth = f.Inlines[i+1].Depth
		}
		if nextDepth > call.Depth { // it has children
			r.Uint8(1)
			bases = append(bases[:nextDepth], call.Ranges[0].Low)
		} else {
			r.Uint8(0)
		}
		r.Uint32(w.intern(call.Name))
		r.ULEB(w.file(call.CallPath))
		r.ULEB(uint64(call.CallLine))
		for range call.Depth - nextDepth {
			r.ULEB(0) // ends a list of children
		}
	}
}

// Bytes returns the file. The UUID is the program's build ID, if it has one.
func (w *Writer) Bytes(uuid []byte) ([]byte, error) {
	var base, last uint64
	if len(w.starts) > 0 {
		base, last = w.starts[0], w.starts[len(w.starts)-1]
	}
	width := 1
	for width < 8 && (last-base)>>(8*width) != 0 {
		width *= 2
	}
	count := uint64(len(w.starts))
	offsetsAt := binio.AlignUp(headerSize+count*uint64(width), 4) // after the functions' addresses
	filesAt := offsetsAt + 4*count
	stringsAt := filesAt + 4 + uint64(len(w.files.Data))
	recordsAt := binio.AlignUp(stringsAt+uint64(len(w.strings)), 4)
	size := recordsAt + uint64(len(w.records.Data))
	if size > math.MaxUint32 {
		return nil, errors.New("the GSYM would be above the format's limit of 4 GiB")
	}
	uuid = uuid[:min(len(uuid), MaxUUID)]
	out := binio.Writer{Order: w.records.Order, Data: make([]byte, 0, size)}
	out.Uint32(magic)
	out.Uint16(version)
	out.Uint8(uint8(width))
	out.Uint8(uint8(len(uuid)))
	out.Uint64(base)
	out.Uint32(uint32(count))
	out.Uint32(uint32(stringsAt))
	out.Uint32(uint32(len(w.strings)))
	out.Data = append(append(out.Data, uuid...), make([]byte, MaxUUID-len(uuid))...)
	for _, start := range w.starts {
		out.Uint(width, start-base)
	}
	out.Align(4)
	for _, offset := range w.offsets {
		out.Uint32(uint32(recordsAt) + uint32(offset))
	}
	out.Uint32(uint32(len(w.fileAt)))
	out.Data = append(append(out.Data, w.files.Data...), w.strings...)
	out.Align(4)
	return append(out.Data, w.records.Data...), nil
}

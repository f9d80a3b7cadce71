// Package gopcln reads the table by which a Go program's runtime prints its own tracebacks,
// and which strip therefore leaves in. It knows the layouts of Go 1.18 and later.
//
// The standard debug/gosym gives neither inlined calls nor the sizes of frames,
// and decodes every function before it answers for one.
//
// A function's lines, files, frame sizes and inlined calls are each a list of runs, where a run
// is a change of value and a length of code. The value starts at -1. For frame sizes:
//
//	+1, 4 bytes      0 from the entry
//	+24, 30 bytes    24 from entry+4
//	-24, 1 byte      0 at entry+34, which is the function's last byte
//
// Addresses are those of the link. A Table shares its file's memory, and is safe for concurrent use.
package gopcln

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"sort"

	"github.com/innards-dev/innards/internal/binio"
)

const (
	magic118 = 0xfffffff0
	magic120 = 0xfffffff1
)

// The errors of a table that cannot be used.
var (
	ErrVersion = errors.New("Go's function table is not of a known version (those since Go 1.18 are)") //nolint:staticcheck // a proper name
	ErrDamaged = errors.New("Go's function table is damaged")                                          //nolint:staticcheck // a proper name
)

// Table is the functions of one Go program or library.
type Table struct {
	Size uint64 // in bytes, or 0 if it has no section to itself

	order    binio.Order
	wordSize int
	quantum  uint64 // the unit of lengths of code
	is118    bool
	count    int
	namesAt  uint64

	names, units, files, runs, functions []byte

	text  uint64 // what entries count from
	trees []byte // what the offsets of inline trees count from; nil if it was not found
}

// parse reads the header at the start of data.
func parse(data []byte, order binio.Order) (*Table, error) {
	r := binio.Reader{Data: data, Order: order}
	magic, padding := r.Uint32(), r.Uint16()
	t := &Table{order: order, is118: magic == magic118, quantum: uint64(r.Uint8()), wordSize: int(r.Uint8())}
	if magic != magic118 && magic != magic120 {
		return nil, ErrVersion
	}
	if padding != 0 || t.quantum == 0 || (t.wordSize != 4 && t.wordSize != 8) {
		return nil, ErrDamaged
	}
	count := r.Uint(t.wordSize)
	r.Bytes(uint64(2 * t.wordSize)) // the number of files, and a start of the text that Go 1.26 leaves out
	for _, part := range []*[]byte{&t.names, &t.units, &t.files, &t.runs, &t.functions} {
		*part = from(data, r.Uint(t.wordSize))
	}
	if r.Err != nil || count == 0 || count >= uint64(len(t.functions)/8) {
		return nil, ErrDamaged
	}
	t.count, t.namesAt = int(count), uint64(len(data)-len(t.names))
	return t, nil
}

func from(data []byte, offset uint64) []byte { return data[min(offset, uint64(len(data))):] }

// absent is how the table marks an offset that leads nowhere.
const absent = 1<<32 - 1

// field returns one of an array of 32-bit numbers, or absent if the data ends before it.
func (t *Table) field(data []byte, index uint64) uint64 {
	if index >= uint64(len(data)/4) {
		return absent
	}
	return uint64(t.order.Uint32(data[4*index:]))
}

// stringAt returns "" unless a string starts at the offset.
func stringAt(table []byte, offset uint64) string {
	const longest = 1 << 16
	rest := from(table, offset)
	end := bytes.IndexByte(rest[:min(len(rest), longest)], 0)
	if end < 0 || (offset > 0 && table[offset-1] != 0) {
		return ""
	}
	r := binio.Reader{Data: rest}
	return r.CString()
}

// Len returns the number of functions.
func (t *Table) Len() int { return t.count }

func (t *Table) entry(i int) uint64 { return t.text + t.field(t.functions, 2*uint64(i)) }

// Text returns where the first function starts and the last one ends.
func (t *Table) Text() (start, end uint64) { return t.entry(0), t.entry(t.count) }

// Function is the runtime's _func.
type Function struct {
	Entry uint64

	table  *Table
	limit  uint64 // the next function's Entry
	record []byte
}

// The fields of a record.
const (
	nameField       = 1
	frameSizesField = 4
	filesField      = 5
	linesField      = 6
	listCountField  = 7
	unitField       = 8
)

// Function returns one of the Len functions, which are in order of address.
func (t *Table) Function(i int) Function {
	return Function{Entry: t.entry(i), table: t, limit: t.entry(i + 1), record: from(t.functions, t.field(t.functions, 2*uint64(i)+1))}
}

// FunctionAt returns the function whose code, or the padding after it, holds an address.
func (t *Table) FunctionAt(address uint64) (Function, bool) {
	next := sort.Search(t.count+1, func(i int) bool { return t.entry(i) > address })
	if next == 0 || next > t.count {
		return Function{}, false
	}
	return t.Function(next - 1), true
}

func (f Function) field(index uint64) uint64 { return f.table.field(f.record, index) }

// Name returns "" if the table is damaged.
func (f Function) Name() string { return stringAt(f.table.names, f.field(nameField)) }

// End returns the address after the last instruction. It is the Entry of a function that Go did not compile or assemble.
func (f Function) End() uint64 {
	last := f.Entry
	for end := range f.runsAt(f.field(frameSizesField)) {
		last = end
	}
	return last
}

// FrameSize returns how far the stack pointer has moved down since the function was entered.
func (f Function) FrameSize(address uint64) (size int64, isKnown bool) {
	size = f.valueAt(f.field(frameSizesField), address)
	return size, size >= 0
}

// runsAt yields the end and the value of each run of a list.
func (f Function) runsAt(offset uint64) iter.Seq2[uint64, int64] {
	return func(yield func(uint64, int64) bool) {
		if offset == 0 {
			return
		}
		data, end, value := from(f.table.runs, offset), f.Entry, int64(-1)
		for end < f.limit {
			change, n := binary.Varint(data)
			if n <= 0 || (change == 0 && end > f.Entry) {
				return
			}
			length, m := binary.Uvarint(data[n:])
			if m <= 0 || length > f.limit-end {
				return
			}
			data, end, value = data[n+m:], min(end+length*f.table.quantum, f.limit), value+change
			if !yield(end, value) {
				return
			}
		}
	}
}

// valueAt returns -1 for an address that a list does not reach.
func (f Function) valueAt(list, address uint64) int64 {
	for end, value := range f.runsAt(list) {
		if address < end {
			return value
		}
	}
	return -1
}

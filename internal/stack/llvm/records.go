// Package llvm reads what clang records about calls and frames: .llvm.callgraph
// (-fexperimental-call-graph-section) and .stack_sizes (-fstack-size-section).
// Decode gives the prototypes that can be relied on, and Read makes a graph in which
// whatever LLVM is known to leave out is a gap.
package llvm

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

const (
	callsSection = ".llvm.callgraph"
	sizesSection = ".stack_sizes"
	callsFlag    = "-fexperimental-call-graph-section"
	sizesFlag    = "-fstack-size-section"
)

// The flags of a record in .llvm.callgraph.
const (
	isTarget = 1 << iota
	hasCallees
	hasTypes
)

// maxFrame is far above any real frame, and low enough that sums cannot overflow.
const maxFrame = 1 << 40

// TypeID is a hash of a function's prototype. Zero is an unknown one.
type TypeID uint64

func (t TypeID) String() string { return fmt.Sprintf("type %016x", uint64(t)) }

// Records is the contents of the two sections, by the address of each function's first
// instruction: never a descriptor, and without the Thumb bit. It outlives the file.
type Records struct {
	// Frames are in bytes, with the return address that a call pushes.
	// A function with a variable-length array or alloca has none.
	Frames    map[uint64]int64
	Functions map[uint64]*Record
}

// Record is what .llvm.callgraph says about a function.
type Record struct {
	Type TypeID
	// Indirect is the types that it calls through pointers. LLVM omits some such
	// calls (see gaps.go); where it may have, Decode leaves the list empty.
	Indirect []TypeID

	target  bool // it may be called through a pointer
	thumb   bool
	callees []reference
	joins   []int // where in callees each further record of the address starts
}

// reference is a function that a record names.
type reference struct {
	address   uint64
	undefined string // its name, if a relocation shows that the file does not define it
	thumb     bool
}

// HasTypes reports whether the file has the section with the type ids.
func HasTypes(f *elffile.File) bool { return f.Section(callsSection) != nil }

// Has reports whether the file has either section.
func Has(f *elffile.File) bool {
	return f.Section(callsSection) != nil || f.Section(sizesSection) != nil
}

func (m *image) decode() (*Records, error) {
	d := decoder{image: m, Records: &Records{map[uint64]int64{}, map[uint64]*Record{}}}
	if err := d.readAll(sizesSection, d.readSize); err != nil {
		return nil, &SectionError{Section: sizesSection, Cause: err}
	}
	if err := d.readAll(callsSection, d.readRecord); err != nil {
		return nil, &SectionError{Section: callsSection, Cause: err}
	}
	return d.Records, nil
}

type decoder struct {
	*image
	*Records
	in      binio.Reader
	symbols map[uint64]elffile.Symbol // what each relocated field of the section names, by offset
}

// readAll reads every section of that name: an object has one for each section of code.
func (d *decoder) readAll(name string, readOne func()) error {
	pieces, err := d.DebugPieces(name)
	if err != nil {
		return err
	}
	for i := range d.Sections {
		s := &d.Sections[i]
		if !s.InFile() || s.PlainName() != name {
			continue
		}
		d.symbols, err = d.symbolsNamedIn(s)
		if err != nil {
			return err
		}
		for d.in, pieces = d.Reader(name, pieces[0]), pieces[1:]; d.in.Len() > 0; {
			readOne()
		}
		if d.in.Err != nil {
			return d.Errorf("%w", d.in.Err)
		}
	}
	return nil
}

func (d *decoder) readSize() {
	entry, size := d.reference().address, d.in.ULEB()
	if size > maxFrame {
		d.in.Failf("a frame of %d bytes cannot be right", size)
	}
	if d.codeAt(entry) != nil {
		d.Frames[entry] = max(d.Frames[entry], int64(size)+d.returnAddressSize())
	}
}

// readRecord joins records that name one address. The linker leaves that of a
// weak function pointing at the one that overrode it, and nothing tells which is which.
func (d *decoder) readRecord() {
	start := d.in.Pos
	version, flags := d.in.Uint8(), d.in.Uint8()
	if d.in.Err == nil && (version != 0 || flags&^(isTarget|hasCallees|hasTypes) != 0) {
		d.in.Pos = start
		d.in.Failf("a record of version %d with flags %#x is not in LLVM 22's format", version, flags)
	}
	entry, own := d.reference(), TypeID(d.in.Uint64())
	r := d.Functions[entry.address]
	if r == nil {
		r = &Record{Type: own, thumb: entry.thumb}
	} else {
		r.joins = append(r.joins, len(r.callees))
	}
	if r.Type != own {
		r.Type = 0
	}
	r.target = r.target || flags&isTarget != 0
	for range d.count(flags&hasCallees != 0, d.pointerSize()) {
		r.callees = append(r.callees, d.reference())
	}
	for range d.count(flags&hasTypes != 0, 8) {
		r.Indirect = append(r.Indirect, TypeID(d.in.Uint64()))
	}
	if entry.undefined == "" && d.codeAt(entry.address) != nil {
		d.Functions[entry.address] = r
	}
}

// count reads the length of a list, if there is one.
func (d *decoder) count(present bool, itemSize int) uint64 {
	if !present {
		return 0
	}
	n := d.in.ULEB()
	if n > uint64(d.in.Len()/itemSize) {
		d.in.Failf("a list of %d items runs past the end", n)
		return 0
	}
	return n
}

func (d *decoder) reference() reference {
	symbol, relocated := d.symbols[uint64(d.in.Pos)]
	value := d.in.Uint(d.pointerSize())
	if relocated && symbol.Section == elffile.SectionUndefined && symbol.Name != "" {
		return reference{undefined: importName(symbol.Name)}
	}
	// In an object the Thumb bit is still in the symbol.
	return reference{address: d.entryOf(value), thumb: d.Machine == elf.EM_ARM && (value|symbol.Value)&1 != 0}
}

// indirectTypes returns Indirect in order, with each type once.
func (r *Record) indirectTypes() []TypeID {
	return slices.Compact(slices.Sorted(slices.Values(r.Indirect)))
}

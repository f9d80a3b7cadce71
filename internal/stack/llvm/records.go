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
	"github.com/innards-dev/innards/internal/program"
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

func decode(p *program.Program) (*Records, error) {
	descriptors, err := p.Descriptors()
	if err != nil {
		return nil, err
	}
	d := decoder{Program: p, Records: &Records{map[uint64]int64{}, map[uint64]*Record{}}, descriptors: descriptors}
	d.relocations = relocationSections(p.File)
	if err := d.readAll(sizesSection, d.readSize); err != nil {
		return nil, &SectionError{Section: sizesSection, Cause: err}
	}
	if err := d.readAll(callsSection, d.readRecord); err != nil {
		return nil, &SectionError{Section: callsSection, Cause: err}
	}
	return d.Records, nil
}

// relocationSections returns them by the index of the section that they change. An object may have one for each function.
func relocationSections(f *elffile.File) map[int][]*elffile.Section {
	byTarget := map[int][]*elffile.Section{}
	for i := range f.Sections {
		if s := &f.Sections[i]; s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA {
			byTarget[int(s.Info)] = append(byTarget[int(s.Info)], s)
		}
	}
	return byTarget
}

type decoder struct {
	*program.Program
	*Records
	descriptors map[uint64]uint64
	relocations map[int][]*elffile.Section

	in      binio.Reader
	symbols map[uint64]elffile.Symbol // what each relocated field of the section names, by offset
}

// readAll reads every section of that name: an object has one for each section of code.
func (d *decoder) readAll(name string, readOne func()) error {
	pieces, err := d.File.DebugPieces(name)
	if err != nil {
		return err
	}
	for i := range d.File.Sections {
		s := &d.File.Sections[i]
		if !s.InFile() || s.PlainName() != name {
			continue
		}
		if err := d.readSymbolsOf(s); err != nil {
			return err
		}
		d.in = d.File.Reader(name, pieces[0])
		pieces = pieces[1:]
		for d.in.Len() > 0 {
			readOne()
		}
		if d.in.Err != nil {
			return d.File.Errorf("%w", d.in.Err)
		}
	}
	return nil
}

// readSymbolsOf finds the symbol of each relocated field, in an object or after --emit-relocs.
func (d *decoder) readSymbolsOf(s *elffile.Section) error {
	d.symbols = map[uint64]elffile.Symbol{}
	for _, relocations := range d.relocations[s.Index] {
		err := d.File.EachRelocation(relocations, func(r *elffile.Relocation) { d.symbols[r.Offset] = r.Symbol })
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) readSize() {
	entry, size := d.reference().address, d.in.ULEB()
	if size > maxFrame {
		d.in.Failf("a frame of %d bytes cannot be right", size)
	}
	if d.CodeSectionAt(entry) != nil {
		d.Frames[entry] = max(d.Frames[entry], int64(size)+d.Processor.ReturnAddressSize)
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
	for range d.count(flags&hasCallees != 0, d.Processor.PointerSize) {
		r.callees = append(r.callees, d.reference())
	}
	for range d.count(flags&hasTypes != 0, 8) {
		r.Indirect = append(r.Indirect, TypeID(d.in.Uint64()))
	}
	if entry.undefined == "" && d.CodeSectionAt(entry.address) != nil {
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
	value := d.in.Uint(d.Processor.PointerSize)
	if relocated && symbol.Section == elffile.SectionUndefined && symbol.Name != "" {
		return reference{undefined: importName(symbol.Name)}
	}
	if entry, isDescriptor := d.descriptors[value]; isDescriptor {
		return reference{address: entry}
	}
	// In an object the Thumb bit is still in the symbol.
	return reference{address: d.File.CodeAddress(value), thumb: (value|symbol.Value)&d.Processor.CodeBit() != 0}
}

// indirectTypes returns Indirect in order, with each type once.
func (r *Record) indirectTypes() []TypeID {
	return slices.Compact(slices.Sorted(slices.Values(r.Indirect)))
}

// Package cfi reads call frame information: .eh_frame and .debug_frame, the
// landing pads that exceptions lead to, and the index of 32-bit ARM. Registers
// have their DWARF numbers, and addresses are those of the link, without the
// Thumb bit. A Table shares its file's memory, and is safe for concurrent use.
package cfi

import (
	"cmp"
	"slices"
	"sort"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// Table is the call frame information of one file.
type Table struct {
	// FDEs are sorted by Start, which no two share. Those of code that the linker dropped are left out.
	FDEs []FDE
	// ARMIndex is .ARM.exidx, sorted by Start. Linkers merge neighbours that unwind alike,
	// so a region may hold several functions, or begin at the padding after one.
	ARMIndex []Region
	// Personalities are the routines that the tables name for the unwinder to call.
	Personalities []uint64

	image    *image
	armWords []armWord
}

// Region is a run of code with one description.
type Region struct {
	Start, End uint64
	LSDA       uint64 // address of its exception table, or 0
}

// FDE describes the frames of a function, or of a part of one.
type FDE struct {
	Region
	*CIE
	// Doubtful is set at address 0, where linkers also leave what describes dropped code.
	// This FDE fits the function there, which does not prove that it is that function's.
	Doubtful bool

	from, to int // of its instructions, in the section
}

// CIE is what many FDEs share.
type CIE struct {
	ReturnRegister uint32 // the register whose rule gives the return address
	Signal         bool   // the caller was interrupted, so its address is not that after a call
	KeyB           bool   // AArch64: return addresses are signed with key B
	Tagged         bool   // AArch64: the frame has memory tags

	section         *section
	codeAlign       uint64
	dataAlign       int64
	addressSize     int
	segmentSize     uint64
	addressEncoding encoding
	lsdaEncoding    encoding
	personality     uint64
	isUnknown       bool // its version or augmentation is, so its FDEs cannot be read
	augmented       bool // each FDE has a block of further data
	initial         State
	initialErr      error
}

// Read lists the FDEs of a file. Their instructions are decoded only by Rows.
// A file with no call frame information gives an empty Table, and the FDEs of a CIE of an unknown kind are left out.
// With an error, the Table has what could be read.
func Read(f *elffile.File) (*Table, error) {
	t := &Table{image: newImage(f)}
	first := cmp.Or(t.addSection(ehFrame), t.addSection(debugFrame), t.addSegment())
	t.addMergedEntries()
	t.FDEs = sortLive(f, t.FDEs)
	if err := t.readARMIndex(); err != nil {
		first = cmp.Or(first, f.Errorf("%w", err))
	}
	slices.Sort(t.Personalities)
	t.Personalities = slices.Compact(t.Personalities)
	return t, first
}

// ReadDebugFrame is Read for a separate debug file, which has only .debug_frame.
func ReadDebugFrame(f *elffile.File) (*Table, error) {
	t := &Table{image: newImage(f)}
	err := t.addSection(debugFrame)
	t.FDEs = sortLive(f, t.FDEs)
	return t, err
}

func (t *Table) addSection(name string) error {
	data, err := t.image.DebugSection(name)
	if err != nil {
		return err
	}
	if err := t.addEntries(newSection(t.image, name, data)); err != nil {
		return t.image.Errorf("%w", err)
	}
	return nil
}

// Find returns the FDE that covers an address, or nil.
func (t *Table) Find(pc uint64) *FDE {
	i := sort.Search(len(t.FDEs), func(i int) bool { return t.FDEs[i].Start > pc })
	if i == 0 || pc >= t.FDEs[i-1].End {
		return nil
	}
	return &t.FDEs[i-1]
}

// sortLive orders FDEs by address and keeps one for each. That of .eh_frame wins, since only it names an LSDA.
func sortLive(f *elffile.File, fdes []FDE) []FDE {
	slices.SortFunc(fdes, func(a, b FDE) int {
		if a.Start != b.Start {
			return cmp.Compare(a.Start, b.Start)
		}
		return cmp.Or(cmp.Compare(b.section.name, a.section.name), cmp.Compare(a.from, b.from))
	})
	return slices.CompactFunc(dropDead(f, fdes), func(a, b FDE) bool { return a.Start == b.Start })
}

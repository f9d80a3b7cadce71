package elffile

import (
	"debug/elf"
	"errors"

	"github.com/innards-dev/innards/internal/binio"
)

// sectionCompactRelocations is LLVM's experimental SHT_CREL.
const sectionCompactRelocations elf.SectionType = 0x40000014

// HoldsRelocations reports whether the section patches the one named in Info.
func (s *Section) HoldsRelocations() bool {
	return s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA || s.Type == sectionCompactRelocations
}

// RelocationLayout says where the fields lie in the entries of a SHT_REL or
// SHT_RELA section.
type RelocationLayout struct {
	EntrySize          int
	symbolAt, symbolTo int
	typeAt, typeTo     int
}

// RelocationLayout returns the layout of the entries of s.
func (f *File) RelocationLayout(s *Section) RelocationLayout {
	size := 2 * f.WordSize
	if s.Type == elf.SHT_RELA {
		size += f.WordSize
	}
	switch {
	case f.WordSize == 4 && f.Order == binio.Little:
		return RelocationLayout{size, 5, 8, 4, 5}
	case f.WordSize == 4:
		return RelocationLayout{size, 4, 7, 7, 8}
	case f.Machine == elf.EM_MIPS: // the symbol comes first in either byte order, then three types
		return RelocationLayout{size, 8, 12, 15, 16}
	case f.Order == binio.Little:
		return RelocationLayout{size, 12, 16, 8, 12}
	}
	return RelocationLayout{size, 8, 12, 12, 16}
}

// Symbol returns the bytes of an entry that hold the symbol's index.
func (l *RelocationLayout) Symbol(entry []byte) []byte { return entry[l.symbolAt:l.symbolTo] }

// ErrUnknownRelocation is the cause given for a debug section with a relocation that cannot be applied.
var ErrUnknownRelocation = errors.New("unknown relocation type")

// relocator applies relocations to debug sections.
type relocator struct {
	file    *File
	symbols *SymbolTable
}

func (r *relocator) apply(relocations *Section, target []byte) error {
	f := r.file
	if relocations.Type == sectionCompactRelocations {
		return f.Errorf("%s: compact relocations are %w (assemble without --crel)", relocations.Name, binio.ErrUnsupported)
	}
	if err := r.useSymbolsOf(relocations); err != nil {
		return err
	}
	entries, err := f.Contents(relocations)
	if err != nil {
		return err
	}
	layout := f.RelocationLayout(relocations)
	if len(entries)%layout.EntrySize != 0 {
		return f.Errorf("%s: the size is not a whole number of relocations", relocations.Name)
	}
	// Nearly every relocation has the type and the symbol of the one before.
	var (
		lastType, lastSymbol = ^uint64(0), ^uint64(0)
		action               action
		symbolValue          uint64
	)
	targetBase := f.Base(int(relocations.Info))
	for at := 0; at < len(entries); at += layout.EntrySize {
		entry := entries[at : at+layout.EntrySize]
		fault := func(format string, args ...any) error {
			return f.Errorf("%w", binio.Errorf(relocations.Name, uint64(at), format, args...))
		}
		if kind := f.Order.Uint(entry[layout.typeAt:layout.typeTo]); kind != lastType {
			lastType, action = kind, actionOf(f.Machine, uint32(kind))
			if action.op == unknown {
				return fault("%w %d for %s", ErrUnknownRelocation, kind, f.Machine)
			}
		}
		if symbol := f.Order.Uint(layout.Symbol(entry)); symbol != lastSymbol {
			if symbol >= uint64(r.symbols.Len()) {
				return fault("symbol %d does not exist", symbol)
			}
			symbolValue, err = r.valueOf(int(symbol))
			if err != nil {
				return err
			}
			lastSymbol = symbol
		}
		offset := f.Order.Uint(entry[:f.WordSize])
		field, ok := action.field(target, offset)
		if !ok {
			return fault("offset %#x is outside the section", offset)
		}
		value := symbolValue
		if relocations.Type == elf.SHT_RELA {
			value += f.addend(entry)
		} else if action.width > 0 {
			value += f.Order.Uint(field)
		}
		action.patch(f.Order, field, value, targetBase+offset)
	}
	f.Release(entries)
	return nil
}

// Patch applies one relocation of a type that debug sections have, and reports whether it could.
func (f *File) Patch(kind uint32, target []byte, offset, value, place uint64) bool {
	action := actionOf(f.Machine, kind)
	field, ok := action.field(target, offset)
	if ok {
		action.patch(f.Order, field, value, place)
	}
	return ok && action.op != unknown
}

// addend is signed, which shows when a 32-bit file patches a wider field.
func (f *File) addend(entry []byte) uint64 {
	if f.WordSize == 4 {
		return uint64(int32(f.Order.Uint32(entry[8:])))
	}
	return f.Order.Uint64(entry[16:])
}

func (r *relocator) useSymbolsOf(relocations *Section) (err error) {
	table := r.file.Linked(relocations)
	if table == nil {
		return r.file.Errorf("%s: names no symbol table", relocations.Name)
	}
	if r.symbols == nil || r.symbols.Section != table {
		r.symbols, err = r.file.SymbolTable(table)
	}
	return err
}

func (r *relocator) valueOf(index int) (uint64, error) {
	s, _, err := r.symbols.nameless(index)
	if err != nil {
		return 0, err
	}
	address, _ := r.file.Address(&s)
	return address, nil
}

// action is what a relocation type does to the bytes that it names.
type action struct {
	op    operation
	width uint8 // in bytes; 0 where the operation decides
}

type operation uint8

const (
	unknown operation = iota
	nothing
	store
	storeRelative
	add
	subtract
	storeLow6 // the operand inside a DW_CFA_advance_loc
	addLow6
	subtractLow6
	storeULEB
	addULEB
	subtractULEB
)

func (a action) field(target []byte, offset uint64) ([]byte, bool) {
	if a.op < storeULEB {
		return binio.Slice(target, offset, uint64(a.width))
	}
	r := binio.Reader{Data: target}
	r.Seek(offset)
	r.ULEB()
	if r.Err != nil {
		return nil, false
	}
	return target[offset:r.Pos], true
}

func (a action) patch(order binio.Order, field []byte, value, place uint64) {
	switch a.op {
	case subtract, subtractLow6, subtractULEB:
		value = -value
	}
	switch a.op {
	case store:
		order.Put(field, value)
	case storeRelative:
		order.Put(field, value-place)
	case add, subtract:
		order.Put(field, order.Uint(field)+value)
	case storeLow6:
		field[0] = field[0]&0xc0 | byte(value)&0x3f
	case addLow6, subtractLow6:
		field[0] = field[0]&0xc0 | (field[0]+byte(value))&0x3f
	case storeULEB:
		overwriteULEB(field, value)
	case addULEB, subtractULEB:
		old := binio.Reader{Data: field}
		overwriteULEB(field, old.ULEB()+value)
	}
}

// overwriteULEB keeps the number's length. The first of a pair of relocations
// may overflow it; the difference that the second leaves is right all the same.
func overwriteULEB(field []byte, value uint64) {
	for i := range field {
		field[i] = field[i]&0x80 | byte(value)&0x7f
		value >>= 7
	}
}

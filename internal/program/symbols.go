package program

import (
	"slices"
	"sync"
)

// Symbols is a program's symbols by kind. Each kind is sorted when it is first asked for.
type Symbols struct {
	// Table says where they come from.
	Table Table
	// LacksStatics says that a function may have no symbol, as after strip or strip -x.
	LacksStatics bool
	// Sources are the files whose statics the table lists, in its order.
	Sources []string
	// Undefined are the names that other files must supply.
	Undefined []string

	// HasMappings says that symbols such as $d tell code from data.
	HasMappings bool
	// Data are the runs that those mark as data, and Plain those that they mark as code of the processor's PlainSet.
	Data, Plain Ranges

	kinds     [kindCount]unsorted
	labels    func() List
	code      func() []span
	byName    [kindCount]nameIndex
	coldParts func() coldParts
	first     *Symbols // those of the first file, if Link joined several
}

// Table is the symbol table that was read.
type Table uint8

// The tables.
const (
	NoTable  Table = iota // but perhaps MiniDebugInfo or GSYM
	Exported              // .dynsym, and perhaps MiniDebugInfo or GSYM
	Own                   // the file's .symtab
	Separate              // the .symtab of its debug file
)

// IsFull reports whether the table lists more than the exported names.
func (t Table) IsFull() bool { return t >= Own }

type kind uint8

const (
	functionKind kind = iota
	resolverKind
	codeLabelKind
	dataLabelKind // apart, since a kernel has tens of thousands that no look-up of code needs
	objectKind
	markerKind
	threadLocalKind
	absoluteKind
	unloadedKind // in a section that is not loaded, such as the one by which a linker script measures the stack
	kindCount
)

type unsorted struct {
	once sync.Once
	list List
}

func newSymbols() *Symbols {
	s := new(Symbols)
	s.code, s.coldParts = sync.OnceValue(s.indexCode), sync.OnceValue(s.findColdParts)
	s.labels = sync.OnceValue(func() List { return Sorted(slices.Concat(s.of(codeLabelKind), s.of(dataLabelKind))) })
	return s
}

func (s *Symbols) of(k kind) List {
	u := &s.kinds[k]
	u.once.Do(func() { u.list = Sorted(u.list) })
	return u.list
}

// Functions returns the symbols of type FUNC. Those of one address are aliases, or twins that were folded.
func (s *Symbols) Functions() List { return s.of(functionKind) }

// IFUNCs returns the indirect functions, each at the address of its resolver.
func (s *Symbols) IFUNCs() List { return s.of(resolverKind) }

// Labels returns the symbols of no type, less mapping symbols and the assembler's own.
func (s *Symbols) Labels() List { return s.labels() }

// CodeLabels returns the Labels that lie in code.
func (s *Symbols) CodeLabels() List { return s.of(codeLabelKind) }

// Objects returns the variables and constants that have a size.
func (s *Symbols) Objects() List { return s.of(objectKind) }

// Markers returns the objects of no size, which often mark the ends of a list that the linker gathers.
func (s *Symbols) Markers() List { return s.of(markerKind) }

// ThreadLocals returns those variables, whose Address is an offset.
func (s *Symbols) ThreadLocals() List { return s.of(threadLocalKind) }

// Absolute returns the symbols of no section, whose Address is their value as it stands.
func (s *Symbols) Absolute() List { return s.of(absoluteKind) }

// Find returns a symbol that the linker defines, such as _GLOBAL_OFFSET_TABLE_, or nil.
func (s *Symbols) Find(name string) *Symbol {
	if s.first != nil && s.first.Find(name) != nil {
		return s.first.Find(name)
	}
	for _, k := range []kind{absoluteKind, dataLabelKind, codeLabelKind, objectKind, functionKind} {
		list := s.of(k)
		if i := slices.IndexFunc(list, func(symbol Symbol) bool { return symbol.Name == name }); i >= 0 {
			return &list[i]
		}
	}
	return nil
}

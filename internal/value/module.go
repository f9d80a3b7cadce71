package value

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/target"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// module is a program or library, whose symbols and types are each read when first needed.
type module struct {
	*target.Module
	isProgram    bool
	log          status.Log
	addresses    func() (*symbolTable, error)
	symbols      func() (*symbolTable, error)
	types        func() (*typeinfo.Info, error)
	hasCPlusPlus func() bool
	declarations func() map[uint64]declaration
	unstored     map[string]*unstored // see lookUp
	graph        *ctype.Graph         // once types has read it
	allTypes     func() (*typeinfo.Info, error)
	abi          abi
	warned       bool // of a debug file that was refused

	// These are for the variables of frames.
	entryTypes  map[body.Entry]cType
	uncompleted []body.Entry          // see completeTypes
	otherGraphs []*ctype.Graph        // all from DWARF
	flows       map[uint64]*frameFlow // by entry point
	checks      map[checkedPlace]*slotCheck
	loops       map[*flowStep]*loopCheck
	shifted     map[uint64]bool // by address: see shifted.go
}

// symbolTable is the symbols of a module, with those that an expression can name listed apart.
type symbolTable struct {
	*program.Symbols
	program      *program.Program
	all          []symbol // the variables and functions, by address
	threadLocals []symbol // which have no address
	stripped     bool     // it has no static variables
}

func newModule(loaded *target.Module, isProgram bool, log status.Log) *module {
	m := &module{Module: loaded, isProgram: isProgram, log: log, unstored: map[string]*unstored{}}
	m.flows, m.checks = map[uint64]*frameFlow{}, map[checkedPlace]*slotCheck{}
	m.loops = map[*flowStep]*loopCheck{}
	m.shifted = map[uint64]bool{}
	m.addresses = sync.OnceValues(m.readAddresses)
	m.symbols, m.types = sync.OnceValues(m.readSymbols), sync.OnceValues(m.readTypes)
	m.hasCPlusPlus, m.declarations = sync.OnceValue(m.findCPlusPlus), sync.OnceValue(m.readDeclarations)
	m.allTypes, m.entryTypes = sync.OnceValues(m.readAllTypes), map[body.Entry]cType{}
	return m
}

// readAddresses gives a table that can name an address, and lacks the lists by which a name is found.
func (m *module) readAddresses() (*symbolTable, error) {
	p, err := m.Program()
	if err != nil {
		return nil, err
	}
	symbols, err := p.Symbols()
	if err != nil {
		return nil, err
	}
	table := &symbolTable{Symbols: symbols, program: p, stripped: !symbols.Table.IsFull()}
	if table.stripped {
		// Most libraries have no debug file, which is not worth a warning.
		if err := p.DebugFileError(); err != nil && !errors.Is(err, dwarf.ErrNoDebugInfo) {
			m.log.Warn(err)
		}
	}
	return table, nil
}

func (m *module) readSymbols() (*symbolTable, error) {
	table, err := m.addresses()
	if err != nil {
		return nil, err
	}
	symbols := table.Symbols
	table.threadLocals = m.own(symbols.ThreadLocals())
	table.all = m.own(symbols.Functions(), symbols.Objects(), symbols.Markers())
	slices.SortStableFunc(table.all, func(a, b symbol) int { return cmp.Compare(a.Address, b.Address) })
	return table, nil
}

// own marks some symbols as the module's.
func (m *module) own(lists ...program.List) (symbols []symbol) {
	for _, list := range lists {
		symbols = slices.Grow(symbols, len(list))
		for i := range list {
			symbols = append(symbols, symbol{&list[i], m})
		}
	}
	return symbols
}

// warnOfRefusedDebugFile explains, once, a name that is missing because the debug file is of another build.
func (m *module) warnOfRefusedDebugFile(table *symbolTable) {
	if m.warned || !table.stripped {
		return
	}
	m.warned = true
	if err := table.program.DebugFileError(); errors.Is(err, debugfile.ErrRefused) {
		m.log.Warn(err)
	}
}

func (m *module) readTypes() (*typeinfo.Info, error) {
	table, err := m.symbols()
	if err != nil {
		return nil, err
	}
	f := table.program.File
	o := typeinfo.Options{DebugDirs: m.DebugDirs(), References: true}
	if table.Table == program.Separate && f.SectionOfType(elf.SHT_SYMTAB) == nil {
		o.Source = typeinfo.DWARFSource // any CTF has lost its symbols, or never had the statics
	}
	if m.isProgram && !table.stripped { // typeOf explains what stripping costs
		o.Log = m.log
	}
	info, err := typeinfo.Open(f.Name, o)
	if err == nil {
		m.graph = info.Types
		m.abi.defineStrings(m.graph)
	}
	return info, err
}

// findCPlusPlus reports whether some of the module is known to be C++.
func (m *module) findCPlusPlus() bool {
	table, _ := m.symbols() // which came before its types
	if slices.ContainsFunc(table.all, func(s symbol) bool { return strings.HasPrefix(s.Name, "_Z") }) {
		return true
	}
	debug, err := table.program.DWARF()
	c := dwarf.NewCursor(dwarf.AttrLanguage)
	return err == nil && slices.ContainsFunc(debug.Data.Units, func(u *dwarf.Unit) bool {
		c.Start(u)
		if !c.Next() {
			return false
		}
		c.Decode()
		code, _ := c.Const(0)
		return dwarf.Language(code).IsCPlusPlus()
	})
}

// mayHideVirtualBases reports whether a class could have virtual bases that its subobjects do not show.
func (m *module) mayHideVirtualBases(all []subobject) bool {
	if all[0].graph != m.graph {
		return false
	}
	info, _ := m.types() // which the class is from
	return info.UsesCTF && (slices.ContainsFunc(all, subobject.hasVtable) || (slices.ContainsFunc(all, subobject.maySharePointer) && m.hasCPlusPlus()))
}

// hasCopyAt reports whether the dynamic linker moved a library's variable to a
// link-time address of this program.
func (m *module) hasCopyAt(address uint64) bool {
	p, err := m.Program()
	if err != nil {
		return false
	}
	image, _ := p.Image() // with an error may come the relocations before the damage
	if image == nil {
		return false
	}
	return slices.ContainsFunc(image.Relocations, func(r program.Relocation) bool { return r.IsCopy && r.Address == address })
}

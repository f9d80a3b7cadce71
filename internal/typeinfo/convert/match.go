package convert

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// matcher finds the definition that each symbol stands for. In order, it tries
// those with the symbol's name and address; those with its name and no address
// (common symbols, functions folded into a twin); and those at its address
// under another name (aliases). If the candidates disagree, the type is unknown.
type matcher struct {
	*conversion
	symbols *ctfelf.Symbols
	names   []dedup.Name // of the objects, then the functions

	merged *dedup.Result
	// The definitions of each name, and those at each address, are linked lists.
	all           []*definition // all[0] is nil
	byName        []uint32
	nextByName    []uint32
	byAddress     map[uint64]uint32
	nextByAddress []uint32
	unitOfFile    map[int]uint32 // by index in symbols.Files, where an address has shown it
	filesNamed    map[string]int
	candidates    []*definition
	descriptors   bool // function symbols point at descriptors, not at code
}

func newMatcher(c *conversion, symbols *ctfelf.Symbols) *matcher {
	m := &matcher{conversion: c, symbols: symbols}
	// In a separate debug file the section has no contents.
	m.descriptors = c.file.Machine == elf.EM_PPC64 && slices.ContainsFunc(c.file.Sections, func(s elffile.Section) bool { return s.Name == ".opd" })
	m.names = make([]dedup.Name, 0, len(symbols.Objects)+len(symbols.Functions))
	for _, list := range [][]ctfelf.Symbol{symbols.Objects, symbols.Functions} {
		for i := range list {
			name := c.set.Name(sourceName(list[i].Name))
			m.names, c.lastSymbolName = append(m.names, name), max(c.lastSymbolName, name)
		}
	}
	return m
}

// sourceName removes a symbol's version, and the suffixes that compilers add
// only to keep names apart. Any other, such as ".isra.0" or ".cold", marks code
// that is not called as the source declares it.
func sourceName(symbol string) string {
	if at := strings.IndexByte(symbol, '@'); at > 0 {
		symbol = symbol[:at]
	}
	name, suffixes, found := strings.Cut(symbol, ".")
	if !found || name == "" {
		return symbol
	}
	for suffix := range strings.SplitSeq(suffixes, ".") {
		harmless := suffix == "lto_priv" || suffix == "llvm" || suffix == "__uniq" || suffix == "localalias"
		if !harmless && strings.Trim(suffix, "0123456789") != "" {
			return symbol
		}
	}
	return name
}

func (m *matcher) match(merged *dedup.Result) ([]ctype.ID, []ctype.Type) {
	m.merged = merged
	m.indexDefinitions()
	objects, functions := m.symbols.Objects, m.symbols.Functions
	found := make([]*definition, len(m.names))
	eachUnmatched := func(find func(*ctfelf.Symbol, dedup.Name) (*definition, bool), settled []bool) {
		for i, name := range m.names {
			if settled[i] {
				continue
			}
			if i < len(objects) {
				found[i], settled[i] = find(&objects[i], name)
			} else {
				found[i], settled[i] = find(&functions[i-len(objects)], name)
			}
		}
	}
	settled := make([]bool, len(m.names))
	eachUnmatched(m.findByNameAndAddress, settled)
	eachUnmatched(m.findByName, settled)
	eachUnmatched(m.findByAddress, settled)

	objectTypes, prototypes := make([]ctype.ID, len(objects)), make([]ctype.Type, len(functions))
	for i, def := range found {
		switch {
		case def == nil:
		case i < len(objects):
			objectTypes[i] = m.typeOf(def)
		default:
			prototypes[i-len(objects)] = ctype.Type{Kind: ctype.Function, Ref: m.typeOf(def), Params: m.paramsOf(def), Variadic: def.flags&isVariadic != 0}
		}
	}
	return objectTypes, prototypes
}

func (m *matcher) indexDefinitions() {
	count := 1
	for _, o := range m.outcomes {
		count += len(o.definitions)
	}
	m.all, m.nextByName, m.nextByAddress = make([]*definition, count), make([]uint32, count), make([]uint32, count)
	m.byName, m.byAddress = make([]uint32, m.lastSymbolName+1), make(map[uint64]uint32, len(m.names))
	for _, o := range slices.Backward(m.outcomes) {
		for i := range slices.Backward(o.definitions) {
			count--
			def, n := &o.definitions[i], uint32(count)
			if m.all[n] = def; m.descriptors && def.flags&isFunction != 0 {
				def.flags, def.size = def.flags&^isLocated, 0
			}
			if def.flags&isLocated != 0 {
				m.nextByAddress[n], m.byAddress[def.address] = m.byAddress[def.address], n
			} else if def.name <= m.lastSymbolName {
				m.nextByName[n], m.byName[def.name] = m.byName[def.name], n
			}
		}
	}
	m.unitOfFile, m.filesNamed = map[int]uint32{}, map[string]int{}
	for _, file := range m.symbols.Files {
		m.filesNamed[path.Base(file)]++
	}
}

// gather collects from one list the definitions that are of the symbol's sort and pass a test.
func (m *matcher) gather(s *ctfelf.Symbol, first uint32, next []uint32, accept func(*definition) bool) {
	m.candidates = m.candidates[:0]
	for n := first; n != 0; n = next[n] {
		if def := m.all[n]; (def.flags&isFunction != 0) == (s.Type() == elf.STT_FUNC) && accept(def) {
			m.candidates = append(m.candidates, def)
		}
	}
}

func (m *matcher) gatherAt(s *ctfelf.Symbol, accept func(*definition) bool) {
	var first uint32
	if address, ok := m.file.Address(&s.Symbol); ok {
		first = m.byAddress[address]
	}
	m.gather(s, first, m.nextByAddress, accept)
}

// Each find method reports whether it had candidates, even if they disagreed.

func (m *matcher) findByNameAndAddress(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	if m.gatherAt(s, func(def *definition) bool { return def.name == name }); len(m.candidates) == 0 {
		return nil, false
	}
	def := m.candidates[0]
	if s.File != 0 && def.flags&isExternal == 0 {
		m.unitOfFile[s.File] = def.unit
	}
	// These are copies of one C++ definition. But the entry of a weak variable
	// that was overridden has the winner's address, and perhaps another type.
	if s.Type() == elf.STT_FUNC || strings.HasPrefix(s.Name, "_Z") {
		return def, true
	}
	return m.agreed(s), true
}

func (m *matcher) findByName(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	unit, tied := m.unitOfFile[s.File]
	file := m.symbols.Files[s.File]
	m.gather(s, m.byName[name], m.nextByName, func(def *definition) bool {
		switch {
		case def.size != 0 && def.size != s.Size: // other code of that name, which was discarded
			return false
		case !s.Local() || s.File != 0 && file == "" && !tied: // where GNU ld puts hidden symbols
			return def.flags&isExternal != 0
		case tied:
			return def.unit == unit
		}
		return m.set.Text(def.file) == path.Base(file) && m.filesNamed[path.Base(file)] == 1
	})
	return m.agreed(s), len(m.candidates) > 0
}

func (m *matcher) findByAddress(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	if s.Type() == elf.STT_FUNC && strings.Contains(m.set.Text(name), ".") {
		return nil, true
	}
	m.gatherAt(s, func(def *definition) bool { return m.sizeOf(def) == s.Size })
	return m.agreed(s), true
}

// agreed returns a candidate if all that could be the symbol have one type.
func (m *matcher) agreed(s *ctfelf.Symbol) *definition {
	candidates := m.candidates
	if s.Type() == elf.STT_OBJECT {
		exact := func(def *definition) bool { return m.sizeOf(def) == s.Size }
		keep := exact
		if !slices.ContainsFunc(candidates, exact) {
			keep = func(def *definition) bool { return m.mayBePadded(def, s.Size) }
		}
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(def *definition) bool { return !keep(def) })
	}
	if len(candidates) == 0 {
		return nil
	}
	first := candidates[0]
	for _, other := range candidates[1:] {
		if m.typeOf(other) != m.typeOf(first) || (other.flags^first.flags)&isVariadic != 0 || !slices.Equal(m.paramsOf(other), m.paramsOf(first)) {
			return nil
		}
	}
	return first
}

// mayBePadded reports whether a variable can have a symbol of another size: by
// a flexible array, or by the red zone that AddressSanitizer adds.
func (m *matcher) mayBePadded(def *definition, symbolSize uint64) bool {
	const redZoneStep = 32
	types := m.merged.Types
	kind := types.Type(types.Resolve(m.typeOf(def))).Kind
	aggregate := kind == ctype.Array || kind == ctype.Forward || kind == ctype.Struct || kind == ctype.Union
	return symbolSize == 0 || m.sizeOf(def) < symbolSize && (aggregate || symbolSize%redZoneStep == 0)
}

func (m *matcher) sizeOf(def *definition) uint64 {
	if def.flags&isFunction != 0 {
		return def.size
	}
	size, _ := m.merged.Types.Size(m.typeOf(def))
	return size
}

func (m *matcher) typeOf(def *definition) ctype.ID { return m.merged.ID(int(def.slot), def.typ) }

func (m *matcher) paramsOf(def *definition) []ctype.ID {
	refs := m.outcomes[def.slot].params[def.params.first:def.params.end]
	ids := slices.Grow([]ctype.ID(nil), len(refs))
	for _, ref := range refs {
		ids = append(ids, m.merged.ID(int(def.slot), ref))
	}
	return ids
}

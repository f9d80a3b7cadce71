package fromdwarf

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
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

	merged      *dedup.Result
	located     []*definition            // by address, then by name
	unlocated   []*definition            // by name
	aliases     map[aliasKey]*definition // folding can put thousands of symbols in one place
	unitOfFile  map[int]uint32           // by index in symbols.Files, where an address has shown it
	filesNamed  map[string]int
	namesakes   map[namedPlace]int            // how many symbols are there, where LTO renamed one of them
	twins       map[*ctfelf.Symbol]dedup.Name // see nameTwins
	cxxStatics  map[*ctfelf.Symbol]dedup.Name // see nameCXXStatics
	candidates  []*definition
	found       []*definition // for each of names, once they are matched
	descriptors bool          // function symbols point at descriptors, not at code
}

type aliasKey struct {
	address, size uint64
	function      bool
}

type namedPlace struct {
	address uint64
	name    dedup.Name
}

// ltoRenamed is in the name that gcc gives to a static at link time, to keep it apart from its namesakes.
const ltoRenamed = ".lto_priv."

func newMatcher(c *conversion, symbols *ctfelf.Symbols) *matcher {
	m := &matcher{conversion: c, symbols: symbols}
	// In a separate debug file the section has no contents.
	hasOPD := slices.ContainsFunc(c.file.Sections, func(s elffile.Section) bool { return s.Name == ".opd" })
	m.descriptors = hasOPD && arch.Of(c.file).Linking.HasDescriptors
	m.names = make([]dedup.Name, 0, len(symbols.Objects)+len(symbols.Functions))
	for _, list := range [][]ctfelf.Symbol{symbols.Objects, symbols.Functions} {
		for i := range list {
			name := c.set.Name(sourceName(list[i].Name))
			m.names, c.lastSymbolName = append(m.names, name), max(c.lastSymbolName, name)
		}
	}
	m.nameTwins()
	m.nameCXXStatics()
	return m
}

// sourceName removes a symbol's version, and the suffixes that compilers add
// only to keep names apart. Any other, such as ".isra.0" or ".cold", marks code
// that is not called as the source declares it.
func sourceName(symbol string) string {
	name, _ := symname.CutLocalAlias(symname.Unversioned(symbol))
	return symname.Unrenamed(name)
}

// vectorClonePrefix starts the names of the SIMD forms of a function. It also starts those of guard variables.
const vectorClonePrefix = "_ZGV"

func (m *matcher) match(merged *dedup.Result) ([]ctype.ID, []ctype.Type) {
	m.merged = merged
	m.indexDefinitions()
	m.countNamesakes()
	objects, functions := m.symbols.Objects, m.symbols.Functions
	found := make([]*definition, len(m.names))
	m.found = found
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
	for i := range functions { // under LTO the DWARF names a clone, and still gives it the source's parameters
		settled[len(objects)+i] = isClone(&functions[i])
	}
	eachUnmatched(m.findByNameAndAddress, settled)
	eachUnmatched(m.findByName, settled)
	eachUnmatched(m.findByAddress, settled)

	objectTypes, prototypes := make([]ctype.ID, len(objects)), make([]ctype.Type, len(functions))
	for i, def := range found {
		switch {
		case def == nil || def.flags&isMisleading != 0:
		case i < len(objects):
			objectTypes[i] = m.typeOf(def)
		default:
			prototypes[i-len(objects)] = ctype.Type{
				Kind: ctype.Function, Ref: m.typeOf(def), Params: m.paramsOf(def), Variadic: def.flags&isVariadic != 0, Convention: def.convention,
			}
		}
	}
	return objectTypes, prototypes
}

func (m *matcher) indexDefinitions() {
	m.located = make([]*definition, 0, len(m.names))
	for _, o := range m.outcomes {
		for i := range o.definitions {
			def := &o.definitions[i]
			if m.descriptors && def.flags&isFunction != 0 {
				def.flags, def.size = def.flags&^isLocated, 0
			}
			if def.flags&isLocated != 0 {
				m.located = append(m.located, def)
			} else {
				def.address, m.unlocated = 0, append(m.unlocated, def)
			}
		}
	}
	for _, list := range [][]*definition{m.located, m.unlocated} {
		slices.SortFunc(list, func(a, b *definition) int {
			if order := a.compare(b.address, b.name); order != 0 {
				return order
			}
			return cmp.Or(cmp.Compare(a.slot, b.slot), cmp.Compare(a.params.first, b.params.first), cmp.Compare(a.typ, b.typ))
		})
	}
	m.unitOfFile, m.filesNamed, m.aliases = map[int]uint32{}, map[string]int{}, map[aliasKey]*definition{}
	for _, file := range m.symbols.Files {
		m.filesNamed[path.Base(file)]++
	}
}

// countNamesakes finds the statics of one name that LTO folded. Nothing says whose entry has the address.
func (m *matcher) countNamesakes() {
	m.namesakes = map[namedPlace]int{}
	for _, renamed := range []bool{true, false} {
		names := m.names
		for _, list := range [][]ctfelf.Symbol{m.symbols.Objects, m.symbols.Functions} {
			for i := range list {
				if (!renamed && len(m.namesakes) == 0) || strings.Contains(list[i].Name, ltoRenamed) != renamed {
					continue
				}
				address, _ := m.file.Address(&list[i].Symbol)
				if place := (namedPlace{address, names[i]}); renamed || m.namesakes[place] > 0 {
					m.namesakes[place]++
				}
			}
			names = names[len(list):]
		}
	}
}

func (def *definition) compare(address uint64, name dedup.Name) int {
	if def.address != address {
		return cmp.Compare(def.address, address)
	}
	return cmp.Compare(def.name, name)
}

// from returns the rest of a sorted list, from where a definition with that address and name would be.
func from(list []*definition, address uint64, name dedup.Name) []*definition {
	return list[sort.Search(len(list), func(i int) bool { return list[i].compare(address, name) >= 0 }):]
}

// gather collects the leading definitions that belong, and of those the ones
// that are of the symbol's sort and pass a test.
func (m *matcher) gather(s *ctfelf.Symbol, list []*definition, belongs, accept func(*definition) bool) {
	m.candidates = m.candidates[:0]
	for _, def := range list {
		if !belongs(def) {
			break
		}
		if (def.flags&isFunction != 0) == (s.Type() == elf.STT_FUNC) && accept(def) {
			m.candidates = append(m.candidates, def)
		}
	}
}

func (m *matcher) gatherNamed(s *ctfelf.Symbol, list []*definition, address uint64, name dedup.Name, accept func(*definition) bool) {
	m.gather(s, from(list, address, name), func(def *definition) bool { return def.compare(address, name) == 0 }, accept)
}

func (m *matcher) isFrom(def *definition, file string) bool {
	return m.set.Text(def.file) == path.Base(file)
}

// Each find method reports whether it had candidates, even if they disagreed.

func (m *matcher) findByNameAndAddress(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	address, placed := m.file.Address(&s.Symbol)
	m.gatherNamed(s, m.located, address, name, func(*definition) bool { return placed })
	if len(m.candidates) == 0 {
		return nil, false
	}
	if m.namesakes[namedPlace{address, name}] > 1 {
		located := slices.Clone(m.candidates)
		m.gatherNamed(s, m.unlocated, 0, name, func(*definition) bool { return true })
		m.candidates = append(m.candidates, located...)
		return m.agreed(s), true
	}
	file := m.symbols.Files[s.File]
	own := slices.IndexFunc(m.candidates, func(def *definition) bool { return m.isFrom(def, file) })
	def := m.candidates[max(own, 0)]
	if s.File != 0 && def.flags&isExternal == 0 {
		// A static may have been folded into its namesake of another file.
		if other := m.set.Text(def.file); own < 0 && m.filesNamed[other] > 0 && other != "" && m.hasDiscarded(s, name, file) {
			return nil, false
		}
		m.unitOfFile[s.File] = def.unit
	}
	if s.Type() == elf.STT_FUNC {
		return def, true
	}
	// The entry of a weak variable that was overridden has the winner's address,
	// and perhaps another type. Those of one C++ variable are copies.
	if isMangled(s.Name) {
		m.candidates = m.candidates[:1]
	}
	return m.agreed(s), true
}

func (m *matcher) hasDiscarded(s *ctfelf.Symbol, name dedup.Name, file string) bool {
	located := slices.Clone(m.candidates)
	m.gatherNamed(s, m.unlocated, 0, name, func(def *definition) bool { return def.size != 0 && m.isFrom(def, file) })
	found := len(m.candidates) > 0
	m.candidates = located
	return found
}

func (m *matcher) findByName(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	unit, tied := m.unitOfFile[s.File]
	file := m.symbols.Files[s.File]
	address, _ := m.file.Address(&s.Symbol)
	there := from(m.located, address, 0)
	folded := address <= 1 || m.isDescribed(address)
	// GNU ld keeps the size of a definition that --defsym or a script overrides. Twins have one size.
	m.gather(s, there, func(def *definition) bool { return def.address == address }, func(def *definition) bool { return m.sizeOf(def) > 0 })
	isTwin := func(def *definition) bool { return m.sizeOf(def) == s.Size }
	if !s.Local() && len(m.candidates) > 0 && !slices.ContainsFunc(m.candidates, isTwin) {
		return nil, false
	}
	m.gatherNamed(s, m.unlocated, 0, name, func(def *definition) bool {
		switch {
		// Code that was discarded, or only inlined, is this symbol's only if it was folded into other code.
		case def.size != 0 && def.size != s.Size, (def.size != 0 || def.flags&isAbstract != 0) && !folded:
			return false
		case folded && ((s.Local() && file == dwarf.LTOUnitName) || strings.Contains(s.Name, ltoRenamed)): // any file's, so all its namesakes must agree
			return true
		case !s.Local() || (s.File != 0 && file == "" && !tied): // where GNU ld puts hidden symbols
			return def.flags&isExternal != 0
		case tied:
			return def.unit == unit
		}
		return m.isFrom(def, file) && m.filesNamed[path.Base(file)] == 1
	})
	return m.agreed(s), len(m.candidates) > 0
}

func (m *matcher) findByAddress(s *ctfelf.Symbol, name dedup.Name) (*definition, bool) {
	address, placed := m.file.Address(&s.Symbol)
	if !placed || (s.Type() == elf.STT_FUNC && strings.Contains(m.set.Text(name), ".")) {
		return nil, true
	}
	if own, isTwin := m.twins[s]; isTwin {
		return m.findTwin(s, address, own), true
	}
	if own, isStatic := m.cxxStatics[s]; isStatic && !m.isDescribed(address) {
		return m.findByName(s, own)
	}
	key := aliasKey{address, s.Size, s.Type() == elf.STT_FUNC}
	def, known := m.aliases[key]
	if !known {
		m.gather(s, from(m.located, address, 0), func(def *definition) bool { return def.address == address },
			func(def *definition) bool { return m.sizeOf(def) == s.Size })
		def = m.agreed(s)
		m.aliases[key] = def
	}
	if def != nil && m.mayBeTwin(s, name, def) {
		return nil, true
	}
	return def, true
}

func (m *matcher) isDescribed(address uint64) bool {
	there := from(m.located, address, 0)
	return len(there) > 0 && there[0].address == address
}

// mayBeTwin reports whether a symbol could be something else that was folded into def, and not an alias of it.
func (m *matcher) mayBeTwin(s *ctfelf.Symbol, name dedup.Name, def *definition) bool {
	if takeOtherParameters(m.set.Text(name), m.set.Text(def.name)) {
		return true
	}
	if !s.Local() {
		return false
	}
	// An alias is in the file of what it names. But gold lists the globals that it made local under the last.
	file := m.symbols.Files[s.File]
	isElsewhere := file != "" && !m.isFrom(def, file) && m.filesNamed[m.set.Text(def.file)] > 0
	if isElsewhere && file != dwarf.LTOUnitName && def.file != 0 && s.File != len(m.symbols.Files)-1 {
		return true
	}
	m.gatherNamed(s, m.unlocated, 0, name, func(other *definition) bool { return other.flags&isExternal == 0 && !m.sameType(other, def) })
	return len(m.candidates) > 0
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
	for _, other := range candidates[1:] {
		if !m.sameType(other, candidates[0]) {
			return nil
		}
	}
	return candidates[0]
}

func (m *matcher) sameType(a, b *definition) bool {
	calledAlike := (a.flags^b.flags)&isVariadic == 0 && a.convention == b.convention
	return calledAlike && m.typeOf(a) == m.typeOf(b) && slices.Equal(m.paramsOf(a), m.paramsOf(b))
}

// mayBePadded reports whether a variable can have a symbol of another size: by
// a flexible array, or by the red zone that AddressSanitizer adds.
func (m *matcher) mayBePadded(def *definition, symbolSize uint64) bool {
	const redZoneStep = 32
	size := m.sizeOf(def)
	hasRedZone := symbolSize%redZoneStep == 0 && symbolSize >= size+redZoneStep/2 && symbolSize <= size+size/4+2*redZoneStep
	return symbolSize == 0 || (size < symbolSize && (hasRedZone || m.isOpenEnded(m.typeOf(def))))
}

// isOpenEnded reports whether a type ends in an array of no stated length, or has no size at all.
func (m *matcher) isOpenEnded(id ctype.ID) bool {
	types := m.merged.Types
	t := types.Type(types.Resolve(id))
	for t != nil && len(t.Members) > 0 {
		t = types.Type(types.Resolve(t.Members[len(t.Members)-1].Type))
	}
	return t == nil || (t.Kind == ctype.Array && t.Count == 0) || t.Kind == ctype.Forward || t.Kind == ctype.Unknown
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

package codemap

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// readName improves a scope's name from the current entry, and returns the entry that may have a better.
func (d *decoder) readName(s *scope) (origin dwarf.Offset, more bool) {
	c := d.cursor
	if s.isFunction && s.call.line == 0 {
		s.call.line = d.number(fieldDeclLine)
	}
	if c.Has(fieldLinkageName) {
		s.name, s.isMangled = c.String(fieldLinkageName), true
		return 0, false
	}
	if s.name == "" {
		s.name = strings.TrimPrefix(c.String(fieldName), "__second_sect_of_") // a cold part, in strict DWARF 2
	}
	if c.Has(fieldAbstractOrigin) {
		return c.Ref(fieldAbstractOrigin)
	}
	return c.Ref(fieldSpecification)
}

// nameScopes follows references one step at a time, in order of offset, so that
// each other unit is entered once for a step.
func (d *decoder) nameScopes() error {
	const maxSteps = 16
	c, data := d.cursor, d.cursor.Unit().Data()
	for range maxSteps {
		slices.SortFunc(d.unnamed, func(a, b unnamedScope) int { return cmp.Compare(a.origin, b.origin) })
		still := d.unnamed[:0]
		var sought dwarf.Offset // not the cursor's own offset, which stays at a unit's last entry once it is past it
		for _, u := range d.unnamed {
			if current := c.Unit(); u.origin < current.Offset || u.origin >= current.End() {
				unit := data.UnitAt(u.origin)
				if unit == nil {
					return current.Errorf(current.Offset, "a reference points between units")
				}
				c.Start(unit)
			}
			if (sought != u.origin || sought == 0) && !c.Seek(u.origin) {
				return c.Err()
			}
			sought = u.origin
			if origin, more := d.readName(&d.scopes[u.index]); more {
				still = append(still, unnamedScope{origin, u.index})
			}
		}
		d.unnamed = still
		if len(still) == 0 {
			break
		}
	}
	return c.Err()
}

// nameFromSymbols asks the symbol table about C++ functions. gcc gives no linkage
// name to one that is static or local. Where a function has aliases, the best of them
// is taken, unless it may be another function that was folded into this one.
func (d *decoder) nameFromSymbols() {
	mayBeMangled := !d.language.IsC() && !d.language.IsAssembly()
	for i := range d.scopes {
		s := &d.scopes[i]
		if s.isMangled && symname.IsClone(s.name) { // under LTO, gcc's DWARF has the suffix
			s.name = symname.Origin(s.name)
		}
		if !s.isFunction || (s.name != "" && !mayBeMangled) {
			continue
		}
		symbol, found := d.owner.symbols().CodeAt(d.ranges[s.first].Low)
		if found && !s.isMangled && strings.HasPrefix(symbol.Name, "_Z") && !mayBeMangledAs(s.name, symbol.Name) && d.owner.Program.HasFoldingLinker() {
			symbol, found = d.owner.twinNamed(s.name, symbol.Address)
		}
		name := symname.Stem(symbol.Name)
		switch {
		case !found, s.name != "" && !strings.HasPrefix(name, "_Z"):
		case strings.Contains(symbol.Name, "@"): // exported under this name by .symver
			s.name = symbol.Name
		case !s.isMangled, isRespelling(name, s.name) && !hasAmbiguousPack(name, s.name):
			s.name = name
		}
	}
}

// twinNamed returns the symbol at an address that a bare name may stand for.
func (m *Map) twinNamed(bare string, address uint64) (program.Symbol, bool) {
	for _, s := range m.symbols().Functions().At(address) {
		if mayBeMangledAs(bare, s.Name) {
			return s, true
		}
	}
	return program.Symbol{}, false
}

// mayBeMangledAs is false only for an identifier, with or without a template's arguments, that a mangled name lacks.
func mayBeMangledAs(bare, link string) bool {
	identifier, _, _ := strings.Cut(bare, "<")
	if identifier == "" || strings.HasPrefix(identifier, "operator") || strings.ContainsAny(identifier, "~.") {
		return true
	}
	return strings.Contains(link, strconv.Itoa(len(identifier))+identifier)
}

// IsNameOf reports whether a name in DWARF may be that of a link name. gcc has only "debit" for a static "_ZL5debiti".
func IsNameOf(name, link string) bool {
	name, source := symname.Origin(name), symname.Demangle(symname.Origin(link))
	if name == "" || strings.HasPrefix(name, "_Z") || !strings.HasPrefix(link, "_Z") {
		return symname.Demangle(name) == source
	}
	// gcc spells a template's arguments in its own way.
	name = gccTypes.Replace(name) + "("
	return strings.HasPrefix(source, name) || strings.Contains(source, "::"+name) || strings.Contains(source, " "+name)
}

var gccTypes = strings.NewReplacer("long long unsigned int", "unsigned long long", "long unsigned int", "unsigned long",
	"short unsigned int", "unsigned short", "long int", "long", "short int", "short")

// hasAmbiguousPack reports whether an alias spells a pack of a name in the old way, and cannot be demangled for that.
func hasAmbiguousPack(alias, name string) bool {
	return strings.Count(alias, "J") < strings.Count(name, "J") && symname.Demangle(alias) == alias
}

// isRespelling reports whether two mangled names differ only as a constructor's
// or destructor's variants do (C1, C2), or as the two manglings of a pack (I, J).
func isRespelling(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := 1; i < len(a); i++ {
		isVariant := (a[i-1] == 'C' || a[i-1] == 'D') && a[i] <= '5' && b[i] <= '5'
		if a[i] != b[i] && !isVariant && (min(a[i], b[i]) != 'I' || max(a[i], b[i]) != 'J') {
			return false
		}
	}
	return true
}

// addLabels makes a function of each label in assembly that has lines, up to the
// next symbol. The lines show that this is code, which a label alone does not.
func (d *decoder) addLabels(t *unitTable) {
	symbols, labels := d.owner.symbols(), d.owner.sizeless()
	for _, sequence := range t.sequences() {
		for aliases := range labels.Within(sequence.Low, sequence.High).ByAddress() {
			code := dwarf.Range{Low: aliases[0].Address, High: sequence.High}
			if later := labels.From(code.Low + 1); len(later) > 0 {
				code.High = min(code.High, later[0].Address)
			}
			if next, found := symbols.NextCode(code.Low); found {
				code.High = min(code.High, next)
			}
			if s, inside := symbols.CodeAt(code.Low); inside && s.Size > 0 {
				continue
			}
			t.functions.add(code.Low, code.High, len(t.scopes))
			t.scopes = append(t.scopes, scope{name: aliases[0].Name, end: uint32(len(t.scopes) + 1), isFunction: true})
		}
	}
	t.functions.sort()
}

package diff

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// An export is a symbol that other code can bind to: one in a library's .dynsym, or a global of an object.
// Its coming or going is a change even if it has no type, and it cannot pass for equal without one.

// isToolchains recognises what linkers and compilers define for their own use, and differ on.
func isToolchains(name string) bool {
	switch name {
	case "_init", "_fini", "_end", "end", "_edata", "edata", "_etext", "etext", "__etext", "__bss_start", "__bss_start__",
		"_bss_end__", "__bss_end__", "__end__", "__data_start", "_fbss", "_fdata", "_ftext", "_gp", "_gp_disp", "__global_pointer$",
		"_DYNAMIC", "_GLOBAL_OFFSET_TABLE_", "_PROCEDURE_LINKAGE_TABLE_", "_SDA_BASE_", "_SDA2_BASE_", "__clang_call_terminate":
		return true
	}
	return hasPrefix(name, "__x86.get_pc_thunk.", "DW.ref.", "__gnu_lto_", "__llvm_", "__odr_asan", "__pfx_", "__cfi_", "__kcfi_typeid_", "__crc_")
}

// isDerived recognises the exports that have no declaration of their own: C++'s vtables, type information, thunks,
// guards and statics of inline functions, a function's vector forms and resolver, and the bounds of a section.
func isDerived(name string) bool {
	return hasPrefix(name, "_ZT", "_ZG", "_ZZ", "__start_", "__stop_") || strings.HasSuffix(name, ".resolver")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// markExports finds each of a library's exports among its symbols, or else adds it with no type.
func (s *side) markExports(symbols []symbol) []symbol {
	type place struct {
		name  string
		value uint64
	}
	found := map[place][]int{}
	for i, sym := range symbols {
		at := place{symname.Unversioned(sym.name), sym.elf.Value}
		found[at] = append(found[at], i)
	}
	isTaken := map[int]bool{}
	var exports []symbol
	for i := range s.dynamic {
		e := &s.dynamic[i]
		sym := symbol{name: e.Name, side: s.index, elf: &e.Symbol, version: e.version, isExport: true}
		for _, twin := range found[place{e.Name, e.Value}] { // one for each version at that address
			sym.typ, isTaken[twin] = cmp.Or(sym.typ, symbols[twin].typ), true
		}
		exports = append(exports, sym)
	}
	for i, sym := range symbols {
		if !isTaken[i] {
			exports = append(exports, sym)
		}
	}
	return exports
}

// pairVersions compares the exports of one name, each with that of the same version or else
// with the one that took its place. It returns the symbols of that name that are left.
func (c *comparer) pairVersions(namesakes []symbol) (rest []symbol) {
	var exports [2][]symbol
	for _, s := range namesakes {
		if s.isExport {
			exports[s.side] = append(exports[s.side], s)
		} else {
			rest = append(rest, s)
		}
	}
	if len(exports[0]) > 1 || len(exports[1]) > 1 {
		if len(exports[0]) > 0 && len(exports[1]) > 0 && slices.ContainsFunc(slices.Concat(exports[:]...), c.hidesVersion) {
			c.skip(exports[0][0].name, "a debug file does not tell its versions apart")
			return rest
		}
		for _, list := range exports {
			for i := range list {
				list[i].name += list[i].version.String()
			}
		}
	}
	pairIf := func(belong func(a, b symbol) bool) {
		exports[0] = slices.DeleteFunc(exports[0], func(a symbol) bool {
			i := slices.IndexFunc(exports[1], func(b symbol) bool { return belong(a, b) })
			if i >= 0 {
				c.compareVersions(a, exports[1][i])
				exports[1] = slices.Delete(exports[1], i, i+1)
			}
			return i >= 0
		})
	}
	pairIf(func(a, b symbol) bool { return a.version.Name == b.version.Name })
	pairIf(func(a, b symbol) bool {
		return (!a.version.Hidden && !b.version.Hidden) || c.hidesVersion(a) || c.hidesVersion(b)
	})
	for _, s := range slices.Concat(exports[0], exports[1]) {
		if s.version.Hidden {
			c.reportOneSidedSymbol(s)
		} else {
			rest = append(rest, s) // it may have become local
		}
	}
	return rest
}

func (c *comparer) compareVersions(a, b symbol) {
	if before, after := a.version.String(), b.version.String(); before != after && !c.hidesVersion(a) && !c.hidesVersion(b) {
		c.report(a.String(), "version-changed", "", before, after, "version changed from %s to %s", cmp.Or(before, "none"), cmp.Or(after, "none"))
	}
	c.comparePair(a, b)
}

// linkage returns a word for who can use the symbol, or "" if that is not known.
func (s *side) linkage(sym symbol) string {
	switch {
	case s.form == library && sym.isExport:
		return "exported"
	case s.form == library:
		return "local"
	case s.form != object:
		return ""
	case sym.elf.Bind() == elf.STB_LOCAL:
		return "static"
	case sym.elf.IsExported():
		return "global"
	}
	return "hidden"
}

func (c *comparer) compareLinkage(a, b symbol) {
	if !c.haveOneForm() || (!a.isExport && !b.isExport) {
		return
	}
	if before, after := c.sides[0].linkage(a), c.sides[1].linkage(b); before != after {
		c.report(subjectOf(a, b), "linkage-changed", "", before, after, "changed from %s to %s", before, after)
	}
}

func (c *comparer) haveOneForm() bool { return c.sides[0].form == c.sides[1].form }

// compareUntyped takes a pair that has to be compared, of which at least one has no type.
func (c *comparer) compareUntyped(a, b symbol) {
	if a.noun() == "variable" && a.elf.Size != 0 && b.elf.Size != 0 {
		c.resized(subjectOf(a, b), a.elf.Size, b.elf.Size)
	}
	hasCTF := c.usesCTF()
	switch kind := a.elf.Type(); {
	case hasCTF && strings.HasPrefix(a.name, "_ZTV"):
		c.skip(a.name, slotsUnknown)
	case strings.HasPrefix(a.name, "_ZTI"):
		c.typeinfos = append(c.typeinfos, a.name)
	case isDerived(a.name):
	case (a.typ != nil || c.sides[0].isBorrowedDestructor(a)) && (b.typ != nil || c.sides[1].isBorrowedDestructor(b)):
	case c.sides[0].Unbound || c.sides[1].Unbound:
		c.skip(a.name, "the symbol table that the CTF follows was stripped or changed")
	case hasCTF && kind == elf.STT_TLS:
		c.skip(a.name, "CTF has no entry for a thread-local variable")
	case hasCTF && kind == elf.STT_GNU_IFUNC:
		c.skip(a.name, "CTF has no entry for an IFUNC")
	default:
		c.skip(a.name, "it has no type, as with assembly or without -g")
	}
}

func (c *comparer) usesCTF() bool { return c.sides[0].UsesCTF || c.sides[1].UsesCTF }

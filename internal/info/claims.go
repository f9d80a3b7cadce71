package info

import (
	"cmp"
	"errors"
	"slices"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/embed"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/dump"
	"github.com/innards-dev/innards/internal/types/merge"
)

// typeSource is the types that a command gets when it names no format.
type typeSource struct {
	Claim
	info *typeinfo.Info // nil if there are none, or the DWARF is too large to have been read
}

func (s *survey) claimTypes() {
	s.claim(s.types.Claim, "types")
	s.claim(s.diffClaim(), "ctf diff")
	s.claim(s.dumpClaim(), "ctf dump")
	s.claim(s.convertClaim(), "ctf convert")
	if s.Kind == Object {
		s.claim(s.mergeClaim(), "ctf merge")
	}
	s.claim(s.embedClaim(), "embed")
}

func (s *survey) diffClaim() Claim {
	if info := s.types.info; info != nil && s.types.Works == Yes {
		i := slices.IndexFunc(info.Symbols.Functions, func(f ctfelf.Symbol) bool { return f.Name == "main" })
		if i >= 0 && info.Functions[i].Kind != ctype.Function {
			return Claim{Works: Partly, Detail: "it finds changes, but cannot call files equal while main has no type", Remedy: "compile every file with -g"}
		}
	}
	if s.types.Works == Yes && s.dwarf.hasForeign {
		return Claim{Works: Partly, Detail: "it finds changes in C and C++, but does not compare the types of other languages"}
	}
	return s.types.Claim
}

func (s *survey) bestTypes() typeSource {
	c := &s.compact
	usesSun := c.hasSun && !typeinfo.FallsBackFromCTF(s.file, c.sunErr)
	if !usesSun && (!c.hasGNU || s.dwarf.isLarge()) {
		return typeSource{s.dwarfTypesClaim(), s.dwarf.types}
	}
	info, err := s.openTypes(typeinfo.AnySource)
	switch {
	case err != nil:
		return typeSource{Claim: s.refusal(err)}
	case info.Types.Len() == 0 && !c.isChild:
		return typeSource{Claim: s.noDWARF("its CTF holds no types")}
	case usesSun && info.UsesCTF:
		return typeSource{Claim{Works: Yes, Detail: "from CTF"}, info}
	}
	return typeSource{s.compilerTypesClaim(), info}
}

// compilerTypesClaim is about what the compiler wrote: DWARF, or else GNU CTF.
func (s *survey) compilerTypesClaim() Claim {
	switch c := &s.compact; {
	case !c.hasGNU || !typeinfo.FallsBackFromDWARF(s.dwarf.hasTypes, s.dwarf.typesErr):
		return s.dwarfTypesClaim()
	case c.gnuErr != nil:
		return s.refusal(c.gnuErr)
	}
	return Claim{Works: Yes, Detail: "from GNU CTF"}
}

func (s *survey) dwarfTypesClaim() Claim {
	switch err := cmp.Or(s.symbols.fault(), s.dwarf.typesErr); {
	case err != nil:
		return s.refusal(err)
	case s.dwarf.hasTypes && s.dwarf.hasForeign:
		return Claim{Works: Yes, Detail: "from DWARF, for its C and C++ alone"}
	case s.dwarf.hasTypes:
		return Claim{Works: Yes, Detail: "from DWARF"}
	case s.dwarf.units > 0:
		return s.noDWARF("its DWARF has no C or C++ types")
	}
	return s.noDWARF("no DWARF to read")
}

// noDWARF is the claim about a command that -g would have served, unless a debug file is lost.
func (s *survey) noDWARF(detail string) Claim {
	if s.dwarf.lost != nil {
		return s.refusal(s.dwarf.lost)
	}
	return Claim{Works: No, Detail: detail, Remedy: s.unlessDebugFile(s.compileForDWARF())}
}

func (s *survey) dumpClaim() Claim {
	switch c, err := &s.compact, dump.Check(s.path, s.file.Data); {
	case errors.Is(err, ctf.ErrNoCTF):
		return Claim{Works: No, Detail: "no CTF", Remedy: s.item("ctf").Remedy}
	case err != nil:
		return s.refusal(err)
	case !c.hasSun:
		return Claim{Works: Yes, Detail: "its GNU CTF"}
	case c.hasGNU && c.gnuErr == nil:
		return Claim{Works: Yes, Detail: "its CTF, or with -G its GNU CTF"}
	}
	return Claim{Works: Yes, Detail: "its CTF"}
}

func (s *survey) convertClaim() Claim { return s.inPlace(s.compilerTypesClaim()) }

func (s *survey) inPlace(c Claim) Claim {
	if c.Works != No && s.isSigned() {
		c.Detail += "; only with -o, as the module is signed"
	}
	return c
}

func (s *survey) mergeClaim() Claim {
	isUsable, err := merge.CanUse(s.file, typeinfo.Options{DebugDirs: s.DebugDirs})
	switch {
	case errors.Is(err, merge.ErrUniquified):
		return Claim{Works: No, Detail: merge.ErrUniquified.Error()}
	case isUsable:
		return s.types.Claim
	case err != nil && !typeinfo.FallsBackFromCTF(s.file, err):
		return s.refusal(err)
	}
	converted := s.compilerTypesClaim()
	if converted.Works == Yes {
		return Claim{Works: Partly, Detail: "only with -a, from DWARF", Remedy: s.run("ctf convert")}
	}
	return converted
}

func (s *survey) embedClaim() Claim {
	switch d, c := &s.dwarf, s.dwarfTypesClaim(); {
	case embed.IsDone(s.file, d.openErr):
		return Claim{Works: Yes, Detail: "it has been done, and there is nothing to add"}
	case d.units == 0 || cmp.Or(s.symbols.fault(), d.typesErr) != nil:
		return c
	case d.linesErr != nil:
		return s.refusal(d.linesErr)
	case !d.hasTypes:
		return s.inPlace(Claim{Works: Partly, Detail: "lines, but no types", Remedy: c.Remedy})
	default:
		return s.inPlace(c)
	}
}

// linesClaim is about every command that turns addresses into frames.
func (s *survey) linesClaim() Claim {
	d, g, c := &s.dwarf, s.compact.gsym, s.noDWARF("")
	switch {
	case d.hasLines && d.linesErr == nil && d.leavesOutMain:
		return Claim{Works: Partly, Detail: "lines for some functions, but not for main", Remedy: "compile every file with -g"}
	case d.hasLines && d.linesErr == nil:
		return Claim{Works: Yes, Detail: "functions, lines and inlined calls, from DWARF"}
	case g.withLines > 0 && g.err == nil:
		return Claim{Works: Yes, Detail: "functions, lines and inlined calls, from GSYM"}
	case s.hasGoTable():
		return Claim{Works: Yes, Detail: "functions, lines and inlined calls of Go code, from Go's table"}
	case d.linesErr != nil:
		c = s.refusal(d.linesErr)
	case g.err != nil:
		c = s.refusal(g.err)
	}
	gives := "nothing names its functions"
	c.Works = Partly
	switch {
	case d.hasLines || g.withLines > 0:
		gives = "not every line and inlined call"
	case s.functionNames() != "":
		gives = "functions alone, from " + s.functionNames()
	case g.functions > 0:
		gives = "functions alone, from GSYM"
	case s.symbols.dynamic.functions > 0:
		gives = "exported functions alone"
	default:
		c.Works = No
	}
	if c.Detail != "" {
		gives += "; " + c.Detail
	}
	c.Detail = gives
	return c
}

// variablesClaim is about innards print, which needs a symbol and its type.
func (s *survey) variablesClaim() Claim {
	source, isStripped := s.types, !s.symbols.full.exists && !s.dwarf.symbols.exists
	if !s.symbols.full.exists && s.dwarf.symbols.exists { // any CTF has lost its symbols
		source = typeSource{s.dwarfTypesClaim(), s.dwarf.types}
	}
	isTyped := source.info == nil || slices.ContainsFunc(source.info.Objects, func(id ctype.ID) bool { return id != ctype.None })
	switch {
	case source.Works == No:
		return source.Claim
	case isStripped && (!isTyped || s.symbols.dynamic.variables == 0):
		return Claim{Works: No, Detail: "its variables have lost their symbols", Remedy: keepSymbols}
	case isStripped:
		return Claim{Works: Partly, Detail: "exported variables alone", Remedy: keepSymbols}
	case !isTyped:
		return Claim{Works: No, Detail: "no variable has a type", Remedy: s.ifGNUAlone("link with -Wl,--ctf-variables")}
	}
	return Claim{Works: Yes, Detail: "its variables, typed " + source.Detail}
}

func (s *survey) ifGNUAlone(remedy string) string {
	if s.compact.hasGNU && !s.compact.hasSun && !s.dwarf.hasTypes {
		return remedy
	}
	return ""
}

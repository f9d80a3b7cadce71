package header

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// vaList is the one typedef that is left to the compiler, so that va_start takes it.
const vaList = "__builtin_va_list"

// scope is one of C's name spaces.
type scope struct {
	taken map[string]bool
	last  map[string]int // the highest suffix tried for a name
}

func newScope() *scope { return &scope{map[string]bool{}, map[string]int{}} }

// claim takes a name as it is, if it can.
func (s *scope) claim(name string) bool {
	if name == "" || s.taken[name] || isReserved(name) || name != identifier(name) {
		return false
	}
	s.taken[name] = true
	return true
}

// unique takes the nearest free name: foo, foo___2, foo___3.
func (s *scope) unique(name string) string {
	name = identifier(name)
	if s.claim(name) {
		return name
	}
	s.last[name] = max(s.last[name], 1)
	return s.numbered(name)
}

// numbered takes a name for something that had none: pad___1, pad___2.
func (s *scope) numbered(stem string) string {
	for {
		s.last[stem]++
		if name := stem + "___" + strconv.Itoa(s.last[stem]); !s.taken[name] {
			s.taken[name] = true
			return name
		}
	}
}

// request is a name that is wanted, and where to put the one that is granted.
type request struct {
	scope   *scope
	wanted  string
	granted *string
}

// grant lets no changed name take the place of one that needed no change.
func grant(requests []request) {
	for _, r := range requests {
		if r.scope.claim(r.wanted) {
			*r.granted = r.wanted
		}
	}
	for _, r := range requests {
		switch {
		case *r.granted != "":
		case r.wanted == "":
			*r.granted = r.scope.numbered("anon")
		default:
			*r.granted = r.scope.unique(r.wanted)
		}
	}
}

func (w *writer) nameAll(inUse map[*ctype.Type]bool) {
	type tag struct{ keyword, name string }
	var requests []request
	var forwards []*node
	first := map[tag]*node{}
	// An additive merge keeps obsolete definitions, and puts them first.
	var live, rest []*node
	for _, n := range w.reached {
		if inUse[n.Type] {
			live = append(live, n)
		} else {
			rest = append(rest, n)
		}
	}
	for _, n := range append(live, rest...) {
		switch {
		case n.Kind == ctype.Forward:
			forwards = append(forwards, n)
		case n.Kind == ctype.Typedef && n.Name == vaList:
			n.name = vaList
		case n.Kind == ctype.Typedef:
			requests = append(requests, request{w.ordinary, n.Name, &n.name})
		case n.Kind.IsTagged() && (n.Name != "" || n.uses > 1):
			requests = append(requests, request{w.tags, n.Name, &n.name})
			if key := (tag{n.Kind.String(), n.Name}); n.Name != "" && n.Kind != ctype.Enum {
				first[key] = cmp.Or(first[key], n)
			}
		}
		if n.Kind == ctype.Enum {
			n.enumerators = make([]string, max(len(n.Enumerators), 1))
			for i, e := range n.Enumerators {
				requests = append(requests, request{w.ordinary, e.Name, &n.enumerators[i]})
			}
			if len(n.Enumerators) == 0 {
				requests = append(requests, request{w.ordinary, n.Name + "___empty", &n.enumerators[0]})
			}
		}
	}
	// A forward beside definitions of its name takes the name of the first.
	for _, n := range forwards {
		if first[tag{cdecl.Keyword(n.Type), n.Name}] == nil {
			requests = append(requests, request{w.tags, n.Name, &n.name})
		}
	}
	grant(requests)
	for _, n := range forwards {
		if n.name == "" {
			n.name = first[tag{cdecl.Keyword(n.Type), n.Name}].name
		}
	}
}

// identifier replaces what C does not allow in a name: std::pair<int, int> gives std__pair_int__int_.
func identifier(name string) string {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		name = "_" + name
	}
	return strings.Map(func(r rune) rune {
		if (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z') || (r >= '0' && r <= '9') {
			return r
		}
		return '_'
	}, name)
}

// isReserved reports whether gcc or clang, in some dialect of C or for some
// target, has a keyword, a type or a macro of that name.
func isReserved(name string) bool {
	switch name {
	case "auto", "break", "case", "char", "const", "continue", "default", "do", "double", "else", "enum", "extern",
		"float", "for", "goto", "if", "inline", "int", "long", "register", "restrict", "return", "short", "signed",
		"sizeof", "static", "struct", "switch", "typedef", "union", "unsigned", "void", "volatile", "while",
		"alignas", "alignof", "asm", "bool", "constexpr", "false", "nullptr", "static_assert", "thread_local", "true",
		"typeof", "typeof_unqual",
		"_Accum", "_Alignas", "_Alignof", "_Atomic", "_BitInt", "_Bool", "_Complex", "_Countof", "_ExtInt", "_Fract",
		"_Generic", "_Imaginary", "_Nonnull", "_Noreturn", "_Nullable", "_Pragma", "_Sat", "_Static_assert", "_Thread_local",
		"_Decimal32", "_Decimal64", "_Decimal128", "_Float16", "_Float32", "_Float32x", "_Float64", "_Float64x", "_Float128",
		"__bf16", "__float80", "__float128", "__fp16", "__ibm128", "__ieee128", "__int128", "__int128_t", "__uint128_t",
		"__va_list", "__va_list_tag", "__NSConstantString", "__NSConstantString_tag",
		"__alignof", "__asm", "__attribute", "__auto_type", "__complex", "__const", "__imag", "__inline", "__real",
		"__restrict", "__signed", "__thread", "__typeof", "__volatile", "__cdecl", "__stdcall", "__fastcall",
		"linux", "unix", "sun", "i386", "mips", "sparc", "powerpc", "PPC", "MIPSEB", "MIPSEL", "R3000", "R4000",
		"__linux", "__unix", "__i386", "__amd64", "__x86_64":
		return true
	}
	return strings.HasPrefix(name, "__builtin_")
}

// isIntrinsic reports whether clang refuses to see a function of that name declared.
func isIntrinsic(name string) bool {
	switch name {
	case "va_start", "va_end", "va_copy":
		return true
	}
	return strings.HasPrefix(name, "__sync_") || strings.HasPrefix(name, "__atomic_")
}

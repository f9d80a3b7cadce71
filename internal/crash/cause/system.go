package cause

// A language's own libraries are often linked in, or made from templates. Their functions are then known by name:
//
//	_ZN9__gnu_cxx6__stoaIlicJiEEE...                        C++: in std, or in a reserved namespace
//	<usize as core::slice::index::SliceIndex<[T]>>::index   Rust: neither the type nor the trait is the program's
//	sync.(*WaitGroup).Add                                   Go: the package's path starts as a standard one

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
)

// isSystem reports whether a function is of a language's own libraries.
func (f *function) isSystem() bool {
	if hasPrefix(f.module.Name, "libc.so", "libc-2", "libm.so", "libm-2", "libpthread", "ld-", "libstdc++", "libc++", "libgcc_s", "libunwind",
		"libstd-", "libgnat-", "libgnarl-", "libgfortran", "libinnards", "[vdso]") {
		return true
	}
	const rustHash = len("17h0123456789abcdefE") // which ends a name in Rust's older mangling
	if strings.HasPrefix(f.link, "_Z") && !strings.HasPrefix(f.link[max(len(f.link)-rustHash, 0):], "17h") {
		return isOfCxx(f.link) || f.name == "abort_message"
	}
	return isOfC(f.name) || isOfRust(f.name) || isOfGo(f.link)
}

// isInvoker reports whether a function is a library's template that exists to run one callable of the program's.
// That is usually inlined into it, and its caller, which goes through a pointer, is the same for all of them.
func (f *function) isInvoker() bool {
	hasAny := func(s string, words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s, word) })
	}
	if strings.HasSuffix(f.name, "{{vtable.shim}}") || hasAny(f.name, "__rust_begin_short_backtrace", "{shim:vtable") {
		return true
	}
	name := symname.Demangle(f.link)
	holdsPointer := hasAny(name, "(*)", "::*)") && !hasAny(name, "{lambda", "$_")
	return !holdsPointer && hasAny(f.link,
		"17_Function_handlerI", "11_State_implI", "11_Task_stateI", "9_S_invokeI", "17__gen_vtable_implI", // libstdc++
		"6__funcI", "11__call_implI", "11__call_funcI", "14__thread_proxy", "19__async_assoc_stateI", "20__packaged_task_funcI", "12__dispatcherI") // libc++
}

// isDisposer reports whether a function destroys the object of a shared_ptr, whose destructor may be inlined into it.
func (f *function) isDisposer() bool {
	return (strings.HasSuffix(f.name, "::_M_dispose") && strings.Contains(f.name, "_Sp_counted_")) || strings.HasSuffix(f.name, "::__on_zero_shared")
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func isOfC(name string) bool {
	return hasPrefix(name, "__", "_int_", "_IO_", "_Unwind_") || slices.Contains([]string{
		"abort", "raise", "gsignal", "pthread_kill", "malloc_printerr", "malloc", "calloc", "realloc", "free", "cfree", "munmap_chunk", "sysmalloc",
		"unlink_chunk", "malloc_consolidate", "strlen", "memcpy", "memmove", "memset", "abort_message",
	}, name)
}

// isOfCxx takes a mangled name, since a template's demangled one starts with the type that it returns.
func isOfCxx(link string) bool {
	name := strings.TrimPrefix(link, "_Z")
	if hasPrefix(name, "nw", "na", "dl", "da") { // operators new and delete
		return true
	}
	name = strings.TrimLeft(name, "ZLNrVKRO") // which mark local, static and nested names, and qualify a method
	return hasPrefix(name, "St", "Sa", "Sb", "Ss", "Si", "So", "Sd") || strings.HasPrefix(strings.TrimLeft(name, "0123456789"), "__")
}

func isOfRust(name string) bool {
	isStandard := func(path string) bool {
		return hasPrefix(path, "std::", "core::", "alloc::", "hashbrown::", "panic_abort::", "panic_unwind::", "compiler_builtins::")
	}
	self, isMethod := strings.CutPrefix(name, "<")
	if !isMethod {
		return isStandard(name) || name == "rust_panic" || name == "rust_begin_unwind"
	}
	if trait := traitIn(self); trait != "" && !isStandard(trait) {
		return false
	}
	words := strings.FieldsFunc(self, func(r rune) bool { return strings.ContainsRune("&*[]()<>,; ", r) })
	first := slices.IndexFunc(words, func(word string) bool { return !slices.Contains([]string{"mut", "const", "dyn"}, word) })
	// A type without a path is built in, or is a parameter.
	return first >= 0 && (isStandard(words[first]) || strings.Index(words[first], "::") <= 0)
}

// traitIn returns what follows the outermost "as" in "Vec<T> as Trait>::method", or "".
func traitIn(text string) string {
	for i, depth := 0, 0; i < len(text) && depth >= 0; i++ {
		switch {
		case text[i] == '<':
			depth++
		case text[i] == '>' && !strings.HasSuffix(text[:i], "-"):
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], " as "):
			return text[i+len(" as "):]
		}
	}
	return ""
}

// isOfGo goes by a list, since the name of a program's own module need not have a dot either.
func isOfGo(link string) bool {
	end := strings.IndexAny(link, "./:")
	if end < 0 { // the shared bodies of routines in assembly
		return slices.Contains([]string{"aeshashbody", "cmpbody", "countbody", "indexbody", "indexbytebody", "memeqbody"}, link)
	}
	if path, _, isNested := strings.Cut(link, "/"); isNested && strings.Contains(path, ".") && !strings.ContainsAny(path, "[(:") {
		return false // it starts with a host's name, such as go.uber.org
	}
	return slices.Contains([]string{
		"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed", "encoding", "errors",
		"expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os",
		"path", "plugin", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync", "syscall", "testing", "text", "time",
		"type", "unicode", "unique", "vendor", "weak",
	}, link[:end])
}

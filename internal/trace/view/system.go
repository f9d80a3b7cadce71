package view

import (
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// IsSystem reports whether a function belongs to the standard library or to a system header, whichever of its twins it is.
// Its source file decides, since a program may define std::hash<Key> itself. Without one, its library or its namespace does.
func IsSystem(f *file.Function) bool {
	switch {
	case isInStandardLibrary(f):
		return true
	case f.Twins != "":
		return !slices.ContainsFunc(candidates(f), func(twin file.Function) bool { return !isStandardName(twin.Name) })
	case f.File != "":
		return SystemFolder(f.File) != ""
	}
	return isStandardName(f.Name)
}

// SystemFolder returns the part of a source file's path that shows it to be a system header, or "".
// A sysroot or a compiler may be installed anywhere, and a project may have folders of the same names.
// So it takes a whole layout, such as lib/gcc/TARGET/VERSION/include.
func SystemFolder(source string) string {
	source = path.Clean(source)
	for _, folder := range [...]string{"/usr/include", "/usr/local/include"} {
		if strings.Contains(source, folder+"/") {
			return folder
		}
	}
	parts := strings.Split(source, "/")
	for i := range parts {
		if length := toolchainFolder(parts[i:]); length > 0 {
			return strings.Join(parts[:i+length], "/")
		}
	}
	return ""
}

// toolchainFolder returns how many parts at the start of a path name a compiler's or a target's headers, or 0.
func toolchainFolder(parts []string) int {
	startsAs := func(patterns ...string) bool {
		return len(parts) > len(patterns) && slices.EqualFunc(patterns, parts[:len(patterns)], fits)
	}
	switch {
	case startsAs("lib*", "gcc*", "*", "[0-9]*", "include*"):
		return 5
	case startsAs("lib*", "clang", "[0-9]*", "include"):
		return 4
	case (startsAs("include", "c++", "[0-9]*") || startsAs("include", "c++", "v[0-9]")) && isStandardHeader(parts[3:]):
		return 3
	case startsAs("*-linux-*", "include") && isTarget(parts[0]):
		return 2
	}
	return 0
}

func fits(pattern, name string) bool {
	isMatch, _ := path.Match(pattern, name) // the patterns are well formed
	return isMatch
}

func fitsAny(name, patterns string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return fits(pattern, name) })
}

// isStandardHeader takes a path within the folder of libstdc++ or libc++.
func isStandardHeader(parts []string) bool {
	return (len(parts) == 1 && path.Ext(parts[0]) == "") || fitsAny(parts[0], "__* *-*-* bits ext debug backward decimal experimental parallel pstl tr[12] "+
		"cxxabi.h complex.h math.h stdatomic.h stdlib.h string.h wchar.h")
}

// isTarget tells aarch64-linux-gnu from a project's obj-aarch64-linux-gnu.
func isTarget(folder string) bool {
	processor, _, _ := strings.Cut(folder, "-")
	return fitsAny(processor, "x86_64 i?86 aarch64* arm armeb armv* riscv* powerpc* mips* s390* loongarch*")
}

// isInStandardLibrary takes a name with no version for the project's own, if it has the source. Only musl has such a name.
func isInStandardLibrary(f *file.Function) bool {
	name, version, isShared := strings.Cut(path.Base(f.Module), ".so")
	if version == "" && f.File != "" && !strings.Contains(f.Module, "musl") {
		return false
	}
	return isShared && fitsAny(name, "ld-musl-* libc libm libpthread libgcc_s libstdc++ libc++ libc++abi")
}

func isStandardName(name string) bool {
	name = symname.WithoutResult(name)
	starts := []string{"std::", "__gnu_cxx::", "__gnu_debug::", "__cxxabiv1::", "__pstl::", "__gthread_", "operator new(unsigned long, void*)", "operator delete(void*, void*)"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

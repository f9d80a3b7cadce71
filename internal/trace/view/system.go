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
	case isStandardLibrary(f.Module):
		return true
	case f.Twins != "":
		return !slices.ContainsFunc(candidates(f), func(twin file.Function) bool { return !isStandardName(twin.Name) })
	case f.File != "":
		return SystemFolder(f.File) != ""
	}
	return isStandardName(f.Name)
}

// SystemFolder returns the part of a source file's path that shows it to be a system header, or "".
// A sysroot or a compiler may be installed anywhere, so that part need not be the start.
func SystemFolder(source string) string {
	source = path.Clean(source)
	for _, folder := range [...]string{
		"/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/gcc-cross/", "/lib/clang/", "/lib64/clang/",
		"-linux-gnu/include/", "-linux-musl/include/",
	} {
		if strings.Contains(source, folder) {
			return strings.TrimSuffix(folder, "/")
		}
	}
	return ""
}

func isStandardLibrary(module string) bool {
	name, _, isShared := strings.Cut(path.Base(module), ".so")
	return isShared && (strings.HasPrefix(name, "ld-musl-") ||
		slices.Contains([]string{"libc", "libm", "libpthread", "libgcc_s", "libstdc++", "libc++", "libc++abi"}, name))
}

func isStandardName(name string) bool {
	name = symname.WithoutResult(name)
	starts := []string{"std::", "__gnu_cxx::", "__gnu_debug::", "__cxxabiv1::", "__pstl::", "__gthread_", "operator new(unsigned long, void*)", "operator delete(void*, void*)"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
}

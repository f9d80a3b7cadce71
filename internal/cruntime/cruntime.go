// Package cruntime carries the C libraries that run inside a user's program, as
// source, and builds them with the user's compiler: into a folder on request, or
// into a private cache for the commands that preload them, unless a build of the
// same source was installed with the program.
package cruntime

import "embed"

//go:embed c
var embedded embed.FS

// Library names one of the libraries, as the linker's -l does.
type Library string

// Execinfo holds backtrace(3) and the crash handler.
const Execinfo Library = "execinfo"

// Trace holds the hooks of -finstrument-functions.
const Trace Library = "innards-trace"

// Threads is preloaded with Execinfo. It hides the crash handler from the program, and lets it report a stack
// overflow in any thread.
const Threads Library = "innards-threads"

// recipe says how a library is built.
type recipe struct {
	name        Library
	description string // for pkg-config
	folder      string // under c/src; every .c file in it is compiled
	compile     string // flags besides commonCompileFlags
	link        string // flags for the shared library besides commonLinkFlags
}

var recipes = [...]recipe{
	{
		name: Execinfo, folder: "execinfo", description: "Signal-safe backtraces and a crash handler",
		// The crash handler must outlive a dlclose of the library that brought it.
		link: "-Wl,-z,nodelete -pthread",
	},
	{name: Threads, folder: "threads", description: "An alternate signal stack for each new thread", link: "-Wl,-z,initfirst -ldl"},
	{name: Trace, folder: "trace", description: "The hooks of -finstrument-functions, for innards trace", link: "-Wl,-z,nodelete -pthread -ldl"},
}

const (
	// No call may go through lazy binding, which takes locks and much stack. Without
	// _FORTIFY_SOURCE, a library that was built for glibc also loads into musl programs. plain.h explains the last flag.
	commonCompileFlags = "-std=c11 -O2 -Wall -Wextra -fPIC -fvisibility=hidden -fno-plt -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -DINNARDS_BUILT_APART"
	commonLinkFlags    = "-shared -Wl,-z,now -Wl,--eh-frame-hdr -Wl,--build-id"
)

func (l Library) file(extension string) string { return "lib" + string(l) + extension }

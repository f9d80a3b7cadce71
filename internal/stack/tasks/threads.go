package tasks

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/rtos"
	"github.com/innards-dev/innards/internal/stack/graph"
)

// threadOverhead allows for what glibc keeps in a thread's stack: its descriptor, the thread-local variables of the
// usual libraries with room for more, and the frames that lead to the entry. Those of musl take less.
// A shared glibc 2.36 takes from 3,136 bytes on i386 to 5,904 on RV64.
const threadOverhead = 6656

// resolverBytes is for a detached thread, which frees its own stack. For that a shared glibc calls the dynamic linker through a lazy
// slot of its own, however the program was linked. On x86-64 with glibc 2.36, a painted stack shows 696 bytes and the XSAVE area.
const resolverBytes = 2048

func (f *finder) addThreadOverhead(t *graph.Task, c *creator) {
	t.Overhead = threadOverhead + f.threadLocalBytes()
	t.OverheadReasons = []graph.Reason{{Kind: graph.RTOS, At: t.At, Detail: fmt.Sprintf(
		"the libraries take at most %d bytes of a thread's stack, besides the program's thread-local variables", threadOverhead)}}
	if f.isUsed("pthread_cancel") {
		t.OverheadReasons = append(t.OverheadReasons, graph.Reason{Kind: graph.MissingContext, At: t.At,
			Detail: "pthread_cancel may run a signal handler and the unwinder on top of a thread's frames"})
	}
	if missing := slices.DeleteFunc(f.Program.MissingLibraries(), isOfCLibrary); len(missing) > 0 {
		t.OverheadReasons = append(t.OverheadReasons, graph.Reason{Kind: graph.LibraryTLS, At: t.At, Detail: strings.Join(missing, ", ")})
	}
	if f.isDynamic() && (c.Event.Number != 0 || c.IfImported || t.RTOS == rtos.Ada || f.mayDetach()) {
		t.Ending = resolverBytes + f.Program.Processor.LargestSaveArea
	}
}

func (f *finder) isDynamic() bool { return len(f.Program.First().File.DynamicNames(elf.DT_NEEDED)) > 0 }

func (f *finder) mayDetach() bool {
	return slices.ContainsFunc([]string{
		"pthread_detach", "pthread_attr_setdetachstate", "pthread_setattr_default_np", "thrd_detach", "_ZNSt6thread6detachEv",
	}, f.isUsed)
}

// isOfCLibrary reports whether a shared library is a part of glibc or musl.
func isOfCLibrary(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return strings.HasPrefix(stem, "ld-") ||
		slices.Contains([]string{"ld", "ld64", "libc", "libm", "libmvec", "libpthread", "libdl", "librt", "libutil", "libanl", "libresolv"}, stem)
}

// threadLocalBytes allows for each time that glibc rounds to the largest alignment: the size of the stack, the place of the
// descriptor, the variables with their spare room, and those with the descriptor.
func (f *finder) threadLocalBytes() (bytes int64) {
	const most, roundings = 1 << 40, 4
	var alignment int64
	for _, file := range f.Program.Files() {
		for _, s := range file.Sections {
			if s.Flags&elf.SHF_TLS != 0 {
				bytes += int64(min(s.Size, most) + min(s.Align, most))
				alignment = max(alignment, int64(min(s.Align, most)))
			}
		}
	}
	return bytes + roundings*alignment
}

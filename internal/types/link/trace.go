package link

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/bitcode"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/types/merge"
)

// Only the linker knows which files it found and which members it took, so it
// is asked for a trace. Each line is a path, or a member:
//
//	(libx.a)m.o          GNU ld
//	libx.a(m.o)          gold, lld
//	trace: libx.a(m.o)   mold, which also lists the members that it did not take

// trace is the inputs of a link, in the order in which they first appear.
type trace struct {
	inputs []merge.Input
	index  map[string]int // by path; -1 for what is not a file
}

// parseTrace also returns the lines that were not part of the trace.
func parseTrace(output string) (t *trace, rest string) {
	t = &trace{index: map[string]int{}}
	var others strings.Builder
	for line := range strings.Lines(output) {
		if !t.add(strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "trace: ")) {
			others.WriteString(line)
		}
	}
	return t, others.String()
}

func (t *trace) add(line string) bool {
	// A name may have brackets of its own, so each way to split the line is tried.
	for i, c := range line {
		switch {
		case c == ')' && line[0] == '(' && t.addMember(line[1:i], line[i+1:]):
			return true
		case c == '(' && strings.HasSuffix(line, ")") && t.addMember(line[:i], line[i+1:len(line)-1]):
			return true
		}
	}
	return t.input(line) != nil || strings.HasPrefix(line, "-l")
}

func (t *trace) addMember(path, member string) bool {
	in := t.input(path)
	if in == nil || (len(in.Members) == 0 && !archive.Is(mapfile.Peek(path, archive.MagicSize))) {
		return false
	}
	in.Members = append(in.Members, filepath.Clean(member))
	return true
}

func (t *trace) input(path string) *merge.Input {
	key := filepath.Clean(path)
	i, seen := t.index[key]
	if !seen {
		i = -1
		info, err := os.Stat(path)
		madeByLTO := err != nil && strings.HasSuffix(path, ".o") && filepath.IsAbs(path) && !strings.Contains(path, " ") // and gone by now
		if madeByLTO || (err == nil && info.Mode().IsRegular()) {
			i = len(t.inputs)
			t.inputs = append(t.inputs, merge.Input{Path: path, Members: []string{}, FromLinker: true, System: isSystem(key)})
		}
		t.index[key] = i
	}
	if i < 0 {
		return nil
	}
	return &t.inputs[i]
}

// addClaimedByLTO adds the objects for LTO on the command line, in whose place gold lists only what LTO made of them.
func (t *trace) addClaimedByLTO(c *commandLine) {
	for _, arg := range c.args {
		if _, isListed := t.index[filepath.Clean(arg)]; isListed || arg == c.output || filepath.Ext(arg) != ".o" {
			continue
		}
		if f, err := elffile.Open(arg); err == nil {
			if debugfile.IsLTO(f) {
				t.input(arg)
			}
			f.Close()
		} else if bitcode.Is(mapfile.Peek(arg, bitcode.MagicSize)) {
			t.input(arg)
		}
	}
}

// useMap takes the members from mold's map instead, and with -r, where mold
// prints no trace, the objects too.
func (t *trace) useMap(linkMap string) {
	for i := range t.inputs {
		t.inputs[i].Members = []string{}
	}
	seen := map[string]bool{}
	for line := range strings.Lines(linkMap) {
		const columns = 3 // address, size and alignment, before "libx.a(m.o):(.text)"
		file, _, isInput := strings.Cut(line, ":(")
		for range columns {
			_, file, _ = strings.Cut(strings.TrimLeft(file, " "), " ")
		}
		file = strings.TrimLeft(file, " ")
		if isInput && !seen[file] {
			seen[file] = true
			t.add(file)
		}
	}
}

// isSystem recognises what a compiler adds to every link, and the system's libraries.
func isSystem(path string) bool {
	name := filepath.Base(path)
	stem, isObject := strings.CutSuffix(name, ".o")
	if isObject {
		stem = strings.TrimPrefix(strings.TrimLeft(stem, "Srg"), "clang_rt.")
		return strings.HasPrefix(stem, "crtbegin") || strings.HasPrefix(stem, "crtend") || strings.HasPrefix(name, "values-") ||
			slices.Contains([]string{"crt0", "crt1", "crti", "crtn", "crtfastmath"}, stem)
	}
	hasPrefix := func(s string, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
	}
	return hasPrefix(name, "libc.a", "libc_nonshared.a", "libc_nano.a", "libg.a", "libg_nano.a", "libm.a", "libnosys.a", "libgcc", "libclang_rt.", "libstdc++", "libssp") ||
		hasPrefix(path, "/usr/lib/", "/usr/lib64/", "/usr/lib32/", "/lib/", "/lib64/")
}

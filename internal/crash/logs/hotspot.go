package logs

import (
	"bytes"
	"strings"
)

// hotSpot reads a native frame of a JVM's hs_err file: "C  [libshop.so+0x2b41]  pay+0x1c".
// The one in the header, after "#", is the faulting instruction. The list of frames repeats it.
func (p *parser) hotSpot(text string) bool {
	before, after, found := strings.Cut(text, "  [")
	if kind := lastWord(before); !found || (kind != "C" && kind != "V") {
		return false
	}
	place, name, closed := strings.Cut(after, "]")
	module, offset, ok := cutOffset(place, "+")
	if !closed || !ok || module == "" {
		return false
	}
	f := frame{format: formatHotSpot, label: place, module: module, origin: fromMapping, offset: offset}
	if bare, position, _ := cutGroup(name); isPosition(position) {
		name = bare
	}
	if symbol, within, ok := cutOffset(strings.TrimSpace(name), "+"); ok {
		f.symbol, f.within = symbol, within+1
	}
	if strings.HasSuffix(before, "# C") || strings.HasSuffix(before, "# V") {
		p.jvmFault, p.startsJVMFrames = place, true
	}
	// An error that the JVM finds itself has no faulting instruction, but a paste may also lack the header.
	if p.startsJVMFrames {
		f.exact = place == p.jvmFault
		f.mayBeExact = !f.exact && !strings.HasPrefix(f.symbol, "VMError::")
	}
	p.startsJVMFrames = false
	return p.add(f)
}

// jvmLibrary returns the path of a frame's file, which the list of mappings gives further on, or else its name.
func (ms *modules) jvmLibrary(name string, ahead []byte) string {
	path, isKnown := ms.jvmPaths[name]
	if isKnown {
		return path
	}
	if len(ms.jvmPaths) >= mostOpen {
		return name
	}
	path = name
	_, mappings, _ := bytes.Cut(ahead, []byte("\nDynamic libraries:"))
	for line := range bytes.Lines(bytes.TrimLeft(mappings, "\r\n")) {
		i := bytes.Index(line, []byte(" /"))
		line = bytes.TrimRight(line, "\r\n")
		if len(line) == 0 {
			break
		}
		if i >= 0 && bytes.HasSuffix(line, []byte("/"+name)) {
			path = string(line[i+1:])
			break
		}
	}
	if ms.jvmPaths == nil {
		ms.jvmPaths = map[string]string{}
	}
	ms.jvmPaths[name] = path
	return path
}

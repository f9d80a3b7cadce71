package logs

import (
	"bytes"
	"iter"
	"strings"
)

// hotSpot reads a native frame of a JVM's hs_err file: "C  [libshop.so+0x2b41]  pay+0x1c".
// The one in the header, after "#", is the faulting instruction if it is at the header's "pc=". After a call through
// a bad pointer it is that call's return address. The list of frames repeats it.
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
		if p.jvm.fault != "" { // the pc is that of an earlier log
			p.jvm = jvmHeader{}
		}
		p.jvm.fault, p.startsJVMFrames = strings.Clone(place), true
	}
	// An error that the JVM finds itself has no faulting instruction, but a paste may also lack the header.
	if p.startsJVMFrames {
		f.exact = p.jvm.mayBeAt(place, offset)
		f.mayBeExact = !p.jvm.hasPC && !strings.HasPrefix(f.symbol, "VMError::")
	}
	p.startsJVMFrames = false
	return p.add(f)
}

// jvmHeader is what the start of a log says about the fault.
type jvmHeader struct {
	pc        uint64
	hasPC     bool
	fault     string // the label of the problematic frame
	isChecked bool   // against the list of mappings
	isRefuted bool   // by that list
}

// noteJVMSignal reads "#  SIGSEGV (0xb) at pc=0x00007f3a5c602b41, pid=41, tid=42".
func (p *parser) noteJVMSignal(text string) {
	if _, after, found := strings.Cut(text, ") at pc="); found {
		pc, _, ok := cutHex(after)
		p.jvm = jvmHeader{pc: pc, hasPC: ok}
	}
}

// mayBeAt reports whether a frame is at the pc if its file starts at some page.
func (h *jvmHeader) mayBeAt(label string, offset uint64) bool {
	const smallestPage = 4 << 10
	return h.hasPC && !h.isRefuted && (h.fault == "" || h.fault == label) && h.pc > offset && (h.pc-offset)%smallestPage == 0
}

// check makes an exact frame a return address if the log's mappings have its file elsewhere.
func (h *jvmHeader) check(f *frame, ahead []byte) {
	if !f.exact || h.isChecked {
		return
	}
	h.isChecked = true
	ahead, _, _ = bytes.Cut(ahead, []byte(jvmGreeting))
	for start := range jvmMappings(f.module, ahead) {
		h.isRefuted = start+f.offset != h.pc
		if !h.isRefuted {
			break
		}
	}
	f.exact = !h.isRefuted
}

// jvmGreeting ends the first line of a log.
const jvmGreeting = "by the Java Runtime Environment:"

// jvmMappings yields the start and the path of each mapping of a file, from the list further on in the log.
func jvmMappings(name string, ahead []byte) iter.Seq2[uint64, string] {
	return func(yield func(uint64, string) bool) {
		_, mappings, _ := bytes.Cut(ahead, []byte("\nDynamic libraries:"))
		for line := range bytes.Lines(bytes.TrimLeft(mappings, "\r\n")) {
			line = bytes.TrimRight(line, "\r\n")
			if len(line) == 0 {
				return
			}
			if i := bytes.Index(line, []byte(" /")); i >= 0 && bytes.HasSuffix(line, []byte("/"+name)) {
				if start, _, _ := cutDigits(string(line[:i])); !yield(start, string(line[i+1:])) {
					return
				}
			}
		}
	}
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
	for _, path = range jvmMappings(name, ahead) {
		break
	}
	if ms.jvmPaths == nil {
		ms.jvmPaths = map[string]string{}
	}
	ms.jvmPaths[name] = path
	return path
}

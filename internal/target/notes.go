package target

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// The notes of a core. Each is a C struct of the kernel's, in which a long is a word.
const (
	noteStatus      = 1
	noteVectors     = 2
	noteProcess     = 3
	noteAuxv        = 6
	notePointerAuth = 0x406
	noteFiles       = 0x46494c45
	noteSignal      = 0x53494749
)

func (t *Target) readNote(n elffile.Note) {
	if n.Owner == "LINUX" && n.Type == notePointerAuth {
		t.readPointerAuth(n.Data)
	}
	if last := len(t.Threads) - 1; last >= 0 && (n.Owner == "CORE" || n.Owner == "LINUX") {
		t.Threads[last].addSet(t.Processor, n.Type, n.Data)
	}
	if n.Owner != "CORE" {
		return
	}
	switch n.Type {
	case noteStatus:
		t.readStatus(n.Data)
	case noteSignal:
		t.readSignal(n.Data)
	case noteProcess:
		t.readProcess(n.Data)
	case noteAuxv:
		t.auxv = t.decodeAuxv(n.Data)
	case noteFiles:
		t.mappings = t.decodeFiles(n.Data)
	}
}

// readPointerAuth reads AArch64's struct user_pac_mask.
func (t *Target) readPointerAuth(masks []byte) {
	r := t.reader(masks)
	r.Uint64() // the mask for pointers to data
	forCode := r.Uint64()
	if r.Err == nil {
		t.authenticationBits = forCode
	}
}

// readStatus reads a struct elf_prstatus, of which each thread has one.
func (t *Target) readStatus(status []byte) {
	word, order := t.Processor.WordSize, t.Processor.Order
	const signalAt = 12
	threadIDAt := 16 + 2*word               // after two sets of signals
	registersAt := threadIDAt + 16 + 8*word // after four IDs, and four times of two words each
	if len(status) < registersAt {
		return
	}
	thread, ok := decodeThread(t.Processor, int(order.Uint32(status[threadIDAt:])), status[registersAt:])
	if !ok {
		return
	}
	// Every writer puts the thread that got the signal first, and the kernel repeats the
	// signal in the others. SIGSTOP is only how a debugger took hold of the process.
	if signal := int(order.Uint16(status[signalAt:])); len(t.Threads) == 0 && signal != sigSTOP {
		t.Signal.Number = signal
	}
	t.Threads = append(t.Threads, thread)
}

// readSignal takes the details of the signal from the siginfo_t that follows the first thread.
func (t *Target) readSignal(info []byte) {
	if s := t.DecodeSignal(info); len(t.Threads) == 1 && s.Number != 0 && s.Number == t.Signal.Number {
		t.Signal = s
	}
}

// readProcess reads a struct elf_prpsinfo. It counts from the end, since the
// user and group IDs near the start have 16 bits on some processors.
func (t *Target) readProcess(info []byte) {
	const idsSize, nameSize, commandSize = 16, 16, 80
	commandAt := len(info) - commandSize
	processIDAt := commandAt - nameSize - idsSize
	if processIDAt < 0 {
		return
	}
	t.PID = int(t.Processor.Order.Uint32(info[processIDAt:]))
	name, _, _ := bytes.Cut(info[commandAt-nameSize:commandAt], []byte{0})
	t.shortName = string(name)
	command, _, _ := bytes.Cut(info[commandAt:], []byte{0})
	t.Command = strings.TrimSpace(string(command))
}

// decodeFiles reads a count, the unit of offsets, three words for each mapping, and then all their paths.
func (t *Target) decodeFiles(data []byte) []mapping {
	r, word := t.reader(data), t.Processor.WordSize
	count, unit := r.Uint(word), r.Uint(word)
	if count > uint64(r.Len()/(3*word)) {
		return nil
	}
	mappings := make([]mapping, count)
	for i := range mappings {
		mappings[i] = mapping{start: r.Uint(word), end: r.Uint(word), offset: r.Uint(word) * unit}
	}
	for i := range mappings {
		mappings[i].path = strings.Clone(r.CString())
	}
	slices.SortStableFunc(mappings, func(a, b mapping) int { return cmp.Compare(a.start, b.start) })
	return mappings
}

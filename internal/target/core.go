package target

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/mapfile"
)

// The notes of a core.
const (
	noteStatus      = 1
	noteProcess     = 3
	noteAuxv        = 6
	notePointerAuth = 0x406
	noteFiles       = 0x46494c45
	noteSignal      = 0x53494749
)

// core is the memory in a core file.
type core struct {
	file  *mapfile.File
	loads []segment // by address
}

func (t *Target) openCore(path string) error {
	t.Name = path
	file, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	if IsCompressed(file.Data) {
		defer file.Close()
		inflated, err := inflateCore(file.Data)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return t.parseCore(inflated)
	}
	return t.parseCore(file)
}

// parseCore takes over the file, even if it fails.
func (t *Target) parseCore(file *mapfile.File) error {
	c := &core{file: file}
	t.source = c
	l, err := parseCoreLayout(file.Data)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	if err := t.setMachine(l.machine); err != nil {
		return err
	}
	t.Truncated = l.fileSize() > uint64(len(file.Data))
	for s := range l.all(elf.PT_LOAD) {
		c.loads = append(c.loads, *s)
	}
	slices.SortStableFunc(c.loads, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	if s := l.first(elf.PT_NOTE); s != nil {
		t.notesCut = uint64(len(c.contents(s))) < s.fileSize
		for n := range notes(c.contents(s), 4) {
			t.readNote(n)
		}
	}
	if t.Truncated && t.auxv == nil {
		t.auxv = t.recoverAuxv(c)
	}
	switch {
	case len(t.Threads) > 0, t.Truncated && t.auxv != nil:
		return nil
	case t.Truncated:
		return fmt.Errorf("%s: the core is truncated, at %d of %d bytes, and its list of threads is lost", t.Name, len(file.Data), l.fileSize())
	}
	return fmt.Errorf("%s: the core has no threads (it is damaged, or not from Linux)", t.Name)
}

func parseCoreLayout(data []byte) (*layout, error) {
	l, err := parseLayout(data)
	if l != nil && l.kind != elf.ET_CORE {
		return nil, errors.New("not a core file (a program goes after -e)")
	}
	return l, err
}

func (t *Target) readNote(n note) {
	const processID, processCommand, commandSize = 24, 56, 80
	switch {
	case n.owner == "LINUX" && n.kind == notePointerAuth && len(n.data) >= 16:
		t.authenticationBits = binary.LittleEndian.Uint64(n.data[8:])
	case n.owner != "CORE":
	case n.kind == noteStatus:
		t.readStatus(n.data)
	case n.kind == noteSignal && len(t.Threads) == 1:
		t.readSignal(n.data)
	case n.kind == noteProcess && len(n.data) >= processCommand+commandSize:
		t.PID = int(binary.LittleEndian.Uint32(n.data[processID:]))
		t.Command = strings.TrimSpace(cString(n.data[processCommand:][:commandSize]))
	case n.kind == noteAuxv:
		t.auxv = decodeAuxv(n.data)
	case n.kind == noteFiles:
		t.mappings = decodeFiles(n.data)
	}
}

// readStatus takes the signal from the first thread alone: every writer puts the
// one that got it first, and the kernel repeats it in the others.
func (t *Target) readStatus(status []byte) {
	const signal, threadID, registers = 12, 32, 112
	if len(status) < registers {
		return
	}
	thread, ok := decodeThread(t.Machine, int(binary.LittleEndian.Uint32(status[threadID:])), status[registers:])
	if !ok {
		return
	}
	// SIGSTOP is only how a debugger took hold of the process.
	if number := int(binary.LittleEndian.Uint16(status[signal:])); len(t.Threads) == 0 && number != sigSTOP {
		t.Signal.Number = number
	}
	t.Threads = append(t.Threads, thread)
}

func (t *Target) readSignal(info []byte) {
	const sentByKernel = 0x80 // with no address; codes from there down to 1 are faults
	r := binio.Reader{Data: info}
	number, _, code, _, address := int(r.Uint32()), r.Uint32(), r.Uint32(), r.Uint32(), r.Uint64()
	isFault := number == sigILL || number == sigBUS || number == sigFPE || number == sigSEGV
	if r.Err == nil && number == t.Signal.Number && isFault && code > 0 && code < sentByKernel {
		t.Signal.Address, t.Signal.HasAddress = address, true
	}
}

func decodeFiles(data []byte) []mapping {
	const entrySize = 24
	r := binio.Reader{Data: data}
	count, unit := r.Uint64(), r.Uint64()
	if count > uint64(r.Len())/entrySize {
		return nil
	}
	mappings := make([]mapping, count)
	for i := range mappings {
		mappings[i] = mapping{start: r.Uint64(), end: r.Uint64(), offset: r.Uint64() * unit}
	}
	for i := range mappings {
		mappings[i].path = strings.Clone(r.CString())
	}
	slices.SortStableFunc(mappings, func(a, b mapping) int { return cmp.Compare(a.start, b.start) })
	return mappings
}

func cString(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}

// contents returns what the file still holds of a segment.
func (c *core) contents(s *segment) []byte {
	size := uint64(len(c.file.Data))
	return c.file.Data[min(s.offset, size):min(s.offset+s.fileSize, size)]
}

func (c *core) loadAt(address uint64) *segment {
	i := sort.Search(len(c.loads), func(i int) bool { return c.loads[i].address > address })
	if i == 0 || address-c.loads[i-1].address >= c.loads[i-1].memorySize {
		return nil
	}
	return &c.loads[i-1]
}

func (c *core) read(b []byte, address uint64) int {
	s := c.loadAt(address)
	if s == nil {
		return 0
	}
	contents := c.contents(s)
	return copy(b, contents[min(address-s.address, uint64(len(contents))):])
}

func (c *core) absence(address uint64) error {
	switch s := c.loadAt(address); {
	case s == nil:
		return ErrNotMapped
	case address-s.address < s.fileSize:
		return ErrTruncated
	}
	return ErrNotDumped
}

func (c *core) executable(address uint64) bool {
	s := c.loadAt(address)
	return s != nil && s.flags&elf.PF_X != 0
}

func (c *core) resume() {}

func (c *core) close() { c.file.Close() }

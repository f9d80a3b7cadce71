package target

import (
	"errors"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/target/remote"
)

// remoteBlock is how much is read at once of ordinary memory.
const remoteBlock = 512

// remoteMemory is a board's memory behind a GDB server. Reading a device's register may change it, so what is not known
// to be ordinary memory is read just as it is asked for, and only once.
type remoteMemory struct {
	*remote.Client
	ordinary []span
	cache    map[span][]byte // nil for what the server refused
}

type span struct{ start, end uint64 }

func newRemoteMemory(client *remote.Client, sections []*elffile.Section, isCortexM bool) *remoteMemory {
	m := &remoteMemory{Client: client, cache: map[span][]byte{}}
	if isCortexM {
		m.ordinary = []span{{0x2000_0000, 0x4000_0000}} // the architecture's SRAM, where a heap may lie beyond all sections
	}
	for _, s := range sections {
		// A section without bytes may have been laid over a device.
		isRAM := slices.ContainsFunc([]string{"bss", "stack", "heap", "noinit"}, func(part string) bool { return strings.Contains(s.Name, part) })
		isDevice := isCortexM && (s.Address>>29 == 2 || s.Address>>29 >= 5)
		if (s.InFile() || isRAM) && !isDevice {
			m.ordinary = append(m.ordinary, span{s.Address, s.Address + s.Size})
		}
	}
	return m
}

// ordinaryAt returns the index of the ordinary memory around an address, or -1.
func (m *remoteMemory) ordinaryAt(address uint64) int {
	return slices.IndexFunc(m.ordinary, func(s span) bool { return s.start <= address && address < s.end })
}

// MayBeDevice reports whether an address would be read from a live board, and is not known to be ordinary memory.
func (t *Target) MayBeDevice(address uint64) bool {
	m, isBoard := t.source.(*boardMemory)
	if !isBoard || m.remote == nil {
		return false
	}
	n, _ := m.readDumped(make([]byte, 1), address)
	return n == 0 && m.remote.ordinaryAt(address) < 0
}

func (m *remoteMemory) read(b []byte, address uint64) int {
	if i := m.ordinaryAt(address); i >= 0 {
		start := address &^ (remoteBlock - 1)
		block := span{max(start, m.ordinary[i].start), min(start+remoteBlock, m.ordinary[i].end)}
		if data := m.fetch(block); data != nil {
			return copy(b, data[address-block.start:])
		}
		b = b[:min(uint64(len(b)), block.end-address)]
	}
	return copy(b, m.fetch(span{address, address + uint64(len(b))}))
}

func (m *remoteMemory) fetch(s span) []byte {
	data, isCached := m.cache[s]
	if isCached || s.end <= s.start {
		return data
	}
	data = make([]byte, s.end-s.start)
	if err := m.ReadMemory(data, s.start); errors.Is(err, remote.ErrRefused) {
		data = nil
	} else if err != nil {
		return nil
	}
	m.cache[s] = data
	return data
}

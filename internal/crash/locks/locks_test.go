package locks

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/target"
)

func TestCycles(t *testing.T) {
	waits := map[int]*Wait{
		1: {Owner: 9}, 9: {Owner: 3}, 3: {Owner: 5}, 5: {Owner: 9}, // a tail and a cycle
		2: {Owner: 2},
		6: {Owner: 7}, 7: {Owner: 6, IsTimed: true},
		8: {},
	}
	for range 20 { // a map's order varies
		if diff := cmp.Diff([][]int{{2}, {3, 5, 9}}, cycles(waits)); diff != "" {
			t.Fatal(diff)
		}
	}
}

// flat is memory from address 0.
type flat []byte

func (f flat) ReadMemory(b []byte, address uint64) error {
	if address > uint64(len(f)) || copy(b, f[address:]) < len(b) {
		return target.ErrNotMapped
	}
	return nil
}

func FuzzRecognize(f *testing.F) {
	mutex, _ := binary.Append(nil, binary.LittleEndian, [10]uint32{2, 0, 102, 1})
	f.Add(mutex, uint8(0), uint16(128), uint32(2))
	p := arch.For(elf.EM_X86_64, elffile.Target{WordSize: 8, Order: binio.Little})
	f.Fuzz(func(t *testing.T, data []byte, address uint8, operation uint16, expected uint32) {
		call := target.SystemCall{Number: p.Linux.SystemCalls.Futex, Arguments: [4]uint64{uint64(address), uint64(operation), uint64(expected)}}
		waiting, _ := futexOf(call, p)
		waiting.memory = memory{flat(data), p, waiting.address}
		if w := waiting.recognize(); w != nil && (w.recorded < 0 || w.recorded > mostTID) {
			t.Errorf("the owner is %d", w.recorded)
		}
	})
}

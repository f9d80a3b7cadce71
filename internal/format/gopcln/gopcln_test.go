package gopcln

import (
	"debug/gosym"
	"encoding/binary"
	"os"
	"testing"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func TestOwnTableAgreesWithGosym(t *testing.T) {
	path, _ := os.Executable()
	f, err := elffile.Open(path)
	if err != nil {
		t.Skip(err)
	}
	defer f.Close()
	table, err := Read(f, func(uint64) uint64 { return 0 })
	if err != nil {
		t.Fatal(err)
	}
	peer, err := gosym.NewTable(nil, gosym.NewLineTable(f.Raw(ownSection(f)), table.text))
	if err != nil {
		t.Fatal(err)
	}
	inlined := 0
	start, end := table.Text()
	for address := start; address < end; address += 61 {
		got, err := table.Locations(address)
		file, line, function := peer.PCToLine(address)
		if err != nil || (len(got) == 0) != (line < 0) {
			t.Fatalf("%#x: got %v, %v; want %s:%d", address, got, err, file, line)
		}
		if len(got) > 0 && (got[0].File != file || int(got[0].Line) != line || got[len(got)-1].Name != function.Name) {
			t.Fatalf("%#x: got %v, want %s at %s:%d", address, got, function.Name, file, line)
		}
		inlined += max(len(got)-1, 0)
	}
	if inlined == 0 {
		t.Error("no call is inlined")
	}
}

// tinyTable has f, of 16 bytes, with a frame of 8 and g inlined into its second half. Its last 16 bytes are the inline tree.
func tinyTable() (data []byte) {
	for _, part := range []any{
		uint32(magic120), []byte{0, 0, 1, 8}, []uint64{1, 1, 0, 72, 76, 80, 84, 104},
		[]byte("f\x00g\x00"), uint32(0), []byte("a.g\x00"),
		[]byte{0, 18, 16, 0, 2, 16, 0, 12, 8, 6, 8, 0, 0, 8, 2, 8, 0, 0, 0, 0},
		[]uint32{0, 12, 16},
		[]uint32{0, 0, 0, 0, 1, 4, 7, 3, 0, 0, 4 << 24, 0, 0, 12, absent, absent, absent, 0},
		[]uint32{0, 2, 1, 0},
	} {
		data, _ = binary.Append(data, binary.LittleEndian, part)
	}
	return data
}

func parseTiny(data []byte) (*Table, error) {
	table, err := parse(data, binio.Little)
	if err == nil {
		table.trees = data[len(data)-16:]
	}
	return table, err
}

func TestTinyTable(t *testing.T) {
	table, err := parseTiny(tinyTable())
	if err != nil {
		t.Fatal(err)
	}
	got, _ := table.Locations(9)
	size, _ := table.Function(0).FrameSize(9)
	if len(got) != 2 || got[0] != (Location{"g", "a.g", 8}) || got[1] != (Location{"f", "a.g", 5}) || size != 8 {
		t.Errorf("got %v, in a frame of %d", got, size)
	}
}

func FuzzTable(f *testing.F) {
	f.Add(tinyTable())
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := parseTiny(data)
		if err != nil {
			return
		}
		table.hasSoundTrees()
		for i := range min(table.Len(), 16) {
			function := table.Function(i)
			function.FrameSize(function.Entry)
			_, _ = table.Locations(function.End() - 1)
			if function.End() < function.Entry {
				t.Errorf("%q ends before it starts", function.Name())
			}
		}
	})
}

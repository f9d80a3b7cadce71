package target

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

func encode(values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, binary.LittleEndian, v)
	}
	return data
}

const headerSize, segmentHeaderSize = 64, 56

// image lays out an ELF file with the contents of each segment after the headers.
func image(kind elf.Type, segments []elf.Prog64, contents ...[]byte) []byte {
	h := elf.Header64{Type: uint16(kind), Machine: uint16(elf.EM_X86_64), Phoff: headerSize, Phentsize: segmentHeaderSize, Phnum: uint16(len(segments))}
	copy(h.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	offset := uint64(headerSize + segmentHeaderSize*len(segments))
	for i, c := range contents {
		segments[i].Off, segments[i].Filesz = offset, uint64(len(c))
		offset += uint64(len(c))
	}
	return append(encode(h, segments), slices.Concat(contents...)...)
}

func coreNote(kind uint32, data []byte) []byte {
	w := binio.Writer{Data: encode(uint32(5), uint32(len(data)), kind, []byte("CORE\x00\x00\x00\x00"), data)}
	w.Align(4)
	return w.Data
}

// smallCore has one thread, the first page of a program at 0x10000, a page left out at 0x20000, and two words at 0x30000.
func smallCore(listsFiles bool) []byte {
	const load = uint32(elf.PT_LOAD)
	status := make([]byte, 336)
	status[12], status[32], status[112+8*16] = SIGSEGV, 77, 0x42
	notes := slices.Concat(coreNote(noteStatus, status), coreNote(noteAuxv, encode([]uint64{auxEntry, 0x10010, auxProgramHeaders, 0x10040, 0, 0})))
	if listsFiles {
		notes = append(notes, coreNote(noteFiles, encode([]uint64{1, pageSize, 0x10000, 0x11000, 0}, []byte("/no/such/app\x00")))...)
	}
	program := image(elf.ET_DYN, []elf.Prog64{{Type: load, Filesz: 0x800, Memsz: 0x800}, {Type: uint32(elf.PT_DYNAMIC), Vaddr: 0x20000, Memsz: 16}})
	return image(elf.ET_CORE, []elf.Prog64{
		{Type: uint32(elf.PT_NOTE)},
		{Type: load, Vaddr: 0x10000, Memsz: pageSize},
		{Type: load, Vaddr: 0x20000, Memsz: pageSize},
		{Type: load, Vaddr: 0x30000, Memsz: 16},
	}, notes, program, nil, encode([]uint64{uint64(elf.DT_DEBUG), 0x30000}))
}

// openBytes confines the paths in a core to an empty folder.
func openBytes(data []byte, emptyDir string) (*Target, error) {
	t := &Target{Name: "core", finder: &finder{sysroot: emptyDir}}
	err := t.parseCore(&mapfile.File{Data: data})
	if err == nil {
		t.findModules()
	}
	return t, err
}

func TestMemorySaysWhyItIsMissing(t *testing.T) {
	for _, listsFiles := range []bool{true, false} {
		data := smallCore(listsFiles)
		core, err := openBytes(data[:len(data)-8], t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if !core.Truncated || core.Threads[0].TID != 77 || core.Threads[0].PC != 0x42 || core.Program == nil || core.Program.Bias != 0x10000 {
			t.Errorf("read %+v", core)
		}
		for address, want := range map[uint64]error{0x30000: nil, 0x30004: ErrTruncated, 0x20000: ErrNotDumped, 0x10400: ErrNotDumped, 0x40000: ErrNotMapped} {
			if _, err := ReadWord(core, core.Processor, address); !errors.Is(err, want) {
				t.Errorf("%#x: got %v, want %v", address, err, want)
			}
		}
	}
}

func TestMoreSegmentsThanTheHeaderCanCount(t *testing.T) {
	data := smallCore(true)
	binary.LittleEndian.PutUint16(data[56:], 0xffff)
	if h, err := parseCoreHeaders(data); err != nil || len(h.Segments) != 4 {
		t.Errorf("got %+v, %v", h, err)
	}
}

func TestWhatFollowsACompressedCoreIsNotInflated(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	file, err := inflateCore(encoder.EncodeAll(append(smallCore(true), make([]byte, 3*chunkSize)...), nil))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if len(file.Data) > chunkSize {
		t.Errorf("inflated %d bytes", len(file.Data))
	}
}

func FuzzCore(f *testing.F) {
	f.Add(smallCore(true))
	f.Add(smallCore(false))
	emptyDir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		core, err := openBytes(data, emptyDir)
		if err != nil {
			return
		}
		defer core.Close()
		if len(core.Threads) == 0 && !core.Truncated { // a truncated one still has variables
			t.Error("a whole core with no threads was accepted")
		}
		for _, m := range core.Modules {
			_ = core.ReadMemory(make([]byte, 2*pageSize), m.Start)
			core.IsCode(m.End - 1)
		}
	})
}

func TestKernelsMaskReplacesTheUsualOne(t *testing.T) {
	const signed, beyond48Bits = 0x0075_0000_1234_5678, 0x0005_0000_1234_5678
	var process Target
	process.setProcessor(arch.For(elf.EM_AARCH64, elffile.Target{WordSize: 8, Order: binio.Little}))
	process.readPointerAuth(nil) // as when the kernel refuses to give it
	if got := process.StripSignature(signed); got != 0x1234_5678 {
		t.Errorf("the usual mask leaves %#x", got)
	}
	process.readPointerAuth(encode([]uint64{0, 0x0070 << 48}))
	if got := process.StripSignature(signed); got != beyond48Bits {
		t.Errorf("the mask for addresses of 52 bits leaves %#x", got)
	}
}

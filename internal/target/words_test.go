package target

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

func bigEndian(values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, binary.BigEndian, v)
	}
	return data
}

// image32 is image for 32-bit big-endian PowerPC.
func image32(kind elf.Type, segments []elf.Prog32, contents ...[]byte) []byte {
	const headerSize, segmentHeaderSize = 52, 32
	h := elf.Header32{Type: uint16(kind), Machine: uint16(elf.EM_PPC), Phoff: headerSize, Phentsize: segmentHeaderSize, Phnum: uint16(len(segments))}
	copy(h.Ident[:], elf.ELFMAG+"\x01\x02\x01")
	offset := uint32(headerSize + segmentHeaderSize*len(segments))
	for i, c := range contents {
		segments[i].Off, segments[i].Filesz = offset, uint32(len(c))
		offset += uint32(len(c))
	}
	return append(bigEndian(h, segments), slices.Concat(contents...)...)
}

func note32(kind uint32, fields ...any) []byte {
	data := bigEndian(fields...)
	w := binio.Writer{Data: bigEndian(uint32(5), uint32(len(data)), kind, []byte("CORE\x00\x00\x00\x00"), data)}
	w.Align(4)
	return w.Data
}

// core32 has a program at 0x10000, whose dynamic section at 0x20000 leads to a library at 0x40000.
func core32(listsFiles bool) []byte {
	const load = uint32(elf.PT_LOAD)
	var command [80]byte
	copy(command[:], "app -v ")
	notes := slices.Concat(
		note32(noteStatus, [12]byte{}, uint16(SIGSEGV), [10]byte{}, uint32(77), [44]byte{}, []uint32{0xa0, 0x7ff0, 0xffff, 0x10042}),
		note32(noteProcess, [16]byte{}, uint32(76), [28]byte{}, command),
		note32(noteSignal, []uint32{SIGSEGV, 0, 1, 0xdead0010}),
		note32(noteAuxv, []uint32{auxEntry, 0x10010, auxProgramHeaders, 0x10034, 0, 0}),
	)
	if listsFiles {
		notes = append(notes, note32(noteFiles, []uint32{2, pageSize, 0x10000, 0x11000, 0, 0x40000, 0x41000, 0}, []byte("/app\x00/libx.so\x00"))...)
	}
	code := elf.Prog32{Type: load, Filesz: 0x800, Memsz: 0x800}
	program := image32(elf.ET_DYN, []elf.Prog32{code, {Type: uint32(elf.PT_DYNAMIC), Vaddr: 0x10000, Memsz: 16}})
	data := bigEndian(
		[]uint32{uint32(elf.DT_NEEDED), 1, uint32(elf.DT_DEBUG), 0x20010},
		[]uint32{1, 0x20018},                   // r_debug
		[]uint32{0x40000, 0x20028, 0x40400, 0}, // link_map
		[]byte("/libx.so\x00"),
	)
	return image32(elf.ET_CORE, []elf.Prog32{
		{Type: uint32(elf.PT_NOTE)},
		{Type: load, Vaddr: 0x10000, Memsz: pageSize},
		{Type: load, Vaddr: 0x20000, Memsz: pageSize},
		{Type: load, Vaddr: 0x40000, Memsz: pageSize},
	}, notes, program, data, image32(elf.ET_DYN, []elf.Prog32{code}))
}

// A description of the processor is all that a 32-bit big-endian core lacks.
func TestCoreOfAnotherWordSizeAndByteOrder(t *testing.T) {
	processor := arch.For(elf.EM_PPC, elffile.Target{WordSize: 4, Order: binio.Big})
	processor.Linux = &arch.Linux{SP: 1, PC: 108, Thread: arch.RegisterLayout{Words: []uint32{0, 1, arch.NoRegister, 108}}}
	want := Thread{TID: 77, PC: 0x10042}
	want.Registers.Set(0, 0xa0)
	want.Registers.Set(1, 0x7ff0)

	for _, listsFiles := range []bool{true, false} {
		c := &core{file: &mapfile.File{Data: core32(listsFiles)}}
		headers, err := parseCoreHeaders(c.file.Data)
		if err != nil {
			t.Fatal(err)
		}
		got := &Target{source: c, finder: &finder{sysroot: t.TempDir()}}
		got.setProcessor(processor)
		if err := got.readSegments(c, headers); err != nil {
			t.Fatal(err)
		}
		got.findModules()

		if !slices.Equal(got.Threads, []Thread{want}) {
			t.Errorf("the threads are %+v", got.Threads)
		}
		if got.PID != 76 || got.Command != "app -v" || got.Signal.String() != "SIGSEGV at address 0xdead0010" {
			t.Errorf("process %d, %q, got %v", got.PID, got.Command, got.Signal)
		}
		if got.Program == nil || got.Program.Bias != 0x10000 {
			t.Errorf("the program is %+v", got.Program)
		}
		if library := got.ModuleAt(0x40010); library == nil || library.Name != "libx.so" {
			t.Errorf("the library is %+v", library)
		}
		if word, err := ReadWord(got, processor, 0x2000c); word != 0x20010 || err != nil {
			t.Errorf("read %#x, %v", word, err)
		}
	}
}

//go:build linux

package test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zlib"

	"github.com/innards-dev/innards/internal/testkit"
)

var (
	traceCommands = []string{"info bad", "trace replay bad", "trace report --stack bad", "trace export -o out.html bad", "stack --trace bad app"}
	coreCommands  = []string{"info bad", "backtrace -e app bad", "print -e app bad origin"}
)

// packed lays out fixed-size numbers and byte slices, little-endian.
func packed(fields ...any) (data []byte) {
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field)
	}
	return data
}

// putSection adds a section to app, or replaces its contents.
func (s shell) putSection(name string, data []byte) {
	s.Write("section", string(data))
	s.Do("objcopy -R " + name + " app")
	s.Do("objcopy --add-section " + name + "=section app")
}

// patchSection overwrites fields of app's section: at an offset in its header, or else in its contents.
func (s shell) patchSection(name string, inHeader bool, at uint64, fields ...any) {
	data := s.Read("app")
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		s.t.Fatal(err)
	}
	start := f.Section(name).Offset
	if inHeader {
		start = binary.LittleEndian.Uint64(data[40:]) + 64*uint64(slices.Index(f.Sections, f.Section(name)))
	}
	copy(data[start+at:], packed(fields...))
	s.Write("app", string(data))
}

func onProgram(name, command, refusal string, change func(s shell)) hostileInput {
	return hostileInput{name, change, command, refusal, programCommands}
}

func inFile(name, command, refusal string, contents func(s shell) []byte, commands ...string) hostileInput {
	return hostileInput{name, func(s shell) { s.Write("bad", string(contents(s))) }, command, refusal, commands}
}

const bombSize = 3 << 30

// zlibBomb repeats one flushed piece of zeros. No reader should get as far as the checksum, so there is none.
var zlibBomb = sync.OnceValue(func() []byte {
	var stream bytes.Buffer
	writer, zeros, start := zlib.NewWriter(&stream), make([]byte, 4<<20), 0
	for range 2 {
		start = stream.Len()
		_, _ = writer.Write(zeros)
		_ = writer.Flush()
	}
	return append(stream.Bytes(), bytes.Repeat(stream.Bytes()[start:], bombSize/len(zeros)-2)...)
})

// zstdBomb is a frame of no declared size: a prefix, and then runs of zeros.
func zstdBomb(prefix []byte) []byte {
	const magic, window, run, isRun, isLast = uint32(0xfd2fb528), byte(7 << 3), 128 << 10, 2, 1
	block := func(header int) []byte { return packed(uint32(header))[:3] }
	return packed(magic, byte(0), window, block(len(prefix)<<3), prefix, bytes.Repeat(append(block(run<<3|isRun), 0), bombSize/run), block(isLast))
}

// xzBomb repeats the one block of a stream of 16 MiB.
func xzBomb(stream []byte) []byte {
	const frame, blocks = 12, bombSize >> 24
	footer := stream[len(stream)-frame:]
	indexStart := len(stream) - frame - 4*int(binary.LittleEndian.Uint32(footer[4:])+1)
	stored, _ := binary.Uvarint(stream[indexStart+2:])
	index := packed(byte(0), binary.AppendUvarint(nil, blocks), bytes.Repeat(binary.AppendUvarint(binary.AppendUvarint(nil, stored), 1<<24), blocks))
	index = append(index, make([]byte, -len(index)&3)...)
	tail := packed(uint32(len(index)/4), footer[8:10])
	return packed(stream[:frame], bytes.Repeat(stream[frame:indexStart], blocks), index, crc32.ChecksumIEEE(index), crc32.ChecksumIEEE(tail), tail, footer[10:])
}

func bombs() []hostileInput {
	compressed := func(section string, kind elf.CompressionType, size uint64, stream func() []byte) func(shell) {
		return func(s shell) {
			s.putSection(section, packed(elf.Chdr64{Type: uint32(kind), Size: size, Addralign: 1}, stream()))
			s.patchSection(section, true, 8, uint64(elf.SHF_COMPRESSED))
		}
	}
	zstd := func() []byte { return zstdBomb(nil) }
	const convert, limit = "ctf convert -o out app", "above the limit"
	return []hostileInput{
		onProgram("zlib bomb", convert, limit, compressed(".debug_info", elf.COMPRESS_ZLIB, bombSize, zlibBomb)),
		onProgram("zstd bomb", convert, limit, compressed(".debug_info", elf.COMPRESS_ZSTD, bombSize, zstd)),
		onProgram("zlib bomb that claims little", convert, "damaged", compressed(".debug_info", elf.COMPRESS_ZLIB, 100, zlibBomb)),
		onProgram("zstd bomb that claims little", convert, "damaged", compressed(".debug_info", elf.COMPRESS_ZSTD, 100, zstd)),
		onProgram("GSYM bomb", "addr2line -e app MAIN", "warning: .*"+limit, func(s shell) {
			s.Do("strip -g app")
			compressed(".gsym", elf.COMPRESS_ZSTD, bombSize, zstd)(s)
		}),
		onProgram("CTF bomb", "ctf dump app", limit, func(s shell) {
			s.putSection(".SUNW_ctf", packed(uint16(0xcff1), []byte{3, 1}, [7]uint32{}, uint32(bombSize), zlibBomb()))
		}),
		onProgram("GNU CTF bomb", "ctf dump app", limit, func(s shell) {
			s.putSection(".ctf", packed(uint16(0xdff2), []byte{4, 3}, [11]uint32{}, uint32(bombSize), zlibBomb()))
		}),
		{"MiniDebugInfo bomb", func(s shell) {
			testkit.Tool(s.t, "xz")
			s.Do("strip app")
			s.putSection(".gnu_debugdata", xzBomb([]byte(s.sh("head -c 16M /dev/zero | xz -0"))))
		}, "addr2line -e app MAIN", "warning: .*" + limit, programCommands},
		inFile("core bomb", "backtrace bad", "would decompress to .*ulimit -v", func(s shell) []byte {
			head := s.Read("core")[:4096]
			copy(head[binary.LittleEndian.Uint64(head[32:])+32:], packed(uint64(bombSize))) // the size of the notes
			return zstdBomb(head)
		}, coreCommands...),
	}
}

// ctfWith is version 3 with the given type records, and the name "t" at offset 1.
func ctfWith(types ...any) []byte {
	records := packed(types...)
	return packed(uint16(0xcff1), []byte{3, 0}, [6]uint32{}, uint32(len(records)), uint32(4), records, []byte("\x00t\x00\x00"))
}

func ctfRecord(kind, count, sizeOrType uint32) [3]uint32 {
	return [3]uint32{1, kind<<26 | 1<<25 | count, sizeOrType}
}

const ctfPointer, ctfStruct, ctfTypedef = 3, 6, 10

func traceWith(records []byte) []byte {
	block := packed(uint32(len(records)), byte(1), records)
	return packed([]byte("\x89INNARDS-TRACE\r\n"), uint32(1), []byte{0xb1, 0x0c, 0x1a, 0xe7}, crc32.ChecksumIEEE(block), block)
}

func absurdCounts() []hostileInput {
	const convert = "ctf convert -o out app"
	return []hostileInput{
		{"sections", func(s shell) {
			s.patchSection("", true, 32, uint64(1<<40))
			data := s.Read("app")
			data[60], data[61] = 0, 0 // the count is then in the first section's size
			s.Write("app", string(data))
		}, convert, "section", programCommands},
		onProgram("symbols", convert, "symtab|section", func(s shell) { s.patchSection(".symtab", true, 32, uint64(24<<50)) }),
		onProgram("length of a unit", convert, "debug_info", func(s shell) { s.patchSection(".debug_info", false, 0, ^uint32(0), uint64(1<<60)) }),
		onProgram("folders of a line table", "embed -o out app", "debug_line", func(s shell) {
			s.patchSection(".debug_line", false, 33, binary.AppendUvarint(nil, 1<<50))
		}),
		onProgram("length of a frame entry", "stack app", "warning: .*eh_frame", func(s shell) { s.patchSection(".eh_frame", false, 0, ^uint32(0), uint64(1<<60)) }),
		onProgram("members", "ctf dump app", "ends too early", func(s shell) { s.putSection(".SUNW_ctf", ctfWith(ctfRecord(ctfStruct, 1<<24-1, 8))) }),
		onProgram("functions of GSYM", "addr2line -e app MAIN", "warning: .*gsym", func(s shell) {
			s.innards("embed --strip --gsym-out plain app")
			s.putSection(".gsym", s.Read("plain"))
			s.patchSection(".gsym", false, 16, ^uint32(0))
		}),
		onProgram("elements", "print core origin", "not known", withDWARF(`type: .byte ARRAY; .long int; .byte SUBRANGE; .quad 1 << 31; .byte 0`)),
		{"elements in an expression", func(shell) {}, "print core *&origin@4000000000", "", nil},
		inFile("files of a core", "backtrace bad", "", func(s shell) []byte {
			core := s.Read("core")
			copy(core[bytes.Index(core, []byte("ELIFCORE\x00"))+12:], packed(uint64(1<<59)))
			return core
		}, coreCommands...),
		inFile("numbers of a trace's record", "trace report bad", "ends too early", func(shell) []byte {
			return traceWith(packed(byte(2), binary.AppendUvarint(nil, 1<<50), byte(0)))
		}, traceCommands...),
		inFile("ID in a trace", "trace report bad", "impossible ID", func(shell) []byte {
			return traceWith(packed([]byte{2, 3, 3}, binary.AppendUvarint(nil, 1<<31-1), make([]byte, 5)))
		}, traceCommands...),
	}
}

// withDWARF gives app one unit, in which origin has the type at the label "type". Entries may follow inside main.
func withDWARF(types string, inMain ...string) func(shell) {
	return func(s shell) {
		origin, _ := s.addressOf("app", "origin")
		main, size := s.addressOf("app", "main")
		s.Write("dwarf.s", fmt.Sprintf(`
			.macro abbreviation name, code, tag, children, attributes:vararg
				\name = \code; .byte \code, \tag, \children, \attributes, 0, 0
			.endm
			.section .abbreviations
			abbreviation UNIT, 1, 0x11, 1, 0x13, 0x0b, 0x03, 0x08, 0x11, 0x01, 0x12, 0x07
			abbreviation BASE, 2, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b
			abbreviation VARIABLE, 3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x3f, 0x19, 0x02, 0x18
			abbreviation TYPEDEF, 4, 0x16, 0, 0x03, 0x08, 0x49, 0x13
			abbreviation POINTER, 5, 0x0f, 0, 0x49, 0x13
			abbreviation CONST, 6, 0x26, 0, 0x49, 0x13
			abbreviation ARRAY, 7, 0x01, 1, 0x49, 0x13
			abbreviation SUBRANGE, 8, 0x21, 0, 0x37, 0x07
			abbreviation STRUCT, 9, 0x13, 1, 0x0b, 0x0b
			abbreviation MEMBER, 10, 0x0d, 0, 0x03, 0x08, 0x49, 0x13, 0x38, 0x0b
			abbreviation FUNCTION, 11, 0x2e, 1, 0x03, 0x08, 0x11, 0x01, 0x12, 0x07
			abbreviation INLINED, 12, 0x1d, 1, 0x31, 0x13, 0x11, 0x01, 0x12, 0x07
			abbreviation PROTOTYPE, 13, 0x15, 1, 0x49, 0x13
			abbreviation PARAMETER, 14, 0x05, 0, 0x49, 0x13
			.byte 0
			.macro code; .quad %d, %d; .endm
			.section .entries
			.long end - . - 4; .short 4; .long 0; .byte 8
			.byte UNIT, 12; .asciz "app.c"; code
			int: .byte BASE; .asciz "int"; .byte 4, 5
			.byte VARIABLE; .asciz "origin"; .long type; .byte 9, 3; .quad %d
			%s
			main: .byte FUNCTION; .asciz "main"; code
			%s
			.byte 0, 0
			end:`, main, size, origin, types, strings.Join(inMain, "\n")))
		s.Do("as dwarf.s -o dwarf.o")
		s.Do("ld -e 0 dwarf.o -o dwarf") // resolves the labels
		s.Do("strip -g app")
		s.putSection(".debug_abbrev", s.sectionOf("dwarf", ".abbreviations"))
		s.putSection(".debug_info", s.sectionOf("dwarf", ".entries"))
	}
}

func cycles() []hostileInput {
	const convert, itself = "ctf convert -o out app", "itself|cycle"
	return []hostileInput{
		onProgram("typedef of itself", convert, itself, withDWARF(`type: .byte TYPEDEF; .asciz "t"; .long type`)),
		onProgram("const of itself", convert, itself, withDWARF(`type: .byte CONST; .long type`)),
		onProgram("pointer to itself", convert, itself, withDWARF(`type: .byte POINTER; .long type`)),
		onProgram("array of itself", convert, itself, withDWARF(`type: .byte ARRAY; .long type; .byte SUBRANGE; .quad 2; .byte 0`)),
		onProgram("struct in itself", convert, itself, withDWARF(`type: .byte STRUCT, 4, MEMBER; .asciz "m"; .long type; .byte 0, 0`)),
		onProgram("function that takes itself", convert, itself, withDWARF(`type: .byte PROTOTYPE; .long int; .byte PARAMETER; .long type; .byte 0`)),
		onProgram("inlined from itself", "addr2line -fi -e app MAIN", "", withDWARF(`type = int`, `self: .byte INLINED; .long self; code; .byte 0`)),
		onProgram("CTF typedef of itself", "types app", itself, func(s shell) { s.putSection(".SUNW_ctf", ctfWith(ctfRecord(ctfTypedef, 0, 1))) }),
		onProgram("CTF struct in itself", "types app", itself, func(s shell) {
			s.putSection(".SUNW_ctf", ctfWith(ctfRecord(ctfStruct, 1, 4), [3]uint32{1, 1, 0}))
		}),
		inFile("list that names itself", "ctf merge -o copy @bad", "deep|itself", func(shell) []byte { return []byte("@bad") }, "stack @bad"),
	}
}

func deepNesting() []hostileInput {
	const levels = 50000
	repeated := func(entries string) string { return fmt.Sprintf(".rept %d; %s; .endr\n", levels, entries) }
	chain := func(link string) func(shell) {
		return withDWARF("type:" + repeated(link+"; 1:") + `.byte TYPEDEF; .asciz "t"; .long int`)
	}
	text := func(start, opening string) func(shell) []byte {
		return func(shell) []byte { return []byte(start + strings.Repeat(opening, 30*levels)) }
	}
	const convert = "ctf convert -o out app"
	return []hostileInput{
		onProgram("pointers", convert, "", chain(".byte POINTER; .long 1f")),
		onProgram("typedefs", convert, "more than 1000", chain(`.byte TYPEDEF; .asciz "t"; .long 1f`)),
		onProgram("arrays", convert, "more than 1000", chain(".byte ARRAY; .long 1f; .byte SUBRANGE; .quad 1; .byte 0")),
		onProgram("structs", convert, "", chain(`.byte STRUCT, 4, MEMBER; .asciz "m"; .long 1f; .byte 0, 0`)),
		// Each level doubles the length of the declaration.
		onProgram("prototypes", convert, "", chain(".byte POINTER; .long . + 4; .byte PROTOTYPE; .long 1f; .byte PARAMETER; .long 1f; .byte 0")),
		onProgram("inlined calls", "addr2line -fi -e app MAIN", "", withDWARF("type = int", repeated(".byte INLINED; .long main; code"), repeated(".byte 0"))),
		onProgram("CTF pointers", "ctf dump app", "", func(s shell) {
			var types []any
			for id := range uint32(levels) {
				types = append(types, ctfRecord(ctfPointer, 0, id))
			}
			s.putSection(".SUNW_ctf", ctfWith(types...))
		}),
		onProgram("mangled name", "stack -a app", "", func(s shell) {
			s.Write("names", "main _Z1f"+strings.Repeat("P", 30*levels)+"i\n")
			s.Do("objcopy --redefine-syms names -g app")
		}),
		{"call graph", func(s shell) { s.Write("bad.ci", string(text("", "graph: { ")(s))) }, "stack bad.ci", "bad.ci", nil},
		{"project", func(s shell) { s.Write("bad.gpr", string(text("project Bad is X := ", "(")(s))) }, "stack -P bad.gpr", "bad.gpr", nil},
		inFile("configuration", "stack --config bad app", "bad", text("x = ", "[")),
		inFile("baseline", "stack --baseline bad app", "bad", text(`{"roots":`, "[")),
		inFile("log", "symbolize -e app bad", "", text("./app(", `{"`)),
		{"expression", func(shell) {}, "print core " + strings.Repeat("(", levels), "more than 200", nil},
	}
}

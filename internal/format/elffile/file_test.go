package elffile_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

const source = `
struct point { int x, y; char label[40]; } origin = {1};
static long calls;
__attribute__((weak)) int step(int n) { calls += n; return calls; }
static inline int twice(int n) { return step(n) + step(n + 1); }
int main(void) { int sum = 0; for (int i = 0; i < origin.x; i++) sum += twice(i); return sum; }
`

func compile(t testing.TB, command string) *testkit.Dir {
	t.Helper()
	dir := testkit.NewDir(t)
	dir.Write("a.c", source)
	dir.Do(command + " a.c -o out")
	return dir
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func parse(t testing.TB, data []byte) *elffile.File {
	t.Helper()
	f, err := elffile.Parse("in", data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), "in: ") || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want the file's name and %q", err, cause)
	}
}

// header returns the bytes of a section's entry in the section table.
func header(f *elffile.File, s *elffile.Section) []byte {
	return f.Data[int(f.SectionTable.Offset)+s.Index*f.SectionHeaderSize():][:f.SectionHeaderSize()]
}

func compareWithStandard(t *testing.T, f *elffile.File) {
	t.Helper()
	want := must(elf.NewFile(bytes.NewReader(f.Data)))
	if f.Type != want.Type || f.Machine != want.Machine || len(f.Sections) != len(want.Sections) || len(f.Segments) != len(want.Progs) {
		t.Fatalf("the header differs from %+v", want.FileHeader)
	}
	for i, w := range want.Sections {
		s := f.Sections[i]
		got := elf.SectionHeader{
			Name: s.Name, Type: s.Type, Flags: s.Flags, Addr: s.Address, Offset: s.Offset, Size: s.Size,
			Link: s.Link, Info: s.Info, Addralign: s.Align, Entsize: s.EntrySize, FileSize: s.Size,
		}
		if got != w.SectionHeader {
			t.Fatalf("section %d: got %+v, want %+v", i, got, w.SectionHeader)
		}
	}
	for i, w := range want.Progs {
		s := f.Segments[i]
		got := elf.ProgHeader{Type: s.Type, Flags: s.Flags, Off: s.Offset, Vaddr: s.Address, Paddr: s.LoadAddress, Filesz: s.Size, Memsz: s.MemorySize, Align: s.Align}
		if got != w.ProgHeader {
			t.Errorf("segment %d: got %+v, want %+v", i, got, w.ProgHeader)
		}
	}
	start := f.Data[:max(f.SegmentTable.End(), uint64(f.HeaderSize()))]
	if h := must(elffile.ParseHeaders(start)); h.Entry != want.Entry || !slices.Equal(h.Segments, f.Segments) {
		t.Errorf("the start of the file alone gives %+v, want %+v", h, f.Headers)
	}
	table, symbols := must(f.SymbolTable(f.SectionOfType(elf.SHT_SYMTAB))), must(want.Symbols())
	if table.Len() != len(symbols)+1 {
		t.Fatalf("%d symbols, want %d", table.Len(), len(symbols)+1)
	}
	for i, w := range symbols {
		s := must(table.At(i + 1))
		if s.Name != w.Name || s.Value != w.Value || s.Size != w.Size || s.Info != w.Info ||
			(w.Section != elf.SHN_XINDEX && elf.SectionIndex(uint16(s.Section)) != w.Section) {
			t.Fatalf("got %+v, want %+v", s, w)
		}
	}
}

func TestHeadersAndSymbols(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"gcc", "gcc -c -fcommon", "gcc -shared -fPIC", "powerpc-linux-gnu-gcc -nostdlib -emain", "clang --target=i386-linux-gnu -c", "clang --target=s390x-linux-gnu -c"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			f := must(elffile.Open(compile(t, command).Path("out")))
			defer f.Close()
			compareWithStandard(t, f)
		})
	}
}

func TestManySections(t *testing.T) {
	t.Parallel()
	const count = 66000
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, ".section .s%d,\"a\"\ns%d: .byte 0\n", i, i)
	}
	dir := testkit.NewDir(t)
	dir.Write("a.s", text.String())
	dir.Do("gcc -c a.s")
	f := parse(t, dir.Read("a.o"))
	compareWithStandard(t, f)
	table, found := must(f.SymbolTable(f.SectionOfType(elf.SHT_SYMTAB))), 0
	for i := range table.Len() {
		if s := must(table.At(i)); s.InSection() && f.Sections[s.Section].Name == "."+s.Name {
			found++
		}
	}
	if found != count {
		t.Errorf("%d of %d symbols are in their own section", found, count)
	}
}

func TestCompressedSections(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ compiler, objcopy, method string }{
		{"gcc", "objcopy", "zlib"},
		{"gcc", "objcopy", "zlib-gnu"},
		{"gcc", "llvm-objcopy", "zstd"},
		{"clang --target=powerpc-linux-gnu", "llvm-objcopy", "zlib"},
	} {
		t.Run(test.compiler+" "+test.method, func(t *testing.T) {
			t.Parallel()
			dir := compile(t, test.compiler+" -O2 -g -c")
			dir.Do(test.objcopy + " --compress-debug-sections=" + test.method + " out packed")
			plain, packed := parse(t, dir.Read("out")), parse(t, dir.Read("packed"))
			s := packed.Section(".debug_info")
			if s.Flags&elf.SHF_COMPRESSED == 0 && s.Name != ".zdebug_info" {
				t.Fatal("the section is not compressed")
			}
			for _, name := range []string{".debug_info", ".debug_str", ".debug_line"} {
				if !bytes.Equal(must(packed.DebugSection(name)), must(plain.DebugSection(name))) {
					t.Errorf("%s differs", name)
				}
			}
			// In every header the size comes before byte 16.
			copy(packed.Raw(s)[4:16], bytes.Repeat([]byte{0x7f}, 12))
			_, err := packed.DebugSection(".debug_info")
			wantError(t, err, "above the limit")
		})
	}
}

func TestOverlappingSectionsAreNotMultiplied(t *testing.T) {
	t.Parallel()
	data := compile(t, "gcc -g -c").Read("out")
	for _, name := range []string{".debug_info", ".rela.debug_info"} {
		f := parse(t, data)
		s := f.Section(name)
		if s == nil || f.SectionTable.End() != uint64(len(data)) {
			t.Skip("the host's objects are laid out otherwise")
		}
		const copies = 1000
		many := slices.Concat(data, bytes.Repeat(header(f, s), copies))
		f.Order.Put(many[f.HeaderSize()-4:][:2], uint64(len(f.Sections)+copies))
		_, err := parse(t, many).DebugSection(".debug_info")
		wantError(t, err, "overlap")
	}
}

func TestTruncation(t *testing.T) {
	t.Parallel()
	data := compile(t, "gcc -g -c").Read("out")
	for size := len(elf.ELFMAG); size < len(data); size++ {
		_, err := elffile.Parse("in", data[:size:size])
		wantError(t, err, "truncated")
	}
}

func TestOtherKindsOfFile(t *testing.T) {
	t.Parallel()
	for data, cause := range map[string]string{"": "empty", "!<arch>\n": "archive", "BC\xc0\xde": "bitcode", "#!/bin/sh\n": "not an ELF"} {
		_, err := elffile.Parse("in", []byte(data))
		wantError(t, err, cause)
		if !errors.Is(err, elffile.ErrNotELF) {
			t.Errorf("%v is not ErrNotELF", err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, flags := range []string{"-g", "-g -gz", "-gdwarf-4 -fdebug-types-section"} {
		f.Add(compile(f, "gcc -c "+flags).Read("out"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before := slices.Clone(data)
		check := func(_ any, err error) {
			if err != nil {
				wantError(t, err, "")
			}
		}
		file, err := elffile.Parse("in", data)
		check(file, err)
		if err != nil {
			return
		}
		for i := range file.Sections {
			s := &file.Sections[i]
			check(file.DebugSection(s.PlainName()))
			table, err := file.SymbolTable(s)
			for j := 0; err == nil && j < table.Len(); j++ {
				var symbol elffile.Symbol
				symbol, err = table.At(j)
				if err == nil {
					file.Address(&symbol)
				}
			}
			check(table, err)
		}
		if !bytes.Equal(data, before) {
			t.Error("reading changed the input")
		}
	})
}

// patchelf adds a program header in place, and in a Go program the section table comes next.
func TestProgramHeaderOverSectionZero(t *testing.T) {
	t.Parallel()
	data := compile(t, "gcc").Read("out")
	want := parse(t, slices.Clone(data))
	for i := range want.Segments {
		size := int(want.SegmentTable.Size) / len(want.Segments)
		copy(data[want.SectionTable.Offset:], data[int(want.SegmentTable.Offset)+i*size:][:size])
		if got := parse(t, data); !reflect.DeepEqual(got.Sections, want.Sections) {
			t.Errorf("under %s, section 0 is %+v", want.Segments[i].Type, got.Sections[0])
		}
	}
}

package elffile_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// compareWithLinker has lld put each section of "out" at its Base, after which
// the debug sections must be the same bytes.
func compareWithLinker(t *testing.T, dir *testkit.Dir) {
	t.Helper()
	object := parse(t, dir.Read("out"))
	script := "SECTIONS {\n/DISCARD/ : { *(.eh_frame .ARM.exidx* .MIPS.* .reginfo) }\n"
	for i, s := range object.Sections {
		if s.Loaded() {
			script += fmt.Sprintf("%s %#x : SUBALIGN(1) { *(%[1]s) }\n", s.Name, object.Base(i))
		}
	}
	dir.Write("script", script+". = 0x10000; .got : { *(.got) } }")
	// -O0 keeps the strings in their order.
	dir.Do("ld.lld -O0 --no-relax --noinhibit-exec -T script out -o linked")
	linked, compared := must(elf.NewFile(bytes.NewReader(dir.Read("linked")))), 0
	for _, s := range linked.Sections {
		if strings.HasPrefix(s.Name, ".debug_") && s.Flags&elf.SHF_MERGE == 0 {
			compared++
			if got, want := must(object.DebugSection(s.Name)), must(s.Data()); !bytes.Equal(got, want) {
				t.Errorf("%s:\n got %x\nwant %x", s.Name, got, want)
			}
		}
	}
	if compared == 0 {
		t.Error("no debug sections")
	}
}

func TestRelocationsAgreeWithLinker(t *testing.T) {
	t.Parallel()
	for _, toolchain := range slices.Concat(testkit.Toolchains(), testkit.OtherToolchains()) {
		if strings.Contains(toolchain.Name, "sparc") {
			continue
		}
		t.Run(toolchain.Name, func(t *testing.T) {
			t.Parallel()
			// A linker would move merged strings and shorten aligned code.
			compareWithLinker(t, compile(t, toolchain.Command+" -g -O1 -c -fno-merge-constants -falign-functions=1 -falign-loops=1"))
		})
	}
}

// lld cannot link for 32-bit SPARC.
func TestSPARCRelocationsAgreeWithDumper(t *testing.T) {
	t.Parallel()
	for _, target := range []string{"sparc", "sparcv9"} {
		dir := compile(t, "clang -fintegrated-as -gdwarf-5 -c --target="+target+"-linux-gnu")
		f := parse(t, dir.Read("out"))
		offsets, dump := must(f.DebugSection(".debug_str_offsets")), dir.Do("llvm-dwarfdump --debug-str-offsets out")
		for at := 8; at < len(offsets); at += 4 {
			if line := fmt.Sprintf("0x%08x: %08x ", at, f.Order.Uint32(offsets[at:])); !strings.Contains(dump, line) {
				t.Errorf("%s: %q is not in\n%s", target, line, dump)
			}
		}
	}
}

func TestRISCVPairs(t *testing.T) {
	t.Parallel()
	text := ".text\na: .zero 300\nb: .zero 4\n.section .debug_info\n"
	for _, pair := range []struct{ first, second, room string }{
		{"ADD8", "SUB8", ".byte 1"}, {"ADD16", "SUB16", ".2byte 1"}, {"ADD32", "SUB32", ".4byte 1"}, {"ADD64", "SUB64", ".8byte 1"},
		{"SET6", "SUB6", ".byte 0x41"}, {"SET8", "SUB8", ".byte 1"}, {"SET16", "SUB16", ".2byte 1"}, {"SET32", "SUB32", ".4byte 1"},
		{"SET_ULEB128", "SUB_ULEB128", ".byte 0x80, 0"}, {"SET_ULEB128", "SUB_ULEB128", ".byte 0x80, 0x80, 0x80, 0x80, 0x80, 0"},
	} {
		for _, addend := range []string{"+2", "-2"} {
			text += fmt.Sprintf(".reloc ., R_RISCV_%s, b%s\n.reloc ., R_RISCV_%s, a\n%s\n", pair.first, addend, pair.second, pair.room)
		}
	}
	for _, target := range []string{"riscv32", "riscv64"} {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			dir := testkit.NewDir(t)
			dir.Write("a.s", ".globl a, b\n"+text)
			dir.Do("clang -c a.s -o out --target=" + target)
			compareWithLinker(t, dir)
		})
	}
}

func TestKeptRelocationsAreNotAppliedAgain(t *testing.T) {
	t.Parallel()
	f := parse(t, compile(t, "gcc -g -Wl,--emit-relocs").Read("out"))
	if !bytes.Equal(must(f.DebugSection(".debug_info")), f.Raw(f.Section(".debug_info"))) {
		t.Error("the section changed")
	}
}

func TestBadRelocations(t *testing.T) {
	t.Parallel()
	data := compile(t, "clang --target=x86_64-linux-gnu -g -c").Read("out")
	for at, cause := range map[int]string{7: "offset 0xfa", 8: "unknown relocation type 250", 12: "symbol 250 does not exist"} {
		f := parse(t, slices.Clone(data))
		f.Raw(f.Section(".rela.debug_info"))[24+at] = 250
		_, err := f.DebugSection(".debug_info")
		wantError(t, err, ".rela.debug_info at offset 0x18: "+cause)
	}
}

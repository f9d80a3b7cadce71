package cfi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

const sample = `
int dropped(int n) { volatile char b[900]; b[n] = 1; b[2 * n] = 2; return b[3]; }
int kept(int n) { volatile char b[40]; b[n] = 1; return b[1]; }
int start(int n) { return kept(n) + kept(n + 1); }`

func compile(t testing.TB, command string) *testkit.Dir {
	dir := testkit.NewDir(t)
	dir.Write("a.c", sample)
	dir.Do(command + " a.c -o out")
	return dir
}

func TestVersionsAndAugmentations(t *testing.T) {
	t.Parallel()
	const debugOnly = " -g -fno-asynchronous-unwind-tables -fno-unwind-tables"
	for _, command := range []string{
		"clang --target=x86_64-linux-gnu -gdwarf-2" + debugOnly,
		"clang --target=x86_64-linux-gnu -gdwarf-3" + debugOnly,
		"clang --target=x86_64-linux-gnu -gdwarf-5 -gdwarf64 -gz" + debugOnly,
		"clang --target=x86_64-linux-gnu -mcmodel=large -fno-pic",
		"clang --target=i386-linux-gnu",
		"clang --target=powerpc64-linux-gnu",
		"clang --target=aarch64_be-linux-gnu",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			dir := compile(t, command+" -c")
			dir.Do("ld.lld -e start out -o linked")
			compareWithReadelf(t, dir, "linked", 3)
		})
	}
}

func TestObjectFile(t *testing.T) {
	t.Parallel()
	for _, toolchain := range testkit.Toolchains() {
		t.Run(toolchain.Name, func(t *testing.T) {
			t.Parallel()
			f, table := read(t, compile(t, toolchain.Command+" -g -ffunction-sections -c"), "out")
			for _, name := range []string{".text.dropped", ".text.kept", ".text.start"} {
				start := f.Base(f.Section(name).Index)
				if d := table.Find(start); d == nil || d.Start != start || d.End > start+f.Section(name).Size {
					t.Errorf("%s at %#x has the FDE %v", name, start, d)
				}
			}
		})
	}
}

func TestDroppedCodeAtAddressZero(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"arm-none-eabi-ld", "ld.lld"} {
		for first, want := range map[string]int{"": 0, ". += 64;": 64} {
			dir := compile(t, "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3 -g -ffunction-sections -c")
			dir.Write("script", "SECTIONS { .text 0 : { "+first+" *(.text*) } }")
			dir.Do(linker + " --gc-sections -e start -T script out -o linked")
			_, table := read(t, dir, "linked")
			if len(table.FDEs) != 2 {
				t.Fatalf("%s: %v", linker, table.FDEs)
			}
			kept, next := table.FDEs[0], table.FDEs[1]
			if kept.Start != uint64(want) || kept.End != next.Start || kept.Doubtful != (want == 0) || next.Doubtful {
				t.Errorf("%s: %v", linker, table.FDEs)
			}
		}
	}
}

// assemble links one function of AArch64 code.
func assemble(t *testing.T, body string) *testkit.Dir {
	dir := testkit.NewDir(t)
	dir.Write("a.s", ".globl _start\n_start: .cfi_startproc\n"+strings.ReplaceAll(body, ";", "\n")+"\nret\n.cfi_endproc\n")
	dir.Do("clang --target=aarch64-linux-gnu -c a.s")
	dir.Do("ld.lld a.o -o out")
	return dir
}

func TestRareInstructions(t *testing.T) {
	t.Parallel()
	compareWithReadelf(t, assemble(t, `.cfi_def_cfa 31, 16; .cfi_offset 70, -16; .cfi_offset 3, 16; .zero 300
		.cfi_val_offset 4, -8; .cfi_val_offset 5, 8; .cfi_same_value 6; .cfi_register 7, 8; .zero 300000
		.cfi_restore 70; .cfi_undefined 3; .cfi_escape 0x12, 29, 0x7e; nop
		.cfi_escape 0x13, 0x7c, 0x2f, 9, 2, 0x16, 10, 1, 0x30, 0x10, 11, 1, 0x30; nop; .cfi_escape 0x0f, 1, 0x30; nop`), "out", 1)
}

func TestWhatReadelfDoesNotShow(t *testing.T) {
	t.Parallel()
	_, table := read(t, assemble(t, `.cfi_b_key_frame; .cfi_mte_tagged_frame; .cfi_signal_frame; nop
		.cfi_negate_ra_state; nop; .cfi_remember_state; .cfi_escape 0x2e, 32; .cfi_negate_ra_state; nop
		.cfi_restore_state; nop; .cfi_negate_ra_state; .cfi_negate_ra_state_with_pc`), "out")
	d := &table.FDEs[0]
	var got []string
	var rows cfi.Rows
	for rows.Reset(d); rows.Next(); {
		got = append(got, fmt.Sprint(rows.Signed, rows.SignedWithPC, rows.ArgsSize))
	}
	want := []string{"false false 0", "true false 0", "false false 32", "true false 32", "true true 32"}
	if !slices.Equal(got, want) || !d.KeyB || !d.Tagged || !d.Signal {
		t.Errorf("got %q and %+v, want %q", got, d.CIE, want)
	}
}

func TestBadInstructions(t *testing.T) {
	t.Parallel()
	for escape, cause := range map[string]string{
		"0x3e": "unknown call frame instruction 0x3e", "0x0b": "none was remembered", "0x0f, 100": "ends too early",
		strings.Repeat("0x0a, ", 1024) + "0x0a": "more than 1024 states",
	} {
		_, table := read(t, assemble(t, ".cfi_escape "+escape), "out")
		_, err := table.FDEs[0].RowAt(table.FDEs[0].Start)
		if err == nil || !strings.HasPrefix(err.Error(), "out: .eh_frame at offset 0x") || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, target := range []string{"x86_64-linux-gnu", "armv7-linux-gnueabi", "powerpc-linux-gnu"} {
		dir := testkit.NewDir(f)
		dir.Write("a.c", cleanups)
		dir.Do("clang -O1 -g1 -fexceptions -fPIC -c a.c --target=" + target)
		dir.Do("ld.lld -shared -N a.o -o out")
		f.Add(dir.Read("out"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elffile.Parse("fuzz", data)
		if err != nil {
			return
		}
		table, err := cfi.Read(file)
		if err != nil {
			return
		}
		var rows cfi.Rows
		for i := range table.FDEs {
			d, covered := &table.FDEs[i], table.FDEs[i].Start
			for rows.Reset(d); rows.Next(); covered = rows.End {
				if rows.Start != covered || rows.End <= rows.Start || rows.End > d.End {
					t.Fatalf("row %#x..%#x follows %#x in %#x..%#x", rows.Start, rows.End, covered, d.Start, d.End)
				}
			}
			_, _ = table.LandingPads(d.Start)
		}
		for _, region := range table.ARMIndex {
			_, _ = table.LandingPads(region.Start)
			_, _ = table.ARMStateAt(region.Start)
		}
	})
}

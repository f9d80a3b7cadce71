package cfi_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/testkit"
)

func read(t testing.TB, dir *testkit.Dir, name string) (*elffile.File, *cfi.Table) {
	t.Helper()
	f, err := elffile.Parse(name, dir.Read(name))
	if err != nil {
		t.Fatal(err)
	}
	table, err := cfi.Read(f)
	if err != nil {
		t.Fatal(err)
	}
	return f, table
}

func hex(s string) uint64 {
	n, _ := strconv.ParseUint(s, 16, 64)
	return n
}

// dumped is an FDE as readelf prints it.
type dumped struct {
	end  uint64
	rows []dumpedRow
}

type dumpedRow struct {
	start uint64
	cells []string // the CFA, then the rules in order of register
}

// readelfFrames returns the FDEs by start. The file is first given no machine, so that registers
// are printed by number; an FDE with no instructions has the row of its CIE.
func readelfFrames(t *testing.T, dir *testkit.Dir, name string, returnRegister uint32) map[uint64]*dumped {
	data := dir.Read(name)
	data[18], data[19] = 0, 0
	dir.Write("anonymous", string(data))
	fdes, cies := map[uint64]*dumped{}, map[string]*dumped{}
	var current *dumped
	var columns []string
	for line := range strings.Lines(dir.Do("readelf --debug-dump=frames-interp,no-follow-links anonymous")) {
		switch words := strings.Fields(line); {
		case len(words) < 2 || words[0] == "Contents" || words[1] == "ZERO":
		case words[0] == "LOC":
			columns = strings.Fields(strings.Replace(line, "ra", fmt.Sprint("r", returnRegister), 1))
		case len(words) > 3 && words[3] == "CIE":
			current = &dumped{}
			cies["cie="+words[0]] = current
		case len(words) > 3 && words[3] == "FDE":
			start, end, _ := strings.Cut(strings.TrimPrefix(words[5], "pc="), "..")
			current = &dumped{end: hex(end)}
			if initial := cies[words[4]].rows; len(initial) > 0 {
				current.rows = []dumpedRow{{hex(start), initial[0].cells}}
			}
			if fdes[hex(start)] == nil && start != end {
				fdes[hex(start)] = current
			}
		default:
			row := dumpedRow{hex(words[0]), []string{words[1]}}
			for i, cell := range words[2:] {
				if cell != "u" {
					row.cells = append(row.cells, columns[i+2]+"="+cell)
				}
			}
			current.rows = append(current.rows, row)
		}
	}
	if len(fdes) == 0 {
		t.Fatal("readelf shows no FDE")
	}
	return fdes
}

// cells spells a row as readelfFrames does.
func cells(row *cfi.Row) []string {
	cells := []string{fmt.Sprintf("r%d%+d", row.CFA.Register, row.CFA.Offset)}
	if row.CFA.Expression != nil {
		cells[0] = "exp"
	}
	for _, r := range slices.SortedFunc(slices.Values(row.Rules), func(a, b cfi.Rule) int { return int(a.Register) - int(b.Register) }) {
		spelling := map[cfi.RuleKind]string{
			cfi.SameValue: "s", cfi.AtOffset: fmt.Sprintf("c%+d", r.Offset), cfi.IsOffset: fmt.Sprintf("v%+d", r.Offset),
			cfi.InRegister: fmt.Sprint("r", r.Other), cfi.AtExpression: "exp", cfi.IsExpression: "vexp",
		}[r.Kind]
		if spelling != "" {
			cells = append(cells, fmt.Sprintf("r%d=%s", r.Register, spelling))
		}
	}
	return cells
}

func compareWithReadelf(t *testing.T, dir *testkit.Dir, name string, atLeast int) {
	t.Helper()
	_, table := read(t, dir, name)
	if len(table.FDEs) < atLeast {
		t.Fatalf("only %d FDEs", len(table.FDEs))
	}
	want := readelfFrames(t, dir, name, table.FDEs[0].ReturnRegister)
	for i := range table.FDEs {
		d := &table.FDEs[i]
		if theirs := want[d.Start]; theirs == nil || theirs.end != d.End || table.Find(d.Start) != d || table.Find(d.End) == d {
			t.Fatalf("FDE %#x..%#x: readelf has %v", d.Start, d.End, theirs)
		}
		compareRows(t, d, want[d.Start].rows)
		delete(want, d.Start)
	}
	delete(want, 0)
	if len(want) > 0 {
		t.Errorf("FDEs were missed at %#x", slices.Sorted(maps.Keys(want)))
	}
}

func compareRows(t *testing.T, d *cfi.FDE, want []dumpedRow) {
	t.Helper()
	var rows cfi.Rows
	for rows.Reset(d); rows.Next(); {
		for len(want) > 1 && want[1].start <= rows.Start {
			want = want[1:]
		}
		if got := cells(&rows.Row); !slices.Equal(got, want[0].cells) || (len(want) > 1 && want[1].start < rows.End) {
			t.Fatalf("row %#x..%#x is %v; readelf has %v", rows.Start, rows.End, got, want)
		}
	}
	if rows.Err() != nil || rows.End != d.End {
		t.Fatalf("the rows of %#x..%#x end at %#x: %v", d.Start, d.End, rows.End, rows.Err())
	}
	if last, err := d.RowAt(d.End - 1); err != nil || !slices.Equal(cells(&last), cells(&rows.Row)) {
		t.Fatalf("RowAt(%#x) = %v, %v", d.End-1, last, err)
	}
}

// copyLibrary puts one of a compiler's libraries in the folder.
func copyLibrary(dir *testkit.Dir, compiler, library string) {
	dir.Run("cp", strings.TrimSpace(dir.Do(compiler+" -print-file-name="+library)), library)
}

func TestSharedLibrariesAgreeWithReadelf(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc", "powerpc-linux-gnu-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			dir := testkit.NewDir(t)
			copyLibrary(dir, compiler, "libc.so.6")
			compareWithReadelf(t, dir, "libc.so.6", 3000)
		})
	}
}

func TestBareMetalLibrariesAgreeWithReadelf(t *testing.T) {
	t.Parallel()
	for compiler, library := range map[string]string{
		"arm-none-eabi-gcc -mthumb -mcpu=cortex-m3":           "-lc",
		"riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32": "-lgcc", // Debian's has no C library
		"riscv64-unknown-elf-gcc":                             "-lgcc",
	} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			dir := testkit.NewDir(t)
			dir.Do(compiler + " -nostdlib -o all -Wl,-e0,-z,muldefs,--unresolved-symbols=ignore-all,--whole-archive " + library)
			compareWithReadelf(t, dir, "all", 80)
		})
	}
}

func TestRowsAllocateNothing(t *testing.T) {
	dir := testkit.NewDir(t)
	copyLibrary(dir, "gcc", "libc.so.6")
	_, table := read(t, dir, "libc.so.6")
	var rows cfi.Rows
	count := 0
	allocations := testing.AllocsPerRun(1, func() {
		for i := range table.FDEs {
			for rows.Reset(&table.FDEs[i]); rows.Next(); {
				count++
			}
		}
	})
	if allocations > 0 || count < 10000 {
		t.Errorf("%v allocations for %d rows", allocations, count)
	}
}

func BenchmarkEveryRowAndPad(b *testing.B) {
	dir := testkit.NewDir(b)
	copyLibrary(dir, "gcc", "libstdc++.so.6")
	f, table := read(b, dir, "libstdc++.so.6")
	var rows cfi.Rows
	for b.Loop() {
		table, _ = cfi.Read(f)
		for i := range table.FDEs {
			for rows.Reset(&table.FDEs[i]); rows.Next(); {
			}
			if _, err := table.LandingPads(rows.Start); err != nil || rows.Err() != nil {
				b.Fatal(err, rows.Err())
			}
		}
	}
	b.ReportMetric(float64(len(table.FDEs)), "FDEs")
}

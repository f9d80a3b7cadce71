package program_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
)

// function is the assembly for a name of the next size bytes. Its binding is a directive such as "globl".
func function(binding, name string, size int) string {
	return fmt.Sprintf(".%s %s\n.type %[2]s, @function\n.size %[2]s, %d\n%[2]s:\n", binding, name, size)
}

// link makes a program of some files of assembly, whose code starts at 0x1000.
func link(t *testing.T, sources ...string) *program.Symbols {
	t.Helper()
	dir := testkit.NewDir(t)
	command := "ld.lld -e 0 --image-base=0 -Ttext=0x1000 -o prog"
	for i, source := range sources {
		dir.Write("in.s", fmt.Sprintf(".file \"%d.c\"\n.text\n%s", i, source))
		dir.Do(fmt.Sprintf("clang --target=x86_64-linux-gnu -c in.s -o %d.o", i))
		command += fmt.Sprintf(" %d.o", i)
	}
	dir.Do(command)
	return symbolsOf(t, dir.Path("prog"))
}

func namesOf(list program.List) string {
	var names []string
	for _, s := range list {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestOrderOfAliases(t *testing.T) {
	t.Parallel()
	symbols := link(t, function("globl", "_IO_puts", 4)+function("weak", "puts", 4)+function("local", "__GI_puts", 4)+".skip 4\n"+
		function("weak", "ADC_Handler", 4)+function("local", "b", 4)+function("globl", "spin", 4)+function("local", "a", 4)+".skip 4\n")
	for address, want := range map[uint64]string{0x1000: "puts _IO_puts __GI_puts", 0x1004: "spin a b ADC_Handler"} {
		best, _ := symbols.CodeAt(address + 3)
		if got := namesOf(symbols.Functions().At(address)); got != want || !strings.HasPrefix(want, best.Name+" ") {
			t.Errorf("%#x has %q, and is called %q; want %q", address, got, best.Name, want)
		}
	}
}

func TestNestedAndSizelessSymbols(t *testing.T) {
	t.Parallel()
	symbols := link(t, function("globl", "outer", 16)+".skip 4\n"+
		function("local", "inner", 4)+".skip 4\nlabel:\n.skip 8\n"+
		function("globl", "sizeless", 0)+".skip 4\n"+
		function("globl", "alias", 0)+function("globl", "sized", 4)+".skip 4\n"+
		".globl untyped\n.size untyped, 4\nuntyped:\n.skip 4\n.globl end\nend:\n.skip 4\n")
	for offset, want := range map[uint64]string{
		0: "outer", 3: "outer", 4: "inner", 7: "inner", 8: "outer", 15: "outer",
		16: "sizeless", 17: "", 20: "alias", 23: "alias", 24: "untyped", 27: "untyped", 28: "",
	} {
		if got, _ := symbols.CodeAt(0x1000 + offset); got.Name != want {
			t.Errorf("offset %d is in %q, want %q", offset, got.Name, want)
		}
	}
	if got := namesOf(symbols.CodeLabelsNamed("end")); got != "end" || symbols.CodeNamed("end") != nil {
		t.Errorf("the labels named end are %q, and the code %v", got, symbols.CodeNamed("end"))
	}
}

func TestColdParts(t *testing.T) {
	t.Parallel()
	code := func(binding string, names ...string) (source string) {
		for _, name := range names {
			source += function(binding, name, 4) + ".skip 4\n"
		}
		return source
	}
	symbols := link(t, code("local", "run", "run.cold", "main.cold", "main.cold.1", "orphan.cold")+code("globl", "main"), code("local", "run", "run.cold"))
	for cold, want := range map[uint64][]uint64{0x1004: {0x1000}, 0x1008: {0x1014}, 0x100c: nil, 0x1010: nil, 0x101c: {0x1018}} {
		if got := symbols.OwnersOf(cold); !slices.Equal(got, want) {
			t.Errorf("%s belongs to %#x, want %#x", namesOf(symbols.Functions().At(cold)), got, want)
		}
		if want != nil && !slices.Equal(symbols.ColdPartsOf(want[0]), []uint64{cold}) {
			t.Errorf("%#x has the parts %#x, want %#x", want[0], symbols.ColdPartsOf(want[0]), cold)
		}
	}
}

func TestThumbBitAndMappingSymbols(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	dir.Write("a.s", ".thumb\n.thumb_func\nnarrow: bx lr\nnop\n.word 7\n.arm\n.type wide, %function\nwide: bx lr\n")
	dir.Do("clang --target=armv7-linux-gnueabi -c a.s")
	dir.Do("ld.lld -e 0 --image-base=0 -Ttext=0x1000 -o prog a.o")
	symbols := symbolsOf(t, dir.Path("prog"))
	narrow, wide := symbols.Find("narrow"), symbols.Find("wide")
	if narrow.Address != 0x1000 || narrow.IsPlain || wide.Address != 0x1008 || !wide.IsPlain {
		t.Errorf("got %+v and %+v", narrow, wide)
	}
	if symbols.Data.Holds(0x1002) || !symbols.Data.Holds(0x1004) || symbols.Plain.Holds(0x1004) || !symbols.Plain.Holds(0x1008) {
		t.Errorf("data: %#x, A32: %#x", symbols.Data, symbols.Plain)
	}
}

func TestDebugFileIsReadUnlessAlone(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	dir.Write("a.c", "int puts(const char *); static int hidden(void) { return puts(0); } int shown(void) { return hidden(); }")
	dir.Do("gcc -g -shared -fPIC -o a.so a.c")
	dir.Do("objcopy --only-keep-debug a.so a.debug")
	dir.Do("objcopy --strip-all --add-gnu-debuglink a.debug a.so")
	for isAlone, table := range map[bool]program.Table{false: program.Separate, true: program.Exported} {
		symbols, err := open(t, dir.Path("a.so"), program.Options{IsAlone: isAlone}).Symbols()
		if err != nil || symbols.Table != table || symbols.Defines("hidden") == isAlone {
			t.Errorf("alone %v: table %d, %v", isAlone, symbols.Table, err)
		}
		if !symbols.Defines("shown") || symbols.Defines("show") || !symbols.Imports("puts") || symbols.Defines("puts") {
			t.Errorf("alone %v: has %s, and lacks %q", isAlone, namesOf(symbols.Functions()), symbols.Undefined)
		}
	}
}

func TestSymbolsOfSectionsThatAreNotLoaded(t *testing.T) {
	t.Parallel()
	symbols := link(t, "ret\n.section .stack_dummy, \"\"\n.globl stack_limit\nstack_limit:\n.skip 64\n")
	if !symbols.Defines("stack_limit") || symbols.Named("stack_limit") != nil {
		t.Errorf("defined: %v, named: %v", symbols.Defines("stack_limit"), symbols.Named("stack_limit"))
	}
}

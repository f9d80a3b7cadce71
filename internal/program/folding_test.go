package program_test

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/testkit"
)

// describe writes the spellings of an owner joined by "=", an alias in brackets, and "|" between twins.
func describe(owners []program.Owner, isFolded bool) string {
	var texts []string
	for _, o := range owners {
		var links []string
		for _, name := range o.Names {
			links = append(links, name.Link)
		}
		text := strings.Join(links, "=")
		if o.IsAlias {
			text = "(" + text + ")"
		}
		texts = append(texts, text)
	}
	if isFolded {
		return strings.Join(texts, " | ")
	}
	return strings.Join(texts, " ")
}

func TestClassifyWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	global := func(link string) program.Name { return program.Name{Link: link, Binding: elf.STB_GLOBAL} }
	weak := func(link string) program.Name { return program.Name{Link: link, Binding: elf.STB_WEAK} }
	static := func(link string) program.Name { return program.Name{Link: link, Unit: "a.c"} }
	for _, c := range []struct {
		names              []program.Name
		mayFold, isHandler bool
		want               string
	}{
		{[]program.Name{weak("puts"), global("_IO_puts")}, true, false, "puts=_IO_puts"},
		{[]program.Name{global("_ZN1AC1Ev"), global("_ZN1AC2Ev")}, true, false, "_ZN1AC1Ev=_ZN1AC2Ev"},
		{[]program.Name{static("a"), static("b")}, false, false, "a | b"},
		{[]program.Name{global("a"), global("b")}, false, false, "a b"},
		{[]program.Name{global("a"), global("b")}, true, false, "a | b"},
		{[]program.Name{global("spin"), weak("adc")}, false, false, "spin (adc)"},
		{[]program.Name{global("spin"), weak("adc")}, true, false, "spin | adc"},
		{[]program.Name{global("spin"), weak("adc")}, true, true, "spin (adc)"},
		{[]program.Name{weak("a"), weak("b")}, false, false, "a b"},
	} {
		build := program.Build{LinkerMayFold: c.mayFold}
		if got := describe(build.Classify(program.SharedCode{Names: c.names, IsHandler: c.isHandler})); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestClassifyWhatToolsMade(t *testing.T) {
	t.Parallel()
	dir := testkit.NewDir(t)
	dir.Write("a.c", `int first(int n) { return 3 * n; }
		int other(int) __attribute__((alias("first")));
		int second(int n) { return 3 * n; }`)
	dir.Do("gcc -g -O1 -fPIC -ffunction-sections -c a.c")
	for linker, want := range map[string]string{"ld": "first (other)", "ld.lld --icf=all": "first | other | second"} {
		dir.Do(linker + " -e first -o prog a.o")
		p := open(t, dir.Path("prog"), program.Options{})
		symbols, _ := p.Symbols()
		var code program.SharedCode
		for _, s := range symbols.Functions().At(symbols.Find("first").Address) {
			code.Names = append(code.Names, s.AsName())
		}
		if got := describe(p.Build().Classify(code)); got != want || !p.IsCompiledByGCC() {
			t.Errorf("%s: got %s, want %s; by GCC: %v", linker, got, want, p.IsCompiledByGCC())
		}
	}
}

package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const ciFlags = " -fcallgraph-info=su,da -fstack-usage "

// ciRoot is a root of the JSON report.
type ciRoot struct {
	Name     string
	Bytes    int
	Verdict  string
	Path     []struct{ Function, Rule string }
	Unknowns []struct{ Kind, Function string }
}

func (s shell) parseCIRoots(text string) map[string]ciRoot {
	s.t.Helper()
	var report struct{ Roots []ciRoot }
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		s.t.Fatalf("%v in:\n%s", err, text)
	}
	roots := map[string]ciRoot{}
	for _, root := range report.Roots {
		roots[root.Name] = root
	}
	return roots
}

func (s shell) ciRoots(args string) map[string]ciRoot {
	s.t.Helper()
	return s.parseCIRoots(s.innards("stack --json --source compiler " + args))
}

// usage adds up frames from GCC's .su files, which the product never reads. Each
// step is "FILE TEXT", for the one line of FILE.su that has the text before its first tab.
func (s shell) usage(steps ...string) (sum int) {
	s.t.Helper()
	for _, step := range steps {
		file, text, _ := strings.Cut(step, " ")
		var sizes []int
		for line := range strings.Lines(string(s.Read(file + ".su"))) {
			if fields := strings.Split(line, "\t"); strings.Contains(fields[0]+"$", text) {
				size, _ := strconv.Atoi(fields[1])
				sizes = append(sizes, size)
			}
		}
		if len(sizes) != 1 || sizes[0] == 0 {
			s.t.Fatalf("%s: found the sizes %v in:\n%s", step, sizes, s.Read(file+".su"))
		}
		sum += sizes[0]
	}
	return sum
}

// wantUsage checks that a root's total is the sum along a chain, on the compiler's word.
func (s shell) wantUsage(root ciRoot, steps ...string) {
	s.t.Helper()
	if want := s.usage(steps...); root.Bytes != want || root.Verdict != "assumed" {
		s.t.Errorf("want %d bytes, assumed, from %q; got %+v", want, steps, root)
	}
}

func (s shell) wantUnknown(root ciRoot, kind, function string) {
	s.t.Helper()
	if root.Verdict != "unknown" || !slices.Contains(root.Unknowns, struct{ Kind, Function string }{kind, function}) {
		s.t.Errorf("want %s in %s, got %+v", kind, function, root)
	}
}

// compileWithCI writes and compiles sources, given as names and texts. In them USE(n) takes n bytes of stack.
func (s shell) compileWithCI(command string, sources ...string) {
	s.t.Helper()
	for i := 0; i < len(sources); i += 2 {
		s.Write(sources[i], "#define USE(n) volatile char used[n]; used[0] = 1\n#define KEEP __attribute__((noinline))\n"+sources[i+1]+"\n")
		s.Do(command + ciFlags + "-c " + sources[i])
	}
}

func (s shell) removeFiles(names ...string) {
	s.t.Helper()
	for _, name := range names {
		if err := os.Remove(s.Path(name)); err != nil {
			s.t.Fatal(err)
		}
	}
}

// joinedProgram has a weak default that is overridden, an alias, an assembler name and two statics of one name.
func (s shell) joinedProgram(flags string) {
	s.compileWithCI("gcc "+flags, "a.c", `
		KEEP static void helper(void) { USE(3000); }
		__attribute__((weak)) void hook(void) { USE(2000); }
		void other_name(void), renamed(void) __asm__("in_assembly");
		KEEP void by_static(void) { USE(200); helper(); used[1] = 1; }
		KEEP void by_weak(void) { USE(200); hook(); used[1] = 1; }
		KEEP void by_alias(void) { USE(200); other_name(); used[1] = 1; }
		KEEP void by_asm(void) { USE(200); renamed(); used[1] = 1; }
		int main(void) { by_static(); by_weak(); by_alias(); by_asm(); }`, "b.c", `
		KEEP static void helper(void) { USE(300); }
		void hook(void) { USE(400); helper(); used[1] = 1; }
		void target(void) { USE(500); }
		void other_name(void) __attribute__((alias("target")));
		void in_assembly(void) { USE(600); }`)
}

func (s shell) wantJoined(inputs string) {
	s.t.Helper()
	roots := s.ciRoots("-e main,by_weak,by_alias,by_asm " + inputs)
	s.wantUsage(roots["main"], "a :main$", "a :by_static$", "a :helper$")
	s.wantUsage(roots["by_weak"], "a :by_weak$", "b :hook$", "b :helper$")
	s.wantUsage(roots["by_alias"], "a :by_alias$", "b :target$")
	s.wantUsage(roots["by_asm"], "a :by_asm$", "b :in_assembly$")
}

func TestStackFromCIFiles(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			s := newShell(t)
			s.joinedProgram(level)
			s.Write("list", "\ufeff a.ci \r\n\r\nb.ci")
			for _, inputs := range []string{"a.ci b.ci", "b.ci a.ci", ".", "@list", "@list . a.ci", "a.o b.o ."} {
				s.wantJoined(inputs)
			}
			s.Do("gcc a.o b.o -o app")
			s.Do("ar rc lib.a b.o")
			s.Do("mv a.o moved.o")
			s.removeFiles("b.o")
			s.wantJoined("a.ci b.ci app")
			s.wantJoined("a.ci b.ci moved.o lib.a app")
		})
	}
}

func TestStackFromSections(t *testing.T) {
	s := newShell(t)
	s.joinedProgram("-O1")
	for _, unit := range []string{"a", "b"} {
		s.Do("objcopy --add-section .GNU.callgraph=" + unit + ".ci --add-section .mine=" + unit + ".ci " + unit + ".o")
	}
	s.Do("ar rc lib.a b.o")
	s.Do("ar rcT thin.a b.o")
	s.Do("ld -r a.o b.o -o both.o")
	s.Do("gcc a.o b.o -Wl,--gc-sections -o app")
	for _, inputs := range []string{"a.o b.o", "both.o", "app", "--section .mine app", "app a.o lib.a a.ci", "app thin.a", "both.o b.o"} {
		s.wantJoined(inputs)
	}

	// Nothing says that the linker took b.o out of the archive, so the weak default may still be the one.
	for _, archive := range []string{"lib.a", "thin.a"} {
		roots := s.ciRoots("-e by_weak,by_alias a.o " + archive)
		s.wantUsage(roots["by_weak"], "a :by_weak$", "a :hook$")
		s.wantUsage(roots["by_alias"], "a :by_alias$", "b :target$")
	}
	s.says(1, "stack --section .none a.o", "a.o", "no call graph in .none", "-fcallgraph-info")
}

func TestStackWithoutSymbolsIsNeverLower(t *testing.T) {
	s := newShell(t)
	s.joinedProgram("-O1")
	s.compileWithCI("gcc", "c.c", "void helper(void); void outside(void) { helper(); }")
	s.removeFiles("a.o", "b.o", "c.o")
	roots := s.ciRoots("-e by_weak,by_alias,outside .")
	if got, least := roots["by_weak"].Bytes, s.usage("a :by_weak$", "a :hook$"); got < least {
		t.Errorf("by_weak needs %d, less than the %d of the weak body", got, least)
	}
	s.wantUnknown(roots["by_alias"], "external", "other_name")
	s.wantUnknown(roots["outside"], "ambiguous-name", "outside")
	wantContains(t, s.innards("stack ."), "nothing tells which body of helper, hook")
}

func TestStackWeakOverriddenByAssemblyOrAlias(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", `
		__attribute__((weak)) void hook(void) { USE(200); }
		void fallback(void) { USE(300); }
		void handler(void) __attribute__((weak, alias("fallback")));
		void by_handler(void) { handler(); }
		int main(void) { hook(); }`, "b.c", `
		void big(void) { USE(900); }
		void hook(void) __attribute__((alias("big")));
		void handler(void) { USE(700); }`)
	s.wantUsage(s.ciRoots("-e by_handler a.ci")["by_handler"], "a :by_handler$", "a :fallback$")
	roots := s.ciRoots("-e main,by_handler a.ci b.ci")
	s.wantUsage(roots["main"], "a :main$", "b :big$")
	s.wantUsage(roots["by_handler"], "a :by_handler$", "b :handler$")

	s.Write("hook.s", ".globl hook\nhook: nop\n.section .note.GNU-stack\n")
	s.Do("gcc -c hook.s")
	s.Do("gcc a.o hook.o -o app")
	s.wantUnknown(s.ciRoots("a.ci hook.o")["main"], "external", "hook")
	s.wantUnknown(s.ciRoots("a.ci app")["main"], "external", "hook")
}

func TestStackUnitsWithOnePath(t *testing.T) {
	s := newShell(t)
	for folder, size := range map[string]string{"x": "300", "y": "900"} {
		s.compileWithCI("gcc", "util.c", "static void helper(void) { USE("+size+"); }\nvoid "+folder+"(void) { helper(); }")
		for _, extension := range []string{".ci", ".su", ".o"} {
			s.Write(filepath.Join(folder, "util"+extension), string(s.Read("util"+extension)))
		}
	}
	roots := s.ciRoots("-e x,y x y")
	s.wantUsage(roots["x"], "x/util :x$", "x/util :helper$")
	s.wantUsage(roots["y"], "y/util :y$", "y/util :helper$")
}

func TestStackClonesAndLTO(t *testing.T) {
	s := newShell(t)
	const source = "KEEP static int helper(int n) { USE(SIZE); return used[n]; }\nKEEP int NAME(void) { USE(200); return helper(7) + used[1]; }\n"
	unit := func(name, size string) string { return strings.NewReplacer("NAME", name, "SIZE", size).Replace(source) }
	sources := []string{"a.c", unit("small", "300") + "int large(void);\nint main(void) { return small() + large(); }", "b.c", unit("large", "900")}
	s.compileWithCI("gcc -O2", sources...)
	s.removeFiles("a.o", "b.o") // a clone is known to be a static by its name
	wantContains(t, string(s.Read("a.ci")), "helper.constprop.0")
	roots := s.ciRoots("-e main,small a.ci b.ci")
	s.wantUsage(roots["small"], "a :small$", "a :helper")
	s.wantUsage(roots["main"], "a :main$", "b :large$", "b :helper")

	for _, partition := range []string{"one", "1to1", "max"} {
		s.Write(partition+"/keep", "")
		s.Do("gcc -O1 -flto=2 -flto-partition=" + partition + ciFlags + "a.c b.c -o " + partition + "/app")
		files, _ := filepath.Glob(s.Path(partition + "/*ltrans*.su"))
		s.Run("sh", append([]string{"-c", `cat "$@" >all.su`, "sh"}, files...)...)
		for _, inputs := range []string{partition, partition + " " + partition + "/app"} {
			roots := s.ciRoots("-e main,small " + inputs)
			s.wantUsage(roots["main"], "all :main$", "all :large$", "all b.c:3:17:helper")
			s.wantUsage(roots["small"], "all :small$", "all a.c:3:17:helper")
		}
	}
}

func TestStackCxx(t *testing.T) {
	s := newShell(t)
	const shared = `template <class T> void twice(T) { USE(SIZE); }
		struct ADC1 { ADC1(); ~ADC1(); };
		struct Inline { Inline() { USE(800); } };
		`
	s.compileWithCI("g++ -fno-exceptions -DSIZE=300", "a.cc", shared+`
		void copies() { twice(1); }
		void makes() { ADC1 adc; }
		void inlines() { Inline i; }
		int main() {}`)
	s.compileWithCI("g++ -fno-exceptions -DSIZE=500", "b.cc", shared+"ADC1::ADC1() { USE(400); }\nADC1::~ADC1() { USE(200); twice(2); }")
	check := func() {
		roots := s.ciRoots("-e copies,makes,inlines a.ci b.ci")
		s.wantUsage(roots["copies()"], "a copies()", "b twice(T)")
		s.wantUsage(roots["makes()"], "a makes()", "b ~ADC1()", "b twice(T)")
		s.wantUsage(roots["inlines()"], "a inlines()", "a Inline::Inline()")
	}
	check()
	s.removeFiles("a.o", "b.o")
	check()
}

func TestStackAnnotations(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", `void vendor(void); void (*first)(void), (*second)(void);
		void small(void) { USE(200); }
		void large(void) { USE(900); }
		void pointers(void) { first();
			second(); }
		void array(int n) { USE(n); }
		int main(void) { vendor(); }`)
	roots := s.ciRoots("-e main,pointers,array a.ci")
	s.wantUnknown(roots["main"], "external", "vendor")
	s.wantUnknown(roots["pointers"], "indirect-call", "pointers")
	s.wantUnknown(roots["array"], "dynamic-frame", "array")

	s.Write("one.ci", `edge: { sourcename: "pointers" targetname: "large" label: "a.c:6:25" }`)
	s.wantUnknown(s.ciRoots("-e pointers a.ci one.ci")["pointers"], "indirect-call", "pointers")

	const notes = `-- From the data sheet.
node: { title: "vendor" label: "Vendor\nvendor.s:1:2\n96 bytes" }
node: { title: "array" label: "512 bytes (static)" }

edge: { sourcename: "vendor" targetname: "small" }
edge: { sourcename: "pointers" targetname: "small" }
`
	typed := "\ufeff" + strings.NewReplacer("\n", " \r\n\t", ": ", " :  ", ` label: "`, ` label:" `, `" }`, ` "}`).Replace(notes)
	for _, text := range []string{notes, typed} {
		s.Write("notes.ci", text)
		roots := s.ciRoots("-e main,pointers,array a.ci one.ci notes.ci")
		s.wantUsage(roots["pointers"], "a :pointers$", "a :large$")
		if got, want := roots["main"].Bytes, s.usage("a :main$", "a :small$")+96; got != want || roots["array"].Bytes != 512 {
			t.Errorf("want main to need %d and array 512, got %+v", want, roots)
		}
	}

	s.Write("notes.ci", "\n"+`node: { title: "vendro" label: "96 bytes" }`)
	s.says(1, "stack a.ci notes.ci", "notes.ci:2", `no function is named "vendro" (did you mean vendor?)`)
	s.Write("notes.ci", "\n"+`node: { title: "vendor" label: "vendor\na.c:3:6\nXXX bytes" }`)
	s.says(1, "stack a.ci notes.ci", "notes.ci:2", "XXX", "not filled in")
}

func TestStackBadInputs(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", "void f(void);\nint main(void) { f(); }")
	s.Write("cut.ci", strings.TrimSuffix(string(s.Read("a.ci")), "}\n"))
	s.says(1, "stack cut.ci", "cut.ci:4", "closing }")
	s.says(1, "stack a.c.ci", "a.c.ci", "no such file")
	s.says(1, "stack a.su", "a.su:1", "expected graph, node or edge")
	s.Write("empty/keep", "")
	s.says(1, "stack empty", "empty", "no .ci files")

	s.Write("f.c", "void f(void) {}")
	s.Do("gcc -c -fcallgraph-info f.c")
	s.says(1, "stack f.ci", "f.ci", "no frame sizes", "-fcallgraph-info=su")
	s.wantUnknown(s.parseCIRoots(s.says(0, "stack --json a.ci f.ci", "f.ci", "no frame sizes"))["main"], "missing-frame", "f")

	s.Write("a.o", string(s.Read("f.o")))
	s.says(0, "stack a.ci", "a.o does not define the same functions")
}

func TestStackJoinsGCCAndClang(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", "void middle(void);\nvoid leaf(void) { USE(500); }\nint main(void) { middle(); }")
	s.Write("b.c", "void leaf(void);\nvoid middle(void) { volatile char used[300]; used[0] = 1; leaf(); }")
	s.Do("clang -c -fexperimental-call-graph-section -fstack-size-section b.c")
	alone := s.ciRoots("-e middle b.o")["middle"]
	s.wantUnknown(alone, "external", "leaf")
	root := s.ciRoots("a.ci b.o")["main"]
	if want := s.usage("a :main$", "a :leaf$") + alone.Bytes; root.Bytes != want || alone.Bytes < 300 || root.Verdict != "assumed" {
		t.Errorf("want %d bytes, got %+v", want, root)
	}
}

func TestStackStaticsWithoutSymbols(t *testing.T) {
	s := newShell(t)
	s.compileWithCI("gcc", "a.c", `
		void second(void);
		static void helper(void) { USE(3000); second(); }
		int main(void) { helper(); }`, "b.c", `
		static void helper(void) { USE(300); }
		void second(void) { helper(); }`)
	s.removeFiles("a.o", "b.o")
	s.wantUsage(s.ciRoots(".")["main"], "a :main$", "a :helper$", "b :second$", "b :helper$")
	wantContains(t, s.innards("stack ."), "static-name")
}

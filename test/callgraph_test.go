package test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const recordCalls = " -fexperimental-call-graph-section -fstack-size-section -fstack-usage -ffunction-sections "

// llvmProgram has no tail calls and no use for a C library.
const llvmProgram = `
#define FUNCTION __attribute__((noinline))
#define USE(size) volatile char b[size]; b[n] = 1
FUNCTION static int leaf(int n) { USE(40); return b[1]; }
FUNCTION int small(int n) { USE(80); return leaf(n) + b[1]; }
FUNCTION int large(int n) { USE(400); return leaf(n) + b[1]; }
FUNCTION long other_type(long n) { USE(900); return b[1]; }
int (*volatile handlers[])(int) = {small, large};
long (*volatile other)(long) = other_type;
FUNCTION char dispatch(int n) { USE(24); return handlers[n](n) + b[1]; }
FUNCTION char direct(int n) { USE(120); return small(n) + b[1]; }
FUNCTION short dynamic(short n) { USE(n + 2); return b[1]; }
FUNCTION void unused(int n) { USE(2000); }
int main(int n, char **argv) { return direct(n) + dispatch(n) + dynamic(n) + other(n); }`

// listedGraph is the output of callgraph --json.
type listedGraph struct {
	Functions []listedFunction
	Sets      [][]string `json:"target_sets"`
}

type listedFunction struct {
	Name, Address string
	Aliases       []string
	External      bool
	Bytes         int
	Calls         []string
	Indirect      []struct {
		Rule string
		Set  *int `json:"target_set"`
	} `json:"indirect_calls"`
	Unknowns []struct{ Kind string }
}

func (s shell) parseGraph(text string) listedGraph {
	s.t.Helper()
	var g listedGraph
	if err := json.Unmarshal([]byte(text), &g); err != nil {
		s.t.Fatal(err)
	}
	return g
}

func (s shell) compilerGraph(file string) listedGraph {
	s.t.Helper()
	return s.parseGraph(s.innards("callgraph --source compiler --json " + file))
}

// edges spells a function's calls: "f g *h *?" calls f and g, may call h, and has an unresolved call.
func (g listedGraph) edges(name string) string {
	i := slices.IndexFunc(g.Functions, func(f listedFunction) bool { return f.Name == name })
	if i < 0 {
		return "(no such function)"
	}
	if g.Functions[i].External {
		return "(external)"
	}
	var indirect []string
	for _, call := range g.Functions[i].Indirect {
		if call.Set == nil {
			indirect = append(indirect, "*?")
			continue
		}
		for _, target := range g.Sets[*call.Set] {
			indirect = append(indirect, "*"+target)
		}
	}
	slices.Sort(indirect)
	return strings.Join(slices.Concat(g.Functions[i].Calls, slices.Compact(indirect)), " ")
}

func (s shell) wantEdges(g listedGraph, want map[string]string) {
	s.t.Helper()
	for name, edges := range want {
		if got := g.edges(name); got != edges {
			s.t.Errorf("%s calls %q, want %q", name, got, edges)
		}
	}
}

// compilerTotal is a root of stack --json, with the kinds of its unknowns.
type compilerTotal struct {
	bytes             int
	verdict, unknowns string
}

func (s shell) parseCompilerTotals(text string) map[string]compilerTotal {
	s.t.Helper()
	var report struct {
		Roots []struct {
			Name, Verdict string
			Bytes         int
			Unknowns      []struct{ Kind string }
		}
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil || len(report.Roots) == 0 {
		s.t.Fatalf("%v in:\n%s", err, text)
	}
	totals := map[string]compilerTotal{}
	for _, root := range report.Roots {
		var kinds []string
		for _, u := range root.Unknowns {
			kinds = append(kinds, u.Kind)
		}
		slices.Sort(kinds)
		totals[root.Name] = compilerTotal{root.Bytes, root.Verdict, strings.Join(slices.Compact(kinds), " ")}
	}
	return totals
}

func (s shell) compilerTotals(file string) map[string]compilerTotal {
	s.t.Helper()
	return s.parseCompilerTotals(s.innards("stack --source compiler --json -a " + file))
}

// clangFrames reads clang's -fstack-usage file, which leaves out the return address too.
func (s shell) clangFrames(file string, returnAddress int) map[string]int {
	frames := map[string]int{}
	for _, m := range regexp.MustCompile(`:(\w+)\t(\d+)\t`).FindAllStringSubmatch(string(s.Read(file)), -1) {
		size, _ := strconv.Atoi(m[2])
		frames[m[1]] = size + returnAddress
	}
	return frames
}

// llvmTarget is a target, and which calls clang records for it.
type llvmTarget struct {
	flags, linker    string
	returnAddress    int
	direct, indirect bool
	gap              string // in a function with an indirect call
}

func llvmTargets() []llvmTarget {
	return []llvmTarget{
		{"x86_64-linux-gnu -O0", "ld.lld", 8, true, true, ""},
		{"x86_64-linux-gnu -O2", "ld.lld -pie", 8, true, true, ""},
		{"x86_64-linux-gnu -O2", "x86_64-linux-gnu-ld", 8, true, true, ""},
		{"i386-linux-gnu -O2", "ld.lld", 4, true, true, ""},
		{"aarch64-linux-gnu -O2", "ld.lld", 0, true, true, ""},
		{"aarch64_be-linux-gnu -O2", "ld.lld", 0, true, true, ""},
		{"aarch64-linux-gnu -O0", "ld.lld", 0, true, false, "indirect-call"},
		{"riscv32-unknown-elf -O0", "ld.lld", 0, true, true, ""},
		{"riscv32-unknown-elf -O2", "ld.lld -Ttext=0 --image-base=0", 0, true, true, ""},
		{"armv7-none-eabi -O2", "ld.lld", 0, true, true, ""},
		{"armv7-linux-gnueabi -O0", "ld.lld", 0, true, false, "indirect-call"},
		{"thumbv7m-none-eabi -O2", "ld.lld", 0, false, true, "missing-calls"},
		{"powerpc-linux-gnu -O2", "ld.lld", 0, true, false, "missing-calls"},
		{"powerpc64le-linux-gnu -O2", "ld.lld", 0, true, false, "missing-calls"},
		{"powerpc64-linux-gnu -O2 -fPIE", "powerpc-linux-gnu-ld -m elf64ppc -pie", 0, true, false, "missing-calls"},
	}
}

func withLLVMTargets(t *testing.T, test func(s shell, target llvmTarget)) {
	t.Parallel()
	for _, target := range llvmTargets() {
		t.Run(target.flags+" "+target.linker, func(t *testing.T) {
			s := newShell(t)
			s.Write("a.c", llvmProgram)
			s.Do("clang -g -fno-unwind-tables -c a.c --target=" + target.flags + recordCalls)
			s.Do(target.linker + " -e main a.o -o prog")
			test(s, target)
		})
	}
}

func TestCallgraphTotals(t *testing.T) {
	withLLVMTargets(t, func(s shell, target llvmTarget) {
		frame := s.clangFrames("a.su", target.returnAddress)
		direct, dispatch := frame["direct"], frame["dispatch"]
		if target.direct {
			direct += frame["small"] + frame["leaf"]
		}
		if target.indirect {
			dispatch += frame["large"]
		}
		if target.indirect && target.direct {
			dispatch += frame["leaf"]
		}
		want := map[string]compilerTotal{"direct": {direct, "assumed", ""}, "dispatch": {dispatch, "assumed", ""}}
		if target.gap != "" {
			want["dispatch"] = compilerTotal{dispatch, "unknown", target.gap}
		}
		if target.gap == "missing-calls" {
			want["direct"] = compilerTotal{direct, "unknown", target.gap}
		}
		totals := s.compilerTotals("prog")
		for name := range want {
			if totals[name] != want[name] {
				s.t.Errorf("%s is %v, want %v", name, totals[name], want[name])
			}
		}
		wantContains(s.t, totals["dynamic"].unknowns, "dynamic-frame")
		if inObject := s.compilerTotals("a.o"); inObject["direct"] != want["direct"] || inObject["dispatch"].bytes != dispatch {
			s.t.Errorf("the object gives %v, want %v", inObject, want)
		}
		s.Write("prog.ci", s.innards("callgraph --source compiler --ci prog"))
		if readBack := s.compilerTotals("prog.ci"); !maps.Equal(readBack, totals) {
			s.t.Errorf("the .ci gives %v, want %v", readBack, totals)
		}
	})
}

func TestCallgraphAfterCollectingAndStripping(t *testing.T) {
	withLLVMTargets(t, func(s shell, target llvmTarget) {
		totals := s.compilerTotals("prog")
		s.Do(target.linker + " -e main --gc-sections a.o -o collected")
		live := maps.Clone(totals)
		delete(live, "unused")
		if got := s.compilerTotals("collected"); !maps.Equal(got, live) || len(live) == len(totals) {
			s.t.Errorf("--gc-sections gives %v, want %v", got, live)
		}

		s.Do("llvm-strip --strip-debug prog -o lean")
		if before, after := s.innards("callgraph --source compiler prog"), s.innards("callgraph --source compiler lean"); before != after {
			s.t.Errorf("--strip-debug changes\n%s\nto\n%s", before, after)
		}

		s.Do("llvm-strip --strip-all-gnu prog -o bare")
		s.Write("bare.ci", s.says(0, "callgraph --source compiler --ci bare", "bare", "no symbol table"))
		nameless := s.compilerTotals("bare.ci")
		for _, f := range s.compilerGraph("prog").Functions {
			if name := strings.Replace(f.Address, "0x", "sub_", 1); nameless[name] != totals[f.Name] {
				s.t.Errorf("%s is %v, but %s is %v", f.Name, totals[f.Name], name, nameless[name])
			}
		}
	})
}

func TestCallgraphText(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", llvmProgram)
	s.Do("clang -O2 -fuse-ld=lld a.c -o prog" + recordCalls)
	text := s.innards("callgraph --source compiler prog")
	for _, want := range []string{
		`(?m)^direct at 0x\w+: \d+ bytes\n  calls small$`,
		`(?m)^dispatch at .*\n  calls indirectly \(prototype: type b23cfe0c3eb850a1\) small, large$`,
		`(?m)^dynamic at 0x\w+: \d+\+\? bytes\n  unknown: dynamic-frame`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("%s is not in:\n%s", want, text)
		}
	}
	s.innards("links bin")
	decoder := s.Path("bin/llvm-callgraph-decoder")
	if s.Run(decoder, "prog") != s.innards("callgraph prog") || s.Run(decoder, "prog", "--ci") != s.innards("callgraph --ci prog") {
		t.Error("llvm-callgraph-decoder prints something else")
	}
	s.wantLine(s.Try(decoder, "absent"), 1, "llvm-callgraph-decoder: ", "absent")
	s.says(2, "callgraph --ci --json prog", "exclude")
	s.says(2, "callgraph --source guess prog", "guess")
}

func TestCallgraphSaysWhichFlagIsMissing(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", llvmProgram)
	const calls, sizes = "-fexperimental-call-graph-section", "-fstack-size-section"
	for _, c := range [][3]string{{calls, sizes, "missing-frame"}, {sizes, calls, "missing-calls"}} {
		s.Do("clang -O2 -fuse-ld=lld a.c -o prog " + c[0])
		totals := s.parseCompilerTotals(s.says(0, "stack --source compiler --json -e direct prog", "prog", c[1]))
		if got := totals["direct"]; got.verdict != "unknown" || got.unknowns != c[2] {
			t.Errorf("without %s: %v", c[1], got)
		}
	}
	s.Do("clang a.c -o prog")
	s.says(1, "callgraph --source compiler prog", "prog", "no call graph")
}

func TestCallgraphImports(t *testing.T) {
	const amd64, arm64 = "x86_64-linux-gnu", "aarch64-linux-gnu"
	t.Parallel()
	for _, c := range [][3]string{
		{amd64, "ld.lld", "<unresolved>"},
		{amd64, "ld.lld --emit-relocs", "first second"},
		{amd64, "x86_64-linux-gnu-ld -pie", "first second"},
		{amd64, "x86_64-linux-gnu-ld -z ibtplt", "first second"},
		{arm64, "aarch64-linux-gnu-ld", "first second"},
		{"riscv64-linux-gnu -fno-pic -DTAKE_ADDRESS", "ld.lld", "<unresolved> second"}, // which makes the stub its address
	} {
		t.Run(c[1], func(t *testing.T) {
			s := newShell(t)
			s.Write("lib.c", "int first(void) { return 1; } int second(void) { return 2; }")
			s.Write("a.c", `
				int first(void), second(void);
				#ifdef TAKE_ADDRESS
				void *address(void) { return second; }
				#endif
				int main(void) { return first() + second(); }`)
			s.Do("clang -c lib.c --target=" + c[0] + " -fPIC")
			s.Do("ld.lld -shared lib.o -o lib.so")
			s.Do("clang -O2 -c a.c --target=" + c[0] + recordCalls)
			s.Do(c[1] + " -e main a.o lib.so -o prog")
			s.wantEdges(s.compilerGraph("prog"), map[string]string{"main": c[2], strings.Fields(c[2])[0]: "(external)"})
			s.wantEdges(s.compilerGraph("a.o"), map[string]string{"main": "first second", "first": "(external)"})
		})
	}
}

// linkWithRecords builds prog for x86-64 from sources that need no library.
func (s shell) linkWithRecords(linkFlags string, sources ...string) {
	testkit.Tool(s.t, "ld.lld")
	command := "clang --target=x86_64-linux-gnu -O1 -fno-inline -fuse-ld=lld -static -nostdlib -Wl,-e,main -o prog " + linkFlags
	for i, source := range sources {
		name := string(rune('a'+i)) + ".c"
		s.Write(name, source)
		command += " " + name
	}
	s.Do(command + recordCalls)
}

func TestCallgraphOfFoldedCode(t *testing.T) {
	s := newShell(t)
	s.linkWithRecords("-Wl,--icf=all", `
		int one(int n) { volatile char b[300]; b[0] = n; return b[1]; }
		unsigned two(unsigned n) { volatile char b[300]; b[0] = n; return b[1]; }
		unsigned three(unsigned n) { return n + 3; }
		unsigned (*volatile pointer)(unsigned) = two;
		int through(void) { return pointer(1) + 1; }
		int main(int n, char **argv) { return one(n) + two(n) + through(); }`)
	s.wantEdges(s.compilerGraph("prog"), map[string]string{"main": "one through", "through": "*one *three"})
	wantContains(t, s.innards("stack --source compiler --json -e two prog"), `"assumed"`)
}

func TestCallgraphOfStaticsWeakSymbolsAndIFUNCs(t *testing.T) {
	s := newShell(t)
	s.linkWithRecords("", `
		static int helper(int n) { volatile char b[100]; b[n] = 1; return b[1]; }
		__attribute__((weak)) int hook(int n) { return 0; }
		static void *choose(void) { void *volatile choice = helper; return choice; }
		int chosen(int) __attribute__((ifunc("choose")));
		int main(int n, char **argv) { return helper(n) + hook(n) + chosen(n); }`, `
		static int helper(int n) { volatile char b[700]; b[n] = 1; return b[1]; }
		int hook(int n) { return helper(n) + 1; }`)
	s.wantEdges(s.compilerGraph("prog"), map[string]string{"main": "a.c:helper chosen hook", "hook": "b.c:helper", "chosen": "(external)"})
	want := s.compilerTotals("prog")["main"]
	s.Do("strip --strip-debug prog")
	s.Write("prog.ci", s.innards("callgraph --source compiler --ci prog"))
	if got := s.compilerTotals("prog.ci")["main"]; got != want || want.unknowns != "external" {
		t.Errorf("got %v, want %v", got, want)
	}
	s.Do("strip prog")
	wantContains(t, s.says(0, "callgraph --source compiler prog", "no symbol table"), "calls ifunc_")
}

func TestCallgraphFindsOmittedDestructorCalls(t *testing.T) {
	targets := []string{"x86_64-linux-gnu", "aarch64-linux-gnu", "riscv32-unknown-elf", "armv7-none-eabi"}
	withEach(t, targets, func(s shell, target string) {
		s.Write("a.cc", `
			struct A { virtual int f(int); virtual ~A(); };
			int A::f(int n) { return n; }
			A::~A() {}
			extern "C" {
			void zero(), one(), two(), three(), four();
			int call(A *a) { return a->f(1) + 1; }
			void drop(A *a) { delete a; }
			void both(A *a) { a->f(1); delete a; }
			void pick(char n) { switch (n) { case 0: zero(); case 1: one(); case 2: two(); case 3: three(); case 4: four(); case 5: zero(); } }
			}`)
		s.Do("clang -O2 -fno-rtti -fno-exceptions -c a.cc --target=" + target + recordCalls)
		s.Do("ld.lld -e call --unresolved-symbols=ignore-all a.o -o prog")
		s.wantEdges(s.compilerGraph("prog"), map[string]string{"call": "*_ZN1A1fEi", "drop": "*?", "both": "*? *_ZN1A1fEi", "pick": "<unresolved>"})
	})
}

func TestCallgraphMatchesTypesInMachineCode(t *testing.T) {
	s := newShell(t)
	s.linkWithRecords("", llvmProgram)
	s.wantEdges(s.parseGraph(s.innards("callgraph --json prog")), map[string]string{"dispatch": "*large *small"})

	s.Write("a.cc", `
		struct A { virtual int f(int); virtual ~A(); };
		int A::f(int n) { return n; }
		A::~A() {}
		extern "C" int call(A *a) { return a->f(1) + 1; }
		extern "C" void both(A *a) { a->f(1); delete a; }`)
	s.Do("clang -O2 -fno-rtti -fno-exceptions -c a.cc --target=x86_64-linux-gnu" + recordCalls)
	s.Do("ld.lld -e call --unresolved-symbols=ignore-all a.o -o prog")
	g := s.parseGraph(s.innards("callgraph --json prog"))
	wantContains(t, g.edges("both"), "*_ZN1AD0Ev", "*_ZN1A1fEi")

	s.Do("clang a.c -o plain")
	s.says(0, "stack --match-types plain", "plain", "no type ids")
}

package test

import (
	"encoding/xml"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const gnatstackFinished = "GNATstack: analysis successfully finished\n"

func newGNATstack(t *testing.T) shell {
	s := newShell(t)
	s.innards("links bin")
	return s
}

func (s shell) tryGNATstack(args string) testkit.Result {
	s.t.Helper()
	return s.Try(s.Path("bin/gnatstack"), strings.Fields(args)...)
}

// gnatstack runs a command that must succeed and say nothing on standard error.
func (s shell) gnatstack(args string) string {
	s.t.Helper()
	r := s.tryGNATstack(args)
	if r.Status != 0 || r.Stderr != "" {
		s.t.Fatalf("gnatstack %s: exit status %d\n%s", args, r.Status, r.Stderr)
	}
	return r.Stdout
}

// wantTotals checks the lines that give the entry points, and their order.
func (s shell) wantTotals(args string, want ...string) {
	s.t.Helper()
	lines := strings.Split(s.gnatstack(args), "\n")
	if got := slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, " : total ") }); !slices.Equal(got, want) {
		s.t.Errorf("gnatstack %s gives %q, want %q", args, got, want)
	}
}

// everyGap has one gap of each of GNATstack's classes, and sizes that do not depend on a compiler.
const everyGap = `graph: { title: "p.c"
node: { title: "main" label: "main\np.c:20:5\n16 bytes (static)\n0 dynamic objects" }
edge: { sourcename: "main" targetname: "even" label: "p.c:21:3" }
edge: { sourcename: "main" targetname: "hook" label: "p.c:22:3" }
node: { title: "even" label: "even\np.c:3:6\n100 bytes (dynamic)\n1 dynamic objects\n row p.c:4:8" }
edge: { sourcename: "even" targetname: "odd" label: "p.c:5:3" }
node: { title: "odd" label: "odd\np.c:8:6\n40 bytes (static)\n0 dynamic objects" }
edge: { sourcename: "odd" targetname: "even" label: "p.c:9:3" }
edge: { sourcename: "odd" targetname: "odd" label: "p.c:10:3" }
node: { title: "__gnat_raise" label: "__gnat_raise\np.h:1:6" shape : ellipse }
edge: { sourcename: "odd" targetname: "__gnat_raise" label: "p.c:11:3" }
node: { title: "hook" label: "hook\np.c:14:6\n8 bytes (static)\n0 dynamic objects" }
edge: { sourcename: "hook" targetname: "__indirect_call" label: "p.c:15:3" }
edge: { sourcename: "hook" targetname: "__indirect_call" label: "p.c:16:3" }
node: { title: "Spare" label: "Spare\np.c:30:6\n120 bytes (static)\n0 dynamic objects" }
}
`

func TestGNATstackReport(t *testing.T) {
	s := newGNATstack(t)
	s.Write("p.ci", everyGap)
	const accuracy = "Worst case analysis is *not* accurate because of cycles, unbounded frames, external calls, indirect calls."
	for args, want := range map[string]string{
		"-e main,hook": accuracy + ` Use -Wa for details.

Accumulated stack usage information for entry points

main : total 156+? bytes
 +-> main
 +-> even *
 +-> odd *
 +-> <__gnat_raise> *

hook : total 8+? bytes
 +-> hook
 +-> indirect call *

`,
		"-Wcu -Wei -v -l2": accuracy + `

List of reachable cycles:

<c1> even
 +-> even at even:p.c:3:6 : 100+? bytes (unbounded, cycle) (<c1>)
 +-> odd at odd:p.c:8:6 : 40+? bytes (cycle) (<c1>)
 +-> even at even:p.c:3:6 : 100+? bytes (unbounded, cycle) (<c1>)

List of reachable subprograms with dynamic unbounded frames:

  In even at even:p.c:3:6
    row at p.c:4

List of reachable external subprograms:

  <__gnat_raise> at __gnat_raise:p.h:1:6

List of reachable and unresolved indirect (including dispatching) calls:

  2 indirect calls in: hook at hook:p.c:14:6
    at p.c:15
    at p.c:16

Local stack usage information

Spare at Spare:p.c:30:6: 120 bytes (not directly reachable)
even at even:p.c:3:6: 100+? bytes (unbounded, cycle)

Accumulated stack usage information for entry points

main : total 156+? bytes (unbounded, unresolved, cycle)
 +-> main at main:p.c:20:5 : 16 bytes
 +-> even at even:p.c:3:6 : 100+? bytes (unbounded, cycle) (<c1>)
 +-> odd at odd:p.c:8:6 : 40+? bytes (cycle) (<c1>)
 +-> <__gnat_raise> at __gnat_raise:p.h:1:6 : ? bytes (unresolved)

`,
		"-e SPARE -np": "Accumulated stack usage information for entry points\n\nSpare : total 120 bytes\n\n",
	} {
		if got := s.gnatstack(args + " p.ci"); got != want+gnatstackFinished {
			t.Errorf("gnatstack %s prints\n%s\nwant\n%s", args, got, want)
		}
	}
}

func TestGNATstackSwitches(t *testing.T) {
	s := newGNATstack(t)
	s.Write("obj/p.ci", everyGap)
	s.Write("obj/other/p.ci", "not read")
	s.Write("list", "\ufeff\r\n obj/p.ci \r\n")
	s.wantTotals("-aO obj -r ^SP|^ho -k -oc=objcopy -q", "Spare : total 120 bytes", "hook : total 8+? bytes")
	s.wantTotals("-files=list -e hook,main -r spare -o=a", "hook : total 8+? bytes", "main : total 156+? bytes")
	s.wantTotals("obj/p.ci -a -o=s", "main : total 156+? bytes", "even : total 140+? bytes", "odd : total 140+? bytes",
		"Spare : total 120 bytes", "hook : total 8+? bytes")
	s.wantTotals("obj/p.ci -c 1000", "main : total 1056+? bytes")
	s.wantTotals("obj/p.ci -e __gnat_raise", "<__gnat_raise> : total ? bytes")
	wantContains(t, s.gnatstack("obj/p.ci -d300 -u 7 -v"), "main : total 363+? bytes", "300+? bytes (with -d 300, cycle)", ": 7 bytes (with -u 7)")
	wantContains(t, s.gnatstack("obj/p.ci -ca -Wc -g"), "Use -Wa", "<c2> odd\n +-> odd (odd)\n +-> odd (odd)\n")
	if got := s.gnatstack("obj/p.ci -Q -pi -x -f calls.vcg"); strings.Count(got, "\n") != 3 || !strings.HasSuffix(got, "completed 3 out of 3 (100%)...\n") {
		t.Errorf("want only progress marks, got:\n%s", got)
	}
	wantContains(t, string(s.Read("calls.vcg")), `graph: { title: "Callgraph information:"`,
		`node: { title: "main" label: "main\np.c:20:5\nLocal: 16 bytes\nAccumulated: 156+? bytes" }`,
		`Local: ? bytes\nAccumulated: ? bytes" shape : ellipse }`, `edge: { sourcename: "hook" targetname: "__indirect_call" }`)
	wantContains(t, s.gnatstack("-h"), "Usage: gnatstack")
	wantContains(t, s.gnatstack("--version"), "GNATstack (innards)")

	s.wantLine(s.tryGNATstack("obj/p.ci -e mian,main"), 0, "gnatstack: ", `"mian"`)
	if r := s.tryGNATstack("obj/p.ci -e mian"); r.Status != 1 || r.Stdout != "" {
		t.Errorf("with no entry point: %+v", r)
	}
	s.wantLine(s.tryGNATstack("-aO none"), 1, "gnatstack: ", "none")
	for _, args := range []string{"-z", "-d", "-d -1", "-Wx", "-o=as", "-Xname", "-r (", "-e ,", "-f obj/p.ci"} {
		s.wantLine(s.tryGNATstack("obj/p.ci "+args), 2, "gnatstack: ", args[:2], "--help")
	}
	s.wantLine(s.tryGNATstack(""), 2, "gnatstack: ", "no input")
}

func TestGNATstackProjectSwitches(t *testing.T) {
	s := newGNATstack(t)
	s.Write("p/obj/p.ci", everyGap)
	s.Write("p/notes/hook.ci", `edge: { sourcename: "hook" targetname: "__gnat_raise" }`)
	const project = `project P is
   for Object_Dir use "obj";
   package Stack is
      for Switches use ("-e", "hook", "-u" & external ("SIZE", "10"), "-np", "-aO", "notes");
   end Stack;
end P;`
	s.Write("p/p.gpr", project)
	s.Write("innards.toml", "not read")
	s.wantTotals("-P p/p", "hook : total 18 bytes")
	s.wantTotals("-Pp/p -XSIZE=1 -XSIZE=20", "hook : total 28 bytes")
	s.wantTotals("-P p/p -r spare", "Spare : total 120 bytes")
	wantContains(t, s.gnatstack("-P p/p -u 30 -p -ti"), "hook : total 38 bytes\n +-> hook\n +-> <__gnat_raise> *\n",
		"List of dereference calls resolved by manual information\n\nFrom subprogram hook:\n  Call at p.c:15:3 may dereference:\n    +-> <__gnat_raise>\n")
	s.Write("p/p.gpr", strings.Replace(project, "-np", "-z", 1))
	s.wantLine(s.tryGNATstack("-P p/p"), 1, "gnatstack: ", "p/p", "package Stack", "-z")
}

// fillTemplate gives every size and every target one value.
func (s shell) fillTemplate(bytes, target string) {
	s.Write("undefined.ciu", strings.NewReplacer("XXX bytes", bytes+" bytes", "XXX", target).Replace(string(s.Read("undefined.ciu"))))
}

func TestGNATstackTemplateClosesTheGaps(t *testing.T) {
	s := newGNATstack(t)
	s.compileWithCI("gcc", "a.c", `
		void vendor(char *), other(void), (*hook)(int);
		static void helper(int n) { char row[n]; vendor(row); }
		void target(int n) { USE(3000); }
		int main(int n, char **v) { helper(n); other(); hook(n); }`,
		"b.c", "static void helper(void) { USE(1500); }\nvoid other(void) { helper(); }")
	wantContains(t, s.gnatstack("a.ci b.ci"), "because of unbounded frames, external calls, indirect calls.")
	s.wantLine(s.tryGNATstack("a.ci b.ci undefined.ciu"), 1, "gnatstack: ", "undefined.ciu:2", "XXX")
	s.fillTemplate("200", "target")
	want := fmt.Sprintf("Accumulated stack usage information for entry points\n\nmain : total %d bytes\n +-> main\n +-> target\n\n", s.usage("a :main$", "a :target$"))
	if got := s.gnatstack("a.ci b.ci undefined.ciu"); got != want+gnatstackFinished {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	s.wantTotals("a.ci b.ci undefined.ciu -e helper", fmt.Sprintf("helper : total %d bytes", s.usage("b :helper$")), "helper : total 400 bytes")
	s.unchanged("undefined.ciu", func() { s.wantLine(s.tryGNATstack("a.ci b.ci"), 0, "gnatstack: ", "filled in") })
}

func TestGNATstackPrefersTheCompilersData(t *testing.T) {
	s := newGNATstack(t)
	s.compileWithCI("x86_64-linux-gnu-gcc", "a.c", "void leaf(void) { USE(100); }\nvoid (*hook)(void) = leaf;\nint main(int n, void (**given)(void)) { (n ? *given : hook)(); }")
	s.Do("x86_64-linux-gnu-objcopy --add-section .graphs=a.ci a.o")
	s.Do("x86_64-linux-gnu-gcc -nostdlib -static -e main -o prog a.o")
	s.wantTotals("-s=.graphs prog", fmt.Sprintf("main : total %d+? bytes", s.usage("a :main$")))
	r := s.tryGNATstack("-ti prog")
	s.wantLine(r, 0, "gnatstack: ", "address is taken")
	wantContains(t, r.Stdout, " bytes\n +-> main\n +-> leaf\n", "List of dereference calls resolved by analysis")
}

func TestGNATstackAda(t *testing.T) {
	for _, level := range []string{"0", "2"} {
		t.Run("O"+level, func(t *testing.T) {
			s := newGNATstack(t)
			s.buildShapes(level)
			project, shapes := "-P shapes -XOPTIMIZE="+level, "obj"+level+"/shapes shapes.adb:"
			printer := s.usage("obj"+level+"/workers workers.adb:10:4:Printer", shapes+"66:", shapes+"36:")
			wantContains(t, s.gnatstack(project+" -td -We"), "\nmain : total ", "\nTask workers.painter : total ", "  <__gnat_initialize>\n",
				fmt.Sprintf("Task workers.printer : total %d+? bytes\n +-> workers.printer\n +-> shapes.print_any\n +-> dispatching to shapes.print\n", printer),
				"List of dispatching calls resolved by analysis", "shapes.adb:68:11 may dispatch to:\n    +-> shapes.print\n    +-> shapes.print\n")

			s.fillTemplate("48", "__gnat_initialize")
			s.Write("rts.ci", `graph: { title: "s-tassta.adb"
				node: { title: "system__tasking__stages__task_wrapper" label: "Task_Wrapper\ns-tassta.adb:1:1\n500 bytes (static)" } }`)
			report := s.gnatstack(project + " undefined.ciu rts.ci")
			wantContains(t, report, fmt.Sprintf("Task workers.printer : total %d bytes\n +-> system.tasking.stages.task_wrapper\n", printer+500))
			if strings.ContainsAny(report, "?*") {
				t.Errorf("gaps are left:\n%s", report)
			}
		})
	}
}

type xmlSubprogram struct {
	Name      string   `xml:"prefixname>value"`
	Line      int      `xml:"locationset>location>line>value"`
	Local     int      `xml:"localstackusage>size>value"`
	Qualifier string   `xml:"localstackusage>qualifier>value"`
	Global    int      `xml:"globalstackusage>size>value"`
	Called    []string `xml:"subprogramcalledset>subprogram>prefixname>value"`
	Chain     []string `xml:"callchain>subprogram>prefixname>value"`
}

type gnatstackXML struct {
	XMLName     xml.Name        `xml:"GNATstack_Information"`
	Accurate    string          `xml:"global>accurate>value"`
	Cycle       []string        `xml:"global>cycleset>cycle>subprogram>prefixname>value"`
	Objects     []string        `xml:"global>unboundedset>unbounded>unboundedobjectset>unboundedobject>object>value"`
	Externals   []string        `xml:"global>externalset>external>prefixname>value"`
	Indirect    []int           `xml:"global>indirectset>indirect>indirectcallset>indirectcall>line>value"`
	Frames      []xmlSubprogram `xml:"bigframeset>frame"`
	Subprograms []xmlSubprogram `xml:"subprogramset>subprogram"`
	Entries     []xmlSubprogram `xml:"entryset>entry"`
}

func (s shell) gnatstackXML(args string) (document gnatstackXML) {
	s.t.Helper()
	s.gnatstack("-x " + args)
	if err := xml.Unmarshal(s.Read("stack_usage.xml"), &document); err != nil {
		s.t.Fatal(err)
	}
	return document
}

func TestGNATstackXML(t *testing.T) {
	s := newGNATstack(t)
	s.Write("p.ci", everyGap)
	x := s.gnatstackXML("-l1 p.ci")
	got := fmt.Sprintln(x.Accurate, x.Cycle, x.Objects, x.Externals, x.Indirect, x.Frames, x.Entries, x.Subprograms)
	wantContains(t, got, "FALSE [even odd even] [row] [<__gnat_raise>] [15 16] [{Spare 30 120 STATIC 0 [] []}] "+
		"[{main 20 156 UNKNOWN 0 [] [main even odd <__gnat_raise>]}]", "{even 3 100 UNBOUNDED 140 [odd] []}", "{hook 14 8 STATIC 8 [indirect call] []}")
	if x := s.gnatstackXML("-e spare p.ci"); x.Accurate != "TRUE" || x.Entries[0].Qualifier != "STATIC" {
		t.Errorf("with no gaps: %+v", x)
	}
}

func TestGNATstackEscapesNames(t *testing.T) {
	s := newGNATstack(t)
	s.Write("a.c", "void f(void) {}\nint main(void) { f(); }")
	s.Do("x86_64-linux-gnu-gcc -nostdlib -static -e main -o prog a.c")
	s.Run("x86_64-linux-gnu-objcopy", "--redefine-sym", "f=</value>&\"\x1b\n\xff\uffff\\", "prog")
	if got, want := s.gnatstackXML("prog").Entries[0].Chain[1], `</value>&"\x1b\x0a\xff\uffff\`; got != want {
		t.Errorf("the XML has %q, want %q", got, want)
	}
	wantContains(t, string(s.Read("graph.vcg")), `targetname: "</value>&\"\\x1b\\x0a\\xff`+"\uffff"+`\\" }`)
	if _, err := os.Stat(s.Path("undefined.ciu")); err == nil {
		t.Error("a template was written, though nothing is unknown")
	}
}

func TestStackPageSparesInputs(t *testing.T) {
	s := newShell(t)
	s.Write("p.ci", everyGap)
	s.Write("q.ci", everyGap)
	s.Write("notes", `node: { title: "even" label: "96 bytes" }`)
	s.unchanged("p.ci", func() { s.says(2, "stack --html p.ci q.ci", "--html") })
	s.unchanged("notes", func() { s.says(2, "stack --html notes p.ci notes", "--html") })
	s.says(1, "stack --html none/page.html p.ci", "none")
	if s.innards("stack --html page.html p.ci") != s.innards("stack p.ci") {
		t.Error("--html changes the text")
	}
	wantContains(t, string(s.Read("page.html")), "<!doctype html>", `"name":"even"`)
}

package typeinfo

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/testkit"
)

const (
	bare       = " -nostdlib -Wl,-e,main "
	armGCC     = "arm-none-eabi-gcc -mthumb -mcpu=cortex-m3"
	armClang   = "clang --target=thumbv7m-none-eabi -fuse-ld=lld"
	hostClang  = "clang --target=x86_64-linux-gnu -fuse-ld=lld"
	twoSources = bare + "main.c other.c -o out"
)

func programDir(t *testing.T) *testkit.Dir {
	t.Helper()
	d := testkit.NewDir(t)
	if err := os.CopyFS(d.Path("."), os.DirFS("testdata/program")); err != nil {
		t.Fatal(err)
	}
	return d
}

// readOut reads the file "out", and unmaps it before the result is used.
func readOut(t *testing.T, d *testkit.Dir, log status.Log) (*Program, error) {
	t.Helper()
	f, err := elffile.Open(d.Path("out"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	return ReadProgram(f, Options{Log: log})
}

func programOf(t *testing.T, d *testkit.Dir, commands ...string) *Program {
	t.Helper()
	for _, command := range commands {
		d.Do(command)
	}
	p, err := readOut(t, d, status.Log{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// spell names types as llvm-dwarfdump does.
func spell(p *Program, ids ...ctype.ID) string {
	var names []string
	for _, id := range ids {
		switch t := p.Types.Type(id); {
		case t.Kind == ctype.Pointer:
			names = append(names, spell(p, t.Ref)+" *")
		case t.Kind.IsQualifier():
			names = append(names, spell(p, t.Ref))
		default:
			names = append(names, t.Name)
		}
	}
	return strings.Join(names, ", ")
}

func describeLocals(p *Program) (lines []string) {
	for _, r := range p.Routines {
		for _, l := range r.Locals {
			where := map[LocalKind]string{InRegister: "in r", AtRegister: "at r"}[l.Kind] + fmt.Sprint(l.Register)
			if l.Kind == InFrame {
				where = "at cfa"
			} else if l.IsFrameBase {
				where = fmt.Sprint("at base r", l.Register)
			}
			lines = append(lines, fmt.Sprintf("%#x %s %#x-%#x %d+%d %s%+d", r.Entry, spell(p, l.Type), l.Start, l.End, l.Piece, l.Size, where, l.Offset))
		}
	}
	slices.Sort(lines)
	return lines
}

// addressOf asks llvm-nm for the first symbol whose name starts as given.
func addressOf(t *testing.T, d *testkit.Dir, name string) uint64 {
	t.Helper()
	for line := range strings.Lines(d.Do("llvm-nm out")) {
		if fields := strings.Fields(line); len(fields) == 3 && strings.HasPrefix(fields[2], name) {
			return uint64(number("0x" + fields[0]))
		}
	}
	t.Fatalf("there is no symbol %s", name)
	return 0
}

func prototypesAt(p *Program, entry uint64) string {
	var prototypes []string
	for _, r := range p.RoutinesAt(entry) {
		parameters := "?"
		if r.HasPrototype {
			parameters = spell(p, r.Parameters...)
		}
		prototypes = append(prototypes, fmt.Sprintf("%s(%s)", spell(p, r.Result), parameters))
	}
	slices.Sort(prototypes)
	return strings.Join(prototypes, "; ")
}

func checkSymbols(t *testing.T, d *testkit.Dir, p *Program, variables map[string]string) {
	t.Helper()
	if got := prototypesAt(p, addressOf(t, d, "walk")); got != "node *(node *, pair, int)" {
		t.Errorf("walk is %s", got)
	}
	for name, want := range variables {
		address := addressOf(t, d, name)
		if !slices.ContainsFunc(p.Variables, func(v Variable) bool { return v.Address == address && spell(p, v.Type) == want }) {
			t.Errorf("%s, a %s at %#x, is not in %x", name, want, address, p.Variables)
		}
	}
}

func TestLocalsAgreeWithDwarfdump(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc", armGCC, hostClang, armClang} {
		for _, flags := range []string{"-O0", "-O2", "-O2 -flto", "-Os -gdwarf-4 -ffunction-sections", "-O1 -gdwarf-2"} {
			t.Run(compiler+" "+flags, func(t *testing.T) {
				t.Parallel()
				d := programDir(t)
				p := programOf(t, d, compiler+" -g -ffreestanding "+flags+twoSources)
				want := parseDump(d.Do("llvm-dwarfdump --debug-info out")).locals(func(typ string) bool {
					return strings.HasSuffix(typ, "*") || typ == "node" || typ == "pair"
				})
				if diff := cmp.Diff(want, describeLocals(p)); diff != "" || len(want) < 10 {
					t.Errorf("of %d places (-llvm-dwarfdump +ours):\n%s", len(want), diff)
				}
				static := "seen"
				if strings.HasPrefix(compiler, "clang") {
					static = "walk.seen"
				}
				checkSymbols(t, d, p, map[string]string{"head": "node *", static: "item *"})
			})
		}
	}
}

func withoutEnds(places []string) (lines []string) {
	end := regexp.MustCompile(`-0x\w+`)
	for _, place := range places {
		lines = append(lines, end.ReplaceAllString(place, ""))
	}
	slices.Sort(lines)
	return lines
}

// However the DWARF is stored, the code is the same, and so must the places be.
func TestLocalsInEachLayout(t *testing.T) {
	t.Parallel()
	for compiler, layouts := range map[string][][]string{
		"gcc": {
			{"-gsplit-dwarf"}, {"-gsplit-dwarf -gdwarf-4"}, {"-gsplit-dwarf -gdwarf-4", "dwp -e out", "rm main.dwo other.dwo"},
			{"-gvariable-location-views=incompat5"}, {"-gdwarf64"}, {"-gz"}, {"-fdebug-types-section"},
			{"-g", "cp out twin", "dwz -m common -M common out twin"},
			{"-g", "objcopy --only-keep-debug out out.debug", "objcopy --strip-all --add-gnu-debuglink=out.debug out"},
		},
		hostClang: {{"-gsplit-dwarf"}, {"-gsplit-dwarf -gdwarf-4"}, {"-gsplit-dwarf", "llvm-dwp -e out -o out.dwp", "rm main.dwo other.dwo"}},
	} {
		places := func(t *testing.T, layout ...string) []string {
			t.Helper()
			build := []string{compiler + " -c -g -O2 main.c other.c " + layout[0], compiler + bare + "main.o other.o -o out"}
			return describeLocals(programOf(t, programDir(t), append(build, layout[1:]...)...))
		}
		want := places(t, "-g")
		for _, layout := range layouts {
			t.Run(compiler+" "+strings.Join(layout, " "), func(t *testing.T) {
				t.Parallel()
				got, want := places(t, layout...), want
				if compiler == "gcc" && layout[0] == "-gsplit-dwarf -gdwarf-4" { // it writes the length end-(label-1) as end-label-1
					got, want = withoutEnds(got), withoutEnds(want)
				}
				if diff := cmp.Diff(want, got); diff != "" || want == nil {
					t.Errorf("-plain +this:\n%s", diff)
				}
			})
		}
	}
}

func TestDiscardedCodeHasNoRoutine(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{armGCC, armClang, "gcc -fuse-ld=gold -no-pie -Wl,--build-id=none"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			d := testkit.NewDir(t)
			d.Write("live.c", "char *main(char **p) { return *p; }  char *second(char **p) { return p[1] + p[2][0]; }")
			d.Write("dead.c", "long *dead(long **p) { return *p; }  long *gone(long **p) { return p[1]; }")
			d.Write("flash.ld", "SECTIONS { .text 0 : { *(.text*) } /DISCARD/ : { *(.ARM.exidx*) } }")
			p := programOf(t, d, compiler+" -g -O1 -ffreestanding -T flash.ld -Wl,--gc-sections"+bare+"live.c dead.c -o out")
			for _, entry := range []uint64{0, addressOf(t, d, "second")} {
				if got := prototypesAt(p, entry); got != "char *(char * *)" || len(p.RoutinesAt(entry)[0].Locals) == 0 {
					t.Errorf("at %#x: %s, with %v", entry, got, describeLocals(p))
				}
			}
			if len(p.Routines) != 2 {
				t.Errorf("there are %d routines", len(p.Routines))
			}
		})
	}
}

func TestFoldedFunctionsShareAnEntry(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"gcc -fuse-ld=gold", hostClang} {
		d := testkit.NewDir(t)
		d.Write("a.c", "char *first(char **p) { return *p; }  long *twin(long **p) { return *p; }  int main(void) { return 0; }")
		p := programOf(t, d, compiler+" -g -O1 -ffunction-sections -Wl,--icf=all"+bare+"a.c -o out")
		if got := prototypesAt(p, addressOf(t, d, "twin")); got != "char *(char * *); long *(long * *)" {
			t.Errorf("%s: got %s", compiler, got)
		}
		// Here only the locals differ, so those of one must not seem to be the whole story.
		d.Write("a.c", "long first(void *p) { long *n = p; return *n; }  long twin(void *p) { long **n = p; return (long)*n; }  int main(void) { return 0; }")
		p = programOf(t, d, compiler+" -g -O1 -ffunction-sections -Wl,--icf=all"+bare+"a.c -o out")
		if got := prototypesAt(p, addressOf(t, d, "twin")); got != "long(void *); long(void *)" {
			t.Errorf("%s: got %s", compiler, got)
		}
	}
}

func TestCloneHasLocalsAndNoPrototype(t *testing.T) {
	t.Parallel()
	d := testkit.NewDir(t)
	d.Write("a.c", `static __attribute__((noinline)) char *pick(int index, char **all) { return all[index]; }
		int main(int n, char **all) { return *pick(3, all) + *pick(3, all + n); }`)
	for _, flags := range []string{"-O2", "-O2 -flto -flto-partition=max"} {
		p := programOf(t, d, "gcc -g -fno-ipa-sra "+flags+bare+"a.c -o out")
		entry := addressOf(t, d, "pick.constprop")
		if got := prototypesAt(p, entry); got != "char *(?)" {
			t.Fatalf("%s: got %s", flags, got)
		}
		if locals := p.RoutinesAt(entry)[0].Locals; len(locals) == 0 || spell(p, locals[0].Type) != "char * *" {
			t.Errorf("%s: its locals are %v", flags, locals)
		}
	}
}

func TestMethodsKnowTheirClass(t *testing.T) {
	t.Parallel()
	for _, compiler := range []string{"g++ -O0", "g++ -O2 -flto", "g++ -O2 -fdebug-types-section", hostClang + " -O2"} {
		d := testkit.NewDir(t)
		d.Write("a.cc", `namespace io { struct Base { virtual Base *next(); Base *link; };
			template <class T> struct Port : Base { Base *next() override { return link->link; } };
			Base *Base::next() { return link; } }
			__attribute__((used)) io::Port<int> port;  int main() { return 0; }`)
		p := programOf(t, d, compiler+" -g -fno-rtti"+bare+"a.cc -o out")
		routines := p.RoutinesAt(addressOf(t, d, "_ZN2io4PortIiE4next"))
		if len(routines) != 1 || len(routines[0].Locals) == 0 || spell(p, routines[0].Locals[0].Type) != "io::Port<int> *" {
			t.Fatalf("%s: got %v", compiler, describeLocals(p))
		}
		class := p.Types.Type(p.Types.Resolve(p.Types.Type(p.Types.Resolve(routines[0].Parameters[0])).Ref))
		base := p.Types.Type(class.Members[0].Type)
		if class.Members[0].Name != "" || base.Name != "io::Base" || !strings.HasPrefix(base.Members[0].Name, "_vptr") {
			t.Errorf("%s: the class is %v, and its base %v", compiler, class, base)
		}
	}
}

func TestVariantsOfADestructorAreOneRoutine(t *testing.T) {
	t.Parallel()
	d := testkit.NewDir(t)
	d.Write("a.cc", "struct Door { ~Door(); int *p; };  Door::~Door() { *p = 0; }")
	d.Write("b.cc", "struct Door { ~Door(); int *p; };  int main(int n, char **) { Door{&n}; return n; }") // its call names "D1"
	p := programOf(t, d, "g++ -g -O2 a.cc b.cc -o out")
	if routines := p.RoutinesAt(addressOf(t, d, "_ZN4DoorD1")); len(routines) != 1 || len(routines[0].Locals) == 0 {
		t.Errorf("got %v", routines)
	}
}

func TestStaticMemberTakesNoThis(t *testing.T) {
	t.Parallel()
	d := testkit.NewDir(t)
	d.Write("a.cc", `struct Door { void open(); static void shut(Door *); int n; };
		void Door::open() { n = 1; }  void Door::shut(Door *d) { d->n = 2; }
		int main() { Door d; d.open(); Door::shut(&d); return d.n; }`)
	for _, compiler := range []string{"g++ -O0", "g++ -O2", hostClang + " -O2"} {
		p := programOf(t, d, compiler+" -g"+bare+"a.cc -o out")
		for name, want := range map[string]bool{"_ZN4Door4open": true, "_ZN4Door4shut": false} {
			if routines := p.RoutinesAt(addressOf(t, d, name)); len(routines) != 1 || routines[0].TakesThis != want {
				t.Errorf("%s: %s is %v", compiler, name, routines)
			}
		}
	}
}

func TestProgramWithoutDWARF(t *testing.T) {
	t.Parallel()
	d := programDir(t)
	p := programOf(t, d, "gcc -gctf -O1 -rdynamic main.c other.c -o out")
	checkSymbols(t, d, p, map[string]string{"head": "node *"})
	if !p.UsesCTF {
		t.Error("it does not say that it uses CTF")
	}
	for _, flags := range []string{"-g0", "-g1"} {
		d.Do("gcc " + flags + twoSources)
		if _, err := readOut(t, d, status.Log{}); !errors.Is(err, dwarf.ErrNoDebugInfo) {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}

func TestDamagedListsCostOnlyLocals(t *testing.T) {
	t.Parallel()
	d := programDir(t)
	d.Write("junk", strings.Repeat("\x77", 4096))
	d.Do("gcc -g -O2" + twoSources)
	d.Do("objcopy --update-section .debug_loclists=junk out")
	warnings := 0
	p, err := readOut(t, d, status.Log{OnMessage: func(string) { warnings++ }})
	if err != nil || warnings != 1 || describeLocals(p) != nil {
		t.Fatalf("%d warnings, and the error %v", warnings, err)
	}
	checkSymbols(t, d, p, map[string]string{"head": "node *"})
}

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// withLinks puts the classic names first on the PATH.
func (s shell) withLinks() shell {
	s.innards("links tools")
	s.Env = append(s.Env, "PATH="+s.Path("tools")+string(os.PathListSeparator)+os.Getenv("PATH"))
	return s
}

// sh runs a script that must succeed and say nothing on standard error.
func (s shell) sh(script string) string {
	s.t.Helper()
	r := s.Try("sh", "-ec", script)
	if r.Status != 0 || r.Stderr != "" {
		s.t.Fatalf("%s: exit status %d\n%s", script, r.Status, r.Stderr)
	}
	return r.Stdout
}

// needGCTF skips a test where gcc is older than -gctf.
func (s shell) needGCTF() {
	if s.Try("gcc", "-gctf", "-fsyntax-only", "-xc", os.DevNull).Status != 0 {
		testkit.Missing(s.t, "gcc with -gctf")
	}
}

const variedTypes = `
#include <stdio.h>
#include <time.h>
enum sign { MINUS = -1 }; enum __attribute__((packed)) tiny { OFF, ON };
typedef unsigned char byte; typedef long row[3];
struct varied {
	int a:3; enum tiny t:2; enum sign s:2; _Bool b:1; byte c:2; volatile int v:2; int whole:32;
	long grid[2][3]; row rows[4]; union later *u; int (*old)(); int (*format)(const char *, ...);
	union { int x; char y; }; long double real; _Complex double complex; FILE *file; struct tm time; char rest[];
} varied;
int cube[2][3][4]; const int constants[2][3] = { { 1 } }; long (*window)[4][5];
const volatile int both; const char *restrict text; unsigned __int128 wide;
extern int later_sized[]; int later_sized[7];
int old_style(c) char c; { struct local { int n; } l = { c }; return l.n; }`

func TestEveryRouteGivesTheSameTypes(t *testing.T) {
	s := newShell(t).withLinks()
	s.needGCTF()
	s.writeAll(program)
	s.Write("varied.c", variedTypes)
	routes := []string{
		"cc -c -g *.c; for o in *.o; do ctfconvert -S $o; done; cc -o app *.o; ctfmerge -o app *.o",
		"gcc -c -gctf *.c; cc -o app *.o; ctfmerge -o app *.o",
		"cc -c -g *.c; cc -o app *.o; ctfmerge -a -o app *.o",
		"cc -c -g *.c; cc -o app *.o -zctf=convert",
		"gcc -c -gctf *.c; gcc -o app *.o -zctf",
		"cc -g -o app *.c -zctf=convert",
		"gcc -gctf -o app *.c -zctf",
		"gcc -c -gctf *.c; for o in *.o; do ctfconvert -G $o; done; cc -o app *.o; ctfmerge -t -o app *.o",
		"gcc -gctf -o app *.c -zctf=compress,ignore-non-c,require",
		"cc -g -o app *.c; ctfconvert app",
	}
	for i, route := range routes {
		app := "app" + string(rune('0'+i))
		s.sh("rm -f *.o; " + route + "; ./app; mv app " + app)
		b := s.open(app)
		checkProgramSymbols(b)
		b.wantSymbols(map[string]string{"cube": "[2][3][4]int", "constants": "[2][3]const int", "window": "*[4][5]long", "later_sized": "[7]int"})
		for earlier := range i {
			s.innards("ctf diff app" + string(rune('0'+earlier)) + " " + app)
		}
	}
}

func TestBuildSystemsCommandLines(t *testing.T) {
	s := newShell(t).withLinks()
	s.writeAll(program)
	s.Write("kernel.c", "struct opaque { int v; } kernel; int main(void) { return 0; }")
	const compile = "rm -f *.o; cc -g -fPIC -c a.c b.c main.c; "
	each := func(command string) string { return compile + "for x in a b main; do " + command + "; done; " }
	for system, scripts := range map[string][]string{
		"freebsd": {
			each("ctfconvert -L VERSION $x.o") + "cc -o app *.o; ctfmerge -L VERSION -o app *.o",
			each("ctfconvert -L VERSION -g $x.o") + "cc -o app *.o; ctfmerge -L VERSION -g -o app *.o",
			each("mv $x.o $x.o.o; ctfconvert -g -L VERSION -o $x.o $x.o.o; rm $x.o.o") + "cc -o app *.o; ctfmerge -t -g -L VERSION -o app *.o",
		},
		"illumos": {
			each("ctfconvert -L VERSION $x.o") + "cc -o app *.o; ctfmerge -L VERSION -o app *.o",
			compile + "cc -o app *.o; ctfconvert -L VERSION app",
			each("ctfconvert -L VERSION $x.o") + "cc -shared -o app *.o; ctfmerge -t -f -L VERSION -o app *.o",
			"cc -g -o genunix kernel.c; ctfconvert -l 5.11 genunix; " + each("ctfconvert -X -l 5.11 $x.o") + "cc -r -o app *.o; ctfmerge -l 5.11 -d genunix -o app *.o",
			"cc -g -o genunix kernel.c; ctfconvert -l 5.11 genunix; " + each("ctfconvert -X -l 5.11 $x.o") + "cc -r -o app *.o; ctfmerge -d genunix -o app *.o",
			compile + "cc -o file *.o; ctfconvert -k -m -j 2 -l name-1.0 -o app file",
		},
	} {
		for _, dialect := range []string{"", system} {
			for _, script := range scripts {
				s.sh("export CTF_DIALECT=" + dialect + "; unset VERSION; " + script + "; ctfdump -h app")
				checkProgramSymbols(s.openFamily("app"))
			}
		}
	}
}

func TestDialects(t *testing.T) {
	s := newShell(t).withLinks()
	s.writeAll(map[string]string{
		"a.c": "int a;", "many.c": bigEnum(1100), "sources": "\ufeff plain.c \r\n\r\n", "plain.c": "int plain;",
		"code.s": ".section .note.GNU-stack, \"\", %progbits\n",
	})
	s.sh("cc -g -c a.c many.c; cc -c plain.c code.s; cc -shared -o lib.so a.o")
	for _, c := range []struct{ script, want string }{
		{"ctfconvert -o x a.o; ctfdump -h x | grep -E 'version|flags'; readelf -SW x | grep -c ' .debug_info'", "cth_version = 2 cth_flags = 0x00 1"},
		{"CTF_DIALECT=illumos ctfconvert -o x a.o; ctfdump -h x | grep -E 'version|flags'", "cth_version = 2 cth_flags = 0x01"},
		{"CTF_DIALECT=freebsd ctfconvert -L NONE -o x a.o; ctfdump -hl x | grep -E 'version|Provided'; readelf -SW x | grep -c debug || true", "cth_version = 3 1 *** No Label Provided *** 0"},
		{"CTF_DIALECT=freebsd ctfconvert -l v -g -o x a.o; readelf -SW x | grep -c ' .debug_info'", "1"},
		{"CTF_DIALECT=freebsd ctfconvert -l v -s -o x lib.so; ctfdump -d x | grep '\\['", "[0] 1 a "},
		{"CTF_DIALECT=illumos ctfconvert -s -o x many.o 2>&1 | grep -c 'first 1023'; ctfdump -t x | grep -c ' = '", "1 1023"},
		{"ctfconvert -i -o x code.o; cmp x code.o; ctfconvert -m plain.o; ctfconvert -M sources plain.o", ""},
		{"ctfconvert -l one -o x a.o; ctfmerge -c x lib.so; ctfdump -ld lib.so | grep -oE '1 one|1 +a '", "1 one 1 a"},
		{"ctfconvert -o x a.o; ctfdump -S x | awk '/number of functions/ { print $6 }'; ctfdump -c x | grep -c 'int a;'", "0 1"},
	} {
		if got := strings.Join(strings.Fields(s.sh(c.script)), " "); !strings.HasPrefix(got, c.want) || (c.want == "" && got != "") {
			t.Errorf("%s\n\tprinted %q, want %q", c.script, got, c.want)
		}
	}
	for _, c := range []struct {
		command string
		status  int
		phrase  string
	}{
		{"CTF_DIALECT=illumos ctfconvert many.o", 1, "does not fit"},
		{"CTF_DIALECT=illumos ctfconvert plain.o", 1, "no debug information"},
		{"CTF_DIALECT=illumos ctfmerge -o lib.so plain.o code.o", 1, "1 input: plain.o"},
		{"CTF_DIALECT=freebsd ctfconvert -l v plain.o", 0, "warning"},
		{"CTF_DIALECT=freebsd ctfconvert a.o", 2, "label"},
		{"CTF_DIALECT=freebsd ctfmerge -a -l v -g -d absent -o lib.so a.o", 0, "not uniquified"},
		{"CTF_DIALECT=plan9 ctfdump a.o", 2, "plan9"},
		{"ctfconvert -s a.o", 2, "CTF_DIALECT"},
		{"ctfconvert -i plain.o", 1, "no debug information"},
		{"ctfconvert -q a.o", 2, "Usage: ctfconvert"},
		{"ctfmerge a.o", 2, "-o"},
		{"ctfdump -h a.o", 1, "ctfdump: a.o: no CTF"},
	} {
		if r := s.Try("sh", "-c", c.command); r.Status != c.status || !strings.Contains(r.Stderr, c.phrase) {
			t.Errorf("%s: status %d and %q, want %d and %q", c.command, r.Status, r.Stderr, c.status, c.phrase)
		}
	}
	s.sh("ls a.o many.o plain.o code.o lib.so")
}

func TestIllumosDumpLayout(t *testing.T) {
	s := newShell(t).withLinks()
	sample := filepath.Join(testkit.Samples(t), "classic-tools", "illumos-v2")
	// In that one line illumos prints the count of members by mistake.
	want := strings.Replace(string(s.Read(sample+".illumos-dump")), "size of a union             = 2", "size of a union             = 4", 1)
	if got := s.sh("CTF_DIALECT=illumos ctfdump " + sample + ".o"); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestLinksReplaceNothingElse(t *testing.T) {
	s := newShell(t)
	s.innards("links again")
	s.innards("links again")
	s.Write("taken/ld", "a real linker")
	s.unchanged("taken/ld", func() { s.says(1, "links taken", "taken/ld", "not a link to innards") })
	if _, err := os.Lstat(s.Path("taken/ctfdump")); err == nil {
		t.Error("some links were made all the same")
	}
}

func TestSolarisSectionType(t *testing.T) {
	s := newShell(t)
	s.writeAll(program)
	s.Do("gcc -g -c a.c b.c main.c")
	for _, object := range []string{"a.o", "b.o", "main.o"} {
		s.innards("ctf convert -S --solaris-section-type " + object)
	}
	s.Do("gcc -o prog a.o b.o main.o")
	s.innards("ctf merge --solaris-section-type -o prog a.o b.o main.o")
	checkProgram(s.open("prog"))
	wantContains(t, s.sh("readelf -SW prog | grep SUNW_ctf"), "LOOS+0xfffffeb")
	s.innards("ctf merge -o prog a.o b.o main.o")
	wantContains(t, s.sh("./prog; readelf -SW prog | grep SUNW_ctf"), "PROGBITS")
}

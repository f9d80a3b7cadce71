package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// These tests are about what a command must not lose, let pass or give away.

func TestStrippingKeepsTheOnlyTypes(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"gauge.ads": "package Gauge is type Reading is record Millibars : Integer; end record; Last : Reading; end Gauge;",
		"glue.c":    "int glue;",
	})
	testkit.Tool(t, "gnatmake")
	s.sh("gcc -g -c gauge.ads glue.c && ld -r -o mixed.o gauge.o glue.o")
	s.unchanged("gauge.o", func() {
		if r := s.try("ctf convert -S gauge.o"); r.Status != 1 {
			t.Errorf("got %+v", r)
		}
	})
	for _, command := range []string{"ctf convert -S", "embed --strip"} {
		s.Do("cp mixed.o own.o")
		wantContains(t, s.try(command+" own.o").Stderr, "kept its debug sections")
		wantContains(t, s.Do("readelf -wi own.o"), "millibars")
		s.try(command + " -o copy.o mixed.o")
		s.wantCarried(s.info("copy.o"), "object ctf dwarf=absent")
	}
}

func TestStrippingKeepsTheOnlyUnwindTable(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "int f(int); int main(void) { return f(1) + 1; } int f(int a) { return a; }")
	s.Do("gcc -g -fno-asynchronous-unwind-tables -fno-unwind-tables -o prog a.c")
	before := s.Do("readelf --debug-dump=frames prog")
	s.innards("embed --strip prog")
	s.wantCarried(s.info("prog"), "program dwarf=absent")
	if after := s.Do("readelf --debug-dump=frames prog"); after != before || !strings.Contains(after, ".debug_frame") {
		t.Errorf("the tables were\n%s\nand are\n%s", before, after)
	}
}

func TestEmbedKeepsAFamilyTogether(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{
		"old.c": "struct gone { char c; } gone; struct dev { long id; } root;", "core.c": "struct dev { long id; } root;",
		"driver.c": "struct dev { long id; } *bound;",
	})
	s.Do("gcc -g -c old.c core.c driver.c")
	s.innards("ctf convert -l r1 old.o")
	s.Do("cp core.o parent")
	s.innards("ctf merge -a -l r2 -w old.o -o parent core.o")
	s.innards("ctf convert -d parent -D r1 driver.o")
	before := s.innards("ctf dump -l -t parent") + s.innards("ctf dump -l -t driver.o")
	s.innards("embed --strip parent")
	s.innards("embed --strip driver.o")
	if after := s.innards("ctf dump -l -t parent") + s.innards("ctf dump -l -t driver.o"); after != before {
		t.Errorf("the CTF was\n%s\nand is\n%s", before, after)
	}
	wantContains(t, s.innards("types driver.o bound dev"), "struct dev *bound;", "long id;")
}

func TestCTFOfDynamicSymbolsSurvivesObjcopy(t *testing.T) {
	s := newShell(t).withLinks()
	s.Write("a.c", "static char own; long shared(void) { return own; }")
	s.sh("gcc -g -fPIC -c a.c && gcc -shared -o lib a.o && ctfmerge -a -s -o lib a.o && objcopy -g lib")
	wantContains(t, s.innards("types lib shared"), "long shared(void);")
}

func TestRequiredTypesMustBeThere(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cc, lacking string }{
		{"gcc", "-g1"}, {"clang -fuse-ld=lld -flto", "-g0"}, {"clang -fuse-ld=lld -flto=thin", "-g1"}, {"gcc -flto", "-g0"}, {"gcc -flto", "-g1"},
	} {
		t.Run(c.cc+" "+c.lacking, func(t *testing.T) {
			s := newShell(t).withLinks()
			s.writeAll(map[string]string{"main.c": "long part(long); int main(int n, char **v) { return part(n); }", "part.c": "long part(long n) { return n; }"})
			compile := strings.Replace(c.cc, " -fuse-ld=lld", "", 1)
			s.Do(compile + " -g -c main.c part.c")
			link := strings.Fields(c.cc + " -B tools/ -o prog main.o part.o -z ctf=convert,require")
			s.Run(link[0], link[1:]...)
			s.Do(compile + " -c part.c " + c.lacking)
			if r := s.Try(link[0], link[1:]...); r.Status == 0 || !strings.Contains(r.Stderr, "part.o") {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestCtfconvertRefusals(t *testing.T) {
	s := newShell(t).withLinks()
	s.writeAll(map[string]string{"main.c": "int main(void) { return 0; }", "plain.c": "int plain;"})
	s.sh("gcc -g -c main.c && gcc -c plain.c && gcc -o prog main.o plain.o && gcc -g -o whole main.c plain.c")
	s.Env = append(s.Env, "CTF_DIALECT=illumos")
	s.unchanged("prog", func() {
		s.wantLine(s.Try(s.Path("tools/ctfconvert"), "prog"), 1, "ctfconvert: ", "plain.c")
		if r := s.Try(s.Path("tools/ctfconvert"), "-m", "-o", "", "prog"); r.Status != 2 {
			t.Errorf("with an empty -o, got %+v", r)
		}
	})
	s.sh("ctfconvert whole && ctfconvert -m prog")
}

func TestMergeRefusesObjectsOfAnotherLink(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{"main.c": "int main(void) { return 0; }", "stray.c": "int stray;"})
	s.sh("gcc -g -o prog main.c && gcc -g -c stray.c")
	s.unchanged("prog", func() { s.says(1, "ctf merge -a -o prog stray.o", "not linked from", "stray.o") })
}

func TestAdditiveLinkOutlivesAnySignal(t *testing.T) {
	withEach(t, []string{"HUP", "KILL"}, func(s shell, signal string) {
		s = s.withLinks()
		s.Env = append(s.Env, "TMPDIR="+s.Root)
		s.Write("main.c", "int main(void) { return 0; }")
		s.Write("dying-ld", fmt.Sprintf("#!/bin/sh\n%s \"$@\"\nkill -%s $PPID\nexit 1\n", testkit.Tool(s.t, "ld"), signal))
		const link = "gcc -B tools/ -o prog main.o -z ctf=convert,"
		s.sh("chmod +x dying-ld && gcc -g -c main.c && " + link + "label=first")
		s.sh("! INNARDS_LD=$PWD/dying-ld " + link + "label=lost,additive-merge=prog 2> errors")
		s.sh(link + "label=second,additive-merge=prog && ! ls .prog* 2> errors")
		wantContains(s.t, s.innards("ctf dump -l prog"), " first\n", " second\n")
	})
}

func TestInfoKeepsSecrets(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "int main(void) { __builtin_trap(); }")
	s.Do("gcc -Wl,--build-id -o prog a.c")
	s.gdb("-ex", "run --password=hunter2", "-ex", "gcore core", "prog")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	s.Env = append(s.Env, "DEBUGINFOD_CACHE_PATH="+s.Path("cache"), "DEBUGINFOD_URLS=http://hunter2:hunter2@"+host+"/hunter2?key=hunter2")
	for args, shown := range map[string]string{"core": "from process", "--json core": "threads", "prog": host, "--json prog": host} {
		if r := s.try("info " + args); strings.Contains(r.Stdout+r.Stderr, "hunter2") || !strings.Contains(r.Stdout, shown) {
			t.Errorf("info %s:\n%s%s", args, r.Stdout, r.Stderr)
		}
	}
}

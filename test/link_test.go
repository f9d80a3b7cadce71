package test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/testkit"
)

// linkShell has the program, and a library of which it needs one member.
func linkShell(s shell, cc string) shell {
	s = s.withLinks()
	s.writeAll(program)
	s.Write("unused.c", "struct never_linked { int n; } never_linked;")
	s.sh(cc + " -g -fPIC -c a.c b.c main.c unused.c; ar rc libb.a unused.o b.o; mkdir 'thin (dir)'; ar rcT 'thin (dir)/libthin.a' unused.o b.o")
	return s
}

func TestLinkerWrapper(t *testing.T) {
	t.Parallel()
	for _, linker := range []string{"bfd", "gold", "lld", "mold"} {
		t.Run(linker, func(t *testing.T) {
			testkit.Tool(t, "ld."+linker)
			s := linkShell(newShell(t), "gcc")
			s.Write("options", "-z\r\n'ctf=convert,label=two words' -o \"app\"\r\n")
			for _, arguments := range []string{
				"-o app a.o main.o -L. -lb -zctf=convert",
				"-o app a.o main.o 'thin (dir)/libthin.a' -z ctf=convert -z ctf=require",
				"-o app a.o main.o libb.a -static -zctf=convert,require,compress",
				"-o app a.o main.o libb.a -shared -zctf=convert -Wl,-Map=map",
				"-o app a.o main.o libb.a -r -zctf=convert",
				"a.o main.o libb.a -Wl,@options",
			} {
				if printed := s.sh("rm -f app; gcc -fuse-ld=" + linker + " " + arguments); printed != "" {
					t.Errorf("%s printed:\n%s", arguments, printed)
				}
				b := s.open("app")
				checkProgram(b)
				if _, err := b.Types.Lookup("struct never_linked"); !errors.Is(err, ctype.ErrNotFound) {
					t.Errorf("%s merged a member that was not linked", arguments)
				}
				if b.Compressed != strings.Contains(arguments, "compress") || (strings.Contains(arguments, "@") && b.Labels[0].Name != "two words") {
					t.Errorf("%s gave compression %v and labels %v", arguments, b.Compressed, b.Labels)
				}
			}
			s.sh("./app")
			wantContains(t, s.sh("gcc -fuse-ld="+linker+" -Wl,--trace -o app a.o b.o main.o -zctf=convert"), "main.o\n")
		})
	}
}

func TestLinkerWrapperWithOtherCompilers(t *testing.T) {
	withEach(t, []string{"aarch64-linux-gnu-gcc", "powerpc-linux-gnu-gcc", "arm-none-eabi-gcc -nostdlib -e main -Wl,--unresolved-symbols=ignore-all", "clang", "clang --target=aarch64-linux-gnu"}, func(s shell, cc string) {
		compiler, flags, _ := strings.Cut(cc, " ")
		cc = testkit.Tool(s.t, compiler) + " " + flags
		if strings.Contains(cc, "aarch64") {
			testkit.Tool(s.t, "aarch64-linux-gnu-ld")
		}
		s = linkShell(s, cc+" -w")
		s.sh(cc + " -B tools/ -o app a.o main.o libb.a -z ctf=convert")
		s.open("app").wantSymbols(map[string]string{"a.c:get": "func() int", "b.c:get": "func() double", "setting": "double"})
	})
}

func TestLinkerWrapperAfterLTO(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -fuse-ld=gold", "gcc -fuse-ld=mold", "clang -fuse-ld=lld"}, func(s shell, cc string) {
		compiler, flags, _ := strings.Cut(cc, " ")
		cc = testkit.Tool(s.t, compiler) + " -B tools/ " + flags + " -w -g -O2 -fPIC "
		s = s.withLinks()
		s.writeAll(program)
		// One object is not LTO and has only CTF left, so both sources are needed.
		s.sh(cc + "-flto -c a.c main.c;" + cc + "-c b.c; ctfconvert -S b.o;" + cc + "-flto -shared -o app a.o b.o main.o -z ctf=convert,require")
		s.open("app").wantSymbols(map[string]string{"use_a": "func() int", "rival_a": "struct rival", "use_b": "func(*const char, ...) int"})
		r := s.Try("sh", "-c", "ctfconvert a.o")
		s.wantLine(r, 1, "ctfconvert: a.o: ", "linked file")
	})
}

func TestLinkerWrapperWithoutCTFOnlyRunsTheLinker(t *testing.T) {
	s := newShell(t).withLinks()
	s.Write("real/ld", "#!/bin/sh\necho \"$$\"; printf '[%s]' \"$@\"; exit 7\n")
	s.sh("chmod +x real/ld")
	for _, setting := range []string{"PATH=$PWD/tools:$PWD/real:$PATH", "INNARDS_LD=real/ld"} {
		r := s.Try("sh", "-c", "echo $$; "+setting+" exec tools/ld -z now 'a b' @list -zctfx")
		if lines := strings.Split(r.Stdout, "\n"); r.Status != 7 || len(lines) != 3 || lines[0] != lines[1] || lines[2] != "[-z][now][a b][@list][-zctfx]" {
			t.Errorf("with %s: %+v", setting, r)
		}
	}
	if r := s.Try("sh", "-c", "INNARDS_LD=real/ld ld -z ctf"); r.Status != 7 || r.Stderr != "" {
		t.Errorf("a failed link gave %+v", r)
	}
	s.wantLine(s.Try("sh", "-c", "PATH=$PWD/tools ld a.o"), 1, "ld: ", "INNARDS_LD")
	s.Write("loop/ld", "#!/bin/sh\nexec tools/ld \"$@\"\n")
	s.wantLine(s.Try("sh", "-c", "chmod +x loop/ld; INNARDS_LD=loop/ld ld a.o"), 1, "ld: ", "leads back")
	wantContains(t, s.sh("ld -z ctf --version"), "GNU")
}

func TestFailedMergeFailsTheLink(t *testing.T) {
	s := linkShell(newShell(t), "gcc")
	for suboptions, phrase := range map[string]string{
		"require": "missing from 3 inputs: a.o, main.o, libb.a(b.o)", "convert,uniqify-file=absent": "absent: no such file",
		"bogus": `"bogus"`, "label": "needs a value", "convert,uniquify-label=v1": "needs uniqify-file",
	} {
		r := s.Try("sh", "-c", "gcc -o app a.o main.o libb.a -zctf="+suboptions)
		if _, err := os.Stat(s.Path("app")); r.Status == 0 || err == nil || !strings.Contains(r.Stderr, phrase) {
			t.Errorf("with %s, the output is there (%v) after %+v", suboptions, err, r)
		}
	}
	s.wantLine(s.Try("sh", "-c", "gcc -o app a.o main.o libb.a -zctf && ./app"), 0, "ld: warning: ", "none of the inputs has CTF")
	s.sh("gcc -o /dev/null a.o main.o libb.a -zctf=convert")
}

func TestLinkerWrapperFamilies(t *testing.T) {
	s := linkShell(newShell(t), "gcc")
	s.sh("V=v1 gcc -shared -o base.so a.o -zctf=convert,label-env=V")
	old := s.open("base.so")
	s.sh("gcc -shared -o base.so a.o unused.o -zctf=convert,label=v2,additive-merge=base.so")
	wantKept(old, s.open("base.so"))
	s.sh("gcc -shared -o app a.o b.o main.o -zctf=convert,label=m1,uniquify-file=base.so,uniqify-label=v1")
	b := s.openFamily("app")
	if b.ParentLabel != "v1" || b.symbol("node_a").Type != old.symbol("node_a").Type {
		t.Errorf("the parent label is %q, and node_a has type %d", b.ParentLabel, b.symbol("node_a").Type)
	}
	b.wantSymbols(map[string]string{"b.c:get": "func() double", "rival_b": "struct rival"})

	// The earlier build is the only record of its IDs, so a failure must not lose it.
	before := s.Read("base.so")
	s.Try("sh", "-c", "gcc -shared -o base.so a.o b.o -zctf=require,additive-merge=base.so")
	if string(s.Read("base.so")) != string(before) || s.sh("find base.so -newer a.o") != "" {
		t.Error("the earlier build is lost, or looks up to date")
	}
}

func TestLinkerWrapperTellsMembersOfOneNameApart(t *testing.T) {
	s := newShell(t).withLinks()
	s.writeAll(map[string]string{
		"x/u.c":  "static int s = 1; void *wanted(void) { return &s; }",
		"y/u.c":  "static float s = 1; void *unwanted(void) { return &s; }",
		"main.c": "void *wanted(void); int main(void) { return !wanted(); }",
	})
	s.sh("gcc -g -c -o x/u.o x/u.c; gcc -c -o y/u.o y/u.c; ar qcs lib.a y/u.o x/u.o")
	s.sh("gcc -g -o app main.c lib.a -Wl,-soname,-odd -zctf=convert,require -Wl,-M | true")
	s.open("app").wantSymbols(map[string]string{"s": "int"})
}

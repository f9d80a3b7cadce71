package test

import (
	"os"
	"strings"
	"testing"
)

// adriftSource crashes in a library, after it has done what its argument says.
const adriftSource = `
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
void store(int *);
static void last_words(int number) { write(1, "last words\n", 11); signal(number, SIG_DFL); }
int main(int argc, char **argv) {
	struct sigaction old;
	if (!strcmp(argv[1], "chdir") && chdir("/")) return 1;
	if (!strcmp(argv[1], "setuid") && (close(2) || setuid(65534))) return 1;
	if (!strcmp(argv[1], "chroot") && (close(2) || chroot("."))) return 1;
	if (!strcmp(argv[1], "replace") && rename(argv[2], argv[0])) return 1;
	if (!strcmp(argv[1], "polite") && !sigaction(SIGSEGV, NULL, &old) && old.sa_handler == SIG_DFL) signal(SIGSEGV, last_words);
	store(0);
	return 0;
}
`

func newAdriftShell(t *testing.T) execinfoShell {
	s := newExecinfoShell(t, cTargets()[0])
	s.Env = []string{"INNARDS_RUNTIME=" + s.runtime, "LD_LIBRARY_PATH=."}
	s.Write("store.c", "void store(int *p) { *p = 1; }\n")
	s.Write("adrift.c", adriftSource)
	s.Do("gcc -g -shared -fPIC -Wl,--build-id -o libstore.so store.c")
	s.Do("gcc -g -Wl,--build-id -o adrift adrift.c -L. -lstore")
	return s
}

func TestCatchFindsFilesThatThePathHasLeft(t *testing.T) {
	s := newAdriftShell(t)
	lines := []string{"store.c:1 ", "adrift.c:16 "}
	s.catches(139, "./adrift chdir", lines...)
	s.Do("cp adrift again")
	s.catches(139, "./adrift replace again", lines...)
	loader := strings.TrimSpace(s.sh(`readelf -l adrift | sed -n 's/.*interpreter: \(.*\)]/\1/p'`))
	if text := s.catches(139, loader+" ./adrift plain", lines...); strings.Contains(text, "statically") {
		t.Errorf("the loader was taken for a static program:\n%s", text)
	}
	s.sh("cp adrift 'two\nlines'")
	s.catches(139, "'./two\nlines' plain", lines...)
	raw := s.script("INNARDS_CRASH=1 LD_PRELOAD=" + s.runtime + "/lib/libexecinfo.so './two\nlines' plain")
	wantContains(t, raw.Stderr, `two\012lines+0x`)

	// With no build ID, nothing says that the new file is the same build.
	s.Do("gcc -g -Wl,--build-id=none -o adrift adrift.c -L. -lstore")
	s.Do("gcc -g -O2 -Wl,--build-id=none -o again adrift.c -L. -lstore")
	if text := s.catches(139, "./adrift replace again", "store.c:1 "); strings.Contains(text, "adrift.c") {
		t.Errorf("the new file was used:\n%s", text)
	}
}

func TestCatchHearsAProcessThatCannotWriteFiles(t *testing.T) {
	s := newAdriftShell(t)
	s.catches(139, "sh -c 'ulimit -f 0; exec ./adrift plain 2>&-'", "store.c:1 ")
	if os.Geteuid() != 0 {
		t.Skip("the rest needs root")
	}
	s.catches(139, "./adrift setuid", "store.c:1 ", "adrift.c:16 ")
	s.catches(139, "./adrift chroot", "adrift.c:16 ")
}

// Like Rust's run-time, the program installs its handler only where there is none.
func TestCatchIsUnseenByTheProgram(t *testing.T) {
	s := newAdriftShell(t)
	alone, caught := s.script("exec ./adrift polite"), s.script(`exec "$0" catch ./adrift polite`)
	if alone.Stdout != "last words\n" || caught.Stdout != alone.Stdout {
		t.Errorf("the program said %q alone, and %q under catch", alone.Stdout, caught.Stdout)
	}
	wantContains(t, caught.Stderr, "store.c:1 ")
}

package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestWhatTheCommandClosesIsClosed(t *testing.T) {
	s := newLaunchShell(t, `int main(void) {
		close(0), close(1), close(3), close(9);
		for (int i = 0; i < 1000; i++, usleep(10000))
			if (unlink("seen") == 0) return 0;
		creat("late", 0600);
	}`)
	for _, code := range []string{
		"RUN ./prog | { cat; touch seen; }",
		"RUN ./prog 3>&1 >/dev/null | { cat; touch seen; }",
		"{ yes; touch seen; } | RUN ./prog",
		"exec 9>lock; flock 9; RUN ./prog & exec 9>&-; flock lock touch seen; wait",
	} {
		s.behavesAlike(code+"; test -e late || echo in time; rm -f late seen", "in time", launchers...)
	}
}

func TestARecordLockOutlivesTheStartOfTheCommand(t *testing.T) {
	s := newLaunchShell(t, `int main(int count, char **args) {
		int fd = open("lock", O_RDWR | O_CREAT, 0600), status;
		if (count > 1) return lockf(fd, F_LOCK, 0) || execvp(args[1], args + 1);
		usleep(200000);
		if (fork() == 0) puts(lockf(fd, F_TEST, 0) ? "held" : "free");
		else wait(&status);
	}`)
	s.Do("gcc -w -o locker prog.c")
	s.behavesAlike("./locker RUN ./prog", "held", launchers...)
}

func TestTraceRecordDropsProgramsThatAreGone(t *testing.T) {
	skipWithRaceDetector(t)
	s := newLaunchShell(t, "char ballast[8 << 20] = {1}; int main(void) { usleep(30000); }")
	s.writeScript("loop", `for i in $(seq 24); do cp prog p$i; ./p$i; rm p$i; done; grep RssAnon /proc/$PPID/status`)
	var kilobytes int
	r := s.script(`"$0" trace record ./loop`)
	if _, err := fmt.Sscanf(r.Stdout, "RssAnon: %d", &kilobytes); err != nil || kilobytes > 120<<10 {
		t.Errorf("after 192 MB of programs: %+v", r)
	}
}

// The first program is idle for long enough to be released, and then runs again. The second runs throughout.
func TestTraceRecordTakesUpAReleasedProgram(t *testing.T) {
	s := newLaunchShell(t, `
		void early(void) { volatile char b[5000]; b[0] = 0; }
		void late(void) { volatile char b[7000]; b[0] = 0; }
		void woken(void) {}
		int main(int count, char **args) {
			if (count == 2) early();
			if (count == 3) late();
			if (count == 4) getchar(), woken();
			usleep(20000);
		}`)
	s.writeScript("loop", `cp prog server; { ./prog 1; for i in $(seq 40); do cp prog p$i; ./p$i; done; rm server
		for i in 41 42 43; do cp prog p$i; ./p$i; done; ./prog 1 2; ./prog 1; } | ./server 1 2 3`)
	if r := s.script(`"$0" trace record ./loop`); r.Status != 0 || r.Stderr != "" {
		t.Fatalf("%+v", r)
	}
	text := s.innards("trace report --stack")
	for row, want := range map[string]int{`50\d\d +50\d\d +early`: 2, `70\d\d +70\d\d +late`: 1, `\d+ +\d+ +woken`: 1} {
		if got := len(regexp.MustCompile(row+" +prog.c:").FindAllString(text, -1)); got != want {
			t.Errorf("%d rows match %s, want %d:\n%s", got, row, want, text)
		}
	}
}

func TestAPluginThatComesBackKeepsItsRecord(t *testing.T) {
	s := newLaunchShell(t, `#include <dlfcn.h>
		int main(void) {
			for (int i = 0; i < 200; i++) {
				void *plugin = dlopen(i % 2 ? "./odd.so" : "./even.so", RTLD_NOW);
				((void (*)(void))dlsym(plugin, "run"))();
				dlclose(plugin);
			}
			return system("grep -ao 'odd[.]so' *.raw*/modules | wc -l");
		}`)
	s.Write("plugin.c", "static void NAME(void) {} void run(void) { NAME(); }")
	for _, name := range []string{"odd", "even"} {
		s.Do(fmt.Sprintf("gcc -g -shared -fPIC -finstrument-functions -DNAME=%s -o %[1]s.so plugin.c", name))
	}
	var records int
	if _, err := fmt.Sscan(s.innards("trace record ./prog"), &records); err != nil || records < 1 || records > 10 {
		t.Errorf("%d records of one plugin (%v)", records, err)
	}
	if text := s.innards("trace replay --full"); strings.Count(text, " odd\n") != 100 || strings.Count(text, " even\n") != 100 {
		t.Errorf("want 100 calls of each:\n%s", text)
	}
}

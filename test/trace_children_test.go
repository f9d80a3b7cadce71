package test

import (
	"strings"
	"testing"
)

func TestFileLimitOfOneChildStopsOnlyThatChild(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", `#include <sys/resource.h>
		#include <sys/wait.h>
		#include <unistd.h>
		void confined(void) {}
		void later(void) {}
		int main(void) {
			if (fork() == 0) {
				setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
				for (int i = 0; i < 100000; i++) confined();
				_exit(0);
			}
			int status;
			wait(&status);
			for (int i = 0; i < 100000; i++) later();
			return status != 0;
		}`)
	s.Do("gcc -g -finstrument-functions -o a a.c")
	s.says(0, "trace record ./a", "limit on the size of files")
	wantContains(t, s.try("trace report --json").Stdout, `{"name":"later","calls":100000,`)
}

func TestCallersMarksOnlyTheRecursiveLine(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "#include <unistd.h>\nvoid down(int n) { if (n) down(n - 1); else usleep(2000); }\nint main(void) { down(3); }")
	s.Do("gcc -g -finstrument-functions -o a a.c")
	s.innards("trace record ./a")
	out := s.innards("trace report --callers down")
	if !strings.Contains(out, "from down  a.c:2 [recursive]") || strings.Count(out, "[recursive]") != 1 {
		t.Errorf("got\n%s", out)
	}
}

//go:build linux

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestBacktracePastATakenFramePointer(t *testing.T) {
	withEach(t, []string{"gcc -g", "clang", "clang --target=aarch64-linux-gnu -static"}, func(s shell, cc string) {
		s.buildWithVariables(cc, "pointer.c")
		for _, routine := range []string{"older", "junk", "calls", "jumps", "vanishes", "untouched"} {
			if strings.Contains(cc, "aarch64") {
				s.qemuCore(routine)
			} else {
				s.kernelCore(routine, 256)
			}
			wantContains(s.t, routine+": "+s.stacks("core -e app")[0].calls(), "inner middle outer main")
			text := s.try("backtrace core -e app").Stdout
			if isMarked := strings.Contains(text, " (inferred)\n"); isMarked == (routine == "untouched") {
				s.t.Errorf("%s has the wrong marks:\n%s", routine, text)
			}
		}
	})
}

func TestLocalsDeclaredLaterAreMarked(t *testing.T) {
	withEach(t, []string{"gcc -g -O0", "clang -g -O0", "gcc -g -O2", "gcc -g -O2 -flto"}, func(s shell, cc string) {
		s.buildWithVariables(cc, "later.c")
		s.kernelCore("", 256)
		var marked []string
		for _, f := range s.framesWithValues("core") {
			for _, v := range f.Locals {
				if (f.Function == "inlined" || f.Function == "main") && (v.DeclaredLater != 0 || v.IsShadowed) {
					marked = append(marked, fmt.Sprint(v.Name, ":", v.DeclaredLater))
				}
			}
		}
		if want := []string{"below:8", "name:16"}; !slices.Equal(marked, want) {
			s.t.Errorf("marked %q, want %q", marked, want)
		}
		wantContains(s.t, s.try("backtrace --locals core").Stdout, " (not declared until line 16)\n")
	})
}

// clang merges the two calls, and gives the one that is left line 0.
func TestBacktraceGivesTheFileAtLineZero(t *testing.T) {
	withEach(t, []string{"clang -g -O2"}, func(s shell, cc string) {
		s.Write("merged.c", `__attribute__((noinline)) void stop(int n) { *(volatile int *)0 = n; }
			volatile int a, b;
			int main(int argc, char **argv) {
				if (argc > 5) { a = 1;
					stop(a);
				} else { b = 2; b = 3;
					stop(b);
				}
				return a;
			}`)
		s.Do(cc + " -w -o app merged.c")
		s.kernelCore("", 256)
		wantContains(s.t, s.try("backtrace core").Stdout, "merged.c in app+0x")
	})
}

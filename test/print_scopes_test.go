//go:build linux

package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const scopedSource = `
#include <cstdlib>
#define APART __attribute__((noinline))
int total = -1, field = -1, depth = -1, most = -1, shared = -1, hidden = -1, borrowed = -1, only = 100;
volatile int sink;
namespace other { int borrowed = 8; }
namespace outer {
int shared = 6;
namespace { volatile int hidden = 7; }
namespace inner {
using other::borrowed;
int total = 2;
__attribute__((always_inline)) inline void last() { sink = total + shared + hidden + borrowed; abort(); }
}
struct Base { enum { depth = 5 }; };
struct Shop : Base {
	static int total;
	static const int most = 4;
	int field = 3;
	APART static void plain() { sink = total + most; inner::last(); }
	void method();
};
int Shop::total = 9;
APART void Shop::method() { sink = depth; auto visit = [this]() APART { sink = field; plain(); }; visit(); }
}
int main() { outer::Shop().method(); }`

func TestPrintLooksInTheScopesOfAFrame(t *testing.T) {
	withEach(t, []string{"g++", "clang++", "g++ -gdwarf-4 -fdebug-types-section"}, func(s shell, cc string) {
		s.Write("app.cc", scopedSource)
		s.Do(cc + " -g -o app app.cc")
		s.kernelCore("", 256)
		trace := s.innards("backtrace core")
		in := func(function string) string {
			number := regexp.MustCompile(`#(\d+) .*` + regexp.QuoteMeta(function)).FindStringSubmatch(trace)
			if number == nil {
				s.t.Fatalf("no frame of %s in:\n%s", function, trace)
			}
			return fmt.Sprintf("print core --frame %s ", number[1])
		}
		wantContains(s.t, s.innards(in("last")+"total shared hidden borrowed only"), "total = 2\nshared = 6\nhidden = 7\nborrowed = 8\nonly = 100\n")
		wantContains(s.t, s.innards(in("plain")+"total most shared app:total"), "total = 9\nmost = 4\nshared = 6\napp:total = -1\n")
		wantContains(s.t, s.innards(in("operator()")+"field total depth"), "field = 3\ntotal = 9\ndepth = ", "depth\n")
		wantContains(s.t, s.innards(in("main")+"total"), "total = -1\n")
		s.says(1, in("plain")+"field", "outer::Shop::field")
	})
}

func TestPrintFollowsAnExternInABlock(t *testing.T) {
	withEach(t, []string{"gcc -O0", "gcc -O2", "g++ -O0"}, func(s shell, cc string) {
		s.Write("app.c", `volatile int total = 77, count = 88;
			int main(int count, char **words) {
				volatile int total = 3;
				{ extern volatile int total, count; volatile int own = 5; *(volatile int *)words[1] = total + count + own; }
				return total;
			}`)
		s.Do(cc + " -g -o app app.c")
		s.kernelCore("", 256)
		wantContains(s.t, s.innards("print core --frame 0 total count own"), "total = 77\ncount = 88\nown = 5\n")
		if trace := s.innards("backtrace core --locals"); strings.Count(trace, "total = ") != 1 {
			s.t.Errorf("a declaration is listed among the locals:\n%s", trace)
		}
	})
}

func TestPrintLetsNoLaterLocalHideAName(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -flto", "gcc -gsplit-dwarf", "clang", "g++ -gdwarf-4", "clang++ -xc++"}, func(s shell, cc string) {
		s.Write("app.c", `int total = 77;
			int main(int count, char **words) {
				int outer = 5;
				{
					*(volatile int *)words[1] = total + outer + count;
					int total = 1, outer = 2, count = 3, alone = 4;
					return total + outer + count + alone;
				}
			}`)
		s.Do(cc + " -g -o app app.c")
		s.kernelCore("", 256)
		wantContains(s.t, s.innards("print core --frame 0 total outer count alone"), "total = 77\nouter = 5\ncount = 1\nalone = ", "declared below")
	})
}

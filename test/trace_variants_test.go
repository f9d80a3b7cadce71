//go:build linux

package test

import (
	"strings"
	"testing"
)

// TestTraceCountsEachDestructorOnce has no row add up two functions of which one calls the other.
func TestTraceCountsEachDestructorOnce(t *testing.T) {
	withEach(t, []string{"g++", "g++ -g -O2", "g++ -g -Os", "clang++ -g", "clang++ -g -O2"}, func(sh shell, cc string) {
		s := recorder{sh}
		s.Write("main.cc", `volatile int n;
			struct S { S() { n = 1; } virtual ~S() { n = 2; } };
			struct Root { int i; };
			struct V : virtual Root { V(); virtual ~V(); };
			V::V() { n = 3; }
			V::~V() { n = 4; }
			namespace { struct Own { virtual ~Own() { n = 5; } }; }
			void AD0E() { n = 6; }
			template <class T> void use() { T *volatile p = new T; delete p; }
			int main() { for (int i = 0; i < 10; i++) use<S>(), use<V>(), use<Own>(), AD0E(); }`)
		s.Do(cc + " -finstrument-functions main.cc -o prog")
		s.innards("trace record ./prog")
		s.wantCalls("", map[string]int{
			"S::S()": 10, "S::~S()": 10, "S::~S() [deleting]": 10, "V::~V() [deleting]": 10, "AD0E()": 10,
			"(anonymous namespace)::Own::~Own()": 10, "(anonymous namespace)::Own::~Own() [deleting]": 10,
		})
		for _, f := range s.tally("").Functions {
			if strings.Contains(f.Name, "::") && f.Calls != 10 {
				s.t.Errorf("%s has %d calls", f.Name, f.Calls)
			}
		}
		for _, name := range []string{"S::~S", "S::~S()"} {
			s.innards("trace record --only " + name + " ./prog")
			s.wantCalls("", map[string]int{"S::~S()": 10, "S::~S() [deleting]": 10})
		}
	})
}

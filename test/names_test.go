package test

import (
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// buildNamesakes builds a program with two statics of one name, overloads and a clone. With an argument, it waits.
func (s shell) buildNamesakes() {
	s.Write("a.c", `
#include <unistd.h>
int pay_all(int);
static __attribute__((noipa)) int helper(int n) { return n + 1; }
static __attribute__((noinline)) int scale(int n, int by) { return n * by; }
int main(int argc, char **argv) {
	if (argc > 1 && write(1, "\n", 1) == 1) return read(0, argv[1], 1);
	return helper(argc) + scale(argc, 3) + pay_all(argc) == 0;
}`)
	s.Write("o.cc", `
static __attribute__((noipa)) int helper(int n) { return n + 2; }
namespace shop {
__attribute__((noipa)) int pay(int n, char) { return helper(n); }
__attribute__((noipa)) int refund(int n) { return n - 1; }
__attribute__((noipa)) int refund(long n) { return n - 2; }
}
extern "C" int pay_all(int n) { return shop::pay(n, 0) + shop::refund(n) + shop::refund(2L); }`)
	s.Do("gcc -g -O2 -fno-exceptions -no-pie -o plain a.c o.cc")
	s.Do("gcc -g -O2 -fno-exceptions -finstrument-functions -o traced a.c o.cc")
}

// startWaiting starts the program, and returns its process ID once it is in main.
func (s shell) startWaiting(program string) string {
	command := exec.Command(s.Path(program), "wait")
	_, _ = command.StdinPipe() // it waits on this
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	if _, err := output.Read(make([]byte, 1)); err != nil {
		s.t.Fatal(err)
	}
	return strconv.Itoa(command.Process.Pid)
}

func TestNamesMeanTheSameEverywhere(t *testing.T) {
	s := newShell(t)
	s.buildNamesakes()
	pid := s.startWaiting("plain")
	s.innards("trace record -o all.trace ./traced")
	symbols, listing := s.Do("nm plain"), s.innards("callgraph plain")
	// found returns the first group of each match in what a command prints, with no repeats.
	found := func(expression string, args ...string) string {
		var groups []string
		for _, match := range regexp.MustCompile("(?m)"+expression).FindAllStringSubmatch(s.Run(innards, args...), -1) {
			groups = append(groups, match[1])
		}
		return strings.Join(slices.Compact(groups), "; ")
	}
	for _, c := range []struct {
		symbol, source string
		spellings      []string
	}{
		{"helper", "helper", []string{"a.c:helper", "a.c:help*"}},
		{"_ZL6helperi", "helper(int)", []string{"o.cc:helper", "o.cc:helper(int)", "helper(int)", "_ZL6helperi"}},
		{"_ZN4shop3payEic", "shop::pay(int, char)", []string{"shop::pay", "shop::pay(int, char)", "shop::p*", "o.cc:shop::pay"}},
		{"_ZN4shop6refundEl", "shop::refund(long)", []string{"shop::refund(long)", "*refund(l???)"}},
		{"scale.constprop.0", "scale", []string{"scale", "a.c:scale", "scale.constprop.0", "sca*"}},
	} {
		line := regexp.MustCompile(`(?m)^0*(\w+) [tT] ` + regexp.QuoteMeta(c.symbol) + `$`).FindStringSubmatch(symbols)
		if line == nil {
			t.Fatalf("there is no %s in\n%s", c.symbol, symbols)
		}
		address, root := line[1], c.source
		if strings.Contains(c.symbol, ".") { // a clone is a root under its own name, but a trace has none
			root = c.symbol
		}
		// callgraph takes no names, but those that it prints must serve the others.
		wantContains(t, listing, c.symbol+" ")
		for _, name := range c.spellings {
			want := func(command, got, want string) {
				if got != want {
					t.Errorf("%s takes %s for %q, want %q", command, name, got, want)
				}
			}
			want("stack", found(`"name":"([^"]+)"[^{}]*"verdict"`, "stack", "--json", "-e", name, "plain"), root)
			want("addr2line", found(`^0x0*(\w+)$`, "addr2line", "-a", "-e", "plain", name), address)
			want("print", found(`0x(\w+) <`, "print", "-p", pid, "&'"+name+"'"), address)
			want("report", found(`"name":"([^"]+)"`, "trace", "report", "--json", "--only", name, "all.trace"), c.source)
			want("replay", found(`"function":"([^"]+)"`, "trace", "replay", "--json", "--only", name, "all.trace"), c.source)
			want("run", found(`"function":"([^"]+)"`, "trace", "run", "--json", "--only", name, "./traced"), c.source)
		}
	}
	wantContains(t, s.innards("types plain o.cc:helper pay_*"), "_ZL6helperi(int)", "pay_all(int)")

	// Where one function is needed, a name of several is refused.
	s.says(1, "stack -e shop::refund plain", "fits 2 functions")
	s.says(1, "print -p "+pid+" &shop::refund", "ambiguous")
	wantContains(t, s.says(0, "addr2line -e plain shop::refund", "fits several functions"), "??:0")

	for _, command := range []string{"stack plain -e", "trace report all.trace --only", "print -p " + pid, "types plain"} {
		s.says(1, command+" pay_lal", "did you mean pay_all?")
	}
}

package test

import (
	"fmt"
	"strings"
	"testing"
)

func isI386(t paintedTarget) bool { return t.name == "i386" }

func TestPaintedConventionsOfI386(t *testing.T) {
	const bare = " -fno-asynchronous-unwind-tables" // so that only the code shows what a callee pops
	builds := []string{
		"gcc -O2 -fPIC" + bare, "clang -O2 -fPIC" + bare, "gcc -O2 -g", "clang -Os -g -fPIC", "gcc -O0" + bare, "clang -O0" + bare,
		"gcc -Os -mpreferred-stack-boundary=2" + bare, "gcc -O2 -maccumulate-outgoing-args -mtune=atom -fPIC" + bare,
	}
	withPainters(t, isI386, builds, func(p painter) {
		p.compile("conventions.c")
		p.linkBare("conventions.o")
		runs, steps := p.check(), p.logSteps()
		p.compareSteps(steps, "prog")
		p.Do("llvm-strip -o stripped prog")
		p.compareSteps(steps, "stripped")
		if !strings.Contains(p.build, "-fPIC") { // whose addresses are not those of the file
			for i, r := range runs {
				runs[i].name, runs[i].want = fmt.Sprintf("sub_%x", r.address), "covered"
			}
			p.compare(runs, "stripped", "")
		}
	})
}

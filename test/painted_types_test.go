package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// These programs are too large for their pointers to data to be followed, so their calls are left to types and vtables.

func isOneOfEach(t paintedTarget) bool {
	return slices.Contains([]string{"x86-64", "i386", "aarch64", "thumb-v7m", "rv32", "a32-v7-neon", "powerpc", "xtensa-call0", "xtensa-windowed"}, t.name)
}

func hasLibstdcxx(t paintedTarget) bool { return t.name == "x86-64" || isCortexM3(t) }

// onlyCovered asks no more of some cases than a figure that covers the run.
func onlyCovered(runs []paintedRun, but ...string) []paintedRun {
	runs = slices.Clone(runs)
	for i := range runs {
		if !slices.Contains(but, runs[i].name) {
			runs[i].want = "covered"
		}
	}
	return runs
}

// compareWithCTF is compare for a copy of prog that has CTF in place of DWARF.
func (p painter) compareWithCTF(runs []paintedRun) {
	p.t.Helper()
	p.Do("cp prog ctf")
	p.innards("embed --strip ctf")
	for i := range runs {
		runs[i].label += " with CTF"
	}
	p.compare(runs, "ctf", "")
}

// targetsOf returns the line of a report that lists those of the one indirect call in a function.
func (p painter) targetsOf(function, file string) string {
	p.t.Helper()
	report := p.innards("stack -v -a " + file)
	call := regexp.MustCompile(`\n  ` + regexp.QuoteMeta(function) + ` at .*\n +(set \d+)`).FindStringSubmatch(report)
	if call == nil {
		p.t.Fatalf("%s has no indirect call:\n%s", function, report)
	}
	return regexp.MustCompile(call[1] + `: .*`).FindString(report)
}

func TestPaintedMembers(t *testing.T) {
	withPainters(t, isOneOfEach, []string{"gcc -O2 -g", "gcc -Os -g", "gcc -O0 -g", "clang -O2 -g"}, func(p painter) {
		// Alone, a case that stores with no type makes no other case larger.
		for _, only := range []string{"-DSETTER_ONLY", "-DNARROWED_ONLY"} {
			p.compile("-fno-strict-aliasing members.c -o narrowed.o " + only)
			p.linkBare("narrowed.o")
			p.compareWithCTF(p.check())
		}

		p.compile("-fno-strict-aliasing members.c")
		p.linkBare("members.o")
		runs := onlyCovered(p.run())
		p.compare(runs, "prog", "")
		p.compareWithCTF(runs)
	})
}

func TestPaintedAliasedMembers(t *testing.T) {
	const kinds = 11
	isChosen := func(t paintedTarget) bool { return isCortexM3(t) || t.name == "x86-64" }
	withPainters(t, isChosen, []string{"gcc -O2 -g", "gcc -O0 -g", "clang -O2 -g"}, func(p painter) {
		for kind := range kinds {
			p.compile(fmt.Sprint("-fno-strict-aliasing aliased.c -DKIND=", kind))
			p.linkBare("aliased.o")
			p.check()
		}
	})
}

func TestFieldsTakeThePlaceOfTypes(t *testing.T) {
	withPainters(t, isCortexM3, []string{"gcc -O2 -g"}, func(p painter) {
		p.compile("members.c")
		p.linkBare("members.o")
		p.Write("fields.toml", "[fields.\"plain.run\"]\ncalls = [\"decoy\"]\n")
		roots := p.stackFigures("--config fields.toml -e member_by_setter,struct_copied prog").Roots
		if len(roots) != 2 || roots[0].Bytes < 20000 || roots[1].Bytes > 2000 {
			p.t.Errorf("want the decoy in the first root alone, got %+v", roots)
		}
	})
}

func TestPaintedClasses(t *testing.T) {
	withPainters(t, hasLibstdcxx, []string{"gcc -O2 -g", "gcc -Os -g", "gcc -O0 -g"}, func(p painter) {
		p.compile("-fno-exceptions -fno-rtti -fno-threadsafe-statics classes.cc")
		p.linkBare("classes.o")
		runs := p.check()
		p.compareWithCTF(onlyCovered(runs, "virtual_call", "second_base"))

		// With no types, a call still reaches no other slot of a vtable.
		p.Do(strings.Replace(strings.Fields(p.target.gcc)[0], "gcc", "objcopy", 1) + " -g prog bare")
		p.compare(onlyCovered(runs), "bare", "")
		if strings.Contains(p.build, "-O0") {
			return
		}
		if targets := p.targetsOf("measure(Shape*)", "bare"); !strings.Contains(targets, "Square::area()") || strings.Contains(targets, "draw") {
			p.t.Errorf("want no second slot among %s", targets)
		}
	})
}

func TestPaintedTraitObjects(t *testing.T) {
	testkit.Tool(t, "rustc")
	withPainters(t, func(t paintedTarget) bool { return t.name == "x86-64" }, []string{"gcc -O2 -g"}, func(p painter) {
		p.compile("traits.c")
		for _, flags := range []string{"-O -g", "-O"} {
			p.Do("rustc --crate-type=lib --emit=obj=rust.o -Cpanic=abort -Crelocation-model=static " + flags + " traits.rs")
			p.linkBare("traits.o rust.o")
			runs := p.run()
			if flags == "-O" {
				p.compare(onlyCovered(runs), "prog", "")
				if targets := p.targetsOf("traits::sample", "prog"); !strings.Contains(targets, "::read") || strings.Contains(targets, "calibrate") {
					p.t.Errorf("want no second slot among %s", targets)
				}
			} else {
				p.compare(runs, "prog", "")
			}
		}
	})
}

func TestFactsOfLwIPNeedItsSource(t *testing.T) {
	const source = `#include "painted.h"
void lwip_sendto(int);
APART void lwip_send(int isTCP) { HOLD(200); if (!isTCP) lwip_sendto(isTCP + zero); sink = 0; }
APART void lwip_sendto(int isTCP) { HOLD(300); if (isTCP) lwip_send(isTCP + zero); sink = 0; }
CASE_WANTING(datagram, VERDICT) { lwip_send(zero); }
CASE_WANTING(stream, VERDICT) { lwip_sendto(zero + 1); }`
	withPainters(t, isCortexM3, []string{"gcc -O1 -g"}, func(p painter) {
		for file, want := range map[string]string{"sockets": "close", "mine": "unknown:cycle"} {
			p.Write(file+".c", strings.ReplaceAll(source, "VERDICT", `"`+want+`"`))
			p.compile(file + ".c")
			p.linkBare(file + ".o")
			p.check()
		}
	})
}

package test

import (
	"fmt"
	"strings"
	"testing"
)

// buildOwnCases compiles the cases as one unit, since starting a compiler costs more than they do.
func (p painter) buildOwnCases() {
	p.t.Helper()
	var unit strings.Builder
	for _, name := range []string{"frames", "calls", "jumps", "tables", "routines"} {
		fmt.Fprintf(&unit, "#include \"%s.c\"\n", name)
	}
	p.Write("cases.c", unit.String())
	p.compile("cases.c")
	layout := " -Wl,--section-start=.far=0x20000000"
	if strings.HasPrefix(p.build, "clang") {
		layout += ",--section-start=.text=0x800000"                // or lld would put it next to .far
		if p.target.name == "powerpc" || p.target.name == "i386" { // whose files would hold all that lies between
			layout += ",--image-base=0x400000,--section-start=.far=0x2c00000"
		}
	}
	p.linkBare("cases.o " + p.common.Path("routines.o") + layout)
}

// wantIdioms checks, by their symbols, that the toolchain made what some cases are there for.
func (p painter) wantIdioms() {
	p.t.Helper()
	gcc, arm := strings.HasPrefix(p.build, "gcc"), p.target.thumb() || p.target.name == "aarch64"
	prog := string(p.Read("prog"))
	for symbol, expected := range map[string]bool{
		"has_cold_part.cold": p.target.name == "x86-64" && p.build == "gcc -O2",
		"__gnu_thumb1_case_": p.target.name == "thumb-v6m" && p.build == "gcc -Os",
		"__riscv_save_":      strings.HasSuffix(p.target.name, "-save-restore") && strings.HasSuffix(p.build, "-Os"),
		"OUTLINED_FUNCTION_": p.target.name != "x86-64" && !isI386(p.target) && !isPowerPC(p.target) && p.target.name != "thumb-v6m" && strings.Contains(p.build, "outliner"),
		"_restgpr_":          isPowerPC(p.target) && p.build == "gcc -Os",
		"far_away_veneer":    arm && gcc,
		"Thunk_far_away":     arm && !gcc,
	} {
		if expected && !strings.Contains(prog, symbol) {
			p.t.Errorf("the program has no symbol with %q", symbol)
		}
	}
}

func TestPaintedCases(t *testing.T) {
	builds := append(usualBuilds(), "gcc -O2 -fPIC -fno-omit-frame-pointer", "clang -O2 -fPIC -fno-omit-frame-pointer",
		"clang -Oz -mllvm -enable-machine-outliner")
	withPainters(t, anyTarget, builds, func(p painter) {
		p.buildOwnCases()
		p.wantIdioms()
		runs, steps := p.check(), p.logSteps()
		p.compareSteps(steps, "prog")
		if strings.HasSuffix(p.build, "-O2") {
			p.Do("llvm-strip -o stripped prog")
			p.compare(p.withoutSymbols(runs), "stripped", "")
			p.compareSteps(steps, "stripped")
		}
	})
}

// withoutSymbols says what is wanted of a stripped file. Nothing in it tells
// where a table ends, nor the function that a table of jumps serves, nor whose code follows a trap.
func (p painter) withoutSymbols(runs []paintedRun) (stripped []paintedRun) {
	for _, r := range runs {
		switch topic, _, _ := strings.Cut(r.name, "_"); topic {
		case "table", "writable":
			r.want = "covered"
		case "switch", "computed", "trap":
			r.want = "known"
		}
		if r.name == "large_struct_by_value" && p.target.name == "a32-v7-neon" { // its memcpy computes a jump
			r.want = "known"
		}
		if r.name == "mixed_instruction_sets" { // no mapping symbol says where the other set ends
			r.want = "honest"
		}
		if r.name == "switch_without_default" { // its jump may be a call through any table, and some tables hold the cases
			r.want = "honest"
		}
		if strings.HasPrefix(p.target.name, "xtensa") && (r.want == "known" || r.want == "covered") { // an unknown jump may lead to its fill
			r.want = "honest"
		}
		r.name = fmt.Sprintf("sub_%x", r.address&^1)
		r.label += "(" + r.name + ")"
		stripped = append(stripped, r)
	}
	return stripped
}

func onLinux(t paintedTarget) bool { return t.linux }

func hasLibc(t paintedTarget) bool { return t.linux || t.thumb() }

func TestPaintedStackProbes(t *testing.T) {
	builds := []string{"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"}
	withPainters(t, func(t paintedTarget) bool { return t.linux || t.name == "rv64" }, builds, func(p painter) {
		p.compile("-fstack-clash-protection frames.c")
		p.linkBare("frames.o")
		p.check()
		p.checkSteps()
	})
}

func TestPaintedLibraries(t *testing.T) {
	withPainters(t, hasLibc, []string{"gcc -O2", "clang -O2"}, func(p painter) {
		p.compile("library.c")
		p.linkWithLibc("library.o")
		p.check()
		p.checkSteps()
	})
}

func TestPaintedLandingPads(t *testing.T) {
	withPainters(t, hasLibc, []string{"gcc -O2", "clang -O2"}, func(p painter) {
		p.compile("-fexceptions unwind.c")
		p.linkWithLibc("unwind.o")
		p.check()
		if p.target.thumb() { // the unwinder of static glibc takes millions of instructions to start
			p.checkSteps()
		}
	})
}

func TestPaintedOmissionsOfCompilers(t *testing.T) {
	withPainters(t, anyTarget, usualBuilds(), func(p painter) {
		p.compile("omitted.c override.c")
		p.linkBare("omitted.o override.o")
		p.check()
	})
}

func TestPaintedCallOfSharedLibrary(t *testing.T) {
	withPainters(t, onLinux, usualBuilds(), func(p painter) {
		p.compile("import.c")
		p.link("-no-pie import.o")
		p.check()
	})
}

func TestPaintedException(t *testing.T) {
	withPainters(t, func(t paintedTarget) bool { return t.name == "x86-64" }, usualBuilds(), func(p painter) {
		check := func(want, linkFlags string) {
			p.compile(`-DWANT="` + want + `" throw.cc`)
			p.link("-no-pie throw.o " + linkFlags)
			p.check()
		}
		check("unknown:external", "-lstdc++")
		if strings.HasSuffix(p.build, "-O2") {
			check("honest", "-static -lstdc++")
		}
	})
}

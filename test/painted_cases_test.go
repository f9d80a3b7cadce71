package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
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
		layout += ",--section-start=.text=0x800000" // or lld would put it next to .far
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
		"__riscv_save_":      p.target.unseenBytes() > 0 && strings.HasSuffix(p.build, "-Os"),
		"OUTLINED_FUNCTION_": p.target.name != "x86-64" && p.target.name != "thumb-v6m" && strings.Contains(p.build, "outliner"),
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
			p.compare(withoutSymbols(runs), "stripped", "")
			p.compareSteps(steps, "stripped")
		}
	})
}

// withoutSymbols says what is wanted of a stripped file. Nothing in it tells
// where a table ends, nor the function that a table of jumps serves.
func withoutSymbols(runs []paintedRun) (stripped []paintedRun) {
	for _, r := range runs {
		switch topic, _, _ := strings.Cut(r.name, "_"); topic {
		case "table", "writable":
			r.want = "covered"
		case "switch", "computed":
			r.want = "known"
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

func TestPaintedSnprintf(t *testing.T) {
	withPainters(t, paintedTarget.thumb, []string{"gcc -O2"}, func(p painter) {
		p.compile("snprintf.c")
		p.linkWithLibc("snprintf.o")
		p.compare(p.run(), "prog", string(p.Read("snprintf.toml")))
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

// paintedSamples returns the folder of cases in which compilers' own figures are too low.
func paintedSamples(t *testing.T) string {
	folder, err := filepath.Abs(filepath.Join(testkit.Samples(t), "..", "cases", "stack"))
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// sampleUnit includes every sample that builds for the target, with a prefix on the names that several use.
func (p painter) sampleUnit(folder string) string {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.c"))
	var unit strings.Builder
	unit.WriteString("#include \"painted.h\"\n")
	for _, path := range paths {
		sample, want := strings.TrimSuffix(filepath.Base(path), ".c"), "tight"
		switch sample {
		case "harness", "weak.extra", "plt":
			continue
		case "naked":
			if !strings.HasPrefix(p.target.name, "thumb-v7") {
				continue
			}
		case "fnptr":
			want = "assumed"
		case "recursion":
			want = "unknown:cycle"
		case "vla":
			want = "unknown:dynamic-frame"
		}
		for _, name := range []string{"entry", "use", "big", "a", "b"} {
			fmt.Fprintf(&unit, "#undef %s\n#define %[1]s %s_%[1]s\n", name, sample)
		}
		fmt.Fprintf(&unit, "#include %q\nPAINT(%s_entry, %q);\n", path, sample, want)
	}
	return unit.String()
}

func TestPaintedSamples(t *testing.T) {
	folder := paintedSamples(t)
	withPainters(t, anyTarget, usualBuilds(), func(p painter) {
		p.Write("samples.c", p.sampleUnit(folder))
		p.compile("samples.c " + filepath.Join(folder, "weak.extra.c"))
		p.linkBare("samples.o weak.extra.o")
		p.check()
	})
}

// checkSample links one sample by itself, and wants that of its function entry.
func (p painter) checkSample(path, want, linkFlags string) {
	p.t.Helper()
	p.Write("record.c", fmt.Sprintf("#include \"painted.h\"\nvoid entry(void);\nPAINT(entry, %q);\n", want))
	p.compile("record.c " + path)
	p.link("-no-pie record.o " + strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) + ".o " + linkFlags)
	p.check()
}

func TestPaintedSampleOfSharedLibrary(t *testing.T) {
	path := filepath.Join(paintedSamples(t), "plt.c")
	withPainters(t, onLinux, usualBuilds(), func(p painter) { p.checkSample(path, "unknown:external", "") })
}

// Only x86-64 has a C++ library among the test tools.
func TestPaintedSampleOfException(t *testing.T) {
	path := filepath.Join(paintedSamples(t), "throw.cc")
	withPainters(t, func(t paintedTarget) bool { return t.name == "x86-64" }, usualBuilds(), func(p painter) {
		p.checkSample(path, "unknown:external", "-lstdc++")
		if strings.HasSuffix(p.build, "-O2") {
			p.checkSample(path, "honest", "-static -lstdc++")
		}
	})
}

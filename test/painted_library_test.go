package test

import (
	"slices"
	"strings"
	"testing"
)

func isCortexM3(t paintedTarget) bool { return t.name == "thumb-v7m" }

// buildWithLibraries makes prog in one step, as the flags choose both the headers and the libraries.
func (p painter) buildWithLibraries(source, flags string) {
	p.t.Helper()
	libraries := "-lc"
	if strings.Contains(flags, "nano.specs") {
		libraries = "-lc_nano -u _printf_float"
	}
	_, optimization, _ := strings.Cut(p.build, " ")
	p.link(optimization + " -w -nostdlib -Wl,--gc-sections,-z,nostart-stop-gc " + flags + " " + source +
		" -Wl,--start-group -lstdc++ -lm " + libraries + " -lgcc -Wl,--end-group")
}

func TestPaintedNewlib(t *testing.T) {
	withPainters(t, paintedTarget.thumb, []string{"gcc -O2 -g", "gcc -Os"}, func(p painter) {
		for _, flags := range []string{"", "--specs=nano.specs"} {
			p.buildWithLibraries("newlib.c", flags)
			p.check()
		}
	})
}

func TestPaintedQsort(t *testing.T) {
	hasLibrary := func(t paintedTarget) bool { return t.thumb() || t.name == "rv32" || t.name == "rv64" }
	withPainters(t, hasLibrary, []string{"gcc -O2"}, func(p painter) {
		if p.target.thumb() {
			p.buildWithLibraries("qsort.c", "")
		} else {
			p.compile("--specs=picolibc.specs qsort.c")
			folder := p.Do(p.target.gcc + " -print-multi-directory")
			p.link("-nostdlib -static qsort.o -L/usr/lib/picolibc/riscv64-unknown-elf/lib/" + strings.TrimSpace(folder) + " -lc -lgcc")
		}
		p.check()
	})
}

func TestPaintedLibstdcxx(t *testing.T) {
	withPainters(t, paintedTarget.thumb, []string{"gcc -O2", "gcc -Os -flto"}, func(p painter) {
		p.buildWithLibraries("libstdc++.cc", "")
		p.compare(p.run(), "prog", "[functions.\"*exception_cleanup*\"]\ncalls = [\"*::~*\"]\n")
	})
}

func TestPaintedNumbersInStreams(t *testing.T) {
	withPainters(t, isCortexM3, []string{"gcc -O2 -g"}, func(p painter) {
		p.buildWithLibraries("libstdc++.cc", "-DNUMBERS")
		p.check()
		wantContains(p.t, p.innards("stack -e writes_double prog"), "a field width over 256 or a precision over 64")
		wantContains(p.t, p.innards("stack -d 4000 -e writes_double prog"), "user-frame")
	})
}

func TestLibraryFactsYieldToTheProgram(t *testing.T) {
	withPainters(t, isCortexM3, []string{"gcc -O2"}, func(p painter) {
		check := func(source, flags string) {
			p.buildWithLibraries(source, flags)
			runs := p.run()
			for i := range runs {
				runs[i].label += " with " + flags
			}
			p.compare(runs, "prog", "")
		}
		for _, macro := range []string{
			"WRITE_PRINTS", "WRITE_ASSERTS", "LOCK_ALLOCATES", "LOCK_ASSERTS", "COMPARISON_SORTS",
			"OWN_STREAMS", "OWN_STDERR", "STDERR_IS_STDOUT", "OWN_SIGNAL", "OWN_QSORT", "OWN_ASSERT",
		} {
			check("newlib.c", "-D"+macro)
			check("newlib.c", "-D"+macro+" --specs=nano.specs")
		}
		check("libstdc++.cc", "-DNESTED_MAPS")
		check("libstdc++.cc", "-DOWN_TERMINATE")
	})
}

func TestLibraryFactsAreListedAndCanBeOverruled(t *testing.T) {
	withPainters(t, isCortexM3, []string{"gcc -O2"}, func(p painter) {
		p.buildWithLibraries("newlib.c", "")
		assumes := func(root stackFigure, function string) bool {
			return slices.ContainsFunc(root.Assumptions, func(r stackReason) bool {
				return r.Kind == "library" && r.Function == function && r.Detail != ""
			})
		}
		time := p.stackFigures("-e formats_time prog").Roots[0]
		if roots := p.stackFigures("-e _fflush_r,prints_unbuffered prog").Roots; assumes(roots[0], "__sbprintf") || !assumes(roots[1], "__sbprintf") {
			p.t.Errorf("the fact about __sbprintf is not listed just where it is relied on: %+v", roots)
		}
		wantContains(p.t, p.innards("stack -e formats_text prog"), "Without aborts", "raise: the program never calls signal")
		if root := p.stackFigures("--no-library-facts -e prints_unbuffered prog").Roots[0]; root.Verdict != "unknown" || assumes(root, "__sbprintf") {
			p.t.Errorf("with no facts, fprintf is %+v", root)
		}
		p.Write("innards.toml", "[functions.\"__strftime*\"]\nrecursion = 10\n[functions.__sfvwrite_r]\ncalls = [\"unrelated\"]\n")
		roots := p.stackFigures("-e formats_time,prints_line prog").Roots
		if roots[0].Bytes < time.Bytes+8*32 || roots[1].Bytes < 30000 {
			p.t.Errorf("the configuration does not outweigh the facts: %+v", roots)
		}
	})
}

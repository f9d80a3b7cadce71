package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/stepcheck"
	"github.com/innards-dev/innards/internal/stack/steplog"
	"github.com/innards-dev/innards/internal/testkit"
)

// TestRandomPointers is TestRandomBuilds for carrier's programs, and takes the same variables. Each build is analyzed
// with its debug information, without, and stripped, and both finely and as coarsely as a large program would be.
func TestRandomPointers(t *testing.T) {
	t.Parallel()
	objects := &harnesses{folder: t.TempDir(), isMade: map[string]bool{}}
	counts := &randomCounts{verdicts: map[string]map[string]int{}}
	t.Cleanup(func() { t.Log(counts) })
	seeds := chosenSeeds(t)
	if os.Getenv("INNARDS_SEEDS") == "" {
		// These are rare: folded vtables and functions, alignment by shifts, folded indexes, the end of an array, a relative pointer.
		seeds = append(seeds, 3020, 3116, 4765, 3124, 3646, 3878, 3930, 3336, 3543, 4527)
		// So are a copy with no type at either end, a tag on a lost pointer, an erratum's patch with no name, and half a literal.
		seeds = append(seeds, 4184, 4589, 4335, 1194)
		seeds = append(seeds, 1032) // the end of an array escapes, and an index that seems to count bytes is subtracted
		// An index is folded onto the start of a distant array, and a struct with no type at its caller is passed on the stack.
		seeds = append(seeds, 1420, 2716)
		seeds = append(seeds, 1465)   // a computed goto is in a routine that counts as a part of its caller
		seeds = append(seeds, 100194) // a thunk calls a pointer that may be to the next function, which has no name
		seeds = append(seeds, 2289)   // the end of an array of one element is handed on
		seeds = append(seeds, 2317)   // half a slot of the GOT is read
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := newCarriedRecipe(seed)
			p := painter{shell: newShell(t), target: r.target(), build: r.Compiler + " " + r.Flags}
			defer func() {
				if t.Failed() {
					t.Logf("%v\nto keep its files: INNARDS_SEEDS=%d INNARDS_CORPUS=/a/folder go test ./test -run RandomPointers", r, seed)
				}
			}()
			var build carriedBuild
			if !p.openCorpus(seed, &build) {
				build = randomBuilder{p, r, objects.objectsFor(p)}.buildCarried()
				p.keep(build)
			}
			p.compareCarried(build, counts)
		})
	}
}

// Code that runs from RAM has its literals in writable memory.
func TestPointersOfWritableCode(t *testing.T) {
	t.Parallel()
	objects := &harnesses{folder: t.TempDir(), isMade: map[string]bool{}}
	for _, seed := range []uint64{29, 242} {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := newCarriedRecipe(seed)
			p := painter{shell: newShell(t), target: r.target(), build: r.Compiler + " " + r.Flags}
			build := randomBuilder{p, r, objects.objectsFor(p)}.buildCarried()
			for _, file := range []string{"prog", "plain", "stripped"} {
				p.Do("arm-none-eabi-objcopy --set-section-flags .text=alloc,load,contents,code " + file)
			}
			p.compareCarried(build, &randomCounts{verdicts: map[string]map[string]int{}})
		})
	}
}

// onBoard is the kind of program that takes exceptions and switches tasks. It is not painted.
const onBoard = "board"

func newCarriedRecipe(seed uint64) recipe {
	r := newRecipe(seed, func(random *rand.Rand, target paintedTarget) string {
		n := random.IntN(100)
		if target.linux && n >= 70 && n < 83 && random.IntN(12) != 0 { // static glibc costs as much as fifty others
			n = 0
		}
		switch {
		case n < 20 && strings.Contains(target.gcc, "cortex-m"):
			return onBoard
		case n < 70:
			return withPointers
		case n < 80:
			return withSetjmp
		case n < 83 && hasLibc(target):
			return withExceptions
		}
		return withClasses
	})
	r.Flags, r.IsStripped = r.Flags+" -g -fno-strict-aliasing", false
	if r.Kind == onBoard {
		r.LinkFlags += " -T switching.ld"
		// Position-independent vectors would be writable, and with them all the code.
		r.Flags = strings.NewReplacer(" -fPIC", "", " -fPIE", "").Replace(r.Flags)
	}
	return r
}

// carriedBuild is what is known of such a program without innards.
type carriedBuild struct {
	Cases []carriedCase
	Steps *steplog.Observation
}

type carriedCase struct {
	Name    string
	Address uint64
	Painted int64
}

func (b randomBuilder) buildCarried() (build carriedBuild) {
	b.compileCarried()
	b.linkProgram()
	b.Do(b.gnuTool("strip") + " -g -o plain prog")
	b.Do(b.gnuTool("strip") + " -o stripped prog")
	if b.Kind == onBoard {
		board := steplog.Board("mps2-an386")
		board[0] = testkit.Tool(b.t, board[0])
		steps, err := steplog.Observe(b.t.Context(), steplog.Run{Emulator: board, Program: b.Path("prog"), MaxSteps: 100_000})
		if err != nil || steps.IsCut {
			b.t.Fatalf("the image did not exit: %v", err)
		}
		return carriedBuild{Steps: steps}
	}
	for _, run := range b.runWith("once") {
		build.Cases = append(build.Cases, carriedCase{run.name, b.addressOf(run.name), run.bytes})
	}
	build.Steps = b.logSteps()
	return build
}

func (b randomBuilder) compileCarried() {
	headers, err := filepath.Abs("testdata/stack/random")
	if err != nil {
		b.t.Fatal(err)
	}
	args, file, topic := "-o random.o -I"+headers+" -I"+b.harness, "random.c", "carry"
	switch b.Kind {
	case withSetjmp:
		args, topic = args+" -DWITH_LIBC", "carry-library"
	case onBoard:
		args, topic = args+" -DON_BOARD", "carry-board"
		b.Write("switching.ld", string(b.Read(headers+"/switching.ld")))
	case withClasses:
		args, file, topic = args+" -fno-exceptions -fno-rtti -fno-threadsafe-statics", "random.cc", "carry-classes"
	case withExceptions:
		file, topic = "random.cc", "carry-exceptions"
	}
	if file == "random.cc" {
		b.gnuTool("g++")
	}
	others := readPatterns(b.t, "carry")
	b.Write(file, carriedProgram(b.t, rand.New(rand.NewPCG(b.Seed, 2)), readPatterns(b.t, topic), others))
	b.compile(args + " " + file)
}

func (p painter) compareCarried(build carriedBuild, counts *randomCounts) {
	for _, file := range []string{"prog", "plain", "stripped"} {
		for _, depth := range []string{"finely", "coarsely"} {
			loaded, err := stack.Load(stack.Inputs{Paths: []string{p.Path(file)}, Source: stack.SourceCode, IsCoarse: depth == "coarsely"})
			if err != nil {
				p.t.Fatal(err)
			}
			label, steps := file+", "+depth, stepcheck.Check(loaded.Graph, build.Steps)
			for _, fault := range steps.Faults {
				p.t.Errorf("%s: %s", label, fault)
			}
			if len(steps.Guessed) > 0 && depth == "finely" {
				p.t.Logf("%s: guessed at %#x", label, steps.Guessed)
			}
			counts.add(label, steps, p.compareFigures(label, loaded.Graph, build.Cases)...)
			loaded.Close()
		}
	}
}

// compareFigures names the cases as roots, so that the harness's pointers to them do not count.
func (p painter) compareFigures(label string, g *graph.Graph, cases []carriedCase) (verdicts []string) {
	var roots []graph.ID
	text := ""
	for _, c := range cases {
		id := slices.IndexFunc(g.Functions, func(f graph.Function) bool { return f.Place.Address == c.Address })
		if id < 0 && strings.HasPrefix(label, "stripped") {
			p.t.Logf("%s: %s is not found", label, c.Name)
			return nil
		} else if id < 0 {
			p.t.Fatalf("%s: %s is no function", label, c.Name)
		}
		roots, text = append(roots, graph.ID(id)), text+"[roots."+g.Functions[id].Name+"]\n"
	}
	if roots == nil {
		return nil
	}
	settings, err := config.Read(p.Write("roots.toml", text))
	if err != nil {
		p.t.Fatal(err)
	}
	result, err := stack.Analyze(g, stack.Options{Functions: roots, Config: settings})
	if err != nil {
		p.t.Fatal(err)
	}
	for i, c := range cases {
		verdict := result.Verdict(roots[i])
		if verdict != bound.Unknown && result.Total(roots[i]) < c.Painted {
			p.t.Errorf("%s: TOO LOW: %s used %d, and innards says %d, %v", label, c.Name, c.Painted, result.Total(roots[i]), verdict)
		}
		verdicts = append(verdicts, verdict.String())
	}
	return verdicts
}

package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/stack/stepcheck"
	"github.com/innards-dev/innards/internal/testkit"
)

// TestRandomBuilds makes a program from each seed, with a compiler, target and flags that the seed
// chooses, and holds innards against both its painted stack and a log of its instructions.
//
// INNARDS_SEEDS is one seed or a range, such as 0-4999. If INNARDS_CORPUS names a folder, each build is
// kept there with what its runs showed, and a later test only analyzes it again. With -v it counts the verdicts.
func TestRandomBuilds(t *testing.T) {
	t.Parallel()
	objects := &harnesses{folder: t.TempDir(), isMade: map[string]bool{}}
	counts := &randomCounts{verdicts: map[string]map[string]int{}}
	t.Cleanup(func() { t.Log(counts) })
	seeds := chosenSeeds(t)
	if os.Getenv("INNARDS_SEEDS") == "" {
		// These are rare: a personality routine that only a pointer names, a negative index that seems to count bytes, and a
		// virtual base that lies before the base under construction.
		seeds = append(seeds, 174, 986, 875)
		// So are a table that a thunk calls through in a stripped file, and an index that is folded onto a section anchor.
		seeds = append(seeds, 100724, 100351)
		seeds = append(seeds, 3604)   // an index is folded onto the start of a later table, from one that nothing names
		seeds = append(seeds, 200578) // an index is folded from the nameless table of a switch into a table with a name
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			r := newRecipe(seed, drawKind)
			p := painter{shell: newShell(t), target: r.target(), build: r.Compiler + " " + r.Flags}
			defer func() {
				if t.Failed() {
					t.Logf("%v\nto keep its files: INNARDS_SEEDS=%d INNARDS_CORPUS=/a/folder go test ./test -run RandomBuilds", r, seed)
				}
			}()
			var build randomBuild
			if !p.openCorpus(seed, &build) {
				build = randomBuilder{p, r, objects.objectsFor(p)}.buildAndRun()
				p.keep(build)
			}
			r = build.Recipe
			verdict, steps := p.compareRandom(build)
			counts.add(r.Kind, steps, verdict)
		})
	}
}

// chosenSeeds are those of INNARDS_SEEDS, or else six for each turn of each range.
func chosenSeeds(t *testing.T) (all []uint64) {
	seeds, ranges := os.Getenv("INNARDS_SEEDS"), targetsOfSeeds()
	if seeds == "" {
		for _, first := range slices.Sorted(maps.Keys(ranges)) {
			for i := range uint64(6 * len(ranges[first])) {
				all = append(all, first+i)
			}
		}
		// These are rare: an index folded onto the array after a nameless one, or onto a struct.
		return append(testkit.Sweep(all, 0), 300_186, 300_777)
	}
	from, to, _ := strings.Cut(seeds, "-")
	first, badFirst := strconv.ParseUint(from, 10, 32)
	last, badLast := strconv.ParseUint(cmp.Or(to, from), 10, 32)
	if badFirst != nil || badLast != nil || last < first {
		t.Fatalf("INNARDS_SEEDS is %q, and not a number or a range such as 0-4999", seeds)
	}
	for seed := first; seed <= last; seed++ {
		if ranges[seed/seedsInRange*seedsInRange] == nil {
			t.Fatalf("seed %d of INNARDS_SEEDS is in no processor's range", seed)
		}
		all = append(all, seed)
	}
	return all
}

const keptBuild = "build.json"

// openCorpus moves the test to the seed's folder in the corpus, if there is one, and reads any build that is there.
func (p painter) openCorpus(seed uint64, build any) (isKept bool) {
	corpus := os.Getenv("INNARDS_CORPUS")
	if corpus == "" {
		return false
	}
	if !filepath.IsAbs(corpus) {
		p.t.Fatalf("INNARDS_CORPUS is %q, and not an absolute path", corpus)
	}
	p.Root = filepath.Join(corpus, fmt.Sprint(seed))
	if err := os.MkdirAll(p.Root, 0o777); err != nil {
		p.t.Fatal(err)
	}
	text, err := os.ReadFile(p.Path(keptBuild))
	// A test that was interrupted may have left half a file.
	return err == nil && json.Unmarshal(text, build) == nil
}

func (p painter) keep(build any) {
	text, err := json.Marshal(build)
	if err != nil {
		p.t.Fatal(err)
	}
	p.Write(keptBuild, string(text))
}

// compareRandom applies both oracles. The case is named as a root, so that the harness's pointer to it does not count.
func (p painter) compareRandom(build randomBuild) (verdict string, steps stepcheck.Result) {
	file, run := "prog", paintedRun{name: "random_case", want: "honest", bytes: build.Painted}
	if build.Recipe.IsStripped {
		file, run.name = "stripped", fmt.Sprintf("sub_%x", build.Address)
	}
	steps = p.compareSteps(build.Steps, file)
	config := filepath.Join(p.t.TempDir(), "roots.toml")
	p.Write(config, "[roots."+run.name+"]\n")
	root := p.stackFigures("--config " + config + " -e " + run.name + " " + file).Roots[0]
	if fault := run.fault(root, 0); fault != "" {
		p.t.Errorf("%s: %s: it used %d, and innards says %d, %s\npath %v, assumptions %v",
			file, fault, run.bytes, root.Bytes, root.Verdict, root.Path, root.Assumptions)
	}
	if root.Verdict == "unknown" {
		p.t.Logf("unknown: %v", root.Unknowns[0])
	}
	return root.Verdict, steps
}

// randomCounts shows how much the oracles had to say, since neither can fault an unknown.
type randomCounts struct {
	lock                sync.Mutex
	verdicts            map[string]map[string]int // by kind of program
	calls, excusedCalls int
}

func (t *randomCounts) add(kind string, steps stepcheck.Result, verdicts ...string) {
	t.lock.Lock()
	defer t.lock.Unlock()
	if t.verdicts[kind] == nil {
		t.verdicts[kind] = map[string]int{}
	}
	for _, verdict := range verdicts {
		t.verdicts[kind][verdict]++
	}
	t.verdicts[kind]["indirect"] += steps.IndirectCalls
	t.verdicts[kind]["guessed"] += len(steps.Guessed)
	t.calls += steps.Calls
	t.excusedCalls += steps.ExcusedCalls
}

func (t *randomCounts) String() string {
	text := fmt.Sprintf("%d calls were checked, and %d excused by gaps", t.calls, t.excusedCalls)
	for _, kind := range slices.Sorted(maps.Keys(t.verdicts)) {
		v := t.verdicts[kind]
		text += fmt.Sprintf("\n%-18s %5d bound %5d assumed %5d unknown %6d indirect calls, %d guessed",
			kind, v["bound"], v["assumed"], v["unknown"], v["indirect"], v["guessed"])
	}
	return text
}

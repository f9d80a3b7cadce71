//go:build linux

package test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/value"
)

// gdbFrame is what testdata/variables/sample.py writes of a frame.
type gdbFrame struct {
	PC, Function string
	Inlined      bool
	NearInlined  bool // it or one of its callers is inlined
	Variables    []struct {
		Name              string
		Argument, Scratch bool
		Value             *gdbValue
	}
}

type gdbValue struct {
	Number, Float, Referent, Address string
	Size                             int
	Members                          map[string]*gdbValue
	Elements                         []*gdbValue
}

// agreement counts how our variables compare with gdb's.
type agreement struct {
	shell
	gdbOptions                                []string // with the program
	frames, ofGDB, same, different, oursAlone int
	scratch                                   int // not the same, and taken by gdb from a register that a call may have changed
	misread                                   int // see gdbMisreadsEntryValue
}

func isSameNumber(ours, theirs string) bool {
	a, _ := new(big.Int).SetString(ours, 0)
	b, _ := new(big.Int).SetString(theirs, 0)
	return a != nil && a.Cmp(b) == 0
}

// membersByName looks into bases and anonymous members.
func membersByName(v *value.Value, found map[string]*value.Value) map[string]*value.Value {
	for i := range v.Members {
		if m := &v.Members[i]; m.Name == "" {
			membersByName(m, found)
		} else {
			found[m.Name] = m
		}
	}
	return found
}

// differenceFromGDB compares the parts that both have, and returns "" if they agree.
func differenceFromGDB(ours *value.Value, theirs *gdbValue) string {
	if ours == nil || theirs == nil {
		return ""
	}
	isSame := theirs.Address == "" || ours.Address == "" || isSameNumber(ours.Address, theirs.Address)
	switch {
	case theirs.Referent != "" && ours.Error == "":
		isSame = isSameNumber(ours.Number, theirs.Referent) || isSameNumber(ours.Address, theirs.Referent)
	case ours.Number == "":
	case theirs.Number != "":
		isSame = isSameNumber(ours.Number, theirs.Number)
	case theirs.Float != "":
		a, _ := strconv.ParseFloat(ours.Number, min(8*theirs.Size, 64))
		b, _ := strconv.ParseFloat(theirs.Float, 64)
		isSame = a == b || (math.IsNaN(b) && strings.Contains(strings.ToLower(ours.Number), "nan"))
	}
	if !isSame {
		return fmt.Sprintf("%s at %q, but gdb has %+v", ours.Text(0, false), ours.Address, *theirs)
	}
	for name, member := range membersByName(ours, map[string]*value.Value{}) {
		if difference := differenceFromGDB(member, theirs.Members[name]); difference != "" {
			return name + ": " + difference
		}
	}
	rest := theirs.Elements
	for i := range ours.Elements {
		for range min(max(ours.Elements[i].Repeats, 1), uint64(len(rest))) {
			if difference := differenceFromGDB(&ours.Elements[i], rest[0]); difference != "" {
				return "an element: " + difference
			}
			rest = rest[1:]
		}
	}
	return ""
}

// gdbMisreadsEntryValue knows a fault of gdb 13. It takes the function around an inlined frame for that frame's
// caller, and works out what the true caller passed from the wrong registers.
func (a *agreement) gdbMisreadsEntryValue(core string, frame gdbFrame, name string) bool {
	pc, _ := strconv.ParseUint(frame.PC, 0, 64)
	ranges := regexp.MustCompile(`Range (0x\w+)-(0x\w+): (.*(?:\n +\d+: .*)*)`)
	// "info scope" would list only the innermost of the functions that are inlined at an address.
	places := a.Run("gdb", slices.Concat(a.gdbOptions, []string{core, "-ex", "frame apply all -s -q info address " + name})...)
	for _, found := range ranges.FindAllStringSubmatch(places, -1) {
		low, _ := strconv.ParseUint(found[1], 0, 64)
		high, _ := strconv.ParseUint(found[2], 0, 64)
		if low <= pc && pc <= high && strings.Contains(found[3], "entry_value") {
			return frame.NearInlined
		}
	}
	return false
}

func (a *agreement) compareFrame(core string, ours frameWithValues, theirs gdbFrame) {
	a.frames++
	left := map[bool][]value.Variable{true: slices.Clone(ours.Arguments), false: slices.Clone(ours.Locals)}
	for _, v := range theirs.Variables {
		var own value.Variable
		if i := slices.IndexFunc(left[v.Argument], func(o value.Variable) bool { return o.Name == v.Name }); i >= 0 {
			own = left[v.Argument][i]
			left[v.Argument] = slices.Delete(left[v.Argument], i, i+1)
		}
		switch difference := differenceFromGDB(own.Value, v.Value); {
		case v.Value == nil && own.Value != nil:
			a.oursAlone++
		case v.Value == nil:
		case v.Scratch && (own.Value == nil || difference != ""):
			a.scratch++
		case own.Value == nil:
			a.t.Logf("%s: %s at %s lacks %s: %s%s", core, theirs.Function, theirs.PC, v.Name, own.Error, ours.Error)
		case difference != "" && a.gdbMisreadsEntryValue(core, theirs, v.Name):
			a.misread++
			a.t.Logf("%s: %s at %s has the entry value %s = %s", core, theirs.Function, theirs.PC, v.Name, difference)
		case difference != "":
			a.different++
			a.t.Errorf("%s: %s at %s has %s = %s", core, theirs.Function, theirs.PC, v.Name, difference)
		default:
			a.same++
		}
		if v.Value != nil {
			a.ofGDB++
		}
	}
}

// compareStack pairs the frames from the outermost on. gdb hides an inlined call at its first instruction, and either side may know more tail calls.
func (a *agreement) compareStack(core string, ours []frameWithValues, theirs []gdbFrame) {
	for depth, frame := range slices.Backward(theirs) {
		frame.NearInlined = slices.ContainsFunc(theirs[depth:], func(f gdbFrame) bool { return f.Inlined })
		i := len(ours) - 1
		for i >= 0 && (ours[i].PC != frame.PC || ours[i].Inlined != frame.Inlined) {
			i--
		}
		var own frameWithValues
		if i >= 0 {
			own, ours = ours[i], ours[:i]
		}
		a.compareFrame(core, own, frame)
	}
}

// agreesWithGDB stops a command at random moments, and compares every variable of every frame.
func (s shell) agreesWithGDB(debugDir string, command ...string) {
	stops := 5
	if os.Getenv("INNARDS_INPUTS") != "" {
		stops = 50
	}
	script, _ := filepath.Abs("testdata/variables/sample.py")
	options := []string{"-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory " + debugDir}
	s.Run("gdb", slices.Concat(options, []string{"-x", script, "-ex", fmt.Sprintf("python sample(%d)", stops), "--args"}, command)...)
	a := agreement{shell: s, gdbOptions: append(options, command[0])}
	for n := range stops {
		var theirs []gdbFrame
		data, _ := os.ReadFile(s.Path(fmt.Sprintf("%d.json", n)))
		if err := json.Unmarshal(data, &theirs); err != nil {
			s.t.Fatal(err)
		}
		core := fmt.Sprintf("%d.core", n)
		a.compareStack(core, s.framesWithValues("--debug-dir "+debugDir+" "+core), theirs)
	}
	s.t.Logf("%d frames: of gdb's %d values %d are the same, %d differ, %d are from scratch registers and %d misread; %d are ours alone",
		a.frames, a.ofGDB, a.same, a.different, a.scratch, a.misread, a.oursAlone)
	if a.same == 0 || 100*a.same < 95*(a.ofGDB-a.scratch) {
		s.t.Error("we have less than 95% of gdb's values")
	}
}

const systemDebugDir = "/usr/lib/debug"

func TestVariablesOfCPlusPlusEqualGDB(t *testing.T) {
	source, _ := filepath.Abs("testdata/variables/busy.cc")
	withEach(t, testkit.Sweep([]string{"g++", "clang++"}, 0), func(s shell, cc string) {
		s.Do(cc + " -std=c++17 -g -O2 -o app " + source)
		s.agreesWithGDB(systemDebugDir, "./app")
	})
}

func TestVariablesOfDuktapeEqualGDB(t *testing.T) {
	testkit.RealInput(t, pythonPattern) // it takes as long to compile as those take to test
	source, _ := filepath.Abs("testdata/variables/busy.c")
	withEach(t, []string{"gcc -gdwarf-4", "clang -g"}, func(s shell, cc string) {
		folder := testkit.Duktape(s.t)
		s.Do(fmt.Sprintf("%s -O2 -I%s -o app %s %s/duktape.c -lm", cc, folder, source, folder))
		s.agreesWithGDB(systemDebugDir, "./app")
	})
}

func TestVariablesOfCPythonEqualGDB(t *testing.T) {
	script, _ := filepath.Abs("testdata/variables/busy.py")
	s := newShell(t)
	s.Env = append(s.Env, "PYTHONHOME=/usr")
	s.agreesWithGDB(systemDebugDir, testkit.RealInput(t, pythonPattern)[0], "-S", script)
}

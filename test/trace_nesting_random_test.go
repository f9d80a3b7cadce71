package test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
)

var nestingSeeds = flag.Uint64("nesting-seeds", 1, "how many random programs to trace with each build")

// randomCallers writes a program on testdata/trace/random.h.
func randomCallers(seed uint64) string {
	const functions = 12
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	var declarations, bodies strings.Builder
	fmt.Fprintf(&declarations, "#define SIGNAL_FLAGS %s\n#include \"random.h\"\n", []string{"0", "SA_ONSTACK"}[seed%2])
	for i := range functions {
		// Every third is always inlined, so it may neither catch nor call itself.
		isInlined, kind := i%3 == 2, pick("static", "static inline", "CALLED static")
		if isInlined {
			kind = "INLINED"
		}
		fmt.Fprintf(&declarations, "%s void f%d(int parent);\n", kind, i)
		fmt.Fprintf(&bodies, "%s void f%d(int parent) {\n\tBEGIN(f%[2]d);\n", kind, i)
		if r.IntN(2) == 0 {
			fmt.Fprintf(&bodies, "\tFRAME(%s, %s);\n", pick("8", "100", "700", "5000"), pick("8", "8", "8", "8", "64"))
		}
		hasCaught := false
		for range 3 + r.IntN(4) {
			callee := r.IntN(functions)
			step := pick("CALL(F)", "CALL(F)", "CALL(F)", "CALL(F)", "CALL(F)", "TRY(F)", "TRY(F)", "CALL_UNSEEN(F)", "RAISE",
				"THROW_WITH(longjmp)", "THROW_WITH(leap)", pick("GROW", "WORK()", "WORK()"))
			// An alloca straight after a jump would hide which call of a recursive function the jump came to.
			if (isInlined && (step == "TRY(F)" || (callee%3 == 2 && callee <= i))) || (step == "GROW" && hasCaught) {
				step = "CALL(f0)"
			}
			hasCaught = hasCaught || step == "TRY(F)"
			fmt.Fprintf(&bodies, "\t%s;\n", strings.Replace(step, "(F)", fmt.Sprintf("(f%d)", callee), 1))
		}
		fmt.Fprintf(&bodies, "\tCALL(f%d);\n\tEND;\n}\n", (i+1)%functions)
	}
	return declarations.String() + bodies.String()
}

func nestRandomPrograms(s nestingShell, first uint64) {
	for seed := first; seed < first+*nestingSeeds; seed++ {
		s.Write("random.c", randomCallers(seed))
		s.build("random.c -U_FORTIFY_SOURCE")
		calls, r := s.record("")
		if err := compareWithLog(calls, r.Stdout); err != nil {
			s.t.Errorf("seed %d: %v\n%s", seed, err, r.Stderr)
		}
		s.wantNothingRefuted("prog")
	}
}

// compareWithLog holds calls against the program's own log. A parent may differ only where
// the call is marked inferred and came by a signal or a callback, before any hook had seen where a jump went.
func compareWithLog(calls []nestedCall, log string) error {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	if len(lines) != len(calls) || len(calls) < 1000 {
		return fmt.Errorf("%d calls, of which %d were logged", len(calls), len(lines))
	}
	path, inferred := []int{-1}, 0
	for i, c := range calls {
		var name string
		var parent, returned, followsJump int
		if _, err := fmt.Sscan(lines[i], &name, &parent, &returned, &followsJump); err != nil {
			return err
		}
		path = append(path[:c.Depth+1], i)
		isPlaced := path[c.Depth] == parent || (c.Inferred && followsJump == 1)
		if c.Function != name || c.End != []string{"unwound", "return"}[returned] || c.Stack != 0 || !isPlaced {
			return fmt.Errorf("call %d is %+v under %v, but was logged as %q", i, c, path[1:c.Depth+1], lines[i])
		}
		if c.Inferred {
			inferred++
		}
	}
	if inferred > len(calls)*3/4 {
		return fmt.Errorf("%d of %d calls are inferred", inferred, len(calls))
	}
	return nil
}

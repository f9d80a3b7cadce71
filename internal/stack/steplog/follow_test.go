package steplog

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The made-up program has instructions of 4 bytes.
const f, g, h, handler = 0x100, 0x200, 0x300, 0x400

func at(pc, sp uint64) step { return step{pc: pc, sp: sp, instruction: instruction{length: 4}} }

func (s step) calls() step {
	s.isCall = true
	return s
}

func (s step) afterException() step {
	s.tookException = true
	return s
}

func (s step) afterReturn() step {
	s.leftException = true
	return s
}

func follow(steps []step) (activations []string) {
	names := map[uint64][]string{f: {"f"}, g: {"g"}, h: {"h"}, handler: {"handler"}}
	follower := newFollower(routines{starts: []uint64{0, f, g, h, handler}, names: names}, 0)
	for _, s := range steps {
		follower.add(s)
	}
	for _, a := range follower.Activations {
		text := fmt.Sprintf("%s uses %d", names[follower.routines.around(a.Entry)][0], a.Deepest)
		if a.Way != Started {
			way := [...]string{Called: "call", Jumped: "jump", FellInto: "fall"}[a.Way]
			text += fmt.Sprintf(", %s from #%d at depth %d", way, a.Parent, a.Depth)
		}
		activations = append(activations, text)
	}
	return activations
}

func TestFollow(t *testing.T) {
	for name, test := range map[string]struct {
		steps []step
		want  []string
	}{
		"a tail call returns to the first caller": {
			[]step{at(f, 1000), at(f+4, 976).calls(), at(g, 976), at(h, 976), at(h+4, 960), at(h+8, 976), at(f+8, 976), at(f+12, 900)},
			[]string{"f uses 100", "g uses 0, call from #0 at depth 24", "h uses 16, jump from #1 at depth 0"},
		},
		"a loop of tail calls does not grow": {
			[]step{at(f, 1000), at(g, 1000), at(f, 1000), at(g, 1000), at(f, 1000), at(g, 1000), at(g+4, 992)},
			[]string{"f uses 0", "g uses 8, jump from #0 at depth 0", "f uses 0, jump from #1 at depth 0"},
		},
		"a call that is not taken": {
			[]step{at(f, 1000).calls(), at(f+4, 992)},
			[]string{"f uses 8"},
		},
		"falling into the next symbol": {
			[]step{at(f, 1000), at(g-4, 992), at(g, 992), at(g+4, 976)},
			[]string{"f uses 8", "g uses 16, fall from #0 at depth 8"},
		},
		"a shared prologue returns with the stack deeper": {
			[]step{at(f, 1000).calls(), at(g, 1000), at(g+4, 936), at(f+4, 984)},
			[]string{"f uses 16", "g uses 64, call from #0 at depth 0"},
		},
		"a branch to the return address is no return": {
			[]step{at(f, 1000), at(f+16, 984).calls(), at(f, 984), at(f+4, 968), at(f+20, 968), at(f+24, 984), at(f+20, 984)},
			[]string{"f uses 16", "f uses 16, call from #0 at depth 16"},
		},
		"longjmp passes over an inner call of the same function": {
			[]step{at(f, 1000), at(f+4, 984).calls(), at(f, 984), at(f+8, 968).calls(), at(g, 968), at(g+4, 984), at(f+40, 984), at(f+44, 900)},
			[]string{"f uses 100", "f uses 16, call from #0 at depth 16", "g uses 0, call from #1 at depth 16"},
		},
		"a cold part goes back to its function": {
			[]step{at(f, 1000), at(f+4, 984), at(h, 984), at(f+20, 984), at(f+24, 960)},
			[]string{"f uses 40", "h uses 0, jump from #0 at depth 16"},
		},
		"an exception between a call and its target": {
			[]step{at(f, 1000), at(f+4, 984).calls(), at(handler, 952).afterException(), at(handler+4, 944), at(g, 984).afterReturn()},
			[]string{"f uses 16", "handler uses 8", "g uses 0, call from #0 at depth 16"},
		},
		"two tasks of one function are interrupted at one push": {
			[]step{
				at(f, 1000), at(handler, 5000).afterException(),
				at(f, 2000).afterReturn(), at(handler, 5000).afterException(), at(handler, 5000).afterReturn().afterException(),
				at(f+4, 992).afterReturn(), at(handler, 5000).afterException(), at(f+4, 1992).afterReturn(),
			},
			[]string{"f uses 8", "handler uses 0"},
		},
	} {
		if diff := cmp.Diff(test.want, follow(test.steps)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

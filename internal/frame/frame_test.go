package frame

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/internal/arch/insn"
)

func TestListings(t *testing.T) {
	for set, convention := range conventions() {
		for _, l := range readListings(t, set) {
			t.Run(set+"/"+l.name, func(t *testing.T) {
				w := NewWalker(convention, l)
				// The second walk finds what the first left in the Walker's memory.
				for range 2 {
					result := w.Walk(l.function())
					if got := l.describe(&result); got != l.want {
						t.Fatalf("\n got %s\nwant %s", got, l.want)
					}
				}
			})
		}
	}
}

func listed(t *testing.T, set, name string) (*Walker, *listing) {
	t.Helper()
	for _, l := range readListings(t, set) {
		if l.name == name {
			return NewWalker(conventions()[set], l), l
		}
	}
	t.Fatalf("%s has no case %q", set, name)
	return nil, nil
}

func instructionsOf(b Block) []Step {
	return slices.DeleteFunc(slices.Clone(b.Steps), func(step Step) bool { return step.Kind != Execute })
}

// describeGraph gives each block as the offset and depth of its instructions, and the offsets that it branches to.
func describeGraph(g *Graph) (blocks []string) {
	for _, b := range g.Blocks {
		var words []string
		for _, step := range b.Steps {
			switch {
			case step.Kind == Execute:
				words = append(words, fmt.Sprintf("%d:%d%s", step.At-origin, -step.SP, map[bool]string{false: "+"}[step.IsExact]))
			case step.Kind == Branch && len(instructionsOf(g.Blocks[step.To])) > 0:
				words = append(words, fmt.Sprint("->", instructionsOf(g.Blocks[step.To])[0].At-origin))
			case step.Kind == Calls, step.Kind == Returns:
				words = append(words, map[StepKind]string{Calls: "call", Returns: "return"}[step.Kind])
			}
		}
		if b.IsGuessed {
			words = append(words, "guessed")
		}
		blocks = append(blocks, strings.Join(words, " "))
	}
	slices.Sort(blocks[1:])
	return blocks
}

func TestGraphs(t *testing.T) {
	for _, c := range []struct {
		set, name string
		want      []string
	}{
		{"amd64", "a table with a checked index", []string{"0:8 4:32 8:32 ->17 10:32 call ->17", "17:32 21:8 return"}},
		{"arm64", "a loop", []string{"0:0 ->4", "4:16 call 8:16 12:16 ->4 16:16 20:0 return"}},
		{"arm64", "alloca", []string{"0:0 4:16 8:16 12:16+ call 16:16+ 20:16 24:0 return"}},
		{"amd64", "a shared prologue", []string{"0:8 ->16", "16:16 18:8 19:16 22:16 ->5", "5:16 call 10:16 14:8 return"}},
		{"amd64", "code that only a handler resumes at", []string{"0:8 1:16", "3:16 call 8:16 9:8 return guessed"}},
	} {
		w, l := listed(t, c.set, c.name)
		g, _ := w.GraphOf(l.function())
		if diff := cmp.Diff(c.want, describeGraph(g)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", c.name, diff)
		}
	}
}

func TestGraphOfThreadedCodeIsLinear(t *testing.T) {
	w, l := listed(t, "amd64", "threaded code")
	g, _ := w.GraphOf(l.function())
	hubs := slices.DeleteFunc(slices.Clone(g.Blocks), func(b Block) bool { return len(instructionsOf(b)) > 0 })
	if len(hubs) != 1 || !slices.Contains(describeGraph(g), "->12 ->28 ->44") {
		t.Errorf("got %q; want one block with no instructions that leads to the three labels", describeGraph(g))
	}
}

// Whatever the code, each call must be a step of the graph at its depth, and no step may be below the frame.
func TestGraphsAgreeWithResults(t *testing.T) {
	for set, convention := range conventions() {
		for _, l := range readListings(t, set) {
			g, result := NewWalker(convention, l).GraphOf(l.function())
			depths := map[uint64][]int64{}
			for _, b := range g.Blocks {
				for _, step := range b.Steps {
					if step.Kind == Calls {
						depths[step.At] = append(depths[step.At], -step.SP)
					}
					if -step.SP > result.Frame {
						t.Errorf("%s: %+v is below a frame of %d", l.name, step, result.Frame)
					}
				}
			}
			for _, call := range result.Calls {
				if !call.Tail && !slices.Contains(depths[call.At], call.Depth) && !slices.Contains(depths[call.At], call.Depth+convention.Pushed()) {
					t.Errorf("%s: the graph has %+v at the depths %v", l.name, call, depths[call.At])
				}
			}
		}
	}
}

func TestLayoutAt(t *testing.T) {
	const x19, fp, sp = 20, 30, 32
	w, l := listed(t, "arm64", "alloca")
	inFrame := []Copy{{Of: fp, Offset: -16}, {Offset: -8}}
	for offset, want := range map[uint64]Layout{
		4:  {Bases: []Base{{sp, 16}}, Copies: inFrame},
		8:  {Bases: []Base{{sp, 16}, {fp, 16}}, Copies: inFrame},
		16: {Bases: []Base{{fp, 16}}, Copies: inFrame},
	} {
		got, _ := w.LayoutAt(l.function(), origin+offset)
		if got == nil || !slices.Contains(got.Copies, Copy{Of: x19, In: x19}) {
			t.Fatalf("at %d: got %+v, which has lost x19", offset, got)
		}
		got.Copies = slices.DeleteFunc(got.Copies, func(c Copy) bool { return c.In != insn.None })
		if diff := cmp.Diff(want, *got); diff != "" {
			t.Errorf("at %d: -want +got:\n%s", offset, diff)
		}
	}
	if got, _ := w.LayoutAt(l.function(), l.labels["g"]); got != nil {
		t.Errorf("got %+v in another function", got)
	}
}

func TestArgumentsLimitAnIndex(t *testing.T) {
	w, l := listed(t, "amd64", "a table with an index that the caller limits")
	caller, _ := l.Part(l.labels["caller"])
	f := l.function()
	f.Arguments = w.ArgumentsOf(&Function{Entry: caller.Start, Parts: []Part{caller}}, f.Entry)
	result := w.Walk(f)
	if got, want := l.describe(&result), "frame 16; call [g h] 16"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzWalk(f *testing.F) {
	for set := range conventions() {
		for _, l := range readListings(f, set) {
			f.Add(set, l.bytes)
		}
	}
	f.Fuzz(func(t *testing.T, set string, code []byte) {
		convention, isKnown := conventions()[set]
		if !isKnown || len(code) == 0 {
			return
		}
		l := &listing{Unanalysed: Unanalysed{convention.Machine}, bytes: code, symbols: []listedSymbol{{name: "f", start: origin}}, labels: map[string]uint64{"f": origin}}
		_, result := NewWalker(convention, l).GraphOf(l.function())
		for _, call := range result.Calls {
			if call.Depth < 0 || call.Depth > result.Frame {
				t.Fatalf("%+v is outside a frame of %d", call, result.Frame)
			}
		}
	})
}

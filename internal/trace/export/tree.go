package export

import (
	"fmt"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/view"
)

// mostLevels bounds the length of a path. Folded stacks and pprof spell out each
// path, so their size would otherwise grow with the square of a deep recursion.
const mostLevels = 1024

// node sums the calls that have one path of functions.
type node struct {
	parent, function int32
	calls, self      uint64
}

// tree has a node for each path, after its parent. Node 0 is the root, which
// stands for no function.
type tree []node

// path appends the functions of a node's path, innermost first.
func (t tree) path(functions []int32, index int) []int32 {
	for ; index != 0; index = int(t[index].parent) {
		functions = append(functions, t[index].function)
	}
	return functions
}

// treeBuilder merges the calls of all stacks.
type treeBuilder struct {
	nodes      tree
	children   map[edge]int32
	functionAt []int32
	open       []int32 // nodes, from the root
	now        uint64
	flattened  bool
	unsureEnds int // how many calls have an inferred end
}

type edge struct{ parent, function int32 }

func buildTree(v *view.View, log status.Log) (tree, error) {
	b := treeBuilder{nodes: tree{{}}, children: map[edge]int32{}, functionAt: v.FunctionAt, open: []int32{0}}
	err := v.Walk(view.Visitor{Visit: b.add})
	b.nodes[0].self = 0 // the time between the outermost calls
	if note := view.PartialNote(v.Trace.Filter); note != "" {
		log.Say("note: " + note)
	}
	if b.flattened {
		log.Say(fmt.Sprintf("note: calls deeper than %d levels are shown side by side at that level", mostLevels))
	}
	if b.unsureEnds > 0 {
		log.Say(fmt.Sprintf("note: the end of %s is inferred, so a time may be that of other calls; trace replay marks them", status.Count(b.unsureEnds, "call")))
	}
	return b.nodes, err
}

func (b *treeBuilder) add(batch file.Batch) error {
	for _, e := range batch.Events {
		depth := len(b.open) - 1
		b.nodes[b.open[depth]].self += e.Time - b.now
		b.now = e.Time
		if e.Kind != file.Enter {
			b.open = b.open[:depth]
			if e.Flags&file.Inferred != 0 {
				b.unsureEnds++
			}
			continue
		}
		b.flattened = b.flattened || depth >= mostLevels
		child := b.child(edge{b.open[min(depth, mostLevels-1)], b.functionAt[e.Site]})
		if e.Flags&file.Inherited == 0 {
			b.nodes[child].calls++
		}
		b.open = append(b.open, child)
	}
	return nil
}

func (b *treeBuilder) child(e edge) int32 {
	index, found := b.children[e]
	if !found {
		index = int32(len(b.nodes))
		b.children[e] = index
		b.nodes = append(b.nodes, node{parent: e.parent, function: e.function})
	}
	return index
}

package bound

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// Reached is the findings that some functions reach, as rising indexes into Result.Unknowns and Result.Assumptions.
type Reached struct {
	Unknowns, Assumptions []int32
	Truncated             bool
}

// SampleSize is the most that Sample gives of either list.
const SampleSize = 5

// findingIndex is built when it is first needed.
type findingIndex struct {
	unknowns, assumptions findingLists
	search                *search
}

// findingLists holds indexes into one list of findings, by node.
type findingLists struct {
	findings []Finding
	first    []int32
	own      []int32
	samples  [][]int32 // the least few of all that a node reaches; one more than SampleSize, to show that there are more
}

// of returns the findings of a node, which it may share with its copies.
func (l *findingLists) of(n *network, v node) []int32 {
	own := l.own[l.first[v]:l.first[v+1]]
	if origin := n.origin(v); origin != v {
		shared := slices.DeleteFunc(slices.Clone(l.own[l.first[origin]:l.first[origin+1]]), func(i int32) bool { return l.findings[i].Cycle != nil })
		return slices.Sorted(slices.Values(append(shared, own...)))
	}
	return own
}

func listByNode(findings []Finding, n *network) findingLists {
	nodes := n.size()
	holder := func(f *Finding) node {
		if f.Cycle != nil {
			return f.node
		}
		return n.origin(f.node)
	}
	l := findingLists{findings: findings, first: make([]int32, nodes+1), own: make([]int32, len(findings))}
	for i := range findings {
		l.first[holder(&findings[i])]++
	}
	for v := range nodes {
		l.first[v+1] += l.first[v]
	}
	for i := len(findings) - 1; i >= 0; i-- {
		v := holder(&findings[i])
		l.first[v]--
		l.own[l.first[v]] = int32(i)
	}
	return l
}

func (r *Result) indexed() *findingIndex {
	if r.index.search == nil {
		r.index = findingIndex{listByNode(r.Unknowns, r.net), listByNode(r.Assumptions, r.net), r.net.newSearch()}
	}
	return &r.index
}

// Findings returns all that some reachable functions reach. It visits every function below them.
func (r *Result) Findings(functions ...graph.ID) (reached Reached) {
	index := r.indexed()
	var visited []node
	for _, f := range functions {
		index.search.from(node(f), func(v node) { visited = append(visited, v) })
	}
	for _, v := range visited {
		reached.Unknowns = append(reached.Unknowns, index.unknowns.of(r.net, v)...)
		reached.Assumptions = append(reached.Assumptions, index.assumptions.of(r.net, v)...)
		index.search.rank[v] = 0
	}
	index.search.found = 0
	slices.Sort(reached.Unknowns)
	slices.Sort(reached.Assumptions)
	return Reached{Unknowns: slices.Compact(reached.Unknowns), Assumptions: slices.Compact(reached.Assumptions)}
}

// Sample returns the first few of a reachable function's Findings. After the first call it takes constant time.
func (r *Result) Sample(f graph.ID) Reached {
	index := r.indexed()
	if index.unknowns.samples == nil {
		r.takeSamples(&index.unknowns)
		r.takeSamples(&index.assumptions)
	}
	unknowns, assumptions := index.unknowns.samples[f], index.assumptions.samples[f]
	return Reached{
		Unknowns: unknowns[:min(len(unknowns), SampleSize)], Assumptions: assumptions[:min(len(assumptions), SampleSize)],
		Truncated: max(len(unknowns), len(assumptions)) > SampleSize,
	}
}

func (r *Result) takeSamples(l *findingLists) {
	l.samples = make([][]int32, r.net.size())
	var least []int32
	for _, members := range r.components {
		least = least[:0]
		for _, v := range members {
			least = keepLeast(least, l.of(r.net, v))
			for _, a := range r.net.out(v) {
				least = keepLeast(least, l.samples[a.to])
			}
		}
		sample := slices.Clone(least)
		for _, v := range members {
			l.samples[v] = sample
		}
	}
}

// keepLeast merges one rising list into another.
func keepLeast(least, more []int32) []int32 {
	for _, index := range more {
		at, found := slices.BinarySearch(least, index)
		if at > SampleSize {
			break
		}
		if !found {
			least = slices.Insert(least[:min(len(least), SampleSize)], at, index)
		}
	}
	return least
}

package bound

import "slices"

// search is a depth-first search on a stack of its own.
type search struct {
	net   *network
	rank  []int32 // by node: the order of discovery, from 1
	found int32
	stack []visit
}

type visit struct {
	node node
	next int32 // index of the arc to follow next
}

func (n *network) newSearch() *search { return &search{net: n, rank: make([]int32, n.size())} }

// from visits what start reaches and no earlier call did. It calls leave once all of a node's arcs have been followed.
func (s *search) from(start node, leave func(node)) {
	s.enter(start)
	for len(s.stack) > 0 {
		top := &s.stack[len(s.stack)-1]
		next, end := top.next, s.net.first[top.node+1]
		for next < end && s.rank[s.net.arcs[next].to] != 0 {
			next++
		}
		if next < end {
			top.next = next + 1
			s.enter(s.net.arcs[next].to)
			continue
		}
		s.stack = s.stack[:len(s.stack)-1]
		leave(top.node)
	}
}

func (s *search) enter(v node) {
	if s.rank[v] == 0 {
		s.found++
		s.rank[v], s.stack = s.found, append(s.stack, visit{v, s.net.first[v]})
	}
}

// components returns the strongly connected components, callees first, by Tarjan's
// method. The search begins at the starts, and the node by which it entered a
// component is its first member.
func (n *network) components(starts []node) [][]node {
	const placed = 1<<31 - 1
	s := n.newSearch()
	low := make([]int32, n.size()) // the least rank that a node is known to reach, once it is left
	members := make([]node, 0, n.size())
	components := make([][]node, 0, n.size())
	var waiting []node
	leave := func(v node) {
		least := s.rank[v]
		for _, a := range n.out(v) {
			if low[a.to] == 0 {
				least = min(least, s.rank[a.to])
			} else {
				least = min(least, low[a.to])
			}
		}
		low[v], waiting = least, append(waiting, v)
		if least < s.rank[v] {
			return
		}
		start := len(members)
		for len(waiting) > 0 && s.rank[waiting[len(waiting)-1]] >= least {
			member := waiting[len(waiting)-1]
			low[member], members, waiting = placed, append(members, member), waiting[:len(waiting)-1]
		}
		components = append(components, slices.Clip(members[start:]))
	}
	for _, v := range starts {
		s.from(v, leave)
	}
	for v := range n.size() {
		s.from(node(v), leave)
	}
	return components
}

package bound

import (
	"slices"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// An exclusion says that some chains of calls cannot happen, though each call on them can.
// printf calls buffered for an unbuffered stream, which calls printf with a buffered one:
//
//	printf -> buffered -> printf            a cycle in the graph
//	printf -> write                         and buffered -> printf -> buffered never happens
//
// The network gets a copy of each node that lies on the way from buffered to the excluded
// call, and only the copies lose that call:
//
//	printf -> buffered -> printf' -> write
//
// A call that leaves the way goes to the original. So if write calls printf, that cycle
// is still there. To allow the call n times, there are n+1 layers of copies.

// Exclusion is a limit on the calls that are made while some functions are active.
type Exclusion struct {
	// While one of From is active, with only functions of Through between it and the
	// top of the stack, no more than Times activations of Callees are above it.
	From             []graph.ID
	Callees, Through map[graph.ID]bool
	Times            int
	// Hooks count as Through, and so does all that they call, but for guessed targets.
	Hooks map[graph.ID]bool
	// Yields keeps the functions that have a limit in Options.Recursion off the way.
	Yields bool
	// Reason is assumed by those of From that could otherwise make such a call.
	Reason graph.Reason
}

// mostCopies is for all exclusions together, and comes on top of the size of the network.
const mostCopies = 1 << 16

// position is a node as it is reached from one of Exclusion.From.
type position struct {
	node   node
	left   int // of Exclusion.Times
	inHook bool
}

// move is where an arc leads from a position: the index of another, or one of these.
type move int32

const (
	offTheWay move = -1
	excluded  move = -2
)

// ways is the positions of one exclusion. The first few are the nodes of From themselves.
type ways struct {
	positions []position
	moves     [][]move // by position, then by arc
	starts    int
}

func (r *Result) applyExclusions() {
	room := r.net.size() + mostCopies
	for i := range r.options.Exclusions {
		e := &r.options.Exclusions[i]
		w, isWhole := r.findWays(e, room)
		if !isWhole {
			r.Unapplied = append(r.Unapplied, e.From[0])
			continue
		}
		matters := w.leadToExcluded()
		for start, p := range w.positions[:w.starts] {
			if id := r.function(p.node); matters[start] && !slices.Contains(r.relied[id], e.Reason) {
				r.relied[id] = append(r.relied[id], e.Reason)
			}
		}
		room -= r.net.addCopies(w, matters)
	}
}

// findWays gives up past a number of positions.
func (r *Result) findWays(e *Exclusion, most int) (w ways, isWhole bool) {
	indexes := map[position]move{}
	indexOf := func(p position) move {
		if _, found := indexes[p]; !found {
			indexes[p], w.positions = move(len(w.positions)), append(w.positions, p)
		}
		return indexes[p]
	}
	for _, id := range e.From {
		indexOf(position{node: node(id), left: e.Times})
		for _, v := range r.net.copies[node(id)] {
			indexOf(position{node: v, left: e.Times})
		}
	}
	w.starts = len(w.positions)
	for i := 0; i < len(w.positions); i++ {
		if len(w.positions) > most {
			return w, false
		}
		arcs := r.net.out(w.positions[i].node)
		moves := make([]move, len(arcs))
		for j, a := range arcs {
			next, end := r.advance(e, w.positions[i], a)
			moves[j] = end
			if end == 0 {
				moves[j] = indexOf(next)
			}
		}
		w.moves = append(w.moves, moves)
	}
	return w, true
}

// advance returns the position after an arc, or else why there is none.
func (r *Result) advance(e *Exclusion, p position, a arc) (_ position, end move) {
	p.node = a.to
	if !r.isFunction(a.to) {
		if p.inHook && r.isGuess(r.net, a) {
			return p, offTheWay
		}
		return p, 0
	}
	switch id := r.function(a.to); {
	case e.Callees[id] && p.left == 0:
		return p, excluded
	case e.Callees[id]:
		return position{node: a.to, left: p.left - 1}, 0
	case e.Yields && r.options.Recursion[id] > 0:
		return p, offTheWay
	case e.Hooks[id]:
		p.inHook = true
	case !p.inHook && !e.Through[id]:
		return p, offTheWay
	}
	return p, 0
}

// leadToExcluded returns, by position, whether an excluded call can follow. The others need no copy.
func (w *ways) leadToExcluded() []bool {
	leads, before := make([]bool, len(w.positions)), make([][]int, len(w.positions))
	var pending []int
	for from, moves := range w.moves {
		for _, to := range moves {
			if to >= 0 {
				before[to] = append(before[to], from)
			} else if to == excluded {
				pending = append(pending, from)
			}
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if i := pending[0]; !leads[i] {
			leads[i], pending = true, append(pending, before[i]...)
		}
	}
	return leads
}

// addCopies gives a node to each position that matters, and returns how many are new.
func (n *network) addCopies(w ways, matters []bool) (added int) {
	nodes := make([]node, len(w.positions))
	for i, p := range w.positions {
		nodes[i] = p.node
		if i >= w.starts && matters[i] {
			nodes[i] = node(n.size())
			origin := n.origin(p.node)
			n.origins, n.copies[origin] = append(n.origins, origin), append(n.copies[origin], nodes[i])
			n.arcs = append(n.arcs, n.out(p.node)...)
			n.endNode()
			added++
		}
	}
	for i, v := range nodes {
		if !matters[i] {
			continue
		}
		arcs := n.out(v)
		for j, to := range w.moves[i] {
			arcs[j].from = v
			if to >= 0 {
				arcs[j].to = nodes[to]
			} else if to == excluded {
				arcs[j].to = n.nowhere
			}
		}
	}
	return added
}

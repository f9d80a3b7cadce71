package stepcheck

import "github.com/innards-dev/innards/internal/stack/graph"

// piece is a function of the graph that may be only a stretch of another's code. In a stripped
// file a jump through a table can look like a tail call, and each arm like a function of its own.
// The run shows no jump within a symbol, so what it did there is held against the pieces too.
type piece struct {
	*graph.Function
	depth int64 // where it starts, in the whole function's stack
}

// piecesOf returns what a function's tail calls lead to, less the functions that the run entered by name.
func (c *checker) piecesOf(id graph.ID) []piece {
	pieces, seen := []piece{{&c.graph.Functions[id], 0}}, map[graph.ID]bool{id: true}
	add := func(id graph.ID, depth int64) {
		f := &c.graph.Functions[id]
		if !seen[id] && f.Source != graph.External && len(c.run.Names[f.Place.Address]) == 0 {
			seen[id], pieces = true, append(pieces, piece{f, depth})
		}
	}
	for i := 0; i < len(pieces); i++ {
		from := pieces[i]
		for _, call := range from.Calls {
			if call.Tail {
				add(call.To, from.depth+call.Depth)
			}
		}
		for _, site := range from.Sites {
			if site.Tail {
				for _, target := range c.graph.Set(site.Targets) {
					add(target, from.depth+site.Depth)
				}
			}
		}
	}
	return pieces[1:]
}

// findEdgeInPieces is findEdge for a site at which the function itself has no call.
func (c *checker) findEdgeInPieces(id, callee graph.ID, site uint64) (best edge) {
	for _, p := range c.piecesOf(id) {
		e := c.findEdge(p.Function, callee, func(at graph.Place) bool { return at.Address == site })
		e.depth += p.depth
		if e.exists && (!best.exists || e.depth > best.depth) {
			best = e
		}
	}
	return best
}

// pieceCovers reports whether a piece that starts after an entry, and no later than an instruction, allows for a depth.
func (c *checker) pieceCovers(id graph.ID, entry, instruction uint64, depth int64) bool {
	for _, p := range c.piecesOf(id) {
		isBetween := entry < p.Place.Address && p.Place.Address <= instruction
		if isBetween && (depth <= p.depth+p.Frame || hasGap(p.Function)) {
			return true
		}
	}
	return false
}

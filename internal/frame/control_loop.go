package frame

// addLoop notes a loop that the processor repeats by itself, and so has no branch at its end.
func (p *part) addLoop(loop Range) {
	if p.holds(loop.Start) && p.holds(loop.End) {
		p.loops = append(p.loops, loop)
		p.mark(loop.Start, leader)
		p.mark(loop.End, leader|endsLoop)
	}
}

// repeatLoops is for a path that runs straight on to the end of such a loop. One that jumps there leaves it.
func (c *control) repeatLoops(s *state, end uint64) {
	last := c.edge
	c.edge = edge{block: last.block, at: end} // it is an edge of its own
	for _, loop := range c.part.loops {
		if loop.End == end {
			c.solver.reach(s, c.part, loop.Start)
		}
	}
	c.edge = last
}

// knowsLoop reports whether the loop that the current instruction starts was seen when the part was read.
func (c *control) knowsLoop() bool { return c.part.has(c.at, boundary) && c.part.holds(c.inst.Target) }

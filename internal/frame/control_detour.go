package frame

import "sort"

// Detour is a way that the bytes do not show, from just before the instruction At. A kernel has tables of them: for
// the instructions that it may patch, and for those that may fault.
type Detour struct {
	At, To uint64
	// IsFault says that a handler runs on the way, which may put other numbers in the registers.
	IsFault bool
}

// takeDetours follows those of the current instruction.
func (c *control) takeDetours(s *state) {
	detours, wasTaken := c.part.Detours, c.isTaken
	for i := sort.Search(len(detours), func(i int) bool { return detours[i].At >= c.at }); i < len(detours) && detours[i].At == c.at; i++ {
		p := c.body.borrowPartAt(detours[i].To)
		if p == nil {
			c.out.addProblem(s, Undecodable, "the kernel may go on in code that was not read")
			continue
		}
		taken := &c.forked
		taken.copyFrom(s)
		for r := range c.registers {
			if v := &taken.regs[r]; detours[i].IsFault && r != 0 && v.kind() == interval && !v.has(isAddress) {
				*v = value{}
			}
		}
		c.isTaken = true
		c.solver.reach(taken, p, detours[i].To)
	}
	c.isTaken = wasTaken
}

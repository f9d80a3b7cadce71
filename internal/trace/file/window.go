package file

import (
	"iter"
	"slices"
)

// A sum says how long each state lasted in a stretch, but not when. So if an edge of a window lies inside one,
// all of that stretch is Unknown, unless it has only one state:
//
//	stored    | cpu 6, blocked 4 | cpu 3, blocked 7 | blocked 10 |
//	window           [--------------------------------------]
//	shown            | unsplit   | cpu 3, blocked 7 | blocked

// cutSum is a sum of several states that has an edge of a window inside.
type cutSum struct {
	wall, net      span
	atStart, atEnd Split // from time 0, as stored
}

// CutAt returns the stack as it is seen through a window whose edges are at some wall times, in order.
func (s *StackRecord) CutAt(edges ...uint64) *StackRecord {
	cut := *s
	cut.cutSums = nil
	for _, edge := range edges {
		if sum, found := cut.mixedSumAround(edge); found && !slices.Contains(cut.cutSums, sum) {
			cut.cutSums = append(cut.cutSums, sum)
		}
	}
	return &cut
}

func (c *clock) mixedSumAround(wall uint64) (sum cutSum, found bool) {
	index := c.turnAtWall(wall)
	t := &c.turns[index]
	next := t.thread.summed.after(wall)
	if t.isSuspended || next == 0 {
		return sum, false
	}
	sum.wall = span{from: max(t.thread.summed[next-1].from, t.wall), to: t.thread.summed[next-1].to}
	if index+1 < len(c.turns) {
		sum.wall.to = min(sum.wall.to, c.turns[index+1].wall)
	}
	if wall == sum.wall.from || wall >= sum.wall.to {
		return sum, false
	}
	sum.net = span{from: c.Net(sum.wall.from), to: c.Net(sum.wall.to)}
	sum.atStart, sum.atEnd = c.storedSplitUpTo(sum.net.from), c.storedSplitUpTo(sum.net.to)
	s := sum.atEnd.Minus(sum.atStart)
	return sum, max(s.CPU, s.Blocked, s.Preempted, s.Unknown) < sum.net.to-sum.net.from
}

// SplitUpTo is Split from time 0.
func (c *clock) SplitUpTo(net uint64) Split {
	stored := c.storedSplitUpTo(net)
	s := stored
	for _, sum := range c.cutSums {
		if net >= sum.net.to {
			s = s.Minus(sum.atEnd.Minus(sum.atStart)).Plus(Split{Unknown: sum.net.to - sum.net.from})
		} else if net > sum.net.from {
			s = s.Minus(stored.Minus(sum.atStart)).Plus(Split{Unknown: net - sum.net.from})
		}
	}
	return s
}

// Pauses gives the stretches between two wall times in which the stack's thread
// did not run the program, or may not have. They are in order, and do not overlap.
func (c *clock) Pauses(from, to uint64) iter.Seq[Stretch] {
	return func(yield func(Stretch) bool) {
		at := from
		for _, sum := range c.cutSums {
			s := Stretch{From: max(at, sum.wall.from), To: min(to, sum.wall.to), State: Unknown, IsSum: true}
			if s.From >= s.To {
				continue
			}
			if !c.storedPauses(at, s.From, yield) || !yield(s) {
				return
			}
			at = s.To
		}
		c.storedPauses(at, to, yield)
	}
}

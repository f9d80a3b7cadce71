package raw

import "math"

// A chunk's own rate may come from two moments that are only 0.2 ms apart, and so be off by 1 part in 10,000. That
// harms no duration, but after ten seconds it puts an event 1 ms from where the kernel's records have it. So a
// recorder that needs both reads the counter too, and draws the line from the chunk's moment to its own.

// moment is one time on both clocks.
type moment struct{ ticks, ns uint64 }

// refineClock leaves a chunk alone whose ticks are not those of our counter.
func (c *Cursor) refineClock() {
	const leastBaseline, tolerance = 5e6, 0.005
	head, latest := c.chunk.head, c.folder.latest
	if latest.ticks == 0 || head == nil || head.nsPerTick == 1 || latest.ns < head.ns+leastBaseline {
		return
	}
	if rate := float64(latest.ns-head.ns) / float64(latest.ticks-head.ticks); math.Abs(rate/head.nsPerTick-1) < tolerance {
		c.Clock.rate = uint64(rate * (1 << 48))
	}
}

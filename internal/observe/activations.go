package observe

import (
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/observed"
	"github.com/innards-dev/innards/internal/trace/file"
)

// activationCounter finds how often each function was open at once. A signal's handler,
// and a call whose parent is not certain, start a new chain, in which counting starts again.
type activationCounter struct {
	run     *observed.Run
	sites   []siteRole
	counts  []activations // by function
	most    []int64       // by function
	open    []openCall
	chain   int // the depth at which the innermost call's chain starts
	deepest int // the most calls that were open at once
}

type siteRole struct {
	function  graph.ID
	isHandler bool
	isInlined bool
}

// activations is how many calls of a function are open in a chain.
type activations struct {
	chain int
	count int64
}

// openCall holds what is to be put back when a call ends.
type openCall struct {
	function graph.ID
	before   activations
	chain    int
}

func newActivationCounter(run *observed.Run, sites, functions int) *activationCounter {
	c := &activationCounter{run: run, sites: make([]siteRole, sites), counts: make([]activations, functions), most: make([]int64, functions)}
	for i := range c.sites {
		c.sites[i].function = nowhere
	}
	return c
}

func (c *activationCounter) learn(link file.Link, to graph.ID) {
	if link.Site != 0 {
		c.sites[link.Site] = siteRole{to, link.Kind == file.Interrupted, link.Kind == file.Inlined}
	}
}

func (c *activationCounter) take(batch file.Batch) error {
	for _, e := range batch.Events {
		if e.Kind == file.Enter {
			c.enter(c.sites[e.Site], e.Flags)
			continue
		}
		call := c.open[len(c.open)-1]
		c.open, c.chain = c.open[:len(c.open)-1], call.chain
		if call.function != nowhere {
			c.counts[call.function] = call.before
		}
	}
	return nil
}

func (c *activationCounter) enter(site siteRole, flags file.Flags) {
	call, depth := openCall{function: site.function, chain: c.chain}, len(c.open)
	if site.isHandler || flags&file.Inferred != 0 {
		c.chain = depth
	}
	if id := site.function; id != nowhere {
		now := &c.counts[id]
		call.before = *now
		if now.chain != c.chain {
			*now = activations{chain: c.chain}
		}
		now.count++
		if now.count > c.most[id] {
			f := c.run.Function(id)
			c.most[id], f.Activations = now.count, max(f.Activations, now.count)
		}
		if depth > 0 && flags&file.Inferred != 0 {
			c.run.Inferred[id] = true
		}
		if depth == 0 && flags == 0 && !site.isInlined {
			c.run.Starts[id] = true
		}
	}
	c.open = append(c.open, call)
	c.deepest = max(c.deepest, len(c.open))
}

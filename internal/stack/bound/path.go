package bound

import "github.com/innards-dev/innards/internal/stack/graph"

// Step is a function on a path.
type Step struct {
	Function graph.ID
	// Times is how often the step is taken. It is above 1 in bounded recursion, which is listed once.
	Times int64
	// Bytes is for all those times together, so the steps of a path add up to its total.
	Bytes int64
	// At, Tail and Site describe the call to the next step. Site is nil unless that call is indirect.
	At   graph.Place
	Tail bool
	Site *graph.Site
}

// Path returns a function's worst path, cut after limit steps unless limit is 0.
// Where a component has several recursion limits, it lists each function's
// worst round, and these need not join up.
func (r *Result) Path(f graph.ID, limit int) (steps []Step, truncated bool) {
	links := r.paths.links
	// A run holds no other run, so one level of return is enough.
	p, resume, times := r.worst[f], emptyPath, int64(1)
	for p != emptyPath || resume != emptyPath {
		if p == emptyPath {
			p, resume, times = resume, emptyPath, 1
		}
		l := links[p]
		if l.run != emptyPath {
			p, resume, times = l.run, l.next, l.times
			continue
		}
		p = l.next
		if !r.isFunction(l.node) || (r.Graph.Functions[r.function(l.node)].StartsTask && l.bytes == links[l.next].bytes) {
			continue
		}
		if len(steps) == limit && limit > 0 {
			return steps, true
		}
		step := r.step(r.function(l.node), l.exit)
		step.Times, step.Bytes = times, times*(l.bytes-links[l.next].bytes)
		steps = appendFolded(steps, step)
	}
	return steps, false
}

// appendFolded joins the last activation of a function that calls itself to the earlier ones.
func appendFolded(steps []Step, step Step) []Step {
	if len(steps) > 0 {
		last := &steps[len(steps)-1]
		if last.Function == step.Function && last.Bytes/last.Times == step.Bytes/step.Times {
			step.Times, step.Bytes = step.Times+last.Times, step.Bytes+last.Bytes
			*last = step
			return steps
		}
	}
	return append(steps, step)
}

func (r *Result) step(id graph.ID, e exit) Step {
	step := Step{Function: id}
	switch f := &r.Graph.Functions[id]; {
	case e < 0:
		step.Site = &f.Sites[^e]
		step.At, step.Tail = step.Site.At, step.Site.Tail
	case e != noExit:
		step.At, step.Tail = f.Calls[e].At, f.Calls[e].Tail
	}
	return step
}

// path is an index into paths.links. Paths share their tails.
type path int32

const (
	noPath    path = -1
	emptyPath path = 0
)

// link is the start of a path: one node, or a run of nodes taken some number of times.
type link struct {
	bytes int64 // from here to the end
	times int64
	node  node
	exit  exit
	run   path
	next  path
}

// tooDeep is far above any real stack, and small enough that a few such figures can be added.
const tooDeep = 1 << 60

type paths struct {
	links      []link
	overflowed bool
}

func (p *paths) bytes(at path) int64 { return p.links[at].bytes }

func (p *paths) checked(bytes int64) int64 {
	p.overflowed = p.overflowed || bytes > tooDeep
	return min(bytes, tooDeep)
}

func (p *paths) add(l link) path {
	l.bytes = p.checked(l.bytes)
	p.links = append(p.links, l)
	return path(len(p.links) - 1)
}

// follow returns the path that takes an arc of n, and goes on with next.
func (p *paths) follow(n *network, a arc, next path) path {
	return p.add(link{bytes: a.depth + p.bytes(next), node: n.whole(a.from), exit: a.exit, next: next})
}

// repeat returns the path that takes run some number of times, and goes on with next.
func (p *paths) repeat(run path, times int64, next path) path {
	if times == 0 {
		return next
	}
	each := p.bytes(run)
	if each > tooDeep/times {
		p.overflowed, each = true, 0
	}
	return p.add(link{bytes: each*times + p.bytes(next), times: times, run: run, next: next})
}

// deeper returns the deeper of two paths, or the first if they are level.
func (p *paths) deeper(a, b path) path {
	if a == noPath || (b != noPath && p.bytes(b) > p.bytes(a)) {
		return b
	}
	return a
}

// extend returns the deepest of own and the paths that leave v for a node with a
// path in from. A call wins a draw with own, so that frameless callees show.
func (p *paths) extend(n *network, v node, own path, from []path) path {
	best, deepest := arc{}, int64(-1)
	for _, a := range n.out(v) {
		if next := from[a.to]; next > emptyPath && a.depth+p.bytes(next) > deepest {
			best, deepest = a, a.depth+p.bytes(next)
		}
	}
	if deepest < 0 || (own != noPath && p.bytes(own) > deepest) {
		return own
	}
	return p.follow(n, best, from[best.to])
}

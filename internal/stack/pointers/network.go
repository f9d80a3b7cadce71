package pointers

import "math/bits"

// node is a variable or a cell of memory, and all that it may hold.
type node struct {
	has   set
	first [1]chunk // is where has starts. Most never need more, and so are read with one miss of the cache.
	fresh set      // the part of has that is still to be passed on; nil unless the node is in the queue
	edges []edge
	// watchers are told of each element once. They must not keep the set.
	watchers  []func(set)
	locations int32 // how many it has
}

// edge says that one node holds all that another does.
type edge struct {
	to     *node
	filter filter
}

// filter is what an edge does to the elements on their way.
type filter uint8

const (
	unchanged filter = iota
	mangle
	unmangle
	functionsOnly
	plainFunctions
)

// network solves inclusion constraints by passing on only what is new at each node.
type network struct {
	firstLocation element
	// mostLocations is how many one node takes. The rest go to overflow, and the node gets outside in their place.
	mostLocations int32
	overflow      *node
	// lost has, by chunk, the locations that outside stands for, so that no node needs them.
	lost     marks
	readOnly marks

	queue []*node
	tasks []func() // which add constraints, and are put off so that nothing recurses
	room  []node
	edges []edge
	// chunks is room for the fresh parts of sets, and spare are those that are done with.
	chunks            set
	spare, spareLarge []set
	missing           set // room for pass
	checksum          int // keeps the compiler from dropping the loads of prefetch
	// work counts steps. The network stops once it passes the budget.
	work, budget int64
}

func (w *network) newNode() *node {
	if len(w.room) == 0 {
		w.room = make([]node, 256)
	}
	n := &w.room[0]
	w.room = w.room[1:]
	w.work += 8
	return n
}

func (w *network) later(task func()) { w.tasks = append(w.tasks, task) }

func (w *network) put(n *node, e element) { w.add(n, chunk{uint32(e / 64), 1 << (e % 64)}) }

func (w *network) add(n *node, c chunk) {
	w.work++
	if c.bits == 0 {
		return
	}
	if w.overflow != nil && n != w.overflow && element(c.index*64) >= w.firstLocation {
		if w.isLost(c) {
			w.putOutside(n, c.bits&w.lost[c.index])
			c.bits &^= w.lost[c.index]
		}
		c.bits &^= n.has.bitsAt(c.index)
		if c.bits == 0 {
			return
		}
		if w.mostLocations == 0 && int(c.index) < len(w.readOnly) && c.bits&w.readOnly[c.index] != 0 && n.locations < mostReadOnly {
			kept := c.bits & w.readOnly[c.index]
			n.locations += int32(bits.OnesCount64(kept))
			if kept != c.bits {
				w.spill(n, chunk{c.index, c.bits &^ kept})
			}
			c.bits = kept
		} else if count := int32(bits.OnesCount64(c.bits)); n.locations+count > w.mostLocations {
			w.spill(n, c)
			return
		} else {
			n.locations += count
		}
	}
	if n.has == nil {
		n.has = n.first[:0]
	}
	c.bits = n.has.insert(c)
	if c.bits == 0 {
		return
	}
	w.enqueue(n)
	n.fresh.insert(c)
}

func (w *network) enqueue(n *node) {
	if n.fresh == nil {
		n.fresh, w.queue = w.newSet(), append(w.queue, n)
	}
}

// newSet returns an empty set that has room for as much as most ever hold.
func (w *network) newSet() set {
	const room = 2
	if last := len(w.spare) - 1; last >= 0 {
		s := w.spare[last]
		w.spare = w.spare[:last]
		return s
	}
	if len(w.chunks) == 0 {
		w.chunks = make(set, 256*room)
	}
	s := w.chunks[:0:room]
	w.chunks = w.chunks[room:]
	return s
}

// recycle keeps large sets apart, so that they are not used up by nodes that get one element.
func (w *network) recycle(s set) {
	const large = 16
	if cap(s) >= large {
		w.spareLarge = append(w.spareLarge, s[:0])
	} else {
		w.spare = append(w.spare, s[:0])
	}
}

func (w *network) isLost(c chunk) bool {
	return int(c.index) < len(w.lost) && c.bits&w.lost[c.index] != 0
}

// spill lets the locations escape that a node has no room for.
func (w *network) spill(n *node, c chunk) {
	w.add(w.overflow, c)
	w.putOutside(n, c.bits)
}

func (w *network) putOutside(n *node, inPlaceOf uint64) {
	if inPlaceOf&plainBits != 0 {
		w.put(n, outside)
	} else {
		w.put(n, outside+1)
	}
}

// marks is a dense set of elements, each with its twin.
type marks []uint64

func (m *marks) add(e element) {
	if more := int(e/64) + 1 - len(*m); more > 0 {
		*m = append(*m, make([]uint64, more)...)
	}
	(*m)[e/64] |= both(e % 64)
}

const mostReadOnly = 16

func (w *network) pass(s set, e edge) {
	// Where no location has to be counted, a large set is merged in one sweep, and not chunk by chunk.
	const few = 2
	isMerged, missing := len(s) > few && w.overflow == nil, w.missing[:0]
	held := e.to.has // from where the last chunk was looked for
	for _, c := range s {
		switch e.filter {
		case unchanged:
		case mangle:
			c.bits = (c.bits | c.bits<<1) & mangledBits
		case unmangle:
			c.bits = (c.bits | c.bits>>1) & plainBits
		default:
			if c.index == 0 || element(c.index*64) >= w.firstLocation {
				continue
			}
			if e.filter == plainFunctions {
				c.bits &= plainBits
			}
		}
		if len(held) > 0 && held[0].index < c.index {
			held = held[1:]
			if len(held) > 0 && held[0].index < c.index {
				i, _ := held.search(c.index)
				held = held[i:]
			}
		}
		lacking := c.bits
		if len(held) > 0 && held[0].index == c.index {
			lacking &^= held[0].bits
		}
		switch {
		case lacking == 0 && !w.isLost(c):
			w.work++
		case isMerged:
			missing = append(missing, chunk{c.index, lacking})
		default:
			w.add(e.to, c)
		}
	}
	if len(missing) > 0 {
		w.work += int64(len(missing))
		e.to.has.merge(missing)
		if last := len(w.spareLarge) - 1; e.to.fresh == nil && last >= 0 {
			e.to.fresh, w.spareLarge, w.queue = w.spareLarge[last], w.spareLarge[:last], append(w.queue, e.to)
		}
		w.enqueue(e.to)
		e.to.fresh.merge(missing)
		w.missing = missing
	}
}

func (w *network) link(from, to *node) { w.filterInto(from, to, unchanged) }

func (w *network) filterInto(from, to *node, f filter) {
	e := edge{to, f}
	if last := len(from.edges) - 1; from == to || (last >= 0 && from.edges[last] == e) {
		return
	}
	w.work += 2
	if from.edges == nil { // most have few, which are then not allocated one by one
		const few = 2
		if len(w.edges) == 0 {
			w.edges = make([]edge, 256*few)
		}
		from.edges, w.edges = w.edges[:0:few], w.edges[few:]
	}
	from.edges = append(from.edges, e)
	w.pass(from.has, e)
}

func (w *network) watch(n *node, watcher func(set)) {
	w.work += 4
	n.watchers = append(n.watchers, watcher)
	if old := n.has.without(n.fresh); old != nil {
		w.later(func() { watcher(old) })
	}
}

// solve reports false if the budget ran out.
func (w *network) solve() bool {
	var wave []*node
	for w.runTasks(); len(w.queue) > 0; {
		wave, w.queue = w.queue, wave[:0]
		for i, n := range wave {
			if i%prefetched == 0 {
				w.prefetch(wave[i:min(i+prefetched, len(wave))])
			}
			if w.work > w.budget {
				return false
			}
			fresh, watchers := n.fresh, n.watchers
			n.fresh = nil
			for _, e := range n.edges {
				w.pass(fresh, e)
			}
			for _, watcher := range watchers {
				watcher(fresh)
			}
			w.recycle(fresh)
			w.runTasks()
		}
	}
	return w.work <= w.budget
}

const prefetched = 32 // nodes

// prefetch reads what some nodes are about to need. Nodes lie far apart, and here their misses of the cache overlap.
func (w *network) prefetch(nodes []*node) {
	const mostEdges = 4
	sum := 0
	for _, n := range nodes {
		sum += len(n.fresh) + len(n.watchers)
	}
	for _, n := range nodes {
		if len(n.fresh) > 0 {
			sum += int(n.fresh[0].index)
		}
		if len(n.edges) > 0 {
			sum += int(n.edges[0].filter)
		}
	}
	for _, n := range nodes {
		for _, e := range n.edges[:min(mostEdges, len(n.edges))] {
			sum += len(e.to.has) + len(e.to.fresh)
		}
	}
	w.checksum = sum
}

func (w *network) runTasks() {
	for len(w.tasks) > 0 && w.work <= w.budget {
		task := w.tasks[len(w.tasks)-1]
		w.tasks = w.tasks[:len(w.tasks)-1]
		task()
	}
}

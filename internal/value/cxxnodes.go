package value

import "github.com/innards-dev/innards/ctype"

// A container of nodes is walked as its iterators would, from each node to the next. Every link is
// checked against those that lead back, where there are any, and the number of nodes against the container's size.

// linked makes a sequence of a container whose nodes begin with so many bytes of links.
// begin returns a function that gives each node in turn, and then 0. The size may be missing.
func (f *fitting) linked(links uint64, size field, begin func(*place) func() uint64) shape {
	element := f.valueType()
	offset := f.offsetInNode(element, links)
	return &sequence{element: element, start: func(p *place) walk {
		w, seen := walk{isCounted: size.exists()}, map[uint64]bool{}
		if w.isCounted {
			w.count = p.get(size)
			p.check(w.count <= ^uint64(0)>>(numberBits-8*p.wordSize())/(offset+element.bytes)/2, "it claims %d elements", w.count)
		}
		next := begin(p)
		w.next = func() (uint64, uint64) {
			passed := uint64(len(seen))
			if p.isVirtual && w.isCounted && passed == w.count { // the last link is to where the object once was
				return 0, 0
			}
			node := next()
			p.check(!seen[node], "its links form a cycle at %#x", node)
			p.check(!w.isCounted || node != 0 || passed == w.count, "it claims %d elements, and ends after %d", w.count, passed)
			p.check(!w.isCounted || node == 0 || passed < w.count, "it has more than the %d elements that it claims", w.count)
			if node != 0 {
				p.checkReadable(node, offset+element.bytes)
			}
			if node == 0 || p.err != nil {
				return 0, 0
			}
			seen[node] = true
			return node + offset, 1
		}
		return w
	}}
}

func (f *fitting) wordSize() uint64 { return uint64(f.whole.graph.PointerSize()) }

func gnuList(f *fitting) shape {
	head := f.whole.find("_M_impl._M_node")
	size := head.find("_M_size") // which the old ABI lacks
	f.need(size.is(ctype.Integer) || !size.exists())
	return f.ring(head, f.pointer(head, "_M_next"), f.pointer(head, "_M_prev"), size)
}

func llvmList(f *fitting) shape {
	head := f.whole.find("__end_")
	return f.ring(head, f.pointer(head, "__next_"), f.pointer(head, "__prev_"), f.integer(f.whole, "__size_", "__size_alloc_"))
}

// ring is a list in both directions, which begins and ends at a node in the container.
func (f *fitting) ring(head, forward, back, size field) shape {
	return f.linked(2*f.wordSize(), size, func(p *place) func() uint64 {
		end, node := p.address+head.offset, uint64(0)
		return func() uint64 {
			previous := node
			if previous == 0 {
				previous, node = end, p.get(forward)
			} else {
				node = p.word(node + forward.offset - head.offset)
			}
			p.check(node != 0, "a link is null")
			if node == end {
				return 0
			}
			isLinkedBack := p.word(node+back.offset-head.offset) == previous
			p.check(isLinkedBack || (p.isVirtual && previous == end), "the node at %#x does not link back to the one before it", node)
			return node
		}
	})
}

// chain is a list in one direction, which ends in a null link.
func (f *fitting) chain(first field, words uint64, size field) shape {
	return f.linked(words*f.wordSize(), size, func(p *place) func() uint64 {
		var node uint64
		return func() uint64 {
			if node == 0 {
				node = p.get(first)
			} else {
				node = p.word(node)
			}
			return node
		}
	})
}

func forwardList(f *fitting) shape {
	return f.chain(f.pointer(f.whole, "_M_impl._M_head._M_next", "__before_begin_.__next_"), 1, field{})
}

// gnuTable has all its nodes in one chain, which the buckets point into.
func gnuTable(f *fitting) shape {
	return f.chain(f.pointer(f.whole, "_M_h._M_before_begin._M_nxt"), 1, f.integer(f.whole, "_M_h._M_element_count"))
}

// llvmTable is like it, with each node's hash after its link.
func llvmTable(f *fitting) shape {
	table := f.whole.find("__table_")
	return f.chain(f.pointer(table, "__first_node_.__next_", "__p1_.__next_"), 2, f.integer(table, "__size_", "__p2_"))
}

// branches is where a tree's node has its links.
type branches struct{ left, right, parent uint64 }

func gnuTree(f *fitting) shape {
	own := f.whole.find("_M_t._M_impl")
	head := own.find("_M_header")
	root, left, right := f.pointer(head, "_M_parent"), f.pointer(head, "_M_left"), f.pointer(head, "_M_right")
	links := branches{left.offset - head.offset, right.offset - head.offset, root.offset - head.offset}
	return f.tree(root, links, links.right+f.wordSize(), f.integer(own, "_M_node_count"))
}

// llvmTree has its root as the left child of a node in the container. A node's colour is a byte after its links.
func llvmTree(f *fitting) shape {
	own, word := f.whole.find("__tree_"), f.wordSize()
	root := f.pointer(own, "__end_node_.__left_", "__pair1_.__left_")
	return f.tree(root, branches{0, word, 2 * word}, 3*word+1, f.integer(own, "__size_", "__pair3_"))
}

// tree keeps the nodes on the way down whose turn is still to come.
func (f *fitting) tree(root field, links branches, linkBytes uint64, size field) shape {
	const tallest = 2 * numberBits // a red-black tree that fits in memory
	return f.linked(linkBytes, size, func(p *place) func() uint64 {
		var waiting []uint64
		var parent uint64
		node := p.get(root)
		return func() uint64 {
			for ; node != 0 && p.err == nil; parent, node = node, p.word(node+links.left) {
				p.check(p.word(node+links.parent) == parent || parent == 0, "the node at %#x does not link back to its parent", node)
				p.check(len(waiting) < tallest, "its links form a cycle at %#x", node)
				waiting = append(waiting, node)
			}
			if len(waiting) == 0 {
				return 0
			}
			parent, waiting = waiting[len(waiting)-1], waiting[:len(waiting)-1]
			node = p.word(parent + links.right)
			return parent
		}
	})
}

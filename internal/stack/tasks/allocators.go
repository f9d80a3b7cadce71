package tasks

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/tasks/exact"
	"github.com/innards-dev/innards/internal/symname"
)

// allocator has the numbers of a function's arguments, or 0 for none.
type allocator struct {
	size, count int
	output      int  // where it stores the block's address, if it does not return that
	isMapping   bool // it gives whole pages, which other addresses may lead to as well
}

func allocatorNamed(name string) (_ allocator, exists bool) {
	switch name {
	case "malloc", "valloc", "pvPortMalloc", "pvPortMallocStack", "k_malloc", "heap_caps_malloc",
		"_Znwj", "_Znwm", "_Znaj", "_Znam", "_ZnwjRKSt9nothrow_t", "_ZnwmRKSt9nothrow_t", "_ZnajRKSt9nothrow_t", "_ZnamRKSt9nothrow_t":
		return allocator{size: 1}, true
	case "aligned_alloc", "memalign", "_malloc_r", "k_aligned_alloc", "k_heap_alloc", "heap_caps_aligned_alloc":
		return allocator{size: 2}, true
	case "k_heap_aligned_alloc":
		return allocator{size: 3}, true
	case "calloc", "pvPortCalloc", "k_calloc", "heap_caps_calloc":
		return allocator{count: 1, size: 2}, true
	case "posix_memalign":
		return allocator{output: 1, size: 3}, true
	case "_tx_byte_allocate", "_txe_byte_allocate":
		return allocator{output: 2, size: 3}, true
	case "mmap", "mmap64":
		return allocator{size: 2, isMapping: true}, true
	}
	return allocator{}, false
}

func modelOfAllocator(name string) model {
	a, exists := allocatorNamed(name)
	if !exists {
		return nil
	}
	return func(m *exact.Machine, c *exact.Call) exact.Value {
		if strings.HasPrefix(name, "_Zn") {
			c.Throw()
		}
		block := c.Allocate(a.bytes(m, c))
		if a.isMapping {
			c.Share(block)
		}
		if a.output == 0 {
			return block
		}
		c.Store(c.Argument(a.output), block, m.WordSize)
		// Success is kept apart from any other result, since GCC chooses by it between the block and the pointer's old value.
		c.Return(m.Number(0))
		return m.Number(1).OrZero(true)
	}
}

func (a allocator) bytes(m *exact.Machine, c *exact.Call) exact.Value {
	size := c.Argument(a.size)
	n, isKnown := m.Uint(size)
	switch {
	case !isKnown || n > largestStack:
		return exact.Value{}
	case a.isMapping:
		return m.Number(uint64(binio.RoundUp(int64(n), smallestPage)))
	case a.count == 0:
		return size
	}
	if count, isKnown := m.Uint(c.Argument(a.count)); isKnown && count <= largestStack && count*n <= largestStack {
		return m.Number(count * n)
	}
	return exact.Value{}
}

// deepestWrapper is the most calls from a wrapper down to its allocator, and wrapperBytes the most code that each has.
const deepestWrapper, wrapperBytes = 3, 512

// wrapsAllocator may be true of any small function that allocates.
func (f *finder) wrapsAllocator(id graph.ID, depth int) bool {
	return depth > 0 && f.Size(id) <= wrapperBytes && slices.ContainsFunc(f.Graph.Functions[id].Calls, func(c graph.Call) bool {
		_, allocates := allocatorNamed(symname.Unrenamed(symname.Unversioned(f.Graph.Functions[c.To].Name)))
		return allocates || f.wrapsAllocator(c.To, depth-1)
	})
}

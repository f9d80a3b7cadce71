package frame

// worklist is a binary heap of blocks. Of equal keys the newest block comes first.
// It is written out because container/heap would allocate for each block.
type worklist []workItem

type workItem struct {
	key   uint64
	block int32
}

func (a workItem) isBefore(b workItem) bool {
	return a.key < b.key || (a.key == b.key && a.block > b.block)
}

func (w *worklist) push(item workItem) {
	*w = append(*w, item)
	heap := *w
	for i := len(heap) - 1; i > 0; {
		parent := (i - 1) / 2
		if !heap[i].isBefore(heap[parent]) {
			break
		}
		heap[i], heap[parent] = heap[parent], heap[i]
		i = parent
	}
}

func (w *worklist) pop() (block int32) {
	heap, last := *w, len(*w)-1
	block = heap[0].block
	heap[0] = heap[last]
	*w = heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].isBefore(heap[child]) {
			child++
		}
		if !heap[child].isBefore(heap[i]) {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	return block
}

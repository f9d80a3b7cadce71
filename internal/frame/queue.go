package frame

// queue is a binary heap of blocks. Of equal keys the newest block comes first.
// It is written out because container/heap would allocate for each block.
type queue []queued

type queued struct {
	key   uint64
	block int32
}

func (a queued) isBefore(b queued) bool {
	return a.key < b.key || (a.key == b.key && a.block > b.block)
}

func (q *queue) push(item queued) {
	*q = append(*q, item)
	heap := *q
	for i := len(heap) - 1; i > 0 && heap[i].isBefore(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (q *queue) pop() (block int32) {
	heap, last := *q, len(*q)-1
	block, heap[0] = heap[0].block, heap[last]
	*q = heap[:last]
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

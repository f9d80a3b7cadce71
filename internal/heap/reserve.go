package heap

import "unsafe"

const leastPopulated = 4 << 20

// Reserve returns an empty list with room for n items, which the caller is about to fill.
// Another core takes the page faults of a large one, which cost more than the filling.
func Reserve[T any](n int) []T {
	list := make([]T, n)
	if n > 0 && n*int(unsafe.Sizeof(list[0])) >= leastPopulated {
		go populate(unsafe.Slice((*byte)(unsafe.Pointer(&list[0])), n*int(unsafe.Sizeof(list[0]))))
	}
	return list[:0]
}

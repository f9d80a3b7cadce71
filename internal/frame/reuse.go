package frame

import "slices"

// A Walker keeps its memory from one function to the next, since a kernel has 50,000 of them.

// grow adds an element to a list of pointers, reusing one that an earlier walk left beyond its end.
func grow[T any](list *[]*T) *T {
	n := len(*list)
	*list = slices.Grow(*list, 1)[:n+1]
	if (*list)[n] == nil {
		(*list)[n] = new(T)
	}
	return (*list)[n]
}

// resized returns n elements with any values.
func resized[T any](room []T, n int) []T { return slices.Grow(room[:0], n)[:n] }

// Zeroed returns n zero elements, in room if that is large enough.
func Zeroed[T any](room []T, n int) []T {
	room = resized(room, n)
	clear(room)
	return room
}

// Emptied returns an empty map: the same one, unless that is large, so that each later clearing would be slow.
func Emptied[K comparable, V any](m map[K]V) map[K]V {
	const cheapToClear = 256
	if m == nil || len(m) > cheapToClear {
		return map[K]V{}
	}
	clear(m)
	return m
}

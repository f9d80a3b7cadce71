package graph

import "slices"

// AppendDoubling copies a long slice less often than append does.
func AppendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

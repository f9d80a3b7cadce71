package code

// sortByAddress is a stable radix sort, several times as fast as a general one on the tables of a program.
func sortByAddress[T any](list []T, address func(*T) uint64) {
	const digitBits, digits = 11, 1 << 11
	type key struct {
		address uint64
		from    int
	}
	keys, spare := make([]key, len(list)), make([]key, len(list))
	var varying uint64
	for i := range list {
		keys[i] = key{address(&list[i]), i}
		varying |= keys[i].address ^ keys[0].address
	}
	for shift := 0; varying>>shift != 0; shift += digitBits {
		var next [digits + 1]int
		for _, k := range keys {
			next[k.address>>shift%digits+1]++
		}
		for d := range digits {
			next[d+1] += next[d]
		}
		for _, k := range keys {
			place := &next[k.address>>shift%digits]
			spare[*place] = k
			*place++
		}
		keys, spare = spare, keys
	}
	// Each cycle of the permutation is turned in place, as the items may be large.
	for start := range keys {
		first, at := list[start], start
		for keys[at].from != start {
			from := keys[at].from
			list[at], keys[at].from, at = list[from], at, from
		}
		list[at], keys[at].from = first, at
	}
}

package binio

// SignExtend reads the lowest bits of a number as signed.
func SignExtend[N int | uint32 | uint64, W int | uint | uint8](n N, bits W) int64 {
	unused := 64 - uint(bits)
	return int64(uint64(n)<<unused) >> unused
}

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp[N int64 | uint64](n, unit N) N { return (n + unit - 1) / unit * unit }

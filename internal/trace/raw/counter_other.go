//go:build !amd64 && !arm64

package raw

// readCounter returns 0, as there are no hooks for this processor.
func readCounter() uint64 { return 0 }

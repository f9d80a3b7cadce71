//go:build amd64 || arm64

package raw

// readCounter returns the processor's counter, which the hooks read too.
func readCounter() uint64

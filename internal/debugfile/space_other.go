//go:build !(linux || darwin || freebsd)

package debugfile

func freeSpace(string) (bytes uint64, known bool) { return 0, false }

//go:build !unix

package cruntime

import "io/fs"

// isPrivate has no owner or mode to go by here.
func isPrivate(fs.FileInfo) bool { return true }

func isAsTrusted(_, _ fs.FileInfo) bool { return true }

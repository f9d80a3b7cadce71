//go:build !unix

package safefile

import (
	"io/fs"
	"os"
)

func linkCount(fs.FileInfo) int { return 1 }

func copyOwner(*os.File, fs.FileInfo) error { return nil }

func isPlanted(_, _ fs.FileInfo) bool { return false }

package mapfile

import (
	"io/fs"
	"os"
	"sync"
)

// watched holds, for each file that was given to Watch, whether it has been opened since.
var watched sync.Map // of fs.FileInfo to bool

// Watch starts to note whether a file is opened, under any name. A command watches the file that it is to
// replace, since it finds some of its inputs only as it works: debug files, a parent, the members of a thin archive.
func Watch(file fs.FileInfo) { watched.Store(file, false) }

// WasRead reports whether a file was given to Watch, and then opened.
func WasRead(file fs.FileInfo) (wasRead bool) {
	for known, opened := range watched.Range {
		wasRead = wasRead || (opened.(bool) && os.SameFile(known.(fs.FileInfo), file))
	}
	return wasRead
}

func noteOpened(file fs.FileInfo) {
	for known := range watched.Range {
		if os.SameFile(known.(fs.FileInfo), file) {
			watched.Store(known, true)
		}
	}
}

// Package raw reads the folder that libinnards-trace writes: one that was left behind,
// or one that a program is still writing, whose chunks it then hands back.
// docs/trace-recording.md describes the files.
package raw

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"unsafe"

	"github.com/innards-dev/innards/internal/mapfile"
)

// store is one file of the folder.
type store interface {
	// bytes returns nil if the file does not reach that far.
	bytes(offset, size uint64) []byte
	// release hints that a part will not be read again.
	release(part []byte)
	close()
}

// Folder is an open raw folder. What it returns is valid until Close.
type Folder struct {
	control *control
	stores  [storeCount + 1]store // the last is the control
	live    bool                  // chunks go back to the program once they are read
	latest  moment                // if not zero, when SyncClocks was last called
	visited map[chunkID]bool      // in a stored folder, whose lists may be damaged into loops
}

// storedFile is a file that no longer changes.
type storedFile struct{ *mapfile.File }

func (f storedFile) bytes(offset, size uint64) []byte {
	if offset+size > uint64(len(f.Data)) {
		return nil
	}
	return f.Data[offset : offset+size]
}

func (f storedFile) release(part []byte) { f.Release(part) }
func (f storedFile) close()              { f.Close() }

// Open opens a folder to read it, and never changes it.
func Open(path string) (_ *Folder, err error) {
	f := &Folder{visited: map[chunkID]bool{}}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	for i, name := range append(storeNames[:], controlName) {
		mapped, err := mapfile.Open(filepath.Join(path, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // a file need not exist until its first record does
		} else if err != nil {
			return nil, err
		}
		f.stores[i] = storedFile{mapped}
	}
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		return nil, fmt.Errorf("%s: a raw trace can be read only on a little-endian machine", path)
	}
	f.control = recordOf[control](f, storeCount, 1)
	if f.control == nil || f.control.magic&(1<<versionBits-1) != magic {
		return nil, fmt.Errorf("%s: not a trace: it has no control file that INNARDS_TRACE made", path)
	}
	if found := f.control.magic >> versionBits; found == 0 || found > version {
		return nil, fmt.Errorf("%s: a raw trace of version %d, and this innards reads versions 1 to %d", path, found, version)
	}
	return f, nil
}

// Close unmaps the files.
func (f *Folder) Close() {
	for _, s := range f.stores {
		if s != nil {
			s.close()
		}
	}
}

func (f *Folder) recordBytes(store int, n uint32, size uint64) []byte {
	if n == 0 || f.stores[store] == nil {
		return nil
	}
	return f.stores[store].bytes(uint64(n-1)*size, size)
}

// recordOf returns nil if there is no such record.
func recordOf[T any](f *Folder, store int, n uint32) (record *T) {
	return (*T)(unsafe.Pointer(unsafe.SliceData(f.recordBytes(store, n, uint64(unsafe.Sizeof(*record))))))
}

// Process returns a process, or nil.
func (f *Folder) Process(n uint32) *Process { return recordOf[Process](f, processStore, n) }

// Module returns a module, or nil.
func (f *Folder) Module(n uint32) *Module { return recordOf[Module](f, moduleStore, n) }

// Site returns a site, or nil.
func (f *Folder) Site(n uint32) *Site {
	if site := recordOf[Site](f, siteStore, n); site != nil && site.Addresses[0] != 0 {
		return site
	}
	return nil
}

// Stream returns a stream, or nil if there is none of that number yet.
func (f *Folder) Stream(n uint32) *Stream {
	if uint64(n) > f.Streams() {
		return nil
	}
	return recordOf[Stream](f, streamStore, n)
}

// Streams returns how many streams were asked for. After a stop, the last may not exist.
func (f *Folder) Streams() uint64 { return f.control.count[streamStore].Load() }

// Since turns a time on the monotonic clock into nanoseconds since the recording began.
func (f *Folder) Since(ns uint64) uint64 { return max(ns, f.control.start) - f.control.start }

// Lost counts the events of threads that got no stream.
func (f *Folder) Lost() uint64 { return f.control.lost.Load() }

// Missed returns the path of an instrumented library whose hooks could not be ours, or "".
func (f *Folder) Missed() string { return string(bytes.TrimRight(f.control.missed[:], "\x00")) }

// Stop is why a recording stopped: one of these, or an error number of Linux.
type Stop uint64

// The reasons that have names.
const (
	NotStopped    Stop = 0
	AtFileLimit   Stop = 27
	DiskFull      Stop = 28
	AtLimit       Stop = 1000
	ByRecorder    Stop = 1001
	byClone       Stop = 1002
	ShortOfRoom   Stop = 1003
	byConfinement Stop = 1004
)

// Stopped returns why the recording stopped, if it has.
func (f *Folder) Stopped() Stop { return Stop(f.control.stopped.Load()) }

// SomeMetFileLimit reports whether a process stopped alone, for the reason AtFileLimit.
func (f *Folder) SomeMetFileLimit() bool { return f.control.limited.Load() != 0 }

func (s Stop) String() string {
	switch s {
	case AtLimit:
		return "the size limit was reached"
	case ShortOfRoom:
		return "the recording had taken half of the room on its disk (--max-size or INNARDS_TRACE_MAX_SIZE sets another limit)"
	case ByRecorder:
		return "the command had ended"
	case byConfinement:
		return "the program entered strict seccomp or gave up the cycle counter, so the hooks could not go on"
	case byClone:
		return "a child of clone shared its parent's thread-local storage, so their calls were mixed"
	case DiskFull, 122:
		return "the disk was full"
	case 2:
		return "the program could no longer find the raw folder"
	case 1, 13:
		return "the program could no longer write to the raw folder"
	case 12:
		return "the program ran out of memory"
	case 23, 24:
		return "the program ran out of file descriptors"
	case AtFileLimit:
		return "the program's limit on the size of files was reached"
	case 75:
		return "there were too many call sites, threads or chunks"
	}
	return fmt.Sprintf("the raw folder could not grow (error %d)", uint64(s))
}

package raw

import (
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/innards-dev/innards/internal/mapfile"
)

// growingFile is a file that the program extends. It is mapped well past its end, and mapped
// anew when it outgrows that. The earlier mappings stay, as records in them are still in use.
type growingFile struct {
	file     *os.File
	size     uint64 // when last asked
	mappings [][]byte
	data     []byte // the latest
}

const spareMapping = 16 << 20

func (g *growingFile) bytes(offset, size uint64) []byte {
	if end := offset + size; end <= g.size || g.grow(end) {
		return g.data[offset:end]
	}
	return nil
}

func (g *growingFile) grow(end uint64) bool {
	info, err := g.file.Stat()
	if err != nil || uint64(info.Size()) < end {
		return false
	}
	if info.Size() > int64(len(g.data)) {
		data, err := unix.Mmap(int(g.file.Fd()), 0, int(2*info.Size())+spareMapping, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err != nil {
			return false
		}
		g.mappings = append(g.mappings, data)
		g.data = data
	}
	g.size = uint64(info.Size())
	return true
}

func (g *growingFile) release([]byte) {}

func (g *growingFile) close() {
	for _, data := range g.mappings {
		_ = unix.Munmap(data)
	}
	_ = g.file.Close()
}

// Create starts a recording in an empty folder, to be read while it is written.
func Create(path string) (*Folder, error) {
	if err := os.WriteFile(filepath.Join(path, controlName), make([]byte, controlSize), 0o600); err != nil {
		return nil, mapfile.Named(path, err)
	}
	f, err := Join(path)
	if err == nil {
		// Version 2 only adds marks, and a program that was linked with version 1 joins no other.
		f.control.magic, f.control.start = 1<<versionBits|magic, monotonic()
		f.control.harmlessFilters = harmlessFilters()
	}
	return f, err
}

// Join opens a folder that Create made once more, for another goroutine.
func Join(path string) (*Folder, error) {
	f := &Folder{live: true}
	for i, name := range append(storeNames[:], controlName) {
		file, err := os.OpenFile(filepath.Join(path, name), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			f.Close()
			return nil, mapfile.Named(path, err)
		}
		f.stores[i] = &growingFile{file: file}
	}
	f.control = recordOf[control](f, storeCount, 1)
	if f.control == nil {
		f.Close()
		return nil, mapfile.Named(path, unix.ENODEV)
	}
	return f, nil
}

func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return uint64(now.Nano())
}

// Now returns the nanoseconds since the recording began.
func (f *Folder) Now() uint64 { return f.Since(monotonic()) }

// Beat tells the program that its chunks are being drained, and so are worth waiting for.
func (f *Folder) Beat() { f.control.heartbeat.Add(1) }

// IsLocked reports whether a process holds the lock on its record, which it loses at an exec or at its end.
func (f *Folder) IsLocked(process uint32) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(process-1) * int64(unsafe.Sizeof(Process{})), Len: 1}
	err := unix.FcntlFlock(f.stores[processStore].(*growingFile).file.Fd(), unix.F_OFD_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// Stop makes each thread stop at the end of its chunk. An earlier reason stands.
func (f *Folder) Stop(reason Stop) { f.control.stopped.CompareAndSwap(0, uint64(reason)) }

// SyncClocks makes the times of events from now on agree more closely with the monotonic clock.
func (f *Folder) SyncClocks() {
	const tries = 4
	shortest := ^uint64(0)
	for range tries {
		before, ns := readCounter(), monotonic()
		if took := readCounter() - before; took < shortest {
			shortest, f.latest = took, moment{before + took/2, ns}
		}
	}
}

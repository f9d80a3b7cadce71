package switches

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// bufferSize, for each processor, is what the kernel lets any user have by default.
	bufferSize = 512 << 10
	// mostWaiting bounds the records in memory. Beyond it the kernel's buffers fill up, which counts as a loss.
	mostWaiting = 4 << 20
	// mostProcessors is more than any kernel is built for.
	mostProcessors = 1 << 14
	pollMillis     = 100
)

// Source collects the records of one thread of ours, and of all its descendants.
// Its times are on the monotonic clock.
type Source struct {
	buffers  []*buffer
	stop     int // an eventfd
	draining sync.WaitGroup

	mutex   sync.Mutex
	waiting []Record
	scratch []byte
}

// buffer is the kernel's ring for one processor.
type buffer struct {
	fd      int
	mapping []byte
	last    uint64 // a time up to which none of its records is missing
}

// Open starts collecting, or says why the kernel refuses. The goroutine must stay locked to its thread until it has started the command.
func Open() (*Source, error) {
	if err := checkKernel(); err != nil {
		return nil, err
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	s := &Source{stop: stop}
	// An event that children inherit can have a buffer only if it is bound to a processor.
	for cpu := range mostProcessors {
		b, err := openBuffer(cpu)
		if cpu > 0 && errors.Is(err, unix.EINVAL) { // there can be no more
			break
		}
		if errors.Is(err, unix.ENODEV) { // it is offline
			continue
		}
		if err != nil {
			s.Close()
			return nil, err
		}
		s.buffers = append(s.buffers, b)
	}
	s.draining.Go(s.keepDraining)
	return s, nil
}

// checkKernel refuses one that would give every preemption as a block, or its times on another clock than ours.
func checkKernel() error {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	if cmp.Or(cmp.Compare(major, 4), cmp.Compare(minor, 17)) < 0 {
		return errors.New("it needs Linux 4.17")
	}
	var seconds, nanoseconds int64
	offsets, _ := os.ReadFile("/proc/self/timens_offsets")
	_, _ = fmt.Sscanf(string(offsets), "monotonic %d %d", &seconds, &nanoseconds)
	if seconds != 0 || nanoseconds != 0 {
		return errors.New("a time namespace has shifted the clock")
	}
	return nil
}

// openBuffer also gets the records of our own thread. To wait for the exec would not do: the kernel
// may swap our event with the copy in an earlier child, whose exec then uses that up for all later ones.
func openBuffer(cpu int) (*buffer, error) {
	event := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME, Clockid: unix.CLOCK_MONOTONIC, Wakeup: bufferSize / 8,
		Bits: unix.PerfBitInherit | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv |
			unix.PerfBitContextSwitch | unix.PerfBitTask | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark,
	}
	fd, err := unix.PerfEventOpen(&event, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("perf_event_open: %w; see kernel.perf_event_paranoid, or the container's seccomp profile", err)
	} else if err != nil {
		return nil, os.NewSyscallError("perf_event_open", err)
	}
	// Other recordings may have used up some of what can be locked in memory.
	page := os.Getpagesize()
	for size := bufferSize; size >= page; size /= 2 {
		var mapping []byte
		mapping, err = unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err == nil {
			return &buffer{fd: fd, mapping: mapping}, nil
		}
	}
	_ = unix.Close(fd)
	return nil, fmt.Errorf("no room for the records: %s; see kernel.perf_event_mlock_kb", err.Error())
}

// keepDraining empties the buffers while the recorder is busy with other things.
func (s *Source) keepDraining() {
	fds := []unix.PollFd{{Fd: int32(s.stop), Events: unix.POLLIN}}
	for _, b := range s.buffers {
		fds = append(fds, unix.PollFd{Fd: int32(b.fd), Events: unix.POLLIN})
	}
	for fds[0].Revents == 0 {
		_, _ = unix.Poll(fds, pollMillis)
		for i := range fds {
			if fds[i].Revents&^unix.POLLIN != 0 { // it would be ready for ever
				fds[i].Fd = -1
			}
		}
		s.mutex.Lock()
		if len(s.waiting) < mostWaiting {
			s.drain()
		}
		s.mutex.Unlock()
	}
}

// drain finds losses by how full a buffer was. The kernel's own record of one comes only with the next that fits, which may be never.
func (s *Source) drain() {
	for _, b := range s.buffers {
		page, ring := (*unix.PerfEventMmapPage)(unsafe.Pointer(&b.mapping[0])), b.mapping[os.Getpagesize():]
		size := uint64(len(ring))
		tail, head := page.Data_tail, atomic.LoadUint64(&page.Data_head)
		start, length := tail%size, min(head-tail, size)
		first := min(length, size-start)
		s.scratch = append(append(s.scratch[:0], ring[start:start+first]...), ring[:length-first]...)
		atomic.StoreUint64(&page.Data_tail, head)
		var last uint64
		s.waiting, last = decode(s.waiting, s.scratch)
		b.last = max(b.last, last)
		if atomic.LoadUint64(&page.Data_head)-tail+largestRecord > size {
			s.waiting = append(s.waiting, Record{Time: b.last, Kind: LossBegins}, Record{Time: now() + writingSlack, Kind: LossEnds})
		}
	}
}

// writingSlack is how many nanoseconds the kernel is given from reading the clock to finishing a record.
const writingSlack = 1e6

func now() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return uint64(t.Nano())
}

// Take returns the next records in order of time, and the time up to which it has returned all. The
// latest are held back, since one processor's may be written after another's, unless this is the last call.
func (s *Source) Take(isLast bool) (records []Record, horizon uint64) {
	s.mutex.Lock()
	horizon = now()
	if !isLast {
		horizon -= writingSlack
	}
	s.drain()
	records, s.waiting = s.waiting, nil
	s.mutex.Unlock()

	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Time, b.Time) })
	due := sort.Search(len(records), func(i int) bool { return records[i].Time > horizon })
	s.mutex.Lock()
	s.waiting = slices.Insert(s.waiting, 0, records[due:]...)
	s.mutex.Unlock()
	return records[:due], horizon
}

// Close stops collecting.
func (s *Source) Close() {
	_, _ = unix.Write(s.stop, []byte{1, 0, 0, 0, 0, 0, 0, 1})
	s.draining.Wait()
	_ = unix.Close(s.stop)
	for _, b := range s.buffers {
		_ = unix.Munmap(b.mapping)
		_ = unix.Close(b.fd)
	}
}

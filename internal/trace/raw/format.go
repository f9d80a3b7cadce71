package raw

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
)

// The structs here lie in the mapped files, exactly as format.h of the C runtime declares them.

const (
	magic       = 0x77617264726e69 // "inrdraw"
	version     = 2
	versionBits = 56 // where it lies, above the magic
	controlName = "control"
	controlSize = 4096
)

// The stores: files that are arrays of records, which count from 1.
const (
	processStore = iota
	streamStore
	moduleStore
	siteStore
	chunkStore
	chunkClasses = 3
	storeCount   = chunkStore + chunkClasses
)

var storeNames = [storeCount]string{"processes", "streams", "modules", "sites", "events0", "events1", "events2"}

type control struct {
	magic     uint64
	start     uint64
	heartbeat atomic.Uint64
	lost      atomic.Uint64
	stopped   atomic.Uint64
	free      [chunkClasses]atomic.Uint64
	count     [storeCount]atomic.Uint64
	_         [storeCount]uint64
	missed    [1024]byte
	verdicts  atomic.Uint64

	asked, answered, pulse atomic.Uint32
	planner, questions     atomic.Uint32

	harmlessFilters uint32
	cannotWake      atomic.Uint32
	limited         atomic.Uint32
}

// Process is one program image: fork and exec each begin another.
type Process struct {
	PID, Parent  uint32
	PIDNamespace uint64 // its inode, or 0
	Start        uint64 // on the monotonic clock, in nanoseconds
	Image        uint32 // a random number, which an exec changes
	command      [484]byte
}

// Command returns the start of the command line.
func (p *Process) Command() []string {
	return strings.Split(string(bytes.TrimRight(p.command[:], "\x00")), "\x00")
}

// Stream is the record of one thread. It is valid once Process is not 0.
type Stream struct {
	Process     atomic.Uint32
	TID         uint32
	ForkedFrom  uint32 // the stream with the fork mark that names this one
	Midway      uint32 // not 0 if it begins inside calls that were not recorded
	first       atomic.Uint32
	drained     atomic.Uint32
	end         atomic.Uint64
	Overwritten uint64        // events that the ring gave up
	Lost        atomic.Uint64 // events since the recording stopped
	Packed      uint64        // events that a recorder took out of the folder
	HasLock     uint32        // not 0 if [Folder.IsLocked] tells whether its process still runs
	endsProcess atomic.Uint32
}

// End returns when the thread began to exit, or 0, and whether it took its process with it.
func (s *Stream) End() (ns uint64, endsProcess bool) {
	return s.end.Load(), s.endsProcess.Load() != 0
}

// Module is a program or a library, as one process loaded it.
type Module struct {
	Bias                   uint64
	Size, ModifiedSeconds  uint64
	ModifiedNanos, idBytes uint32
	buildID                [64]byte
	path                   [4000]byte
}

// Path returns where the file was.
func (m *Module) Path() string {
	path, _, _ := bytes.Cut(m.path[:], []byte{0})
	return string(path)
}

// BuildID is empty if the file had none.
func (m *Module) BuildID() []byte { return m.buildID[:min(m.idBytes, uint32(len(m.buildID)))] }

// Contents returns the HashContents of a file that had no build ID, or 0.
func (m *Module) Contents() uint64 {
	if m.idBytes > 0 {
		return 0
	}
	return binary.LittleEndian.Uint64(m.buildID[:])
}

// HashContents is the runtime's hash of a file.
func HashContents(data []byte) (hash uint64) {
	for part := range slices.Chunk(data, 8) {
		var word [8]byte
		copy(word[:], part)
		hash = (hash ^ binary.LittleEndian.Uint64(word[:])) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return hash
}

// Site holds the function, the call site and the hook's own return address, in that order.
type Site struct {
	Addresses   [3]uint64
	Modules     [3]uint32
	StrayCaller uint32 // what the call site is, if it is in no module
	plan        atomic.Uint32
	_           [4]uint32
	verdict     atomic.Uint32
}

// The kinds of stray caller. One of no known kind may be where a signal's handler returns to.
const (
	Unmapped  = 1
	Generated = 2
)

// Slot is the room for one event.
type Slot struct {
	when  uint64
	where atomic.Uint64
}

// Event is a call of a hook, or a mark, which has no site.
type Event struct{ when, where uint64 }

const codeLowBits = 19

// Event reports false if the slot has not been filled.
func (s *Slot) Event() (Event, bool) {
	where := s.where.Load()
	return Event{s.when, where}, where != 0
}

// IsBefore reports whether the event has an earlier tick than another of its process.
func (e Event) IsBefore(other Event) bool { return int64(e.when-other.when) < 0 }

// Site returns the number of the event's site, or 0 for a mark.
func (e Event) Site() uint32 {
	return uint32(e.when&0xff<<codeLowBits|e.where&(1<<codeLowBits-1)) >> 1
}

// IsExit tells an exit from an entry.
func (e Event) IsExit() bool { return e.where&1 != 0 }

// SP returns the stack pointer just before the call of the hook.
func (e Event) SP() uint64 { return e.where >> codeLowBits << 3 }

// Child returns the stream that the mark of a fork names. The other kind of mark, a gap, has none.
func (e Event) Child() (stream uint32, isFork bool) {
	return uint32(e.where >> codeLowBits), e.where&1 != 0
}

// The numbers in the mark of a gap. Any other above gapBegins is the stack pointer of a summary.
const (
	gapBegins = 2
	openCalls = 4
	lastMark  = 7
)

// Mark returns the number of a mark that is neither a gap nor a fork, or 0.
func (f *Folder) Mark(e Event) uint64 {
	n := e.where >> codeLowBits
	if e.Site() != 0 || e.IsExit() || n < openCalls || n > lastMark {
		return 0
	}
	return n
}

// tracerWork is the bit that tells the mark of the tracer's own work from that of a fork.
const tracerWork = 1 << 44

// IsWork reports whether the event is the mark of the tracer's own work or waiting. Ask that before Child.
func (e Event) IsWork() bool {
	return e.Site() == 0 && e.IsExit() && e.where>>codeLowBits&tracerWork != 0
}

// BeginsPause reports whether the mark of a gap is followed by a summary, if by anything.
func (e Event) BeginsPause() bool { return e.where>>codeLowBits == gapBegins }

// Skipped sums up the events of one thread in a pause.
type Skipped struct {
	HighestEntry uint64 // stack pointer
	LoneExits    uint64 // exits that had no entry
	HasLoneEntry bool   // some entry had no exit
}

// Summary reports false if the mark of a gap does not say what was skipped.
func (e Event) Summary() (Skipped, bool) {
	counts := e.when >> 8
	return Skipped{e.SP(), counts >> 2, counts&2 != 0}, e.where>>codeLowBits > gapBegins
}

// chunkID is a chunk's number << 2 | its class.
type chunkID uint32

func (id chunkID) class() int { return int(id & 3) }

func chunkSize(class int) int { return 4096 << (3 * class) }

// chunkHead is followed by slots.
type chunkHead struct {
	next      atomic.Uint32
	stackTop  uint32 // in units of 64 KiB
	ticks, ns uint64
	nsPerTick float64
}

// Clock turns the ticks of one chunk into nanoseconds since the recording began.
type Clock struct {
	when, ns uint64 // when the chunk was begun: as an event has it, and in nanoseconds
	rate     uint64 // nanoseconds in a tick << 48
}

// Time returns when an event happened, or when its chunk was begun if that was later.
func (c *Clock) Time(e Event) uint64 {
	high, low := bits.Mul64(uint64(max(int64(e.when-c.when), 0)), c.rate)
	return c.ns + (high<<8 | low>>56)
}

// Work returns when the work that a mark stands for began and ended.
func (c *Clock) Work(e Event) (from, to uint64) {
	high, low := bits.Mul64(e.where>>codeLowBits&(tracerWork-1), c.rate)
	to = c.Time(e)
	return to - min(high<<16|low>>48, to), to
}

// Start returns when the chunk was begun.
func (c *Clock) Start() uint64 { return c.ns }

// StartEvent returns an event that has only that time.
func (c *Clock) StartEvent() Event { return Event{when: c.when} }

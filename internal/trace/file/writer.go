package file

import (
	"encoding/binary"
	"io"
	"math"
)

// The kinds of record.
const (
	processRecord = 1 + iota
	functionRecord
	siteRecord
	stackRecord
	deepestRecord
	lossRecord
	moduleRecord
	useRecord
	linkRecord
	filterRecord
	doubtRecord
)

// recordsSize is the size at which a block of records is written. Blocks are
// small so that damage to one costs few names.
const recordsSize = 8 << 10

// Writer writes a trace as a stream. It is for one goroutine. The first error
// in writing is kept, and returned by Close.
type Writer struct {
	// Names holds what has been added so far.
	Names Names
	// Watch, if set, is told of each event as it is added.
	Watch func(Stack, Event)
	// Watched holds the arguments of the entry that Watch is being told of, or nil.
	Watched []Argument
	// MinTime, if set before the first stack is added, leaves out the calls that take fewer nanoseconds.
	MinTime uint64

	thinning
	ownStacks  map[threadKey]*StackWriter // with a MinTime, that of each running thread
	parameters map[string]uint64          // the ID of each list

	out     io.Writer
	err     error
	size    int64
	records []byte // the block that is being filled
	block   []byte
	stacks  []*StackWriter // nil once closed, until Flush
	added   uint64         // how many stacks there have been
	modules ModuleID       // how many have been added
	held    int            // bytes in the buffers of all stacks

	// The stacks share one table of predictions. Each is tagged with the block that
	// made it, so to the others its slot is empty, and they spell their site out.
	next   [slots]prediction
	blocks uint32 // how many have been given a tag
}

// NewWriter starts a trace. It writes whole blocks, so out needs no buffer.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{Names: newNames(), out: out, parameters: map[string]uint64{}, ownStacks: map[threadKey]*StackWriter{}, records: beginBlock(nil, recordsBlock)}
	w.write(binary.LittleEndian.AppendUint32([]byte(magic), version))
	return w
}

// AddProcess adds a process. The first is the command that was traced.
func (w *Writer) AddProcess(p Process) ProcessID {
	id := len(w.Names.Processes)
	w.Names.Processes = append(w.Names.Processes, p)
	w.record(processRecord, p.Command, uint64(id), uint64(p.PID), uint64(p.Parent))
	return ProcessID(id)
}

// AddFunction adds a function. It may be added again, as for another address:
// readers join functions that differ in nothing else.
func (w *Writer) AddFunction(f Function) FunctionID {
	id := len(w.Names.Functions)
	w.Names.Functions = append(w.Names.Functions, f)
	w.record(functionRecord, []string{f.Name, f.Module, f.File, f.Twins}, uint64(id), f.Address, uint64(f.Line))
	return FunctionID(id)
}

// AddSite adds a call site.
func (w *Writer) AddSite(s Site) SiteID {
	id := len(w.Names.Sites)
	w.Names.Sites = append(w.Names.Sites, s)
	w.record(siteRecord, []string{s.Caller, s.File}, uint64(id), uint64(s.Function), s.Address, uint64(s.Line), uint64(s.Tail))
	return SiteID(id)
}

// AddLoss notes what the trace lacks. Every reader shows it.
func (w *Writer) AddLoss(l Loss) { w.record(lossRecord, []string{l.Reason}, l.Events) }

func asNumber(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}

// AddStack adds a stack. Calls may be written to several stacks in any order.
func (w *Writer) AddStack(s Stack) *StackWriter {
	w.added++
	stack := &StackWriter{w: w, index: len(w.stacks), runner: s.TID, stack: s, place: blockPlace{stack: w.added}}
	stack.tag = w.newTag()
	w.needTiming(s)
	w.stacks = append(w.stacks, stack)
	if w.MinTime == 0 {
		stack.announce()
	} else if s.Number == 0 {
		w.ownStacks[threadKey{s.Process, s.TID}] = stack
	}
	return stack
}

// Size returns how many bytes have been written.
func (w *Writer) Size() int64 { return w.size }

// Close closes each stack at the time of its last event, and ends the trace.
func (w *Writer) Close() error {
	for _, s := range w.stacks {
		if s != nil {
			s.Close(0)
		}
	}
	w.Settle(math.MaxUint64)
	w.releaseTiming()
	w.flushRecords()
	w.write(sealBlock(beginBlock(w.block, endBlock)))
	return w.err
}

// record adds a record. All have one shape, so that a reader can pass over the
// kinds and fields that came after it.
func (w *Writer) record(kind uint64, strings []string, numbers ...uint64) {
	w.records = appendNumbers(w.records, kind, uint64(len(numbers)), uint64(len(strings)))
	w.records = appendStrings(appendNumbers(w.records, numbers...), strings...)
	if len(w.records) >= recordsSize {
		w.flushRecords()
	}
}

func (w *Writer) flushRecords() {
	if len(w.records) > blockHead {
		w.write(sealBlock(w.records))
		w.records = beginBlock(w.records, recordsBlock)
	}
}

func (w *Writer) write(b []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(b)
		w.size += int64(len(b))
	}
}

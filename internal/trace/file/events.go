package file

import (
	"encoding/binary"

	"github.com/innards-dev/innards/internal/binio"
)

// Most events take one byte, which holds both the operation and the time since
// the event before. An exit names no site, and neither does an entry whose site
// is the one that followed the same event last time. In a loop that calls f and g:
//
//	enter f    opEnter, f     the slot of the event before now holds f
//	exit       opReturn
//	enter g    opEnter, g     the slot "after the exit of f" now holds g
//	exit       opReturn
//	enter f    opEnter, f     the slot "after the exit of g" now holds f
//	exit       opReturn
//	enter g    opPredicted    and from here on, every event is one byte
//
// The delay is added to the operation. The reader keeps the same table of slots as the writer.
const (
	longDelay = 83 // this delay and longer ones continue in a number
	delays    = longDelay + 1

	opReturn    = 0 * delays
	opPredicted = 1 * delays
	opEnter     = 2 * delays // a site follows
	opRare      = 3 * delays // the kind, the flags, the delay and a site follow
)

// blockEvents is the most events in a block, and so bounds a reader's memory.
const blockEvents = 1 << 15

// A table of this many slots remembers which site was entered after each event.
// It starts empty in each block, so that a block can be read without the others.
const slots = 1 << 13

// Slot 0 also serves at the start of a block, and after the end of a call that an
// earlier block entered.
func afterEntry(site SiteID) uint32 { return uint32(2*site) % slots }
func afterExit(site SiteID) uint32  { return afterEntry(site) + 1 }

// blockPlace opens a block of events, and says how it fits into its stack.
type blockPlace struct {
	stack    uint64
	sequence uint64 // how many blocks of the stack came before
	start    uint64 // the time from which the first delay counts
	end      uint64 // the time of the last event
	depth    uint64 // how many calls are open at the start
	floor    uint64 // how many of those stay open throughout
}

func (p blockPlace) append(b []byte) []byte {
	return appendNumbers(b, p.stack, p.sequence, p.start, p.end, p.depth, p.floor)
}

func readPlace(r *binio.Reader) blockPlace {
	return blockPlace{r.ULEB(), r.ULEB(), r.ULEB(), r.ULEB(), r.ULEB(), r.ULEB()}
}

// appendEvent encodes any event, with its site unless that is predicted.
func appendEvent(b []byte, kind Kind, flags Flags, delay uint64, site SiteID, predicted bool) []byte {
	switch {
	case kind > Return || flags != 0:
		return appendNumbers(append(b, opRare), uint64(kind), uint64(flags), delay, uint64(site))
	case kind == Return:
		return appendDelay(b, opReturn, delay)
	case predicted:
		return appendDelay(b, opPredicted, delay)
	}
	return binary.AppendUvarint(appendDelay(b, opEnter, delay), uint64(site))
}

func appendDelay(b []byte, op byte, delay uint64) []byte {
	if delay < longDelay {
		return append(b, op+byte(delay))
	}
	return binary.AppendUvarint(append(b, op+longDelay), delay-longDelay)
}

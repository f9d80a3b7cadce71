package file

import (
	"encoding/binary"
	"errors"
)

var errEvents = errors.New("its events contradict its header")

// decoder reads one block of events at a time, without those before it.
type decoder struct {
	events []Event
	left   []SiteID // the calls that the block leaves open, outermost first
	closes []int32  // indexes of the exits from earlier blocks' calls, which lack their sites

	arguments [][]byte // in raw

	raw     []byte
	at      int // in raw; beyond its end after a fault
	n       int // how many events have been read
	now     uint64
	slot    uint32
	depth   int    // of the calls that this block entered, which are open[1:depth+1]
	highest SiteID // of the sites that were spelt out

	next   [slots]SiteID
	open   [blockEvents + 1]SiteID
	buffer [blockEvents]Event
}

// decode reads the events in raw. A site that is not below sites becomes unknown.
func (d *decoder) decode(place blockPlace, sites int) error {
	clear(d.next[:])
	d.arguments = d.arguments[:0]
	d.at, d.n, d.now, d.slot, d.depth, d.highest, d.closes = 0, 0, place.start, 0, 0, 0, d.closes[:0]
	for d.readShort(); d.at < len(d.raw) && d.n < blockEvents; d.readShort() {
		d.readAny()
	}
	d.events, d.left = d.buffer[:d.n], d.open[1:d.depth+1]
	if d.at != len(d.raw) || d.now != place.end || uint64(len(d.closes)) != place.depth-place.floor {
		return errEvents
	}
	// Predictions need the sites as they were written, so this comes last.
	if uint64(d.highest) >= uint64(sites) {
		for i := range d.events {
			forgetFrom(&d.events[i].Site, sites)
		}
		for i := range d.left {
			forgetFrom(&d.left[i], sites)
		}
	}
	return nil
}

// readShort reads a run of one-byte events, as readAny would. It tells entries from
// exits by arithmetic, since a processor guesses that branch badly.
func (d *decoder) readShort() {
	data := d.raw[min(d.at, len(d.raw)):]
	events := d.buffer[d.n:]
	now, slot, depth, i := d.now, d.slot, uint32(d.depth), 0
	for ; i < len(events) && i < len(data); i++ {
		op := uint32(data[i])
		exit := (op - opPredicted) >> 31 // 1 for opReturn, which alone is below opPredicted; else 0
		delay := op - opPredicted + exit*delays
		if delay >= longDelay || depth < exit { // any other operation, or the exit from an earlier block's call
			break
		}
		// One mask is all ones, and the other zero: the predicted site for an entry, the innermost open one for an exit.
		site := d.next[slot%slots]&SiteID(exit-1) | d.open[depth]&SiteID(-exit)
		depth += 1 - 2*exit
		d.open[depth+exit] = site // after an exit, this is above the top, and does no harm
		now, slot = now+uint64(delay), afterEntry(site)+exit
		// Filled in place: a literal with five fields goes through the stack, and stalls on the narrow ones.
		e := &events[i]
		e.Time, e.Site, e.Kind, e.Flags, e.Arguments = now, site, Kind(exit), 0, 0
	}
	d.at, d.n, d.now, d.slot, d.depth = d.at+i, d.n+i, now, slot, int(depth)
}

func (d *decoder) readAny() {
	arguments := d.readArguments()
	e := d.readEvent()
	e.Arguments = arguments
	switch {
	case e.Kind == Enter:
		d.depth++
		d.next[d.slot], d.open[d.depth], d.slot = e.Site, e.Site, afterEntry(e.Site)
		d.highest = max(d.highest, e.Site)
	case d.depth > 0:
		e.Site = d.open[d.depth]
		d.depth, d.slot = d.depth-1, afterExit(e.Site)
	default:
		d.closes = append(d.closes, int32(d.n))
		d.slot = 0
	}
	d.buffer[d.n], d.now = e, e.Time
	d.n++
}

// readEvent undoes appendEvent.
func (d *decoder) readEvent() Event {
	op := d.raw[d.at]
	d.at++
	if op >= opRare {
		kind, flags, delay, site := d.number(), d.number(), d.number(), d.number()
		if kind > uint64(Open) || op == opArguments {
			d.at = len(d.raw) + 1
		}
		return Event{Time: d.now + delay, Site: SiteID(site), Kind: Kind(kind), Flags: Flags(flags) & allFlags}
	}
	time := d.now + uint64(op%delays)
	if op%delays == longDelay {
		time += d.number()
	}
	switch {
	case op < opPredicted:
		return Event{Time: time, Kind: Return}
	case op < opEnter:
		return Event{Time: time, Site: d.next[d.slot]}
	}
	return Event{Time: time, Site: SiteID(d.number())}
}

func (d *decoder) number() uint64 {
	value, size := binary.Uvarint(d.raw[min(d.at, len(d.raw)):])
	d.at += size
	if size <= 0 {
		d.at = len(d.raw) + 1
	}
	return value
}

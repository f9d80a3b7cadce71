package file

import (
	"encoding/binary"
	"errors"
)

var errEvents = errors.New("its events contradict its header")

// decoder reads one block of events at a time, without those before it.
type decoder struct {
	raw  []byte
	next [slots]SiteID

	events []Event
	left   []int32 // indexes of the entries that the block leaves open, outermost first
	closes []int32 // indexes of the exits from earlier blocks' calls, which lack their sites
}

// decode reads the events of a block. A site that is not below sites becomes unknown.
func (d *decoder) decode(data []byte, place blockPlace, sites int) error {
	if room := min(len(data), blockEvents); cap(d.events) < room {
		d.events = make([]Event, room)
	}
	clear(d.next[:])
	events, left, closes := d.events[:cap(d.events)], d.left[:0], d.closes[:0]
	now, slot, n := place.start, uint32(0), 0
	for at := 0; at < len(data); n++ {
		if n == len(events) {
			return errEvents
		}
		op := data[at]
		at++
		var site, delay uint64
		kind, flags := Enter, Flags(0)
		if op >= opRare {
			kind, flags, delay, site, at = readRare(data, at)
		} else {
			if delay = uint64(op % delays); delay == longDelay {
				delay, at = readNumber(data, at)
				delay += longDelay
			}
			switch {
			case op < opPredicted:
				kind = Return
			case op < opEnter:
				site = uint64(d.next[slot])
			default:
				site, at = readNumber(data, at)
			}
		}
		if at > len(data) {
			return errEvents
		}
		now += delay
		switch {
		case kind == Enter:
			d.next[slot] = SiteID(site)
			slot = afterEntry(SiteID(site))
			left = append(left, int32(n))
		case len(left) > 0:
			site = uint64(events[left[len(left)-1]].Site)
			slot = afterExit(SiteID(site))
			left = left[:len(left)-1]
		default:
			slot = 0
			closes = append(closes, int32(n))
		}
		events[n] = Event{now, SiteID(site), kind, flags}
	}
	d.events, d.left, d.closes = events[:n], left, closes
	if now != place.end || uint64(len(closes)) != place.depth-place.floor {
		return errEvents
	}
	// Predictions need the sites as they were written, so this comes last.
	for i := range d.events {
		forgetFrom(&events[i].Site, sites)
	}
	return nil
}

// readNumber returns a number and the position after it, which is beyond the
// data if there is none.
func readNumber(data []byte, at int) (uint64, int) {
	if at < len(data) {
		if value, size := binary.Uvarint(data[at:]); size > 0 {
			return value, at + size
		}
	}
	return 0, len(data) + 1
}

func readRare(data []byte, at int) (kind Kind, flags Flags, delay, site uint64, next int) {
	var fields [4]uint64
	for i := range fields {
		fields[i], at = readNumber(data, at)
	}
	if fields[0] > uint64(Open) {
		at = len(data) + 1
	}
	return Kind(fields[0]), Flags(fields[1]) & allFlags, fields[2], fields[3], at
}

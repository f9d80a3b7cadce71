package switches

import "encoding/binary"

// What perf_event_open(2) writes. A record has a header of type, flags and size, and we have each end with a PID, a TID and a time.
const (
	exitRecord   = 4
	forkRecord   = 7
	switchRecord = 14

	switchedOut  = 1 << 13
	wasPreempted = 1 << 14

	headerSize    = 8
	trailerSize   = 16
	taskSize      = 24 // of the body of a fork or an exit: two PIDs, two TIDs and a time
	largestRecord = 128
)

// decode appends the records that concern us, and returns the time of the last of any kind, or 0.
func decode(records []Record, data []byte) (_ []Record, last uint64) {
	order := binary.NativeEndian
	for len(data) >= headerSize {
		kind, flags, size := order.Uint32(data), order.Uint16(data[4:]), int(order.Uint16(data[6:]))
		if size < headerSize+trailerSize || size > len(data) {
			break
		}
		body, trailer := data[headerSize:size-trailerSize], data[size-trailerSize:]
		r := Record{Time: order.Uint64(trailer[8:]), TID: int32(order.Uint32(trailer[4:]))}
		data, last = data[size:], r.Time
		switch {
		case kind == switchRecord && flags&switchedOut == 0:
			r.Kind = In
		case kind == switchRecord && flags&wasPreempted == 0:
			r.Kind = Blocked
		case kind == switchRecord:
			r.Kind = Preempted
		case kind == forkRecord && len(body) >= taskSize:
			r.Kind, r.TID = Born, int32(order.Uint32(body[8:]))
		case kind == exitRecord:
			r.Kind = Exited
		default:
			continue
		}
		records = append(records, r)
	}
	return records, last
}

package switches

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/trace/file"
)

func TestLossesLeaveStatesUnknown(t *testing.T) {
	for want, records := range map[string][]Record{
		"10 cpu, 20 blocked, 30 cpu, 40 preempted": {{10, 1, In}, {20, 1, Blocked}, {30, 1, In}, {40, 1, Preempted}},
		"10 cpu, 20 unsplit, 30 cpu, 40 preempted": {{10, 1, In}, {20, 0, LossBegins}, {25, 1, Blocked}, {30, 0, LossEnds}, {40, 1, Preempted}},
		"5 cpu, 10 blocked, 20 unsplit, 40 cpu":    {{5, 1, In}, {10, 1, Blocked}, {20, 0, LossBegins}, {30, 0, LossEnds}, {40, 1, In}},
		"10 cpu, 20 unsplit, 50 cpu, 60 cpu":       {{10, 1, In}, {20, 0, LossBegins}, {25, 0, LossBegins}, {30, 0, LossEnds}, {40, 1, In}, {50, 0, LossEnds}, {60, 1, Exited}},
		"30 preempted, 50 cpu":                     {{20, 0, LossBegins}, {30, 0, LossEnds}, {40, 1, Born}, {50, 1, In}},
	} {
		var got []string
		tracker := Tracker{Emit: func(_ int, c file.Change) { got = append(got, fmt.Sprint(c.Time, " ", c.State)) }}
		for _, r := range records {
			tracker.Add(r)
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestThreadThatExitedIsRetired(t *testing.T) {
	last, forgotten := map[int]file.Change{}, []int{}
	tracker := Tracker{Emit: func(tid int, c file.Change) { last[tid] = c }}
	for _, r := range []Record{{10, 1, Exited}, {20, 2, Exited}, {30, 2, Blocked}} { // an exec has passed the second ID on
		tracker.Add(r)
	}
	tracker.Retire(2*longestBirth, func(tid int) bool {
		forgotten = append(forgotten, tid)
		return true
	})
	if last[1] != (file.Change{Time: 10 + usualExit, State: file.Unknown}) || last[2].State != file.Blocked {
		t.Errorf("the last changes are %v", last)
	}
	if len(forgotten) != 1 || forgotten[0] != 1 || len(tracker.since) != 1 {
		t.Errorf("%v are forgotten, and %v are left", forgotten, tracker.since)
	}
}

func FuzzDecode(f *testing.F) {
	record := binary.NativeEndian.AppendUint32(nil, switchRecord)
	record = binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(record, switchedOut), headerSize+trailerSize)
	f.Add(append(record, make([]byte, trailerSize)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		records, _ := decode(nil, data)
		if len(records) > len(data)/(headerSize+trailerSize) {
			t.Errorf("%d records in %d bytes", len(records), len(data))
		}
	})
}

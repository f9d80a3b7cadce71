package record

import (
	"bytes"
	"slices"
	"testing"

	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
)

// The folder is a stored format, and must never be regenerated. In a ring of 4 KiB, main called
// a function that called another 1,000 times and then crashed.
func TestStoredFolderOfVersion2(t *testing.T) {
	var packed bytes.Buffer
	if err := Pack("testdata/version2", &packed, calls.Options{}); err != nil {
		t.Fatal(err)
	}
	trace, err := file.Read(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var ends [file.Open + 1]int
	err = trace.NewCursor(false).Walk(trace.Stacks[0], func(b file.Batch) error {
		for _, e := range b.Events {
			ends[e.Kind]++
		}
		return nil
	})
	if err != nil || !slices.Equal(ends[:], []int{250, 248, 0, 2}) || trace.Lost() != 1506 || file.TracerTime(trace.Stacks) == 0 {
		t.Errorf("events of each kind: %v; %d were lost; the tracer took %d ns; %v", ends, trace.Lost(), file.TracerTime(trace.Stacks), err)
	}
}

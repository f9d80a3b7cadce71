package file

import (
	"os"
	"slices"
	"testing"
)

// The stored file is of version 2, and must never be written again.
func TestStoredVersion2(t *testing.T) {
	data, err := os.ReadFile("testdata/v2.trace")
	if err != nil {
		t.Fatal(err)
	}
	trace, read := readAll(t, data)
	if want := (Filter{Depth: 3, WasPaused: true, MinTime: 1000, OwnCode: true, Only: "f*,main", Exclude: "fail"}); trace.Filter != want {
		t.Errorf("the filter is %+v, want %+v", trace.Filter, want)
	}
	if want := []Event{{5, 1, Enter, 0, 0}, {9000, 1, Return, 0, 0}}; !slices.Equal(read[40], want) || trace.Callee(1).Name != "main" {
		t.Errorf("the events are %v, want %v", read[40], want)
	}
}

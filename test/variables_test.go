//go:build linux

package test

import (
	"encoding/json"

	"github.com/innards-dev/innards/internal/value"
)

// frameWithValues is a frame of backtrace --args --locals --registers --json.
type frameWithValues struct {
	PC, Function      string
	Inlined           bool
	FoundBy           string `json:"found_by"`
	Arguments, Locals []value.Variable
	Error             string `json:"variables_error"`
	Registers         map[string]string
}

// framesWithValues returns those of the first thread.
func (s shell) framesWithValues(args string) []frameWithValues {
	s.t.Helper()
	r := s.try("backtrace --json --args --locals --registers " + args)
	var report struct {
		Threads []struct{ Frames []frameWithValues }
	}
	if err := json.Unmarshal([]byte(r.Stdout), &report); err != nil || r.Status != 0 {
		s.t.Fatalf("backtrace %s: status %d, %v\n%s", args, r.Status, err, r.Stderr)
	}
	return report.Threads[0].Frames
}

package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/trace/file"
)

func TestTraceNestingDuktapeErrors(t *testing.T) {
	s, source := newNestingShell(t, nestingBuild{}), testkit.Duktape(t)
	s.Do("gcc -O0 -g1 -finstrument-functions -I" + source + " -c duktape_main.c " + source + "/duktape.c")
	s.Do("gcc -no-pie -o prog duktape_main.o duktape.o -lm")
	s.Do("gcc -no-pie -O2 -o counting duktape_main.o duktape.o count_hooks.c -lm")

	names, want := map[string]string{}, map[string]int{}
	for line := range strings.Lines(s.Do("nm --defined-only counting")) {
		fields := strings.Fields(line)
		names[strings.TrimLeft(fields[0], "0")] = fields[2]
	}
	for line := range strings.Lines(s.Run(s.Path("counting"))) {
		var address string
		var calls int
		if _, err := fmt.Sscan(line, &address, &calls); err != nil {
			t.Fatal(err)
		}
		want[names[address]] += calls
	}

	s.innards("trace record -- ./prog")
	var report struct {
		Functions []struct {
			Name  string
			Calls int
		}
	}
	if err := json.Unmarshal([]byte(s.innards("trace report --json")), &report); err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, f := range report.Functions {
		got[f.Name] += f.Calls
	}
	if diff := cmp.Diff(want, got); diff != "" || got["duk_err_longjmp"] < 2100 {
		t.Errorf("%d jumps; the counts differ (-hook +trace):\n%s", got["duk_err_longjmp"], diff)
	}
	s.wantParentsHoldCalls()
	s.wantNothingRefuted("prog")
}

// wantParentsHoldCalls checks each parent in innards.trace against the function that the debug data has the call in.
func (s nestingShell) wantParentsHoldCalls() {
	data := s.Read("innards.trace")
	trace, err := file.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(trace.Stacks) != 1 {
		s.t.Fatalf("want a trace of one stack: %v", err)
	}
	var path []string
	err = trace.NewCursor(false).Walk(trace.Stacks[0], func(batch file.Batch) error {
		for _, e := range batch.Events {
			if e.Kind != file.Enter {
				path = path[:len(path)-1]
				continue
			}
			site, name := &trace.Sites[e.Site], trace.Callee(e.Site).Name
			if e.Flags != 0 || (len(path) > 0 && path[len(path)-1] != site.Caller) {
				return fmt.Errorf("%s, called from %s with flags %d, is under %v", name, site.Caller, e.Flags, path)
			}
			path = append(path, name)
		}
		return nil
	})
	if err != nil {
		s.t.Error(err)
	}
}

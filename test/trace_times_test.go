//go:build linux

package test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTraceCallsAcrossPauses(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", isLinked: true})
	s.build("pauses.c -Irt/include")
	s.wantTrees("1", "main{ serve{ "+strings.Repeat("request{ step } ", 5)+"} }")
	s.wantTrees("3", "main{ serve{ request{ step } request! step? request{ step } } }")

	s.wantTrees("", "main...{ serve...{ request{ step } request... } }")
	calls, _ := s.record("")
	end := func(c nestedCall) time.Duration { return time.Duration(c.Start + c.Duration) }
	if request := calls[len(calls)-1]; end(calls[0])-end(request) < time.Millisecond {
		t.Errorf("%+v includes the sleep that came after it, in %+v", request, calls[0])
	}
}

// A call that never ends lasts as long as its process, which is at least as long as it sleeps.
func TestTraceOpenCallsLastAsLongAsTheirProcess(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O2", isLinked: true})
	s.Write("hang.c", `#include <signal.h>
		#include <stdlib.h>
		#include <unistd.h>
		void hang(char how) {
			usleep(how == 'e' ? 2000 : 600000);
			if (how == 'k')
				raise(SIGKILL);
			if (how == 'x')
				execlp("true", "true", NULL);
			exit(0);
		}
		int main(int argc, char **argv) { hang(*argv[1]); }`)
	s.build("hang.c")
	check := func(trace, end string, least time.Duration) {
		t.Helper()
		var call nestedCall
		if err := json.Unmarshal([]byte(s.innards("trace replay --json --only hang "+trace)), &call); err != nil {
			t.Fatal(err)
		}
		if call.End != end || time.Duration(call.Duration) < least {
			t.Errorf("%s has %+v, want it %s after %v or more", trace, call, end, least)
		}
	}
	s.Run("sh", "-c", `"$0" trace record -o killed sh -c './prog kill; true' &
		"$0" trace record -o ring --ring 1M sh -c './prog kill; true' &
		"$0" trace record -o replaced sh -c './prog xec; true' &
		INNARDS_TRACE=exited ./prog exit; wait`, innards)
	// The recorder sees a process only when it is given the processor.
	for _, trace := range []string{"killed", "ring"} {
		check(trace, "open", 50*time.Millisecond)
	}
	check("exited", "open", 2*time.Millisecond)
	calls := strings.Fields(s.innards("trace replay --only hang replaced"))
	if !slices.Contains(calls, "ms") {
		t.Errorf("before an exec: %v", calls)
	}
	wantContains(t, s.innards("trace report killed"), "no end for 2 calls")
}

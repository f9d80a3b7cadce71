//go:build linux

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func newRelayShell(t *testing.T) nestingShell {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O0"})
	s.innards("runtime source -o rt")
	s.build("relay.c -pthread -Irt/include")
	return s
}

// checkRelay holds the calls of relay.c's coroutine that have no mark against its source, and counts the requests among them.
func checkRelay(s nestingShell, label string, calls []nestedCall) (sure int) {
	s.t.Helper()
	parents := map[string]string{"session": "", "request": "session", "before": "request", "yield": "request", "after": "request"}
	calls = slices.DeleteFunc(calls, func(c nestedCall) bool { return c.Stack == 0 })
	path := []string{""}
	for i, c := range calls {
		path = append(path[:c.Depth+1], c.Function)
		if c.Inferred {
			continue
		}
		if c.End == "unwound" || parents[c.Function] != path[c.Depth] {
			s.t.Fatalf("%s: %+v is under %q", label, c, path[c.Depth])
		}
		if c.Function != "request" || c.Inherited || c.End == "open" {
			continue
		}
		var callees []string
		for _, callee := range calls[i+1:] {
			if callee.Depth <= c.Depth {
				break
			}
			callees = append(callees, callee.Function)
		}
		if got := strings.Join(callees, " "); got != "before yield after" {
			s.t.Fatalf("%s: %+v calls %s", label, c, got)
		}
		sure++
	}
	return sure
}

func TestTraceRingsShareACoroutine(t *testing.T) {
	s := newRelayShell(t)
	for _, scene := range []string{"b", "bh", "-", "h"} {
		for _, shift := range []int{0, 1, 2, 3, 7} {
			command := fmt.Sprintf("trace record --ring 16K ./prog %s 1000 %d", scene, shift)
			s.try(command)
			calls := decodeLines[nestedCall](s, "trace replay --json")
			if !slices.ContainsFunc(calls, func(c nestedCall) bool { return c.Function == "session" && c.Inherited }) {
				t.Fatalf("%s: session is missing", command)
			}
			// The second thread's ring has room for fewer turns. Only those are sure, and most of them are.
			ticks := 0
			for _, c := range calls {
				if c.Function == "tick" {
					ticks++
				}
			}
			most := ticks/8 + 2
			if scene[0] != 'b' {
				most *= 2
			}
			if sure := checkRelay(s, command, calls); sure < most*3/4 || sure > most {
				t.Errorf("%s: %d requests are sure, of %d that both rings cover", command, sure, most)
			}
		}
	}
}

func TestTraceCoroutineRunsUnseen(t *testing.T) {
	s := newRelayShell(t)
	for _, options := range []string{"./prog p", "./prog ph", "--ring 16K ./prog p", "--ring 16K --wait ./prog ph", "--ring 16K ./prog f"} {
		s.try("trace record " + options + " 1000 0")
		checkRelay(s, options, decodeLines[nestedCall](s, "trace replay --json"))
	}
}

// An event that begins a chunk must still wait for an earlier one of another thread.
func TestTraceCoroutineChangesThreadsAtEachChunk(t *testing.T) {
	s := newRelayShell(t)
	for shift := range 8 {
		command := fmt.Sprintf("trace record ./prog - 1000 %d", shift)
		s.try(command)
		if sure := checkRelay(s, command, decodeLines[nestedCall](s, "trace replay --json")); sure != 1999 {
			t.Errorf("%s: %d requests are sure", command, sure)
		}
	}
}

func TestAHandlerAfterAnUnseenSwitchIsInferred(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", `#include <signal.h>
		#include <ucontext.h>
		static char rooms[2][1 << 16];
		static ucontext_t home, away;
		void handler(int number) {}
		void suspended(void) { swapcontext(&away, &home); }
		int main(void) {
			sigaltstack(&(stack_t){.ss_sp = rooms[0], .ss_size = sizeof rooms[0]}, 0);
			sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
			getcontext(&away);
			away.uc_stack = (stack_t){.ss_sp = rooms[1], .ss_size = sizeof rooms[1]};
			makecontext(&away, suspended, 0);
			swapcontext(&home, &away);
			return raise(SIGUSR1);
		}`)
	s.Do("gcc -g -finstrument-functions -o app app.c")
	s.innards("trace record ./app")
	wantContains(t, s.innards("trace replay"), "handler [inferred]")
}

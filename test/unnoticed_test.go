//go:build linux

package test

import (
	"path/filepath"
	"testing"
)

// wantAsAlone runs a program of testdata/trace alone and under some commands. It returns the last one's standard error.
func wantAsAlone(t *testing.T, source, flags string, commands ...string) (stderr string) {
	path, _ := filepath.Abs("testdata/trace/" + source)
	s := newExecinfoShell(t, cTargets()[0])
	s.Env = []string{"INNARDS_RUNTIME=" + s.runtime}
	s.Do("gcc -g -w -pthread -o prog " + path + " " + flags)
	alone := s.script("./prog; echo status $?")
	for _, command := range commands {
		r := s.script(`"$0" ` + command + " ./prog; echo status $?")
		if r.Stdout != alone.Stdout {
			t.Errorf("alone:\n%s\nunder %s:\n%s%s", alone.Stdout, command, r.Stdout, r.Stderr)
		}
		stderr = r.Stderr
	}
	return stderr
}

func TestRuntimesLeaveTheProgramsStateAlone(t *testing.T) {
	wantAsAlone(t, "state.c", "-finstrument-functions -lm", "trace record", "trace record --ring 64K", "catch")
}

func TestCatchIsUnseenThroughEverySignalFunction(t *testing.T) {
	wantContains(t, wantAsAlone(t, "dispositions.c", "", "catch"), "*** SIGSEGV", " main at ")
}

func TestCatchReportsFromACrampedAlternateStack(t *testing.T) {
	wantContains(t, wantAsAlone(t, "cramped.c", "-Wl,-z,now", "catch"), "*** SIGABRT", " give_up at ", " main at ")
}

//go:build linux

package test

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// hostileInput is a file made to exhaust a reader, and one command that must read the part that is wrong.
type hostileInput struct {
	name     string
	make     func(s shell) // changes app, or writes some other file as bad
	command  string
	refusal  string   // a regular expression; "warning..." if the command can go on, and empty if the input is only extreme
	commands []string // others that must not collapse
}

// Everything that reads a program, which here is app with the core that it left.
var programCommands = []string{
	"info app", "ctf convert -o out app", "ctf dump app", "ctf merge -a -o copy app", "ctf diff app app", "types app", "types --json app",
	"types --header app", "embed -o out app", "addr2line -fiC -e app MAIN", "symbolize -e app log", "stack -a app", "callgraph app",
	"backtrace --prototypes core", "print core origin", "catch ./app crash", "trace run ./app",
}

// capped runs a command with 2 GB of address space. The cap on processor time is there to end a hang.
func (s shell) capped(args string) testkit.Result {
	return s.Try("sh", append([]string{"-c", `ulimit -c 0; ulimit -v 2097152; ulimit -t 30; exec "$0" "$@" >/dev/null`, innards}, strings.Fields(args)...)...)
}

func TestHostileInputsUnderAMemoryCap(t *testing.T) {
	skipWithRaceDetector(t)
	built := newShell(t)
	built.Write("app.c", examinedSource)
	built.Do("gcc -g -no-pie -finstrument-functions -o app app.c")
	built.kernelCore("crash", 8192)
	built.innards("trace record ./app")
	main := regexp.MustCompile(`(\w+) T main`).FindStringSubmatch(built.Do("nm app"))[1]
	built.Write("log", "./app(main+0x8)[0x"+main+"]\n")
	collapse := regexp.MustCompile(`internal error|fatal error|goroutine \d|out of memory|cannot allocate`)

	for _, input := range testkit.Sweep(slices.Concat(bombs(), absurdCounts(), cycles(), deepNesting()), 0) {
		t.Run(input.name, func(t *testing.T) {
			s := newShell(t)
			if err := os.CopyFS(s.Root, os.DirFS(built.Root)); err != nil {
				t.Fatal(err)
			}
			s.Do("cp app copy")
			input.make(s)
			app := s.Read("app")
			for _, command := range input.commands {
				r := s.capped(s.spelledOut(command, main))
				if crashed := r.Status == 139 && strings.HasPrefix(command, "catch"); collapse.MatchString(r.Stderr) || (!crashed && (r.Status < 0 || r.Status > 3)) {
					t.Errorf("%s: exit status %d\n%.1000s", command, r.Status, r.Stderr)
				}
			}
			r := s.capped(s.spelledOut(input.command, main))
			wantsFailure := input.refusal != "" && !strings.HasPrefix(input.refusal, "warning")
			if (r.Status != 0) != wantsFailure || strings.Count(r.Stderr, "\n") > 1 || len(r.Stderr) > 500 ||
				!regexp.MustCompile(input.refusal).MatchString(r.Stderr) {
				t.Errorf("%.100s: want %q, got exit status %d and:\n%.1000s", input.command, input.refusal, r.Status, r.Stderr)
			}
			if !bytes.Equal(app, s.Read("app")) {
				t.Error("app was changed")
			}
		})
	}
}

// spelledOut points a command at this folder's app, since the core names the one that crashed.
func (s shell) spelledOut(command, main string) string {
	return strings.NewReplacer("MAIN", main, " core", " -e app core").Replace(command)
}

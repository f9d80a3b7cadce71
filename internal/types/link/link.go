// Package link stands in front of the system's linker to give it Solaris's
// -z ctf: it runs the real one, and then merges the CTF of what that linked.
package link

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
	"github.com/innards-dev/innards/internal/types"
)

// FailedError is the exit status of a real linker that failed, and has said why.
type FailedError int

func (e FailedError) Error() string { return "the linker ended with status " + strconv.Itoa(int(e)) }

// depthVariable stops a script that calls "ld" from calling this program for ever.
const (
	depthVariable = "INNARDS_LD_DEPTH"
	maxDepth      = 8
)

// Link runs the linker of that name. Without -z ctf it becomes that linker, and does not return.
func Link(name string, args []string, stdout io.Writer, log status.Log) error {
	c, err := parse(args)
	if err != nil {
		return err
	}
	linker, err := findLinker(name, c)
	if err != nil {
		return err
	}
	depth, _ := strconv.Atoi(os.Getenv(depthVariable))
	if depth >= maxDepth {
		return fmt.Errorf("%s leads back to innards (set INNARDS_LD to the real linker)", linker)
	}
	if err := os.Setenv(depthVariable, strconv.Itoa(depth+1)); err != nil {
		return err
	}
	if !c.wantsCTF {
		return mapfile.Named(linker, become(linker, args))
	}
	l := &linkRun{commandLine: c, linker: linker, stdout: stdout}
	l.options.Log = log
	return l.run()
}

// linkRun is one link with -z ctf.
type linkRun struct {
	*commandLine
	linker  string
	stdout  io.Writer
	options types.Options
	scratch string
}

func (l *linkRun) run() (err error) {
	if err := l.mergeOptions(&l.options); err != nil {
		return err
	}
	l.scratch, err = os.MkdirTemp("", "innards-ld")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(l.scratch) }()
	// An interrupt reaches the linker too, and ends the link. It must not come
	// between the link and the merge, or stop the earlier build being put back.
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE} {
		if !signal.Ignored(s) { // as under nohup, which must hold for the linker too
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	previous, err := l.setAsidePrevious()
	if err != nil {
		return err
	}

	before, _ := os.Stat(l.output)
	inputs, printed, err := l.linkWithTrace()
	if err == nil {
		err = l.mergeAfterLink(inputs, before)
	}
	if err != nil {
		err = errors.Join(err, previous.restore())
	} else {
		previous.discard()
	}
	_, _ = io.WriteString(l.stdout, printed) // a closed pipe is no reason to fail
	return err
}

func (l *linkRun) mergeAfterLink(inputs *trace, before os.FileInfo) error {
	after, err := os.Stat(l.output)
	untouched := err != nil || (before != nil && before.ModTime().Equal(after.ModTime()))
	if (len(inputs.inputs) == 0 && untouched) || (err == nil && !after.Mode().IsRegular()) { // --version, or -o /dev/null
		return nil
	}
	// If this process is killed now, make finds the output older than its inputs.
	_ = os.Chtimes(l.output, time.Time{}, time.Unix(1, 0))
	if len(inputs.inputs) == 0 {
		err = fmt.Errorf("%s did not list its inputs when given --trace", l.linker)
	} else {
		inputs.addClaimedByLTO(l.commandLine)
		err = types.Merge(inputs.inputs, &l.options)
	}
	if err != nil {
		l.discardOutput()
		return err
	}
	return os.Chtimes(l.output, time.Time{}, time.Now())
}

func (l *linkRun) discardOutput() {
	if info, err := os.Stat(l.output); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(l.output)
	}
}

// linkWithTrace also returns what the linker printed for the user.
func (l *linkRun) linkWithTrace() (*trace, string, error) {
	args := append(slices.Clone(l.args), "--trace", "--trace") // GNU ld names members only if asked twice
	target, _ := filepath.EvalSymlinks(l.linker)
	isMold := strings.Contains(filepath.Base(l.linker)+filepath.Base(target), "mold")
	if isMold && l.mapFile == "" && !l.printsMap {
		l.mapFile = filepath.Join(l.scratch, "map")
		args = append(args, "-Map="+l.mapFile)
	}
	if l.responseFiles { // the arguments may be too long for a command line
		var text strings.Builder
		for _, arg := range args {
			text.WriteString(textfile.Quote(arg))
		}
		path := filepath.Join(l.scratch, "args")
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			return nil, "", err
		}
		args = []string{"@" + path}
	}
	var output bytes.Buffer
	command := exec.Command(l.linker, args...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, &output, os.Stderr
	runErr := command.Run()
	inputs, rest := parseTrace(output.String())
	if l.printsTrace || l.printsMap {
		rest = output.String()
	}
	if exit, ok := errors.AsType[*exec.ExitError](runErr); ok && exit.Exited() {
		return nil, rest, FailedError(exit.ExitCode())
	} else if runErr != nil {
		l.discardOutput() // it may be half written
		return nil, rest, mapfile.Named(l.linker, runErr)
	}
	if linkMap, mapErr := os.ReadFile(l.mapFile); isMold && mapErr == nil {
		inputs.useMap(string(linkMap))
	} else if isMold && l.printsMap {
		inputs.useMap(output.String())
	}
	return inputs, rest, nil
}

package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/trace/calls"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/record"
	"github.com/innards-dev/innards/internal/trace/view"
)

// patternsFlag is a flag that takes function patterns, and may be repeated.
type patternsFlag struct{ patterns *view.Patterns }

func (patternsFlag) String() string { return "" }
func (patternsFlag) Type() string   { return "patterns" }

func (f patternsFlag) Set(list string) error {
	before := len(*f.patterns)
	f.patterns.Add(list)
	if len(*f.patterns) == before {
		return errors.New("a name or a pattern is needed")
	}
	return nil
}

// declareTraceFilter declares the flags that all readers of a trace share.
func declareTraceFilter(flags *pflag.FlagSet, f *view.Filter) {
	flags.SortFlags = false
	flags.VarP(patternsFlag{&f.Within}, "function", "f", "keep the calls of `PATTERN,...` and all that they call; * and ? are wildcards")
	flags.Var(patternsFlag{&f.Only}, "only", "keep the calls of `PATTERN,...` alone")
	flags.Var(patternsFlag{&f.Exclude}, "exclude", "drop the calls of `PATTERN,...`, but not what they call")
	flags.IntVarP(&f.Depth, "depth", "d", 0, "keep `N` levels of calls")
	flags.IntSliceVarP(&f.Threads, "thread", "t", nil, "keep the threads `TID,...`")
	flags.DurationVar(&f.MinTime, "min-time", 0, "drop calls shorter than `TIME`, such as 10us or 1.5ms")
	flags.BoolVar(&f.OwnCode, "own-code", false, "drop the standard library and system headers, but not what they call")
	flags.DurationVar(&f.From, "from", 0, "keep what happened from `TIME` on, counted from the start of the recording")
	flags.Var(positiveTimeFlag{&f.To}, "to", "keep what happened up to `TIME`")
}

// positiveTimeFlag is a time for which 0 stands for none.
type positiveTimeFlag struct{ time *time.Duration }

func (positiveTimeFlag) String() string { return "" }
func (positiveTimeFlag) Type() string   { return "duration" }

func (f positiveTimeFlag) Set(text string) (err error) {
	*f.time, err = time.ParseDuration(text)
	if err == nil && *f.time <= 0 {
		return errors.New("a time after the start of the recording is needed")
	}
	return err
}

// countFlag is a number of at least 1.
type countFlag struct{ count *int }

func (countFlag) String() string { return "" }
func (countFlag) Type() string   { return "int" }

func (f countFlag) Set(text string) (err error) {
	*f.count, err = strconv.Atoi(text)
	if err != nil || *f.count < 1 {
		return errors.New("a number of 1 or more is needed")
	}
	return nil
}

func declareSlowest(flags *pflag.FlagSet, f *view.Filter) {
	flags.Var(countFlag{&f.Slowest}, "slowest", "keep the `N` longest of the outermost calls that the other filters keep, each with its tree")
}

// traceOperand returns the trace that the operands name.
func traceOperand(operands []string) string {
	if len(operands) == 0 {
		return defaultTrace
	}
	return operands[0]
}

// readTrace opens a trace and gives it to read.
func (a *app) readTrace(path string, filter view.Filter, read func(*view.View) error) error {
	if filter.Depth < 0 || filter.MinTime < 0 || filter.From < 0 {
		return usageError("--depth, --min-time and --from take no negative number")
	}
	if filter.To != 0 && filter.To <= filter.From {
		return usageError("--to must be later than --from")
	}
	in, size, err := a.openTrace(path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	trace, err := file.Read(in, size)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	warn := func() {
		for _, warning := range view.Warnings(trace) {
			a.log.Warnf(path, "%s", warning)
		}
	}
	// On a terminal the listing would push warnings off the screen, and into a pipe it may never end.
	if isTerminal(a.stdout) {
		defer warn()
	} else {
		warn()
	}
	v, err := view.New(trace, filter)
	if err == nil {
		err = read(v)
	}
	if _, isInput := errors.AsType[*file.Error](err); isInput || v == nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

// seekableTrace is a packed trace, which is read out of order.
type seekableTrace interface {
	io.ReaderAt
	io.Closer
}

// streamedTrace is standard input, which stays in memory until the program ends.
type streamedTrace struct{ io.ReaderAt }

func (streamedTrace) Close() error { return nil }

// openTrace opens a packed trace. A folder or a pipe is first made into one.
func (a *app) openTrace(path string) (seekableTrace, int64, error) {
	if mapfile.IsStream(path) {
		stream, err := mapfile.Open(path)
		if err != nil {
			return nil, 0, err
		}
		return streamedTrace{bytes.NewReader(stream.Data)}, int64(len(stream.Data)), nil
	}
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fmt.Errorf("%s: no such trace (make one with innards trace record)", path)
	} else if err != nil {
		return nil, 0, err
	}
	info, err := in.Stat()
	if err == nil && info.Mode().IsRegular() {
		return in, info.Size(), nil
	}
	defer func() { _ = in.Close() }()
	if err != nil {
		return nil, 0, err
	}
	return spool(func(w io.Writer) error {
		if info.IsDir() {
			return record.Pack(path, w, calls.Options{Debug: codemap.Options{Log: a.log}})
		}
		_, err := io.Copy(w, in)
		return err
	})
}

// temporaryFile is removed when it is closed.
type temporaryFile struct{ *os.File }

func (f temporaryFile) Close() error {
	defer func() { _ = os.Remove(f.Name()) }()
	return f.File.Close()
}

// spool returns a temporary file with what fill writes, and its size.
func spool(fill func(io.Writer) error) (seekableTrace, int64, error) {
	created, err := os.CreateTemp("", "innards-trace")
	if err != nil {
		return nil, 0, err
	}
	// Where an open file can be removed, not even a closed pipe or a kill leaves it behind.
	var spooled seekableTrace = created
	if os.Remove(created.Name()) != nil {
		spooled = temporaryFile{created}
	}
	var size int64
	err = fill(created)
	if err == nil {
		size, err = created.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		_ = spooled.Close()
		return nil, 0, err
	}
	return spooled, size, nil
}

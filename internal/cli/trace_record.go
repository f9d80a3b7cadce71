package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/bytesize"
	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
	"github.com/innards-dev/innards/internal/trace/record"
	"github.com/innards-dev/innards/internal/trace/view"
)

// sizeFlag is a number of bytes.
type sizeFlag struct{ bytes *uint64 }

func (sizeFlag) String() string { return "" }
func (sizeFlag) Type() string   { return "size" }

func (f sizeFlag) Set(text string) error {
	const tooLarge = 1 << 50
	n, err := bytesize.Parse(text)
	if err != nil || n == 0 || n >= tooLarge {
		return errors.New("a size such as 64M is needed")
	}
	*f.bytes = n
	return nil
}

// recordFlags holds what record and run share.
type recordFlags struct {
	record.Options
	output        string
	minTime       time.Duration
	only, exclude view.Patterns
	args          view.Patterns
}

func (f *recordFlags) declare(command *cobra.Command) {
	command.Args = cobra.MatchAll(operands("CMD", 1, noLimit), func(*cobra.Command, []string) error {
		if f.Calls.Depth < 0 {
			return usageError("--depth takes no negative number")
		}
		if f.minTime < 0 {
			return usageError("--min-time takes no negative number")
		}
		if f.Calls.Prune && f.Ring != 0 {
			return usageError("--prune does not go with --ring, whose calls are timed only at the end")
		}
		return nil
	})
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.Var(patternsFlag{&f.only}, "only", "keep the calls of `PATTERN,...` alone; * and ? are wildcards")
	flags.Var(patternsFlag{&f.exclude}, "exclude", "drop the calls of `PATTERN,...`, but not what they call")
	flags.BoolVar(&f.Calls.Filter.OwnCode, "own-code", false, "drop the calls of the standard library and system headers, but not what they call")
	flags.BoolVar(&f.Calls.Prune, "prune", false, "stop recording a function once it has proved tiny and very frequent")
	flags.IntVarP(&f.Calls.Depth, "depth", "d", 0, "keep `N` levels of calls")
	flags.Var(patternsFlag{&f.args}, "args", "record the arguments of the calls of `PATTERN,...`")
	flags.BoolVar(&f.Wait, "wait", false, "split each time into computing, blocked and preempted")
	flags.Var(sizeFlag{&f.Ring}, "ring", "keep only the last `SIZE` of each thread's events, at 32 bytes a call")
	flags.Var(sizeFlag{&f.MaxSize}, "max-size", "stop recording when the trace reaches `SIZE`, such as 100M (default half the room on its disk)")
	option.DebugDirs(flags, &f.Calls.Debug.DebugDirs)
}

func (f *recordFlags) checkOutput(command []string) error {
	if mapfile.IsStream(f.output) {
		return usageError("-o -: standard output is the command's own (name a file)")
	}
	return output.CheckTrace("-o", f.output, command)
}

func (a *app) recordCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "record [flags] -- CMD [ARG...]",
		Short: "Run a command, and write a trace of its calls",
		Long: `Run CMD, and record the calls of all the code in it and in its children that was compiled
with -finstrument-functions. The exit status is that of CMD, or 128 plus the number of the
signal that ended it.`,
		Example: `  innards trace record -- ./prog input.txt
  innards trace record -o crash.trace --ring 4M -- ./server   keep what led up to its end
  innards trace record --min-time 1ms -- ./server             keep its slow calls, for hours
  innards trace record --exclude 'std::*' --depth 10 -- ./prog`,
	}
	var f recordFlags
	command.Flags().StringVarP(&f.output, "output", "o", defaultTrace, "write the trace to `FILE`")
	command.Flags().DurationVar(&f.minTime, "min-time", 0, "keep only the calls that take `TIME` or longer, such as 1ms, and their callers")
	f.declare(command)
	command.RunE = a.run(func(args []string) error {
		if err := f.checkOutput(args); err != nil {
			return err
		}
		result, err := record.ToFile(args, f.output, f.options(a.log))
		return a.conclude(f.output, result, err)
	})
	return command
}

func (a *app) traceRunCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] -- CMD [ARG...]",
		Short: "Run a command, and print its call tree",
		Example: `  innards trace run -- ./prog input.txt
  innards trace run --live -- ./prog          print entries and exits while it runs
  innards trace run --min-time 1ms -- ./prog  print the slow calls`,
	}
	var f recordFlags
	f.NeedsOutput = true
	var shown replayFlags
	flags := command.Flags()
	live := flags.Bool("live", false, "print an ENTER and an EXIT line for each call while the command runs")
	flags.BoolVar(&shown.events, "events", false, "print those lines once it has ended")
	flags.BoolVar(&shown.json, "json", false, "print a line of JSON for each call")
	flags.BoolVar(&shown.full, "full", false, "do not fold repeated calls or shorten C++ names")
	flags.DurationVar(&shown.filter.MinTime, "min-time", 0, "print no call shorter than `TIME`, such as 10us")
	flags.StringVarP(&f.output, "output", "o", "", "also keep the trace in `FILE`")
	f.declare(command)
	command.RunE = a.run(func(args []string) error {
		if err := f.checkOutput(args); err != nil {
			return err
		}
		switch {
		case shown.filter.MinTime < 0:
			return usageError("--min-time takes no negative number")
		case shown.events && shown.json:
			return usageError("choose one of --events and --json")
		case !*live:
			return a.recordAndReplay(args, f, shown)
		case f.Ring != 0 || shown.json || shown.filter.MinTime != 0:
			return usageError("--live does not go with --ring, --json or --min-time")
		}
		return a.recordLive(args, f)
	})
	return command
}

func (a *app) recordLive(args []string, f recordFlags) (err error) {
	f.Live = a.stdout
	var result record.Result
	if f.output == "" {
		result, err = record.Run(args, io.Discard, f.options(a.log))
	} else {
		result, err = record.ToFile(args, f.output, f.options(a.log))
	}
	return a.conclude(cmp.Or(f.output, args[0]), result, err)
}

func (a *app) recordAndReplay(args []string, f recordFlags, shown replayFlags) error {
	quiet, name := *a, cmp.Or(f.output, args[0])
	quiet.log = status.Log{}
	if f.output == "" {
		f.minTime = shown.filter.MinTime
		scratch, err := os.MkdirTemp("", "innards-run")
		if err != nil {
			return mapfile.Named(os.TempDir(), err)
		}
		defer func() { _ = os.RemoveAll(scratch) }()
		f.output, quiet.stdout = filepath.Join(scratch, defaultTrace), &tidyWriter{a.stdout, scratch}
	}
	result, err := record.ToFile(args, f.output, f.options(a.log))
	if err == nil && result.Recorded {
		err = quiet.replay(f.output, shown)
	}
	return a.conclude(name, result, err)
}

// tidyWriter removes a folder before its first write, which a closed pipe would make our last act.
type tidyWriter struct {
	io.Writer
	folder string
}

func (w *tidyWriter) Write(data []byte) (int, error) {
	_ = os.RemoveAll(w.folder)
	w.folder = ""
	return w.Writer.Write(data)
}

func (f *recordFlags) options(log status.Log) record.Options {
	o := f.Options
	o.Log, o.Calls.Debug.Log = log, log
	o.Calls.Filter.MinTime = uint64(f.minTime)
	o.Calls.Filter.Only, o.Calls.Filter.Exclude = f.only.String(), f.exclude.String()
	if len(f.args) > 0 {
		o.Arguments = f.args.Match
	}
	if len(f.only)+len(f.exclude) > 0 || o.Calls.Filter.OwnCode {
		o.Calls.Keep = func(function *file.Function) bool {
			isForeign := o.Calls.Filter.OwnCode && view.IsSystem(function)
			return !isForeign && (len(f.only) == 0 || f.only.Match(function)) && !f.exclude.Cover(function)
		}
	}
	return o
}

// conclude says what the trace lacks, and passes the command's status on.
func (a *app) conclude(name string, result record.Result, err error) error {
	if result.Recorded {
		for _, loss := range view.Warnings(&file.Trace{Losses: result.Losses}) {
			a.log.Warnf(name, "%s", loss)
		}
	}
	return cmp.Or(err, error(exitStatus(result.Status)))
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/observe"
	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/bound"
	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/report"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/target"
)

// stackFlags is the command line of innards stack.
type stackFlags struct {
	inputs   stack.Inputs
	analysis stack.Options
	report   report.Options
	board    target.Options

	entries, patterns, configs, scenario, traces []string
	baseline, html                               string
	dynamic, external                            int64
	json, dot, suggest, update                   bool
}

func (a *app) stackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "stack [flags] INPUT...",
		Short: "Find the most stack that a program can use, or say why that is unknown",
		Example: `  innards stack firmware.elf                   bound each task and handler from the machine code
  innards stack --check firmware.elf           fail unless each fits the stack that it is given
  innards stack -e sensor_task,log.c:run app   choose the roots
  innards stack app libc.so.6                  follow the calls into a library, a ROM or vmlinux
  innards stack build/                         read the .ci files of gcc -fcallgraph-info=su,da
  innards stack -P app.gpr -X mode=release     read those of a GNAT project
  innards stack --suggest --write app          add entries for the unknowns to innards.toml
  innards stack --html stack.html app          also write a page to explore in a browser
  innards stack --baseline old.json app        show what grew since an earlier --json
  innards stack --trace innards.trace app      hold the bounds to what a run used
  innards stack --remote localhost:3333 fw.elf or to what the tasks on a board have used`,
	}
	var f stackFlags
	f.declare(command.Flags())
	command.RunE = a.run(func(paths []string) error {
		f.inputs.Paths, f.inputs.Log = paths, a.log
		if err := f.check(command.Flags()); err != nil {
			return err
		}
		// The analysis keeps nearly all that it allocates, so early collections free little, and take a sixth of a
		// short run. This block puts them off. It is never touched, and so takes no memory.
		ballast := make([]byte, 32<<20)
		defer runtime.KeepAlive(ballast)
		r, err := a.analyzeStack(&f)
		if err != nil {
			return err
		}
		a.console.clearProgress()
		if err := f.writePage(r); err != nil {
			return err
		}
		if f.suggest { // which is asked for because the check fails
			return a.suggest(&f, r)
		}
		if err := f.write(r, a.stdout); err != nil {
			return err
		}
		if failures := r.Failures(); failures != "" {
			a.console.message(failures)
			return errCheckFailed
		}
		if unchecked := r.Unchecked(); unchecked != nil {
			return errors.New(strings.Join(unchecked, "; "))
		}
		return nil
	})
	return command
}

func (f *stackFlags) declare(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.BoolVar(&f.analysis.Check, "check", false, "exit with 3 unless each task, and the main stack, is shown to fit its stack")
	flags.StringArrayVarP(&f.entries, "entry", "e", nil, "start from the functions `NAME,...`; write file.c:name for a static; * and ? are wildcards")
	flags.StringArrayVarP(&f.patterns, "regexp", "r", nil, "start from the functions that match `REGEXP`")
	flags.BoolVarP(&f.analysis.All, "all", "a", false, "start from every defined function")
	flags.StringArrayVar(&f.configs, "config", nil, "read budgets and annotations from `FILE` (repeatable; default "+config.DefaultPath+", if it exists)")
	flags.Int64VarP(&f.dynamic, "dynamic", "d", 0, "assume `BYTES` for each frame that is sized at run time")
	flags.Int64VarP(&f.external, "external", "u", 0, "assume `BYTES` for each function that is not in the input")
	flags.IntVarP(&f.report.LargestFrames, "largest", "l", 0, "list the `N` largest frames")
	flags.BoolVarP(&f.report.Verbose, "verbose", "v", false, "list every indirect call, how each target gets there, and the frames on which sources differ")
	flags.StringVar(&f.baseline, "baseline", "", "show what changed since `FILE`, an earlier --json report")
	flags.StringArrayVar(&f.traces, "trace", nil, "check the bounds and annotations against the trace `FILE` (repeatable)")
	flags.StringVar(&f.board.Core, "core", "", "check the bounds against the tasks' high-water marks in a board's core `FILE`")
	addBoardFlags(flags, &f.board)
	option.JSON(flags, &f.json)
	flags.BoolVar(&f.dot, "dot", false, "print the call graph for Graphviz")
	flags.StringVar(&f.html, "html", "", "also write the report to `FILE`, as one page for a browser")
	flags.BoolVar(&f.suggest, "suggest", false, "print the configuration that would close the unknowns")
	flags.BoolVar(&f.update, "write", false, "with --suggest, add it to the configuration file and keep what is there")
	flags.StringVar(&f.inputs.Source, "source", "", "take frames and calls from `WHAT`: code (the default for a linked file) or compiler")
	flags.BoolVar(&f.inputs.MatchTypes, "match-types", false, "assume that an indirect call reaches only functions of its type")
	flags.BoolVar(&f.analysis.NoLibraryFacts, "no-library-facts", false, "take nothing on trust about libraries such as newlib, libstdc++ and lwIP")
	option.DebugDirs(flags, &f.inputs.DebugDirs)
	flags.StringVar(&f.inputs.Section, "section", "", "find .ci text in the section `NAME` (default .GNU.callgraph)")
	flags.StringVarP(&f.inputs.Project, "project", "P", "", "read the .ci files of the GNAT project `FILE`")
	flags.StringArrayVarP(&f.scenario, "scenario", "X", nil, "set a scenario variable of the project: `NAME=VALUE`")
	flags.StringVar(&f.inputs.Target, "target", "", "find the Ada run-time library of `TARGET`")
	flags.StringVar(&f.inputs.Runtime, "RTS", "", "use the Ada run-time library `NAME`")
	option.Once(flags, "project", "baseline")
}

// check finds the mistakes of usage, and converts the flags that need it.
func (f *stackFlags) check(flags *pflag.FlagSet) error {
	switch {
	case len(f.inputs.Paths) == 0 && f.inputs.Project == "":
		return usageError("missing INPUT: a program, .ci files or their folder, or -P with a project")
	case (f.json && f.dot) || (f.suggest && (f.json || f.dot)):
		return usageError("choose one of --json, --dot and --suggest")
	case f.update && (!f.suggest || slices.ContainsFunc(f.configs, mapfile.IsStream)):
		return usageError("--write goes with --suggest, and with a configuration that is a file")
	case f.baseline != "" && (f.dot || f.suggest):
		return usageError("--baseline goes with the text or JSON report")
	case f.inputs.Source != "" && f.inputs.Source != "code" && f.inputs.Source != "compiler":
		return usageError("--source is code or compiler")
	case f.dynamic < 0 || f.external < 0 || f.report.LargestFrames < 0:
		return usageError("-d, -u and -l take no negative number")
	case slices.Contains(f.configs, "") || (flags.Changed("baseline") && f.baseline == "") || slices.Contains(f.traces, ""):
		return usageError("--config, --baseline and --trace need a file name")
	case (flags.Changed("core") && f.board.Core == "") || (flags.Changed("log") && f.board.Printed == "") || (flags.Changed("remote") && f.board.Remote == ""):
		return usageError("--core and --log need a file name, and --remote HOST:PORT")
	case f.readsBoard() && (f.traces != nil || f.dot || f.suggest):
		return usageError("--core, --memory, --log and --remote do not go with --trace, --dot or --suggest")
	case flags.Changed("html") && f.html == "":
		return usageError("--html needs the name of the page to write")
	case mapfile.IsStream(f.html) && (f.json || f.dot || f.suggest):
		return usageError("--html - leaves no room on standard output for --json, --dot or --suggest")
	}
	if err := f.checkPage(f.inputs.Paths); err != nil {
		return err
	}
	if flags.Changed("dynamic") {
		f.analysis.DynamicFrame = &f.dynamic
	}
	if flags.Changed("external") {
		f.analysis.External = &f.external
	}
	for _, list := range f.entries {
		f.analysis.Entries = append(f.analysis.Entries, symname.SplitList(list)...)
	}
	if f.entries != nil && f.analysis.Entries == nil {
		return usageError("-e needs a name")
	}
	for _, text := range f.patterns {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return usageError("-r: " + err.Error())
		}
		f.analysis.Patterns = append(f.analysis.Patterns, pattern)
	}
	f.inputs.Scenario = map[string]string{}
	for _, setting := range f.scenario {
		name, value, found := strings.Cut(setting, "=")
		f.inputs.Scenario[name] = value
		if !found || name == "" {
			return usageError(fmt.Sprintf("-X needs NAME=VALUE, not %q", setting))
		}
	}
	return nil
}

// analyzeStack reads the small files first, so that a slip in one shows at once.
func (a *app) analyzeStack(f *stackFlags) (r *report.Report, err error) {
	f.analysis.Config, err = config.Read(f.configs...)
	if err != nil {
		return nil, err
	}
	if f.baseline != "" {
		f.report.Baseline, err = report.ReadBaseline(f.baseline)
		if err != nil {
			return nil, err
		}
	}
	f.inputs.FindsRoutes = f.report.Verbose || f.html != ""
	f.inputs.Creators = f.analysis.Config.Creators()
	loaded, err := stack.Load(f.inputs)
	if err != nil {
		return nil, err
	}
	if err := f.checkPage(slices.Concat(loaded.Files, f.analysis.Config.Paths())); err != nil {
		return nil, err
	}
	if err := f.analysis.ApplySwitches(loaded.Switches); err != nil {
		return nil, fmt.Errorf("%s: %w", f.inputs.Project, err)
	}
	f.analysis.FreeHooks = f.traces != nil
	result, err := stack.Analyze(loaded.Graph, f.analysis)
	if err == nil && f.traces != nil {
		result, err = a.holdToTraces(f, loaded, result)
	}
	if err == nil && f.readsBoard() {
		err = f.readMarks(loaded, result)
	}
	if err != nil {
		return nil, err
	}
	return report.New(result, f.report), nil
}

func (f *stackFlags) readsBoard() bool { return f.board.Core != "" || f.board.NamesBoard() }

func (f *stackFlags) readMarks(loaded *stack.Loaded, result *bound.Result) (err error) {
	if loaded.Program == nil {
		return usageError("--core, --memory, --log and --remote need the linked firmware among the inputs")
	}
	dumps := []string{f.board.Core, f.board.Printed}
	for _, m := range f.board.Memory {
		dumps = append(dumps, m.Path)
	}
	if err := f.checkPage(dumps); err != nil {
		return err
	}
	firmware := loaded.Program
	if firmware.Members != nil {
		firmware = firmware.Members[0].Program
	}
	f.board.Files, f.board.DebugDirs, f.board.Log = []string{firmware.File.Name}, f.inputs.DebugDirs, f.inputs.Log
	f.report.Marks, err = observe.ReadMarks(f.board, result, f.entries == nil && f.patterns == nil)
	return err
}

func (f *stackFlags) write(r *report.Report, w io.Writer) error {
	switch {
	case mapfile.IsStream(f.html):
		return nil
	case f.json:
		return r.WriteJSON(w)
	case f.dot:
		return r.WriteDOT(w)
	}
	return r.WriteText(w)
}

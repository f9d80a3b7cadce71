package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/gnatstack"
	"github.com/innards-dev/innards/internal/stack/gpr"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
)

// The files that GNATstack writes in the current folder.
const (
	defaultVCG   = "graph.vcg"
	xmlFile      = "stack_usage.xml"
	templateFile = "undefined.ciu"
)

func gnatstackTool(call Call) int {
	err := runGNATstack(call)
	if err == nil {
		return 0
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		call.Log.Say(err.Error() + " (see " + call.Name + " --help)")
		return 2
	}
	call.Log.Say(err.Error())
	return 1
}

func runGNATstack(call Call) error {
	s := new(gnatstackSwitches)
	err := s.parse(call.Args)
	switch {
	case err != nil:
		return usageError(err.Error())
	case s.help:
		_, err = io.WriteString(call.Stdout, gnatstackUsage)
	case s.version:
		_, err = fmt.Fprintf(call.Stdout, "GNATstack (innards) %s\n", version())
	case len(s.inputs.Paths)+len(s.folders)+len(s.lists) == 0 && s.inputs.Project == "":
		return usageError("no input: give .ci files, or -P with a project")
	default:
		s, err = s.overProject(call.Args)
		if err == nil {
			err = s.run(call.Stdout, call.Log)
		}
	}
	return err
}

// overProject returns the switches of package Stack, with those of the command line on top.
// They are read ahead of the inputs, since they may name more.
func (s *gnatstackSwitches) overProject(args []string) (*gnatstackSwitches, error) {
	if s.inputs.Project == "" {
		return s, nil
	}
	toolchain := gpr.Toolchain{Target: s.inputs.Target, Runtime: s.inputs.Runtime}
	tree, err := gpr.Load(s.inputs.Project, gpr.Options{Scenario: s.inputs.Scenario, Toolchain: toolchain})
	if err != nil {
		return nil, err
	}
	merged := &gnatstackSwitches{base: tree.Folder}
	if err := merged.parse(tree.Switches); err != nil {
		return nil, fmt.Errorf("%s: Switches of package Stack: %w", s.inputs.Project, err)
	}
	if s.Roots.Names != nil || s.Roots.Pattern != nil || s.Roots.All {
		merged.Roots = gnatstack.Roots{}
	}
	merged.base = ""
	return merged, merged.parse(args)
}

func (s *gnatstackSwitches) run(stdout io.Writer, log status.Log) error {
	if s.quiet {
		log.OnProgress = nil
	}
	if s.silent {
		log.OnMessage = nil
	}
	var loaded *stack.Loaded
	var report *gnatstack.Report
	phases := [...]func() error{
		func() (err error) { loaded, err = s.load(log); return err },
		func() (err error) { report, err = gnatstack.Analyze(loaded.Graph, s.Options, log); return err },
		func() error { return s.write(report, stdout, log) },
	}
	for i, phase := range phases {
		if err := phase(); err != nil {
			return err
		}
		if s.marks {
			_, _ = fmt.Fprintf(stdout, "completed %d out of %d (%d%%)...\n", i+1, len(phases), 100*(i+1)/len(phases))
		}
	}
	return nil
}

func (s *gnatstackSwitches) load(log status.Log) (*stack.Loaded, error) {
	in := s.inputs
	in.Source, in.Log = stack.SourceRecorded, log
	for _, folder := range s.folders {
		paths, err := gpr.CallGraphsIn(folder)
		if err != nil {
			return nil, err
		}
		in.Paths = append(in.Paths, paths...)
	}
	for _, list := range s.lists {
		paths, err := textfile.Paths(list)
		if err != nil {
			return nil, err
		}
		in.Paths = append(in.Paths, paths...)
	}
	loaded, err := stack.Load(in)
	if err != nil {
		return nil, err
	}
	if (s.xml && safefile.SamePlace(s.vcg, xmlFile)) || safefile.SamePlace(s.vcg, templateFile) {
		return nil, usageError(s.vcg + ": another output has that name (give -f another)")
	}
	if err := output.Check("-f", cmp.Or(s.vcg, defaultVCG), output.Report, slices.Concat(loaded.Files, s.lists)...); err != nil {
		return nil, usageError(err.Error())
	}
	return loaded, nil
}

func (s *gnatstackSwitches) write(report *gnatstack.Report, stdout io.Writer, log status.Log) error {
	if err := safefile.Write(cmp.Or(s.vcg, defaultVCG), 0o666, log, report.WriteVCG); err != nil {
		return err
	}
	if s.xml {
		if err := safefile.Write(xmlFile, 0o666, log, report.WriteXML); err != nil {
			return err
		}
	}
	if err := writeTemplate(report.Template(), log); err != nil || s.silent {
		return err
	}
	return report.WriteText(stdout)
}

// writeTemplate spares a template in which the user has written anything.
func writeTemplate(template string, log status.Log) error {
	if template == "" {
		return nil
	}
	old, err := textfile.Read(templateFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warnf(templateFile, "it cannot be read, so it is kept")
		return nil
	}
	if !gnatstack.IsBlankTemplate(old) {
		log.Notef(templateFile, "it is filled in, at least partly, so it is kept (rename it to get a template of the gaps that are left)")
		return nil
	}
	return safefile.WriteBytes(templateFile, []byte(template), log)
}

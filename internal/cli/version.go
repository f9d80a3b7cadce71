package cli

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/cli/release"
	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
)

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "version [flags]",
		Short: "Print the version, and which C runtime is in use",
		Example: `  innards version
  innards version --json`,
		Args: operands("", 0, 0),
	}
	var asJSON bool
	option.JSON(command.Flags(), &asJSON)
	command.RunE = a.run(func([]string) error {
		v := currentVersion()
		if asJSON {
			return jsonout.Write(a.stdout, v)
		}
		_, err := fmt.Fprint(a.stdout, v)
		return err
	})
	return command
}

// addVersionFlag makes --version print the first line of the command.
func (a *app) addVersionFlag(root *cobra.Command) {
	asked := root.Flags().Bool("version", false, "print the version")
	otherwise := root.RunE
	root.RunE = func(command *cobra.Command, args []string) error {
		if !*asked || len(args) > 0 {
			return otherwise(command, args)
		}
		a.started = true
		_, err := fmt.Fprintln(a.stdout, "innards", release.Current().Version)
		return err
	}
}

type versionReport struct {
	Schema int `json:"schema"`
	release.Source
	Go       string `json:"go"`
	Platform string `json:"platform"`
	Runtime  struct {
		Source   string `json:"source"`
		Prebuilt string `json:"prebuilt,omitempty"`
		Problem  string `json:"problem,omitempty"`
	} `json:"runtime"`
}

func currentVersion() versionReport {
	v := versionReport{Schema: jsonout.Schema, Source: release.Current(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	folder, err := cruntime.Prebuilt()
	v.Runtime.Source, v.Runtime.Prebuilt = cruntime.SourceID(), folder
	if err != nil {
		v.Runtime.Problem = err.Error()
	}
	return v
}

func (v versionReport) String() string {
	text := fmt.Sprintf("innards %s\n", v.Version)
	if v.Commit != "" {
		text += fmt.Sprintf("commit   %s %s\n", v.Commit, v.Time)
	}
	state := "not prebuilt: " + cmp.Or(v.Runtime.Problem, "compiled when first needed")
	if v.Runtime.Prebuilt != "" {
		state = "prebuilt in " + v.Runtime.Prebuilt
	}
	return text + fmt.Sprintf("go       %s %s\nruntime  %s %s\n", v.Go, v.Platform, v.Runtime.Source, status.Printable(state))
}

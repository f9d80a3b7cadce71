package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/embed"
	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/mapfile"
)

func (a *app) embedCommand() *cobra.Command {
	var o embed.Options
	command := &cobra.Command{
		Use:   "embed [flags] FILE",
		Short: "Add compact types and source lines to a binary, so that it needs no DWARF",
		Example: `  innards embed --strip prog                   swap the DWARF for CTF and GSYM
  innards embed -S --debug-out p.debug prog    and keep the DWARF in a debug file
  innards embed -o out --gsym-out p.gsym prog  also write the GSYM for LLVM's tools`,
		Args: operands("FILE", 1, 1),
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.BoolVarP(&o.StripDebug, "strip", "S", false, "remove the debug sections")
	flags.StringVarP(&o.Output, "output", "o", "", "write to `OUT`, and leave FILE as it is")
	flags.StringVar(&o.GSYMOutput, "gsym-out", "", "also write the GSYM as the plain `FILE`")
	flags.StringVar(&o.DebugOutput, "debug-out", "", "keep the DWARF in the debug file `FILE`, and link to it")
	var asJSON bool
	option.JSON(flags, &asJSON)
	reading := a.typeOptions(flags)
	command.RunE = a.run(func(files []string) error {
		if flags.Changed("output") && o.Output == "" {
			return usageError("-o needs a file name")
		}
		if flags.Changed("debug-out") && o.DebugOutput == "" {
			return usageError("--debug-out needs a file name")
		}
		o.Output, o.DebugDirs, o.Log = cmp.Or(o.Output, files[0]), reading.DebugDirs, a.log
		streamed := mapfile.IsStream(o.Output) || mapfile.IsStream(o.GSYMOutput)
		if streamed && asJSON {
			return usageError("- leaves no room on standard output for --json")
		}
		if err := output.Check("--gsym-out", o.GSYMOutput, output.GSYM); err != nil {
			return err
		}
		if err := output.CheckDebug("--debug-out", o.DebugOutput, files[0]); err != nil {
			return err
		}
		if err := output.CheckCopy("-o", o.Output, files[0]); err != nil {
			return err
		}
		sizes, err := embed.Embed(files[0], o)
		if err != nil || streamed {
			return err
		}
		a.console.clearProgress()
		if asJSON {
			return jsonout.Write(a.stdout, struct {
				Schema int `json:"schema"`
				embed.Sizes
			}{jsonout.Schema, sizes})
		}
		return printSizes(a.stdout, sizes)
	})
	return command
}

func printSizes(w io.Writer, s embed.Sizes) error {
	share := ""
	if s.DWARF > 0 {
		share = fmt.Sprintf("; together %.1f%% of the DWARF", 100*float64(s.CTF+s.GSYM)/float64(s.DWARF))
	}
	_, err := fmt.Fprintf(w, "before: %d bytes, with %d of DWARF\nafter:  %d bytes, with %d of CTF and %d of GSYM%s\n",
		s.Before, s.DWARF, s.After, s.CTF, s.GSYM, share)
	return err
}

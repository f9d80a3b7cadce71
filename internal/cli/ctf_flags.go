package cli

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types"
)

// writeFlags is the flags that convert and merge share.
type writeFlags struct {
	types.Options
	reading              *typeinfo.Options
	set                  *pflag.FlagSet
	labelVariable        string
	compress, noCompress bool
}

func (w *writeFlags) declare(a *app, flags *pflag.FlagSet) {
	w.set, flags.SortFlags = flags, false
	flags.StringVarP(&w.Label, "label", "l", "", "label the types with `LABEL`")
	flags.StringVarP(&w.labelVariable, "label-env", "L", "", "take the label from the environment variable `ENVVAR`, if it is set")
	flags.StringVarP(&w.Family.Parent, "parent", "d", "", "leave out the types that `PARENT` has (uniquify)")
	flags.StringVarP(&w.Family.ParentLabel, "parent-label", "D", "", "use the parent only up to its `LABEL` (default its last)")
	flags.BoolVarP(&w.StripDebug, "strip", "S", false, "remove the debug sections")
	flags.IntVar(&w.Version, "ctf-version", 0, "write CTF version `N`, 2 or 3 (default 2 if the types fit)")
	flags.BoolVar(&w.compress, "compress", false, "compress the CTF (the default of merge)")
	flags.BoolVar(&w.noCompress, "no-compress", false, "do not compress the CTF (the default of convert)")
	flags.BoolVar(&w.SolarisSectionType, "solaris-section-type", false, "give the section the type SHT_SUNW_CTF")
	w.reading = a.typeOptions(flags)
}

// settle checks the flags against one another, and completes the options. The original is the file that gets the CTF.
func (w *writeFlags) settle(original string, compressByDefault bool) error {
	switch {
	case w.set.Changed("label") && w.set.Changed("label-env"):
		return usageError("-l and -L exclude each other")
	case w.compress && w.noCompress:
		return usageError("--compress and --no-compress exclude each other")
	case w.set.Changed("ctf-version") && w.Version != 2 && w.Version != 3:
		return usageError("--ctf-version must be 2 or 3")
	case w.Family.ParentLabel != "" && w.Family.Parent == "" && w.Family.Previous == "":
		return usageError("-D needs -d PARENT")
	case w.set.Changed("output") && w.Output == "":
		return usageError("-o needs a file name")
	}
	if err := w.checkOutput(original); err != nil {
		return err
	}
	if w.labelVariable != "" {
		w.Label = os.Getenv(w.labelVariable)
	}
	w.Compress, w.Log, w.DebugDirs = w.compress || (compressByDefault && !w.noCompress), w.reading.Log, w.reading.DebugDirs
	return nil
}

func (w *writeFlags) checkOutput(original string) error {
	if w.Raw {
		return output.Check("-o", w.Output, output.CTF)
	}
	return output.CheckCopy("-o", w.Output, original)
}

// typeOptions declares the flags of every command that reads debug information.
func (a *app) typeOptions(flags *pflag.FlagSet) *typeinfo.Options {
	o := &typeinfo.Options{Log: a.log}
	option.DebugDirs(flags, &o.DebugDirs)
	return o
}

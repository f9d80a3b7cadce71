package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cruntime"
	"github.com/innards-dev/innards/internal/mapfile"
)

const errFolderIsStream = usageError("a folder cannot go to standard output (write ./- for one of that name)")

func (a *app) runtimeCommand() *cobra.Command {
	return group("runtime", "Build or export the C libraries that run inside a program", `  innards runtime build -o rt
  innards runtime source -o third_party/innards`, a.runtimeBuildCommand(), a.runtimeSourceCommand())
}

func (a *app) runtimeBuildCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "build -o DIR [--cc CC]",
		Short: "Write the headers, static and shared libraries, and pkg-config files",
		Example: `  innards runtime build -o rt && cc -Irt/include app.c rt/lib/libexecinfo.a
  innards runtime build -o rt-musl --cc musl-gcc
  innards runtime build -o rt-arm --cc 'clang --target=aarch64-linux-gnu'`,
	}
	cc := command.Flags().String("cc", "", "compile with `CC`, which may have flags (default $CC, or cc)")
	return a.writingFolder(command, func(folder string) error { return cruntime.Build(folder, *cc) })
}

func (a *app) runtimeSourceCommand() *cobra.Command {
	return a.writingFolder(&cobra.Command{
		Use:   "source -o DIR",
		Short: "Write the C source, to be built with a program",
		Example: `  innards runtime source -o vendor
  cc -Ivendor/include app.c vendor/src/execinfo/*.c`,
	}, cruntime.Source)
}

// writingFolder completes a command that has no operands and fills the folder given with -o.
func (a *app) writingFolder(command *cobra.Command, write func(folder string) error) *cobra.Command {
	folder := command.Flags().StringP("output", "o", "", "write into `DIR`")
	command.Args = operands("", 0, 0)
	command.RunE = a.run(func([]string) error {
		if *folder == "" {
			return usageError("missing -o DIR")
		}
		if mapfile.IsStream(*folder) {
			return errFolderIsStream
		}
		return write(*folder)
	})
	return command
}

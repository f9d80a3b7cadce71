package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/types"
)

func (a *app) convertCommand() *cobra.Command {
	var w writeFlags
	command := &cobra.Command{
		Use:   "convert [flags] FILE",
		Short: "Add CTF to an object or a linked file, from its DWARF",
		Example: `  innards ctf convert prog                      add CTF to prog
  innards ctf convert -S -l v1.2 main.o         label it, and drop the DWARF
  innards ctf convert --raw -o k.ctf vmlinux    write the CTF alone
  innards ctf convert -d vmlinux module.ko      leave out the kernel's types`,
		Args: operands("FILE", 1, 1),
		RunE: a.run(func(files []string) error {
			switch {
			case w.Raw && w.Output == "":
				return usageError("--raw needs -o OUT")
			case w.Raw && w.StripDebug:
				return usageError("--raw and -S exclude each other")
			}
			if mapfile.IsStream(files[0]) && !w.set.Changed("output") {
				w.Output = files[0]
			}
			if err := w.settle(files[0], false); err != nil {
				return err
			}
			w.Output = cmp.Or(w.Output, files[0])
			return types.Convert(files[0], &w.Options)
		}),
	}
	flags := command.Flags()
	flags.StringVarP(&w.Output, "output", "o", "", "write to `OUT`, and leave FILE as it is")
	flags.BoolVar(&w.Raw, "raw", false, "write only the CTF bytes to OUT")
	flags.BoolP("gnu", "G", false, "translate the CTF of gcc -gctf (the default when there is no DWARF)")
	w.declare(a, flags)
	return command
}

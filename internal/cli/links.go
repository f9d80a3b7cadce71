package cli

import (
	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli/compat"
	"github.com/innards-dev/innards/internal/mapfile"
)

func (a *app) linksCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "links DIR",
		Short: "Make links under the names of the tools that innards stands in for",
		Example: `  innards links ~/ctf-tools
  PATH=~/ctf-tools:$PATH make LDFLAGS=-zctf=convert`,
		Args: operands("DIR", 1, 1),
		RunE: a.run(func(folders []string) error {
			if mapfile.IsStream(folders[0]) {
				return errFolderIsStream
			}
			return compat.MakeLinks(folders[0])
		}),
	}
}

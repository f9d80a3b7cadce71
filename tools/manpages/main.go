// Command manpages writes a man page for each command of innards, from its help.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/innards-dev/innards/internal/cli"
)

func main() {
	var e edition
	flag.StringVar(&e.version, "version", "", "the version of innards")
	flag.StringVar(&e.date, "date", "", "its date, as YYYY-MM-DD")
	folder := flag.String("o", ".", "the folder to write into")
	flag.Parse()
	for _, command := range withDescendants(cli.Commands()) {
		if err := os.WriteFile(filepath.Join(*folder, pageName(command)+".1"), e.page(command), 0o666); err != nil {
			fmt.Fprintln(os.Stderr, "manpages:", err)
			os.Exit(1)
		}
	}
}

func withDescendants(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, withDescendants(sub)...)
		}
	}
	return all
}

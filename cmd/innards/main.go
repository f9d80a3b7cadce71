// Command innards looks inside native programs. See README.md.
package main

import (
	"os"

	"github.com/innards-dev/innards/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args, os.Stdout, os.Stderr)) }

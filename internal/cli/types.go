package cli

import "github.com/spf13/cobra"

func (a *app) typesCommand() *cobra.Command { return &cobra.Command{Use: "types"} }

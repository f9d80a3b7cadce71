package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) completionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands in bash, zsh or fish",
		Example: `  source <(innards completion bash)
  innards completion zsh > ~/.zfunc/_innards
  innards completion fish > ~/.config/fish/completions/innards.fish`,
		Args:      operands("SHELL", 1, 1),
		ValidArgs: []string{"bash", "zsh", "fish"},
	}
	command.RunE = a.run(func(shells []string) error {
		switch shells[0] {
		case "bash":
			return command.Root().GenBashCompletionV2(a.stdout, true)
		case "zsh":
			return command.Root().GenZshCompletion(a.stdout)
		case "fish":
			return command.Root().GenFishCompletion(a.stdout, true)
		}
		return usageError(fmt.Sprintf("SHELL is bash, zsh or fish, not %q", shells[0]))
	})
	return command
}

// teachCompletions works out from the help what each operand and flag takes, so that the two cannot disagree.
func teachCompletions(command *cobra.Command) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// This fails only for a flag that has a function of its own.
		_ = command.RegisterFlagCompletionFunc(flag.Name, completeValue(flag))
	})
	_, synopsis, _ := strings.Cut(strings.Replace(command.Use, " [flags]", "", 1), " ")
	switch {
	case command.HasSubCommands() || command.ValidArgs != nil:
	case synopsis == "DIR":
		command.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case synopsis == "" || strings.HasPrefix(synopsis, "-o DIR"):
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range command.Commands() {
		teachCompletions(sub)
	}
}

func completeValue(flag *pflag.Flag) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
		case "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case "FILE", "OUT", "LINKED", "PARENT", "OLD", "TRACE", "CC":
			return nil, cobra.ShellCompDirectiveDefault
		}
		return choicesIn(flag.Usage), cobra.ShellCompDirectiveNoFileComp
	}
}

// choicesIn finds the list in a usage such as "write `FORMAT`: a, b (the default) or c".
func choicesIn(usage string) []string {
	usage = regexp.MustCompile(` \(.*?\)`).ReplaceAllString(usage, "")
	list := regexp.MustCompile("`[:,] ([\\w, -]+) or ([\\w-]+)$").FindStringSubmatch(usage)
	if list == nil {
		return nil
	}
	return append(strings.Split(list[1], ", "), list[2])
}

package option

import (
	"strings"

	"github.com/spf13/pflag"
)

// Usages lists flags for a help text, without the value that pflag offers for each switch.
func Usages(flags *pflag.FlagSet) string {
	const offer = "[=true|false]"
	var rows [][2]string
	width := 0
	for line := range strings.Lines(flags.FlagUsages()) {
		const indent = len("      --")
		name, text, _ := strings.Cut(line[min(indent, len(line)):], "   ")
		name = strings.Replace(line[:min(indent, len(line))]+name, offer, "", 1)
		rows, width = append(rows, [2]string{name, strings.TrimLeft(text, " ")}), max(width, len(name))
	}
	var b strings.Builder
	for _, row := range rows {
		b.WriteString(row[0] + strings.Repeat(" ", width-len(row[0])+3) + row[1])
	}
	return b.String()
}

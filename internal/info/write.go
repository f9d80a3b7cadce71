package info

import (
	"fmt"
	"io"
	"strings"

	"github.com/innards-dev/innards/internal/jsonout"
	"github.com/innards-dev/innards/internal/status"
)

// WriteJSON prints the report as one line.
func (r *Report) WriteJSON(w io.Writer) error {
	return jsonout.Write(w, struct {
		Schema int `json:"schema"`
		*Report
	}{jsonout.Schema, r})
}

// row is a line of either table.
type row struct{ name, answer, detail, remedy string }

// WriteText prints a line about the file, then its contents, and then the commands.
func (r *Report) WriteText(w io.Writer) error {
	var contents, commands []row
	for _, item := range r.Contents {
		detail := item.Detail
		if item.Bytes > 0 && item.State == Present {
			detail += fmt.Sprintf("; %d bytes", item.Bytes)
		}
		if item.Path != "" {
			detail += "; in " + item.Path
		}
		contents = append(contents, row{item.Name, string(item.State), detail, item.Remedy})
	}
	for i, c := range r.Commands {
		if i > 0 && sameAnswer(c, r.Commands[i-1]) && len(commands[len(commands)-1].name+c.Command) <= widestGroup {
			commands[len(commands)-1].name += ", " + c.Command
		} else {
			commands = append(commands, row{c.Command, string(c.Works), c.Detail, c.Remedy})
		}
	}
	var b strings.Builder
	kind := strings.TrimSpace(r.Machine + " " + string(r.Kind))
	b.WriteString(status.Printable(r.path+": "+strings.Join(append([]string{kind}, r.about...), ", ")) + "\n")
	writeTable(&b, "Contents", contents)
	writeTable(&b, "Commands", commands)
	_, err := io.WriteString(w, b.String())
	return err
}

// widestGroup is how many letters the names may have of commands that share a line.
const widestGroup = 21

func sameAnswer(a, b Claim) bool {
	a.Command = b.Command
	return a == b
}

func writeTable(b *strings.Builder, title string, rows []row) {
	fmt.Fprintf(b, "\n%s:\n", title)
	for _, r := range rows {
		text := r.detail
		if r.remedy != "" {
			text = strings.TrimSpace(text + " (" + r.remedy + ")")
		}
		line := fmt.Sprintf("  %-*s  %-8s  %s", widestGroup+len(", "), r.name, r.answer, status.Printable(text))
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// general is the sections of innards(1) that no command's help has.
//
//go:embed general.roff
var general string

// edition is what the footer of each page says.
type edition struct{ version, date string }

type page struct{ bytes.Buffer }

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func (e edition) page(command *cobra.Command) []byte {
	var p page
	name := pageName(command)
	// A whole pseudo-version would run into the date.
	p.line(`.TH %s 1 "%s" "innards %.21s" "User Commands"`, escape(strings.ToUpper(name)), e.date, e.version)
	p.line(".nh\n.ad l") // flags must not be hyphenated
	p.line(".SH NAME\n%s \\- %s", escape(name), escape(strings.ToLower(command.Short[:1])+command.Short[1:]))
	p.line(".SH SYNOPSIS\n.B %s", command.CommandPath())
	if _, synopsis, ok := strings.Cut(command.Use, " "); ok {
		p.line("%s", escape(synopsis))
	}
	p.description(cmp.Or(command.Long, command.Short+"."))
	p.commands(withDescendants(command)[1:])
	p.options(command)
	if command.HasExample() {
		p.line(".SH EXAMPLES")
		p.verbatim(strings.ReplaceAll(strings.TrimPrefix(command.Example, "  "), "\n  ", "\n"))
	}
	if !command.HasParent() {
		p.WriteString(general)
		return p.Bytes()
	}
	var parents []string
	command.VisitParents(func(parent *cobra.Command) {
		parents = slices.Insert(parents, 0, ".BR "+escape(pageName(parent))+" (1)")
	})
	p.line(".SH SEE ALSO\n%s", strings.Join(parents, ",\n"))
	return p.Bytes()
}

func (p *page) line(format string, args ...any) { _, _ = fmt.Fprintf(p, format+"\n", args...) }

func (p *page) verbatim(text string) { p.line(".EX\n%s\n.EE", escape(text)) }

// description keeps the lines of a paragraph that has indented ones.
func (p *page) description(text string) {
	p.line(".SH DESCRIPTION")
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.line(".PP")
		}
		if strings.Contains("\n"+paragraph, "\n ") {
			p.verbatim(paragraph)
		} else {
			p.line("%s", escape(paragraph))
		}
	}
}

func (p *page) commands(commands []*cobra.Command) {
	if len(commands) > 0 {
		p.line(".SH COMMANDS")
	}
	for _, command := range commands {
		p.line(".TP\n.BR %s (1)\n%s", escape(pageName(command)), escape(command.Short))
	}
}

func (p *page) options(command *cobra.Command) {
	p.line(".SH OPTIONS")
	command.InitDefaultHelpFlag() // which also brings in the flags of the parents
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		heading := `\fB` + escape("--"+flag.Name) + `\fR`
		if flag.Shorthand != "" {
			heading = `\fB\-` + flag.Shorthand + `\fR, ` + heading
		}
		placeholder, usage := pflag.UnquoteUsage(flag)
		switch {
		case flag.Value.Type() == "bool":
		case flag.NoOptDefVal != "":
			heading += `[=\fI` + escape(placeholder) + `\fR]`
		default:
			heading += ` \fI` + escape(placeholder) + `\fR`
		}
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		p.line(".TP\n%s\n%s", heading, escape(usage))
	})
}

// escape keeps roff from taking text for a request, and from changing characters that a reader may paste into a shell.
func escape(text string) string {
	return strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.",
	).Replace("\n" + text)[1:]
}

package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// helpTexts returns the --help of every command, by names such as "innards ctf dump".
func (s shell) helpTexts() map[string]string {
	texts := map[string]string{}
	for queue := []string{"innards"}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		texts[name] = s.innards(strings.TrimPrefix(name, "innards") + " --help")
		for _, line := range helpSection(texts[name], "Commands") {
			queue = append(queue, name+" "+strings.Fields(line)[0])
		}
	}
	return texts
}

func helpSection(help, title string) []string {
	_, section, found := strings.Cut(help, "\n"+title+":\n")
	if !found {
		return nil
	}
	section, _, _ = strings.Cut(section, "\n\n")
	return strings.Split(strings.TrimRight(section, "\n"), "\n")
}

// callsOf returns the arguments of each call of a program in a line of shell.
func callsOf(program, line string) [][]string {
	var calls [][]string
	inCall, atStart := false, true
	for _, word := range regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"|&;])+|[|&;]+`).FindAllString(line, -1) {
		switch {
		case word[0] == '#':
			return calls
		case strings.ContainsAny(word[:1], "|&;"):
			inCall, atStart = false, true
		case strings.ContainsAny(word[:1], "<>") || strings.HasPrefix(word, "2>"):
			inCall = false
		case inCall:
			calls[len(calls)-1] = append(calls[len(calls)-1], strings.Trim(word, `'"`))
		case atStart && filepath.Base(word) == program:
			calls, inCall = append(calls, nil), true
		default:
			atStart = atStart && (strings.Contains(word, "=") || word == "sudo")
		}
	}
	return calls
}

// usageFault has the binary parse a command line, with --help so that it does no more.
func (s shell) usageFault(help map[string]string, args []string) string {
	name := "innards"
	for len(args) > 0 && help[name+" "+args[0]] != "" {
		name, args = name+" "+args[0], args[1:]
	}
	r := s.Try(innards, slices.Concat(strings.Fields(name)[1:], []string{"--help"}, args)...)
	isGroup := r.Stdout == help[name] && helpSection(r.Stdout, "Commands") != nil
	if isGroup && len(args) > 0 && regexp.MustCompile(`^[a-z]`).MatchString(args[0]) && args[0] != "help" {
		return name + " has no command " + args[0]
	}
	return strings.TrimSpace(r.Stderr)
}

func TestManualExamplesInHelpParse(t *testing.T) {
	s := newShell(t)
	help := s.helpTexts()
	for name, text := range help {
		examples := helpSection(text, "Examples")
		if !strings.Contains(strings.Join(examples, "\n"), name) {
			t.Errorf("%s --help has no example of the command", name)
		}
		for _, example := range examples {
			command, _, _ := strings.Cut(strings.TrimSpace(example), "  ") // a description follows
			for _, args := range callsOf("innards", command) {
				if fault := s.usageFault(help, args); fault != "" {
					t.Errorf("%s --help shows %q: %s", name, command, fault)
				}
			}
		}
	}
}

// Blocks that are not run, and commands within sentences and tables, must at least name what exists.
func TestManualCommandsThatAreNotRunParse(t *testing.T) {
	s := newShell(t)
	help := s.helpTexts()
	makefiles := "\n" + readFromCheckout(t, "Makefile") + readFromCheckout(t, "examples/firmware/Makefile")
	isPlaceholder := regexp.MustCompile(`flag needs an argument|invalid argument "[A-Z]`)
	for _, page := range readManual(t) {
		lines := page.codeSpans()
		for _, block := range page.blocks {
			if block.notRun != "" {
				lines = append(lines, strings.Split(strings.ReplaceAll(block.text(), "\\\n", ""), "\n")...)
			}
		}
		slices.Sort(lines)
		for _, line := range slices.Compact(lines) {
			line = strings.TrimPrefix(line, "$ ")
			for _, args := range callsOf("innards", line) {
				if fault := s.usageFault(help, args); fault != "" && !isPlaceholder.MatchString(fault) {
					t.Errorf("%s shows %q: %s", page.path, line, fault)
				}
			}
			for _, args := range callsOf("make", line) {
				if len(args) > 0 && !strings.ContainsAny(args[0], "=.") && args[0][0] != '-' && !strings.Contains(makefiles, "\n"+args[0]+":") {
					t.Errorf("%s shows %q, but no Makefile has that target", page.path, line)
				}
			}
		}
	}
}

func TestManualMentionsEveryCommandAndFlag(t *testing.T) {
	s := newShell(t)
	pages := map[string]string{}
	for _, page := range readManual(t) {
		pages[page.path] = readFromCheckout(t, page.path)
	}
	flag := regexp.MustCompile(`^ +(?:(-\w), )?(--[\w-]+)`)
	for name, help := range s.helpTexts() {
		about := "" // the pages that name the command
		for _, text := range pages {
			if strings.Contains(text, name) {
				about += text
			}
		}
		if about == "" {
			t.Errorf("no page mentions %s", name)
			continue
		}
		for _, line := range helpSection(help, "Flags") {
			names := flag.FindStringSubmatch(line)
			if names == nil || names[2] == "--help" || names[2] == "--jobs" {
				continue
			}
			if !regexp.MustCompile("[ `](" + strings.Trim(names[1]+"|"+names[2], "|") + `)\b`).MatchString(about) {
				t.Errorf("no page about %s mentions %s", name, names[2])
			}
		}
	}
}

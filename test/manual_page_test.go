package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// manualPage is a Markdown file, split into its fenced blocks and the rest.
type manualPage struct {
	path   string // from the top of the checkout
	prose  string
	blocks []manualBlock
}

type manualBlock struct {
	place    string // file:line
	language string
	lines    []string
	notRun   string // the reason in a "not run" comment just above it
}

func readManual(t *testing.T) []manualPage {
	t.Helper()
	var pages []manualPage
	for _, pattern := range []string{"README.md", "CONTRIBUTING.md", "docs/*.md", "examples/README.md", "examples/*/README.md"} {
		paths, _ := filepath.Glob("../" + pattern)
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			pages = append(pages, readManualPage(t, strings.TrimPrefix(path, "../")))
		}
	}
	return pages
}

func readFromCheckout(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readManualPage(t *testing.T, path string) manualPage {
	t.Helper()
	notRun := regexp.MustCompile(`^<!-- not run: (.+) -->$`)
	page := manualPage{path: path}
	var (
		open             *manualBlock
		indent, previous string
	)
	for i, line := range strings.Split(readFromCheckout(t, path), "\n") {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			open = &manualBlock{place: fmt.Sprintf("%s:%d", path, i+1), language: language}
			indent, _, _ = strings.Cut(line, "`")
			if mark := notRun.FindStringSubmatch(previous); mark != nil {
				open.notRun = mark[1]
			}
		case isFence:
			page.blocks = append(page.blocks, *open)
			open, previous = nil, ""
		case open != nil:
			open.lines = append(open.lines, strings.TrimPrefix(line, indent))
		default:
			page.prose += line + "\n"
			if line != "" {
				previous = strings.TrimSpace(line)
			}
		}
	}
	if open != nil {
		t.Fatalf("%s: the block never ends", open.place)
	}
	return page
}

func (b manualBlock) text() string { return strings.Join(b.lines, "\n") + "\n" }

// fileName returns the name in a first line such as "# Makefile" or "/* pause.c */".
func (b manualBlock) fileName() string {
	name := regexp.MustCompile(`^(?:#|//|--|/\*) ([\w./-]+)(?: \*/)?\n`).FindStringSubmatch(b.text())
	if name == nil {
		return ""
	}
	return name[1]
}

// shownCommand is what follows a prompt in a console block.
type shownCommand struct {
	command string
	output  []string
}

func (b manualBlock) prompts() []shownCommand {
	var commands []shownCommand
	for _, line := range b.lines {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			commands = append(commands, shownCommand{command: command})
			continue
		}
		if len(commands) == 0 {
			return nil
		}
		if last := &commands[len(commands)-1]; strings.HasSuffix(last.command, `\`) {
			last.command += "\n" + line
		} else {
			last.output = append(last.output, line)
		}
	}
	return commands
}

// codeSpans returns what the prose has between backquotes.
func (p manualPage) codeSpans() []string {
	var spans []string
	for _, span := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(p.prose, -1) {
		spans = append(spans, strings.NewReplacer("\n", " ", `\|`, "|").Replace(span[1]))
	}
	return spans
}

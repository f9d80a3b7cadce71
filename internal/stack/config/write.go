package config

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"github.com/innards-dev/innards/internal/safefile"
	"github.com/innards-dev/innards/internal/status"
)

// The sections in which tables are suggested.
const (
	Functions = "functions"
	Fields    = "fields"
)

// Table is what is suggested for one function or member.
type Table struct {
	Section, Name string
	Entries       []Entry
}

// Entry is a suggested key.
type Entry struct {
	Key   string
	Value string // as TOML, and maybe a comment
	Why   string
	More  string // a second line of comment, or ""
}

// Quote returns a TOML string in double quotes, as the manual writes them, that is safe on a terminal.
func Quote(text string) string {
	// The library picks single quotes unless the text has one.
	line, _ := toml.Marshal(map[string]string{"k": "'" + text})
	var quoted strings.Builder
	for _, c := range strings.Replace(string(line[len("k = "):len(line)-1]), "'", "", 1) {
		if unicode.IsPrint(c) {
			quoted.WriteRune(c)
		} else {
			fmt.Fprintf(&quoted, `\U%08X`, c)
		}
	}
	return quoted.String()
}

// Heading returns the first line of a table.
func Heading(section, name string) string {
	if line, _ := toml.Marshal(map[string]int{name: 0}); line[0] == '"' || line[0] == '\'' {
		name = Quote(name)
	}
	return "[" + section + "." + name + "]"
}

// String returns the table as TOML, after a blank line.
func (t Table) String() string { return "\n" + Heading(t.Section, t.Name) + "\n" + t.body() }

func (t Table) body() (text string) {
	for _, e := range t.Entries {
		text += "# " + status.Printable(e.Why) + "\n"
		if e.More != "" {
			text += "# " + status.Printable(e.More) + "\n"
		}
		text += e.Key + " = " + e.Value + "\n"
	}
	return text
}

// Target returns the file that Add changes: the last that was read, or else DefaultPath.
func (c *Config) Target() string { return c.last().path }

func (c *Config) last() file {
	if len(c.files) == 0 {
		return file{path: DefaultPath}
	}
	return c.files[len(c.files)-1]
}

// Add writes the entries that no file has yet into the Target, and returns how many those are. Every line of the
// file stays. An entry goes at the top of its function's table if there is one, since TOML allows no second.
func (c *Config) Add(tables []Table, log status.Log) (added int, err error) {
	target := c.last()
	lines := slices.Collect(strings.Lines(target.text))
	if n := len(lines); n > 0 {
		lines[n-1] = strings.TrimSuffix(lines[n-1], "\n") + "\n"
	}
	for _, t := range tables {
		t.Entries = slices.DeleteFunc(slices.Clone(t.Entries), func(e Entry) bool { return c.has(t, e.Key) })
		added += len(t.Entries)
		section := target.top.get(t.Section)
		switch existing := section.get(t.Name); {
		case len(t.Entries) == 0:
		case existing == nil && section != nil && section.isDefined && section.heading == 0:
			return 0, section.errorf("nothing was added, since that needs these to be written as tables, as in [%s.NAME]", t.Section)
		case existing == nil:
			lines = append(lines, t.String())
		case existing.heading > 0:
			lines[existing.heading-1] += t.body()
		default:
			return 0, existing.errorf("nothing was added, since that needs this to be written as a table, %s", Heading(t.Section, t.Name))
		}
	}
	if added == 0 {
		return 0, nil
	}
	text := strings.Join(lines, "")
	if target.text == "" {
		text = strings.TrimPrefix(text, "\n")
	}
	if old, _ := os.ReadFile(target.path); bytes.Contains(old, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return added, safefile.WriteBytes(target.path, []byte(text), log)
}

func (c *Config) has(t Table, key string) bool {
	return slices.ContainsFunc(c.files, func(f file) bool { return f.top.get(t.Section).get(t.Name).get(key) != nil })
}

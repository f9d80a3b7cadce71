// Package config reads innards.toml, in which the user states budgets and what
// the analysis cannot see, and applies it to a graph. It is strict: a key or a
// name that means nothing is an error, since a check that it stood for would be lost.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/textfile"
)

// DefaultPath is the file that is read if it exists and no other is named.
const DefaultPath = "innards.toml"

// Placeholder is the string that stands for a value that the user has yet to supply.
const Placeholder = "FILL IN"

// Config is a file whose keys and types are right. Apply checks its names.
type Config struct {
	path             string
	roots, functions []*value // tables, in the order of the file
	mainStack        *value
}

// Read reads a file. An empty path stands for DefaultPath, or for an empty Config if there is no such file.
func Read(path string) (*Config, error) {
	optional := path == ""
	if optional {
		path = DefaultPath
	}
	text, err := textfile.Read(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	}
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a file.
func Parse(path, text string) (*Config, error) {
	c := &Config{path: path}
	top, err := c.parseTOML(text)
	if err != nil {
		return nil, err
	}
	if err := c.checkKeys(top, "at the top", "roots", "functions", "main_stack"); err != nil {
		return nil, err
	}
	c.roots, err = c.entries(top.get("roots"), "budget", "extra", "priority")
	if err != nil {
		return nil, err
	}
	c.functions, err = c.entries(top.get("functions"), "calls", "recursion", "frame", "never_called")
	if err != nil {
		return nil, err
	}
	c.mainStack = top.get("main_stack")
	if c.mainStack != nil {
		err = c.checkEntry(c.mainStack, "main_stack", "budget")
	}
	return c, err
}

func (c *Config) errorAt(v *value, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", c.path, v.line, fmt.Errorf(format, args...))
}

// entries checks the tables under [roots] or [functions].
func (c *Config) entries(section *value, keys ...string) ([]*value, error) {
	if section == nil {
		return nil, nil
	}
	if !section.isTable() {
		return nil, c.errorAt(section, "%[1]s must be tables, as in [%[1]s.NAME]", section.key)
	}
	for _, entry := range section.members {
		if !entry.isTable() {
			return nil, c.errorAt(entry, "%s must be in a table that names a function, as in [%s.NAME]", entry.key, section.key)
		}
		if err := c.checkEntry(entry, section.key+"."+entry.key, keys...); err != nil {
			return nil, err
		}
	}
	return section.members, nil
}

func (c *Config) checkEntry(entry *value, title string, keys ...string) error {
	if !entry.isTable() {
		return c.errorAt(entry, "%[1]s must be a table, as in [%[1]s]", title)
	}
	for _, v := range entry.members {
		if v.isTable() && !slices.Contains(keys, v.key) {
			return c.errorAt(v, "unknown table %q in [%s] (a name with a dot needs quotes: \"%s.%s\")", v.key, title, entry.key, v.key)
		}
	}
	if err := c.checkKeys(entry, "in ["+title+"]", keys...); err != nil {
		return err
	}
	for _, v := range entry.members {
		wanted, ok := v.fits()
		if list, _ := v.data.([]any); v.data == Placeholder || slices.Contains(list, any(Placeholder)) {
			return c.errorAt(v, "%s in [%s] is still to be filled in: replace %q with %s", v.key, title, Placeholder, wanted)
		}
		if !ok {
			return c.errorAt(v, "%s in [%s] must be %s", v.key, title, wanted)
		}
	}
	return nil
}

func (c *Config) checkKeys(table *value, where string, keys ...string) error {
	for _, v := range table.members {
		if slices.Contains(keys, v.key) {
			continue
		}
		suggester := symname.NewSuggester(v.key)
		suggester.Offer(keys...)
		if question := suggester.Question(1); question != "" {
			return c.errorAt(v, "unknown key %q %s%s", v.key, where, question)
		}
		return c.errorAt(v, "unknown key %q %s, which takes %s", v.key, where, strings.Join(keys, ", "))
	}
	return nil
}

// mostBytes keeps sums far from overflow.
const mostBytes = 1 << 48

// fits reports whether the value is of the type that its key needs, and names that type.
func (v *value) fits() (wanted string, ok bool) {
	number, isNumber := v.data.(int64)
	isSize := isNumber && number >= 0 && number <= mostBytes
	switch v.key {
	case "budget":
		_, isText := v.data.(string)
		return `a number of bytes, or linker symbols such as "_estack - _sstack"`, isSize || isText
	case "priority":
		return "a whole number", isNumber
	case "recursion":
		return "the most activations at once, from 1 up", isNumber && number >= 1 && number <= math.MaxInt32
	case "never_called":
		_, ok = v.data.(bool)
		return "true or false", ok
	case "calls":
		list, isList := v.data.([]any)
		return `a list of names, such as ["cmd_*"]`, isList && !slices.ContainsFunc(list, func(item any) bool {
			_, isText := item.(string)
			return !isText
		})
	}
	return "a number of bytes", isSize
}

// Package config reads innards.toml, in which the user states budgets and what
// the analysis cannot see, and applies it to a graph. It is strict: a key or a
// name that means nothing is an error, since a check that it stood for would be lost.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/textfile"
)

// DefaultPath is the file that is read if it exists and no other is named.
const DefaultPath = "innards.toml"

// Placeholder is the string that stands for a value that the user has yet to supply.
const Placeholder = "FILL IN"

// Config is some files whose keys and types are right. Apply checks their names.
type Config struct {
	files                    []file        // each after those that it includes
	seen                     []os.FileInfo // those, and the ones that are being read
	roots, functions, fields []*value      // tables, in the order of the files
	mainBudget               *value
}

type file struct {
	path, text string
	top        *value
}

// Read reads files that add to one another. With none, it reads DefaultPath if there is such a name in the folder.
func Read(paths ...string) (*Config, error) {
	if len(paths) == 0 {
		if _, err := os.Lstat(DefaultPath); errors.Is(err, fs.ErrNotExist) {
			return &Config{}, nil
		}
		paths = []string{DefaultPath}
	}
	c := &Config{}
	for _, path := range paths {
		if err := c.read(path, nil); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// read passes over a file that it has met before, so that two may include a third, or each other.
func (c *Config) read(path string, include *value) error {
	if info, err := os.Stat(path); err == nil {
		if slices.ContainsFunc(c.seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return nil
		}
		c.seen = append(c.seen, info)
	}
	text, err := textfile.Read(path)
	if target, _ := os.Readlink(path); errors.Is(err, fs.ErrNotExist) && target != "" {
		err = fmt.Errorf("%s: a link to %s, which does not exist", path, target)
	}
	switch {
	case err == nil:
		return c.add(path, text)
	case include != nil:
		return include.errorf("include: %w", err)
	}
	return err
}

// include reads the files that a list names, which are relative to the folder of its own file.
func (c *Config) include(list *value) error {
	if list == nil {
		return nil
	}
	if wanted, ok := list.fits(); !ok {
		return list.errorf("include must be %s", wanted)
	}
	for _, item := range list.data.([]any) {
		path := strings.TrimSpace(item.(string))
		if !filepath.IsAbs(path) {
			folder, _ := filepath.Split(list.path)
			path = cmp.Or(folder, "."+string(filepath.Separator)) + path // as it is, since ".." may follow a link; and "-" is a name
		}
		if err := c.read(path, list); err != nil {
			return err
		}
	}
	return nil
}

// Paths returns those of the files that were read.
func (c *Config) Paths() (paths []string) {
	for _, f := range c.files {
		paths = append(paths, f.path)
	}
	return paths
}

// Parse reads the text of a file.
func Parse(path, text string) (*Config, error) {
	c := &Config{}
	return c, c.add(path, text)
}

func (c *Config) add(path, text string) error {
	top, err := parseTOML(path, text)
	if err != nil {
		return err
	}
	if err := checkKeys(top, "at the top", "roots", "functions", "fields", "main_stack", "include"); err != nil {
		return err
	}
	if err := c.include(top.get("include")); err != nil {
		return err
	}
	roots, err := entries(top.get("roots"), "budget", "extra", "priority")
	if err != nil {
		return err
	}
	functions, err := entries(top.get("functions"), "calls", "recursion", "frame", "never_called", "never_calls", "through", "unwinds", createsTask)
	if err != nil {
		return err
	}
	fields, err := entries(top.get("fields"), "calls")
	if err != nil {
		return err
	}
	if mainStack := top.get("main_stack"); mainStack != nil {
		if err := checkEntry(mainStack, "main_stack", "budget"); err != nil {
			return err
		}
		c.mainBudget = cmp.Or(c.mainBudget, mainStack.get("budget"))
	}
	for _, earlier := range c.files {
		if err := checkAgreement(earlier.top, top); err != nil {
			return err
		}
	}
	c.files = append(c.files, file{path, text, top})
	c.roots, c.functions = append(c.roots, roots...), append(c.functions, functions...)
	c.fields = append(c.fields, fields...)
	return nil
}

// checkAgreement refuses to choose between two files that give one key different values.
func checkAgreement(earlier, later *value) error {
	if earlier == nil || (later.key == "include" && !later.isTable()) {
		return nil
	}
	if !reflect.DeepEqual(earlier.data, later.data) {
		return later.errorf("%s gives another %s", earlier.placeFrom(later), later.key)
	}
	for _, v := range later.members {
		if err := checkAgreement(earlier.get(v.key), v); err != nil {
			return err
		}
	}
	return nil
}

// entries checks the tables under [roots], [functions] or [fields].
func entries(section *value, keys ...string) ([]*value, error) {
	if section == nil {
		return nil, nil
	}
	if !section.isTable() {
		return nil, section.errorf("%[1]s must be tables, as in [%[1]s.NAME]", section.key)
	}
	for _, entry := range section.members {
		if !entry.isTable() && section.key == "fields" {
			return nil, entry.errorf(`%s must be in a table that names a member, as in [fields."TYPE.MEMBER"]`, entry.key)
		}
		if !entry.isTable() {
			return nil, entry.errorf("%s must be in a table that names a function, as in [%s.NAME]", entry.key, section.key)
		}
		if err := checkEntry(entry, section.key+"."+entry.key, keys...); err != nil {
			return nil, err
		}
	}
	return section.members, nil
}

func checkEntry(entry *value, title string, keys ...string) error {
	if !entry.isTable() {
		return entry.errorf("%[1]s must be a table, as in [%[1]s]", title)
	}
	for _, v := range entry.members {
		if v.isTable() && !slices.Contains(keys, v.key) {
			return v.errorf("unknown table %q in [%s] (a name with a dot needs quotes: \"%s.%s\")", v.key, title, entry.key, v.key)
		}
	}
	if err := checkKeys(entry, "in ["+title+"]", keys...); err != nil {
		return err
	}
	for _, v := range entry.members {
		if v.key == createsTask {
			if _, err := creatorOf(v); err != nil {
				return err
			}
			continue
		}
		wanted, ok := v.fits()
		if list, _ := v.data.([]any); v.data == Placeholder || slices.Contains(list, any(Placeholder)) {
			return v.errorf("%s in [%s] is still to be filled in: replace %q with %s", v.key, title, Placeholder, wanted)
		}
		if !ok {
			return v.errorf("%s in [%s] must be %s", v.key, title, wanted)
		}
	}
	if through := entry.get("through"); through != nil && entry.get("never_calls") == nil {
		return through.errorf("through in [%s] goes with never_calls", title)
	}
	return nil
}

func checkKeys(table *value, where string, keys ...string) error {
	for _, v := range table.members {
		if slices.Contains(keys, v.key) {
			continue
		}
		suggester := symname.NewSuggester(v.key)
		suggester.Offer(keys...)
		if question := suggester.Question(1); question != "" {
			return v.errorf("unknown key %q %s%s", v.key, where, question)
		}
		return v.errorf("unknown key %q %s, which takes %s", v.key, where, strings.Join(keys, ", "))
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
	case "never_called", "unwinds":
		_, ok = v.data.(bool)
		return "true or false", ok
	case "calls", "never_calls", "through":
		return `a list of names, such as ["cmd_*"]`, v.isListOfText()
	case "include":
		return `a list of files, such as ["lwip.toml"]`, v.isListOfText()
	}
	return "a number of bytes", isSize
}

func (v *value) isListOfText() bool {
	list, isList := v.data.([]any)
	return isList && !slices.ContainsFunc(list, func(item any) bool {
		_, isText := item.(string)
		return !isText
	})
}

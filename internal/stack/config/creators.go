package config

import (
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/rtos"
)

const createsTask = "creates_task"

// Creators returns the functions that have creates_task. They are needed before there is a graph.
func (c *Config) Creators() (creators []rtos.Creator) {
	for _, entry := range c.functions {
		if table := entry.get(createsTask); table != nil {
			creator, _ := creatorOf(table) // which was checked when it was read
			creator.Function = entry.name()
			creators = append(creators, creator)
		}
	}
	return creators
}

func creatorOf(table *value) (c rtos.Creator, err error) {
	if !table.isTable() {
		return c, table.errorf("%s must be a table, such as { entry = 1, bytes = 3, context = 68 }", createsTask)
	}
	if err := checkKeys(table, "in "+createsTask, "entry", "argument", "bytes", "words", "name", "context"); err != nil {
		return c, err
	}
	c.InWords = table.get("words") != nil
	switch {
	case table.get("entry") == nil:
		return c, table.errorf("%s needs entry: the argument that is the task's function, counted from 1", createsTask)
	case c.InWords && table.get("bytes") != nil:
		return c, table.errorf("%s takes bytes or words, not both", createsTask)
	}
	arguments := map[string]*rtos.Argument{"entry": &c.Entry, "argument": &c.Argument, "bytes": &c.Size, "words": &c.Size, "name": &c.Name}
	for _, v := range table.members {
		if v.key == "context" {
			wanted, ok := v.fits()
			if !ok {
				return c, v.errorf("context in %s must be %s", createsTask, wanted)
			}
			c.Context = new(v.data.(int64))
			continue
		}
		*arguments[v.key], err = argumentOf(v)
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func argumentOf(v *value) (rtos.Argument, error) {
	const mostArguments = 32
	number, _ := v.data.(int64)
	var member string
	if text, isText := v.data.(string); isText {
		digits, rest, hasMember := strings.Cut(text, ".")
		member = rest
		if !hasMember || member != "" {
			number, _ = strconv.ParseInt(digits, 10, 64)
		}
	}
	if number < 1 || number > mostArguments {
		return rtos.Argument{}, v.errorf(`%s in %s must be an argument, counted from 1, or a member of what that points to, as in "2.stack_size"`,
			v.key, createsTask)
	}
	return rtos.Argument{Number: int(number), Member: member}, nil
}

package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// value is a TOML value with the line of its key, which the library's decoder does not keep.
type value struct {
	key     string
	line    int
	data    any
	members []*value // of a table, in the order of the file
	byKey   map[string]*value
}

func (v *value) isTable() bool {
	_, isTable := v.data.(map[string]any)
	return isTable
}

// get returns nil if the table is nil or has no such key.
func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	return v.byKey[key]
}

// parseTOML has the decoder check the text and convert the values, and then walks the syntax for the lines.
func (c *Config) parseTOML(text string) (*value, error) {
	source := []byte(trimLines(text))
	data := map[string]any{}
	if err := toml.Unmarshal(source, &data); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := located.Position()
			return nil, fmt.Errorf("%s:%d: %s", c.path, line, cause)
		}
		return nil, fmt.Errorf("%s: %s", c.path, cause)
	}
	var w walker
	for i, b := range source {
		if b == '\n' {
			w.lineEnds = append(w.lineEnds, uint32(i))
		}
	}
	top := &value{line: 1, data: data}
	var parser unstable.Parser
	parser.Reset(source)
	for table := top; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			w.keyValue(table, expression)
		} else {
			table = w.descend(top, expression)
		}
	}
	return top, parser.Error()
}

// trimLines deals with the spaces that TOML does not know, such as those pasted from a web page.
func trimLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\u00a0", " "), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return strings.Join(lines, "\n")
}

type walker struct{ lineEnds []uint32 }

func (w walker) keyValue(table *value, pair *unstable.Node) {
	v := w.descend(table, pair)
	if pair.Value().Kind == unstable.InlineTable {
		for pairs := pair.Value().Children(); pairs.Next(); {
			w.keyValue(v, pairs.Node())
		}
	}
}

// descend follows a dotted key, and adds the values that it meets for the first time.
func (w walker) descend(v *value, keyed *unstable.Node) *value {
	for keys := keyed.Key(); keys.Next(); {
		key := string(keys.Node().Data)
		if v.get(key) == nil {
			table, _ := v.data.(map[string]any)
			before, _ := slices.BinarySearch(w.lineEnds, keys.Node().Raw.Offset)
			member := &value{key: key, line: before + 1, data: table[key]}
			if v.byKey == nil {
				v.byKey = map[string]*value{}
			}
			v.byKey[key], v.members = member, append(v.members, member)
		}
		v = v.get(key)
	}
	return v
}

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
	key       string
	path      string
	line      int
	heading   int      // the line of a table's [heading], if it has one
	data      any      // a string, int64, bool or []any of those; or else a table, or an unwanted
	isDefined bool     // and not only on the way to another key
	members   []*value // of a table, in the order of the file
	byKey     map[string]*value
}

type (
	table    struct{}
	unwanted struct{} // a value of a type that no key takes
)

func (v *value) isTable() bool { return v.data == table{} }

func (v *value) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", v.path, v.line, fmt.Errorf(format, args...))
}

// placeFrom says where the value is, in a message about another.
func (v *value) placeFrom(other *value) string {
	if v.path == other.path {
		return fmt.Sprintf("line %d", v.line)
	}
	return fmt.Sprintf("%s:%d", v.path, v.line)
}

// get returns nil if the table is nil or has no such key.
func (v *value) get(key string) *value {
	if v == nil {
		return nil
	}
	return v.byKey[key]
}

// parseTOML walks the syntax itself, since the library's decoder takes quadratic time in the number of tables.
func parseTOML(path, text string) (*value, error) {
	source := []byte(trimLines(text))
	w := walker{path: path}
	for i, b := range source {
		if b == '\n' {
			w.lineEnds = append(w.lineEnds, uint32(i))
		}
	}
	top := &value{path: path, line: 1, data: table{}}
	var parser unstable.Parser
	parser.Reset(source)
	for current := top; parser.NextExpression(); {
		var err error
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			err = w.keyValue(current, expression)
		case unstable.Table:
			current, err = w.define(top, expression, table{})
		default: // an array of tables
			current, err = w.define(top, expression, unwanted{})
		}
		if err != nil {
			return nil, err
		}
	}
	if syntax, isLocated := errors.AsType[*unstable.ParserError](parser.Error()); isLocated {
		offset := len(source)
		if len(syntax.Highlight) > 0 {
			offset = int(parser.Range(syntax.Highlight).Offset)
		}
		return nil, fmt.Errorf("%s:%d: %s", path, w.lineAt(uint32(offset)), syntax.Message)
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

type walker struct {
	path     string
	lineEnds []uint32
}

func (w walker) lineAt(offset uint32) int {
	before, _ := slices.BinarySearch(w.lineEnds, offset)
	return before + 1
}

func (w walker) keyValue(parent *value, pair *unstable.Node) error {
	v, err := w.define(parent, pair, convert(pair.Value()))
	if err != nil || !v.isTable() {
		return err
	}
	for pairs := pair.Value().Children(); pairs.Next() && err == nil; {
		err = w.keyValue(v, pairs.Node())
	}
	return err
}

func convert(node *unstable.Node) any {
	switch node.Kind {
	case unstable.InlineTable:
		return table{}
	case unstable.String:
		return string(node.Data)
	case unstable.Bool:
		return string(node.Data) == "true"
	case unstable.Integer:
		var decoded struct{ N int64 }
		if toml.Unmarshal(append([]byte("N="), node.Data...), &decoded) == nil {
			return decoded.N
		}
	case unstable.Array:
		list := []any{}
		for items := node.Children(); items.Next(); {
			list = append(list, convert(items.Node()))
		}
		return list
	}
	return unwanted{}
}

// define follows a dotted key, adds the tables that it meets for the first time, and gives the last its data.
func (w walker) define(v *value, keyed *unstable.Node, data any) (*value, error) {
	line := 0
	for keys := keyed.Key(); keys.Next(); {
		key := string(keys.Node().Data)
		line = w.lineAt(keys.Node().Raw.Offset)
		if v.get(key) == nil {
			if v.byKey == nil {
				v.byKey = map[string]*value{}
			}
			v.byKey[key] = &value{key: key, path: w.path, line: line, data: table{}}
			v.members = append(v.members, v.byKey[key])
		}
		if !v.isTable() && v.data != (unwanted{}) { // the latter is refused later, in words that suit its key
			return nil, w.definedTwice(v, line)
		}
		v = v.get(key)
	}
	if v.isDefined || (v.members != nil && keyed.Kind != unstable.Table) {
		return nil, w.definedTwice(v, line)
	}
	v.data, v.isDefined = data, true
	if keyed.Kind == unstable.Table {
		v.heading = line
	}
	return v, nil
}

func (w walker) definedTwice(v *value, line int) error {
	return fmt.Errorf("%s:%d: %s is defined on line %d already", w.path, line, v.key, v.line)
}

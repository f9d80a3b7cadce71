package textfile

import (
	"os"
	"strings"

	"github.com/innards-dev/innards/internal/mapfile"
)

// A few lists that each name the next many times would expand for ever, so the total has a limit too.
const (
	deepestList     = 16
	mostNestedLists = 10_000
)

// ExpandLists replaces each operand "@FILE" with the Paths that FILE lists, unless a file has that very name.
// It also returns the lists that it read.
func ExpandLists(operands []string) (paths, lists []string, err error) {
	e := expansion{read: Paths, isList: func(path string) bool {
		_, err := os.Stat("@" + path)
		return err != nil
	}}
	err = e.add(operands, 0)
	return e.args, e.lists, err
}

// ExpandResponseFiles replaces each argument "@FILE" with the Words of FILE. As in GNU's tools, one that names no
// regular file stays as it is. It also returns the files that it read.
func ExpandResponseFiles(args []string) (words, files []string, err error) {
	e := expansion{read: readWords, isList: func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular()
	}}
	err = e.add(args, 0)
	return e.args, e.lists, err
}

func readWords(path string) ([]string, error) {
	text, err := Read(path)
	return Words(text), err
}

type expansion struct {
	isList      func(path string) bool
	read        func(path string) ([]string, error)
	args, lists []string
	nested      int
}

func (e *expansion) add(args []string, depth int) error {
	for _, arg := range args {
		path, hasMark := strings.CutPrefix(arg, "@")
		if !hasMark || !e.isList(path) {
			e.args = append(e.args, arg)
			continue
		}
		e.nested += min(depth, 1)
		if depth == deepestList {
			return mapfile.Errorf(path, "this list includes itself, or lists are nested more than %d deep", deepestList)
		}
		if e.nested > mostNestedLists {
			return mapfile.Errorf(path, "lists name more than %d other lists", mostNestedLists)
		}
		inner, err := e.read(path)
		if err != nil {
			return err
		}
		e.lists = append(e.lists, path)
		if err := e.add(inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

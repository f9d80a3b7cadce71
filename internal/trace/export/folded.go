package export

import (
	"bufio"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/view"
)

// writeFolded writes "main;parse;token 120" for each path: its self time in nanoseconds.
func writeFolded(w io.Writer, v *view.View, log status.Log) error {
	t, err := buildTree(v, log)
	if err != nil {
		return err
	}
	labels := make([]string, len(v.Functions))
	for i := range labels {
		labels[i] = strings.ReplaceAll(v.Functions[i].Label, ";", ":") // the format has no escapes
	}
	out := bufio.NewWriterSize(w, outputBuffer)
	var path []int32
	var line []byte
	for i := 1; i < len(t); i++ {
		path, line = t.path(path[:0], i), line[:0]
		for _, function := range slices.Backward(path) {
			line = append(append(line, labels[function]...), ';')
		}
		line[len(line)-1] = ' '
		line = append(strconv.AppendUint(line, t[i].self, 10), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

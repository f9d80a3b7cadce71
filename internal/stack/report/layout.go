package report

import (
	"bufio"
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/innards-dev/innards/internal/status"
)

// A bufio.Writer keeps its first error for Flush, so these functions return none.

// line writes one line, in which nothing that a name holds can start another.
func line(w *bufio.Writer, format string, args ...any) {
	_, _ = w.WriteString(status.Printable(fmt.Sprintf(format, args...)))
	blank(w)
}

func blank(w *bufio.Writer) { _ = w.WriteByte('\n') }

// heading starts a part of the report.
func heading(w *bufio.Writer, format string, args ...any) {
	blank(w)
	line(w, format, args...)
}

// columns writes rows of cells. Each letter of align is 'l' or 'r' for one column. An empty column takes no room.
func columns(w *bufio.Writer, indent, align string, rows [][]string) {
	// One long C++ name must not push every row to the right.
	const widest = 48
	widths := make([]int, len(align))
	for _, row := range rows {
		for i := range row {
			row[i] = status.Printable(row[i])
			widths[i] = max(widths[i], min(utf8.RuneCountInString(row[i]), widest))
		}
	}
	var text []byte
	for _, row := range rows {
		text = append(text[:0], indent...)
		for i, cell := range row {
			padding := strings.Repeat(" ", max(widths[i]-utf8.RuneCountInString(cell), 0))
			if align[i] == 'r' {
				cell, padding = padding, cell
			}
			if widths[i] > 0 {
				text = append(append(append(text, cell...), padding...), "  "...)
			}
		}
		_, _ = w.Write(bytes.TrimRight(text, " "))
		blank(w)
	}
}

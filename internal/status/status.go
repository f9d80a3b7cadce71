// Package status carries warnings and progress from the libraries, which never
// print, to whoever runs them.
package status

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Log receives messages from any goroutine. The zero Log drops them.
type Log struct {
	OnMessage  func(line string)
	OnProgress func(task string, done, total int)
}

// Warnf reports that a result lacks something that the user may expect.
func (l Log) Warnf(file, format string, args ...any) {
	l.Notef("warning: "+file, format, args...)
}

// Notef reports a choice that was made for the user.
func (l Log) Notef(file, format string, args ...any) {
	l.Say(file + ": " + fmt.Sprintf(format, args...))
}

// Warn reports an error that work goes on in spite of.
func (l Log) Warn(err error) { l.Say("warning: " + err.Error()) }

// Say passes on a finished line.
func (l Log) Say(line string) {
	if l.OnMessage != nil {
		l.OnMessage(line)
	}
}

// Progress reports how far a task has come.
func (l Log) Progress(task string, done, total int) {
	if l.OnProgress != nil {
		l.OnProgress(task, done, total)
	}
}

// Count returns "1 type" or "2 types".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Examples lists the first few names, and how many more there are.
func Examples(names []string) string {
	const shown = 3
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Printable escapes what could break a line or drive a terminal. Names from a
// binary go through it before they are shown.
func Printable(s string) string {
	unsafe := func(r rune) bool {
		return unicode.IsControl(r) || r == utf8.RuneError ||
			(r >= utf8.RuneSelf && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control))
	}
	if isPlainASCII(s) || !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unsafe(r) {
			for _, c := range []byte(s[:size]) {
				fmt.Fprintf(&b, `\x%02x`, c)
			}
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

func isPlainASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

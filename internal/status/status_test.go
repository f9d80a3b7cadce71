package status

import (
	"errors"
	"slices"
	"testing"
)

func TestLog(t *testing.T) {
	t.Parallel()
	var got []string
	for _, log := range []Log{{}, {OnMessage: func(line string) { got = append(got, line) }}} {
		log.Warnf("100%.o", "lost %s", Count(1, "type"))
		log.Notef("a.o", "%s: %s", Count(5, "name"), Examples([]string{"a", "b", "c", "d", "e"}))
		log.Warn(errors.New("b.o: odd"))
		log.Progress("reading", 1, 2)
	}
	want := []string{"warning: 100%.o: lost 1 type", "a.o: 5 names: a, b, c and 2 more", "warning: b.o: odd"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPrintable(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"größe":      "größe",
		"a\n\x1b[2J": `a\x0a\x1b[2J`,
		"\xff\u009b": `\xff\xc2\x9b`,
		"a\u2028b":   `a\xe2\x80\xa8b`,
		"a\u202eb":   `a\xe2\x80\xaeb`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

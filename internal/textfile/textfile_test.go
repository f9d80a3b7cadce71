package textfile

import (
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

func TestPathsAsPeopleSaveThem(t *testing.T) {
	d := testkit.NewDir(t)
	t.Chdir(d.Root)
	d.Write("b c.o", "")
	for name, text := range map[string]string{
		"plain":           "a.o\nb c.o\n",
		"no last newline": "a.o\nb c.o",
		"windows":         "\ufeffa.o\r\nb c.o\r\n",
		"old mac":         "a.o\rb c.o\r",
		"stray spaces":    "\n  a.o\t\n\n\u00a0b c.o \n# a comment\n",
		"one line":        `a.o "b c.o"`,
		"utf-16":          "\xff\xfe" + strings.Join(strings.Split("a.o\r\nb c.o", ""), "\x00") + "\x00",
	} {
		if got, err := Paths(d.Write("list", text)); err != nil || !slices.Equal(got, []string{"a.o", "b c.o"}) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestWords(t *testing.T) {
	if got := Words(`a\ b 'c "d' "" e"f g"h`); !slices.Equal(got, []string{"a b", `c "d`, "", "ef gh"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzWords(f *testing.F) {
	f.Add(`a\ b 'c "d' "" \`)
	f.Fuzz(func(t *testing.T, text string) {
		var quoted string
		for _, word := range Words(text) {
			quoted += Quote(word)
		}
		if want := Words(text); !slices.Equal(Words(quoted), want) {
			t.Errorf("%q does not read back as %q", quoted, want)
		}
	})
}

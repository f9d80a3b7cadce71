// Package textfile reads the text that people type or other programs write, in
// files or streams: whatever its line ends, byte order mark and stray spaces.
package textfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"github.com/innards-dev/innards/internal/mapfile"
)

// Read returns a file's text as UTF-8, with "\n" for every line end. It may be a pipe.
func Read(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeDevice != 0 && path != os.DevNull && path != "/dev/stdin" {
		return "", mapfile.Named(path, errors.New("not a regular file"))
	}
	text, err := readAll(path)
	if err != nil {
		return "", mapfile.Named(path, err)
	}
	if strings.Contains(text, "\x00") {
		return "", mapfile.Named(path, errors.New("not a text file"))
	}
	text = strings.ReplaceAll(text, "\ufeff", "") // files that were joined may each have brought a mark
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n"), nil
}

func readAll(path string) (string, error) {
	var text strings.Builder
	if mapfile.IsStream(path) {
		input, err := mapfile.Open(path)
		if err != nil {
			return "", errors.Unwrap(err) // the caller names the file
		}
		_, err = io.Copy(&text, NewReader(bytes.NewReader(input.Data)))
		return text.String(), err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() <= math.MaxInt32 {
		text.Grow(int(info.Size()))
	}
	_, err = io.Copy(&text, NewReader(file))
	return text.String(), err
}

// Lines returns the lines that are not blank, trimmed.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Words splits text as GNU tools split a response file: at white space, except
// inside either kind of quotes or after a backslash.
func Words(text string) (words []string) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word, inWord = append(word, text[i]), true
		case c == quote && quote != 0:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote != 0 || !isSpace(c):
			word, inWord = append(word, c), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words
}

func isSpace(c byte) bool { return c <= ' ' && unicode.IsSpace(rune(c)) }

// Quote returns a line that Words reads as the one word s.
func Quote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + "\"\n"
}

// Paths reads a list of files. A line that is a file's name is taken whole, so
// it may have spaces in it. Any other is a comment after "#", or several Words.
func Paths(path string) ([]string, error) {
	text, err := Read(path)
	var paths []string
	for _, line := range Lines(text) {
		if _, err := os.Stat(line); err == nil {
			paths = append(paths, line)
		} else if !strings.HasPrefix(line, "#") {
			paths = append(paths, Words(line)...)
		}
	}
	return paths, err
}

// Package insntest holds decoders against objdump, for their tests.
package insntest

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// Line is one instruction as objdump prints it.
type Line struct {
	Address   uint64
	Code      []byte
	Text      string // words separated by single spaces, with any comment
	Symbol    string // the last label above
	Follows   bool   // the Line before ends where this one starts, under the same label
	Relocated bool   // the linker has yet to fill in some of Code
}

// Mnemonic returns the first word of the text.
func (l Line) Mnemonic() string {
	mnemonic, _, _ := strings.Cut(l.Text, " ")
	return mnemonic
}

// Operands returns the text after the first word.
func (l Line) Operands() string {
	_, operands, _ := strings.Cut(l.Text, " ")
	return operands
}

// Target returns the address that is printed before a <symbol>, or else at the end.
func (l Line) Target() (uint64, bool) {
	text, _, _ := strings.Cut(l.Text, " <")
	word := text[strings.LastIndexAny(text, " ,")+1:]
	address, err := strconv.ParseUint(strings.TrimPrefix(word, "0x"), 16, 64)
	return address, err == nil
}

// Words returns a test for whether a mnemonic matches any of some patterns.
func Words(patterns string) func(string) bool {
	pattern := regexp.MustCompile("^(" + strings.Join(strings.Fields(patterns), "|") + ")$")
	var known sync.Map
	return func(word string) bool {
		matches, ok := known.Load(word)
		if !ok {
			matches = pattern.MatchString(word)
			known.Store(word, matches)
		}
		return matches.(bool)
	}
}

// Disassemble lists the code of an ELF file or archive, without its data.
// The command is a GNU or LLVM objdump with any flags; -d, -r and -z are added.
func Disassemble(t testing.TB, command, path string) []Line {
	t.Helper()
	dir := testkit.NewDir(t)
	dir.Env = []string{"DEBUGINFOD_URLS="}
	words := strings.Fields(command)
	return parseListing(dir.Run(words[0], append(words[1:], "-d", "-r", "-z", path)...))
}

// Distinct drops the lines whose bytes have come before. It suits decoders that have no Mode.
func Distinct(lines []Line) []Line {
	seen := map[string]bool{}
	return slices.DeleteFunc(lines, func(line Line) bool {
		repeated := seen[string(line.Code)]
		seen[string(line.Code)] = true
		return repeated
	})
}

func parseListing(listing string) (lines []Line) {
	symbol, follows := "", false
	for text := range strings.Lines(listing) {
		if label, ok := strings.CutSuffix(text, ">:\n"); ok {
			_, symbol, _ = strings.Cut(label, "<")
			follows = false
			continue
		}
		place, rest, _ := strings.Cut(text, ":")
		address, err := strconv.ParseUint(strings.TrimSpace(place), 16, 64)
		if err != nil {
			continue
		}
		raw, rest, _ := strings.Cut(strings.TrimSpace(rest), "\t")
		if strings.HasPrefix(raw, "R_") {
			if follows {
				lines[len(lines)-1].Relocated = true
			}
			continue
		}
		code, rest := parseCode(raw), strings.Join(strings.Fields(rest), " ")
		if code == nil || isData(rest) {
			follows = false
			continue
		}
		lines = append(lines, Line{Address: address, Code: code, Text: rest, Symbol: symbol, Follows: follows})
		follows = true
	}
	return lines
}

// parseCode reads bytes, halfwords or words, each of which is printed as a little-endian number.
func parseCode(raw string) (code []byte) {
	for word := range strings.FieldsSeq(raw) {
		unit, err := hex.DecodeString(word)
		if err != nil {
			return nil
		}
		slices.Reverse(unit)
		code = append(code, unit...)
	}
	return code
}

// isData recognises directives such as .word, and the encodings that objdump does not know.
func isData(text string) bool {
	return text == "" || text[0] == '.' ||
		strings.Contains(text, "(bad)") || strings.Contains(text, "<unknown>") || strings.Contains(text, "<UNDEFINED>")
}

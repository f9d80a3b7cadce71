package test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

// steadyText replaces what differs from run to run. JSON stays valid.
func steadyText(text string) string {
	for _, mask := range []struct{ pattern, with string }{
		{`0x[0-9a-f]{4,}`, "0xADDRESS"},
		{` *[+-]?\b\d+(\.\d+)? +(ns|us|ms|s)\b`, " TIME"},
		{`, (preempted|unsplit) TIME`, ""},
		{` \[(cpu|preempted|unsplit) TIME\]`, ""}, // a call that was never blocked
		{`\b([Pp]rocess|[Tt]hread) \d+`, "$1 ID"},
		{`("(pid|tid|\w+_ns)": ?)\d+`, "${1}0"},
		{`\b[0-9a-f]{40}\b`, "BUILD-ID"},
		{`[\d.]+( bytes, with| of DWARF| of CTF| of GSYM|% of the DWARF)`, "N$1"}, // embed's sizes include the folder's name
		{`(?m) +$`, ""},
	} {
		text = regexp.MustCompile(mask.pattern).ReplaceAllString(text, mask.with)
	}
	return strings.TrimRight(text, "\n")
}

// showsOutput reports whether the lines on a page are what a command printed.
// A line of "..." stands for any lines. JSON may be wrapped, and may leave out fields and elements.
func showsOutput(lines []string, output string) bool {
	shown, printed := steadyText(strings.Join(lines, "\n")), steadyText(output)
	if values := jsonValues(shown); values != nil && strings.HasPrefix(shown, "{") {
		return isPartOfJSON(values, jsonValues(printed))
	}
	pattern := ""
	for line := range strings.SplitSeq(shown, "\n") {
		if strings.TrimSpace(line) == "..." {
			pattern += `(.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line) + `\n`
		}
	}
	return regexp.MustCompile(`^` + pattern + `$`).MatchString(printed + "\n")
}

func jsonValues(text string) []any {
	var values []any
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var value any
		if decoder.Decode(&value) != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}

func isPartOfJSON(part, whole any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, ok := whole.(map[string]any)
		for name, value := range part {
			field, has := fields[name]
			ok = ok && has && isPartOfJSON(value, field)
		}
		return ok
	case []any:
		elements, ok := whole.([]any)
		if len(part) == 0 {
			return ok && len(elements) == 0
		}
		for _, element := range elements {
			if len(part) > 0 && isPartOfJSON(part[0], element) {
				part = part[1:]
			}
		}
		return len(part) == 0
	}
	return part == whole
}

func TestManualOutputIsComparedStrictly(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"", "", true},
		{"", "a warning\n", false},
		{"main 16", "main 16\nmore\n", false},
		{"main 16", "main 24\n", false},
		{"a\n...\nd", "a\nb\nc\nd\n", true},
		{"a\n...\nd", "a\nb\nc\n", false},
		{"  1.500 us    f at 0x55d0c8a2b0", "    900 ns    f at 0x5581f9a0c0\n", true},
		{"  1.500 us    f", "  1.500 us  f\n", false},
		{"at 0x0", "at 0x10\n", false},
		{`{"a":[{"b":2}],` + "\n" + `"tid":1}`, `{"a":[{"b":1},{"b":2,"c":3}],"tid":77}`, true},
		{`{"a":[{"b":2}]}`, `{"a":[{"b":1}]}`, false},
		{`{"a":[]}`, `{"a":[1]}`, false},
		{`{"a":null}`, `{}`, false},
	} {
		if got := showsOutput(strings.Split(c.shown, "\n"), c.printed); got != c.want {
			t.Errorf("%q shown for %q: got %t", c.shown, c.printed, got)
		}
	}
}

package catch

import (
	"strings"
	"testing"
)

func TestParseFrame(t *testing.T) {
	for line, want := range map[string]frame{
		"#0 0x0":               {number: "#0", address: "0x0"},
		"#2 0x7f00 [signal]":   {number: "#2", address: "0x7f00", marks: " [signal]"},
		"#1 0x51f (/a/b+0x1f)": {number: "#1", address: "0x51f", path: "/a/b", offset: 0x1f},
		"#1 0x51f (/c++ (2)+0x1f) (BuildId: 9f2c) [scanned] [3 times]": {
			number: "#1", address: "0x51f", path: "/c++ (2)", offset: 0x1f, buildID: "9f2c", marks: " [scanned] [3 times]",
		},
		"#1 0x51f (/a/b+0xzz)":        {},
		"stopped: bad return address": {},
	} {
		if got, ok := parseFrame(line); ok != (want != frame{}) || (ok && got != want) {
			t.Errorf("%q gives %+v, %v", line, got, ok)
		}
	}
}

func FuzzParseFrame(f *testing.F) {
	f.Add("#1 0x51f (/a/b+0x1f) (BuildId: 9f2c) [scanned]")
	f.Fuzz(func(t *testing.T, line string) {
		if got, ok := parseFrame(line); ok && (!strings.Contains(line, got.path) || !strings.HasSuffix(line, got.marks)) {
			t.Errorf("%q gives %+v", line, got)
		}
	})
}

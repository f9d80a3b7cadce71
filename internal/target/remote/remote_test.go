package remote

import (
	"bufio"
	"slices"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for body, want := range map[string]string{"0* }]": "0000}", "a}\x0ab": "a*b", "*!": "", "0*": "", "0}": "", "0*\x01": ""} {
		if got, err := decode([]byte(body)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("decode(%q) = %q, %v; want %q", body, got, err, want)
		}
	}
}

const description = `<reg name="pc" bitsize="32" regnum="15"/><reg name="control" bitsize="3"/>
<xi:include href="more.xml"/><!-- <reg name="gone" bitsize="8"/> -->`

func TestDescription(t *testing.T) {
	documents := map[string]string{"target.xml": description, "more.xml": "<reg regnum = '0'\nname='r0' bitsize='32'/>"}
	got := parseDescription(func(name string) string { return documents[name] })
	if want := []register{{"r0", 0, 4}, {"pc", 15, 4}, {"control", 16, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzPacket(f *testing.F) {
	f.Add("+" + frame("0* }]"))
	f.Fuzz(func(t *testing.T, stream string) {
		if body, _ := readPacket(bufio.NewReader(strings.NewReader(stream))); len(body) > 2*longestReply {
			t.Errorf("a body of %d bytes", len(body))
		}
	})
}

func FuzzDescription(f *testing.F) {
	f.Add(description)
	f.Fuzz(func(t *testing.T, document string) {
		for _, r := range parseDescription(func(string) string { return document }) {
			if r.size < 0 || r.number < 0 {
				t.Errorf("got %v", r)
			}
		}
	})
}

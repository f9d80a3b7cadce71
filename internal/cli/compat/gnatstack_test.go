package compat

import (
	"reflect"
	"strings"
	"testing"
)

func parseSwitches(t *testing.T, words ...string) *gnatstackSwitches {
	t.Helper()
	s := new(gnatstackSwitches)
	if err := s.parse(words); err != nil {
		t.Fatalf("%q: %v", words, err)
	}
	return s
}

func TestGNATstackValuesAttachedOrSeparate(t *testing.T) {
	for _, pair := range [][2]string{
		{"-e", "a,b"}, {"-r", "a.*"}, {"-c", "8"}, {"-d", "0"}, {"-u", "8"}, {"-l", "3"}, {"-W", "ce"}, {"-t", "d"}, {"-f", "out"},
		{"-aO", "obj"}, {"-P", "p"}, {"-X", "a=b=c"}, {"-o", "=a"}, {"-files", "=list"}, {"-s", "=.graph"}, {"--target", "=t"}, {"--RTS", "=r"},
	} {
		attached, separate := parseSwitches(t, pair[0]+pair[1]), parseSwitches(t, pair[0], strings.TrimPrefix(pair[1], "="))
		if !reflect.DeepEqual(attached, separate) || reflect.DeepEqual(attached, parseSwitches(t)) {
			t.Errorf("%q gives %+v and %+v", pair, attached, separate)
		}
	}
}

func FuzzGNATstackSwitches(f *testing.F) {
	f.Add("-e a,b(c,d) -Wa -o=a -d8 -Xa=b -aO obj -r( a.ci")
	f.Fuzz(func(t *testing.T, line string) {
		s := new(gnatstackSwitches)
		if err := s.parse(strings.Split(line, " ")); err == nil && (s.LargestFrames < 0 || s.CycleWeight < 0) {
			t.Errorf("a negative number was taken: %+v", s)
		}
	})
}

package archive

import (
	"fmt"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const longName = "a name that is longer than sixteen bytes.o"

func build(t testing.TB, tool string, flags ...string) []byte {
	d := testkit.NewDir(t)
	d.Write("odd.o", "abc")
	d.Write(longName, "defg")
	d.Run(tool, append(flags, "lib.a", "odd.o", longName)...)
	return d.Read("lib.a")
}

func TestMembers(t *testing.T) {
	const whole = "[odd.o abc false] [" + longName + " defg false]"
	for command, want := range map[string]string{
		"ar rcs":                   whole,
		"ar rcsT":                  "[odd.o  true] [" + longName + "  true]",
		"llvm-ar --format=bsd rcs": whole,
	} {
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			members, err := Members(build(t, words[0], words[1:]...))
			var got []string
			for _, m := range members {
				got = append(got, fmt.Sprint([]any{m.Name, string(m.Data), m.Thin}))
			}
			if err != nil || strings.Join(got, " ") != want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestTruncatedMemberIsAnError(t *testing.T) {
	data := build(t, "ar", "rc")
	if _, err := Members(data[:len(data)-1]); err == nil {
		t.Error("no error")
	}
}

func FuzzMembers(f *testing.F) {
	f.Add(build(f, "ar", "rc"))
	f.Add(build(f, "ar", "rcT"))
	f.Fuzz(func(t *testing.T, data []byte) {
		members, _ := Members(data)
		_, _ = Rewrite(data, make([][]byte, len(members)), true)
		total := 0
		for _, m := range members {
			total += len(m.Data)
		}
		if total > len(data) {
			t.Errorf("%d bytes of members in %d", total, len(data))
		}
	})
}

// A linker's own tools must find each symbol in the member that it moved with.
func TestRewriteMovesTheIndex(t *testing.T) {
	for _, command := range []string{"ar rcs", "ar rcsT", "llvm-ar --format=bsd rcs", "env SYM64_THRESHOLD=1 " + testkit.Tool(t, "llvm-ar") + " rcs"} {
		d := testkit.NewDir(t)
		d.Write("first.s", ".globl one; one:")
		d.Write("second.s", ".globl two; two:")
		d.Do("as -o first.o first.s")
		d.Do("as -o second_with_a_long_name.o second.s")
		d.Do(command + " old.a first.o second_with_a_long_name.o")
		grown := append(d.Read("first.o"), "odd"...)
		data, err := Rewrite(d.Read("old.a"), [][]byte{grown, d.Read("second_with_a_long_name.o")}, false)
		if err != nil {
			t.Fatal(err)
		}
		d.Write("new.a", string(data))
		if got := d.Do("llvm-nm --print-armap new.a"); !strings.Contains(got, "one in first.o\ntwo in second_with_a_long_name.o\n") {
			t.Errorf("after %s:\n%s", command, got)
		}
		if got := d.Do("llvm-ar p new.a first.o"); got != string(grown) {
			t.Errorf("after %s, the first member has %d bytes, want %d", command, len(got), len(grown))
		}
	}
}

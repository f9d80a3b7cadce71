package codemap

import (
	"runtime"
	"testing"
	"weak"

	"github.com/innards-dev/innards/internal/testkit"
)

// A command that opens files again and again would otherwise grow, since the collector counts them as live.
func TestOneCollectionFreesAClosedMap(t *testing.T) {
	s := testkit.NewDir(t)
	s.Write("a.c", "int main(void) { return 0; }")
	s.Run("gcc", "-g", "-o", "a", "a.c")
	m, err := Open(s.Path("a"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	if frames, _ := m.AppendFrames(nil, m.Symbols().CodeNamed("main")[0].Address); len(frames) != 1 || frames[0].Line != 1 {
		t.Fatalf("main is at %+v", frames)
	}
	source := weak.Make(m.dwarf)
	m.Close()
	runtime.GC()
	if source.Value() != nil {
		t.Error("its debug information is still alive")
	}
}

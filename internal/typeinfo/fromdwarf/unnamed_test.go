package fromdwarf_test

import "testing"

func TestTypedefThatOnlyALinkageNameRecords(t *testing.T) {
	t.Parallel()
	const source = `struct Window { typedef struct { char at[24]; } Span; typedef union { short id; } Key; void bind(Span *, Key *); } window;
		namespace disk { typedef struct { char at[5]; } Span; struct Drive { void read(Span *); } drive; }`
	for _, cc := range []string{"g++", "g++ -gdwarf-3"} {
		g := detailed(t, cc, "window.cc", source).Types
		for name, size := range map[string]uint64{"Window::Span": 24, "Window::Key": 2, "disk::Span": 5} {
			if got := g.Type(named(t, g, name).Ref).Size; got != size {
				t.Errorf("%s: %s has %d bytes, want %d", cc, name, got, size)
			}
		}
	}
}

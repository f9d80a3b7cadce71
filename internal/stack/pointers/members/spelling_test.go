package members

import "testing"

func TestSpellingsOfOneClass(t *testing.T) {
	t.Parallel()
	x := &Index{spellings: map[string]string{}}
	for names, want := range map[[2]string]bool{
		{"R<long unsigned int, 3>", "R<unsigned long, 3U>"}: true,
		{"R<char const*>::N", "R<const char *>::N"}:         true,
		{"R<(Mode)1>", "R<Mode::Fast>"}:                     true,
		{"R<V<int> >", "R<V<int, A<int> > >"}:               true,
		{"R<int>", "R"}:                                     true,
		{"R<int>", "R<long int>"}:                           false,
		{"R<3>", "R<4U>"}:                                   false,
		{"R<int>::N", "R<int>::M"}:                          false,
		{"R<(Mode)1>", "S<(Mode)1>"}:                        false,
	} {
		if got := x.mayBeOneClass(names[0], names[1]); got != want {
			t.Errorf("%q: got %v", names, got)
		}
	}
}

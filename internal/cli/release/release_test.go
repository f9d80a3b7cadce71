package release

import "testing"

// The versions are those that `go version -m` shows for a build of such a checkout.
func TestArchivesAreNamedAsGoNamesCheckouts(t *testing.T) {
	const commit = "249a5a0c81d3e5f60718293a4b5c6d7e8f901234"
	for description, version := range map[string]string{
		"":                       "v0.0.0-20010909014640-249a5a0c81d3",
		"%(describe:tags=true)":  "v0.0.0-20010909014640-249a5a0c81d3", // git before 2.35
		"v1.2.9":                 "v1.2.9",
		"v1.2.9-rc.1":            "v1.2.9-rc.1",
		"v1.2.9-3-g249a5a0":      "v1.2.10-0.20010909014640-249a5a0c81d3",
		"v1.2.9-rc.1-3-g249a5a0": "v1.2.9-rc.1.0.20010909014640-249a5a0c81d3",
	} {
		want := Source{version, commit, "2001-09-09T01:46:40Z"}
		if got, ok := fromArchive(commit + " 1000000000 " + description + "\n"); !ok || got != want {
			t.Errorf("%q gives %v, want %v", description, got, want)
		}
	}
	if got, ok := fromArchive("$Format:%H %ct$\n"); ok {
		t.Errorf("a file that git did not fill in gives %v", got)
	}
}

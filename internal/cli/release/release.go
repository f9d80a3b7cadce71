// Package release says which source this program was built from. Go records that in a git
// checkout. An archive has no repository, so git fills in a file as it makes one.
package release

import (
	_ "embed"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

//go:embed archive.txt
var archiveStamp string

// Source names a state of the source. Version is as Go spells it: a tag or a pseudo-version,
// with "+dirty" after changes that are not committed. With no record of it, it is "unknown".
type Source struct {
	Version string `json:"version"`
	Commit  string `json:"commit,omitempty"`
	Time    string `json:"time,omitempty"` // of the commit, in RFC 3339
}

// Current returns the source of this program.
func Current() Source {
	// This comes first, because Go would describe any repository that the archive was unpacked in.
	if s, ok := fromArchive(archiveStamp); ok {
		return s
	}
	build, ok := debug.ReadBuildInfo()
	if !ok || !strings.HasPrefix(build.Main.Version, "v") {
		return Source{Version: "unknown"}
	}
	s := Source{Version: build.Main.Version}
	for _, setting := range build.Settings {
		switch setting.Key {
		case "vcs.revision":
			s.Commit = setting.Value
		case "vcs.time":
			s.Time = setting.Value
		}
	}
	return s
}

// fromArchive reads "COMMIT SECONDS DESCRIPTION". The last is a tag, TAG-DISTANCE-gHASH, or nothing.
func fromArchive(stamp string) (Source, bool) {
	var commit, description string
	var seconds int64
	if n, _ := fmt.Sscan(stamp, &commit, &seconds, &description); n < 2 || len(commit) < 12 {
		return Source{}, false
	}
	when := time.Unix(seconds, 0).UTC()
	s := Source{Version: description, Commit: commit, Time: when.Format(time.RFC3339)}
	suffix := when.Format("20060102150405-") + commit[:12]
	parts := strings.Split(description, "-")
	hash, isAbbreviated := strings.CutPrefix(parts[len(parts)-1], "g")
	switch {
	case !strings.HasPrefix(description, "v"):
		s.Version = "v0.0.0-" + suffix
	case len(parts) < 3 || !isAbbreviated || !strings.HasPrefix(commit, hash): // the tag itself
	case len(parts) == 3:
		s.Version = nextPatch(parts[0]) + "-0." + suffix
	default: // after a pre-release
		s.Version = strings.Join(parts[:len(parts)-2], "-") + ".0." + suffix
	}
	return s, true
}

func nextPatch(tag string) string {
	start := strings.LastIndexByte(tag, '.') + 1
	patch, _ := strconv.Atoi(tag[start:])
	return tag[:start] + strconv.Itoa(patch+1)
}

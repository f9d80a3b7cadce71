package logs

import "strings"

// namesakes tells a user's file from the other modules that have its base name.
type namesakes struct {
	atOwnPath map[*module]bool // the log has named it by the path where it is
	visited   map[string]rival // by the path in the log
}

// rival says what is at a path in the log, if that is neither the user's file nor a copy of it.
type rival uint8

const (
	noRival    rival = iota
	rivalFile        // which may be of the same build
	rivalBuild       // whose build ID differs
)

// isNamesake reports whether path is another module than the files that the user gave by its name. That another build
// is at the path does not prove it, since the log may be older, or from another machine. Then the user's choice stands.
func (ms *modules) isNamesake(path string, given []*module) bool {
	if len(given) != 1 || !strings.Contains(path, "/") {
		return false
	}
	n, m := &ms.namesakes, given[0]
	if n.visited == nil || len(n.visited) >= mostBuildIDs {
		n.atOwnPath, n.visited = map[*module]bool{}, map[string]rival{}
	}
	found, isKnown := n.visited[path]
	if !isKnown {
		found = ms.rivalAt(path, m)
		n.visited[strings.Clone(path)] = min(found, rivalFile)
	}
	if found == rivalBuild && !n.atOwnPath[m] {
		ms.options.Log.Warnf(m.path, "used for %s, although the file at that path is another build", path)
	}
	return found != noRival && n.atOwnPath[m]
}

func (ms *modules) rivalAt(path string, given *module) rival {
	local, err := locate(ms.sysroot, path)
	if err != nil {
		return noRival
	}
	if sameFile(local, given.path) {
		ms.namesakes.atOwnPath[given] = true
		return noRival
	}
	there, err := ms.open(path, func() (string, error) { return local, nil })
	switch {
	case err != nil:
		return noRival
	case there.buildID == "" || given.buildID == "":
		return rivalFile
	case given.hasID(there.buildID):
		ms.namesakes.atOwnPath[given] = true
		return noRival
	}
	return rivalBuild
}

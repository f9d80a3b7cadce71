package debugfile

import (
	"errors"
	"net/url"
	"strings"
)

// server is one entry of DEBUGINFOD_URLS.
type server struct {
	prefix *url.URL // nil if the entry is not a URL
	// wantsSignature says that the entry follows ima:enforcing. Signatures are not
	// checked here, so its files must be kept from the programs that do check them.
	wantsSignature bool
}

// errNotURL does not repeat the entry, which may hold a password.
var errNotURL = errors.New("DEBUGINFOD_URLS holds something that is not a URL")

// parseServers reads a list of URLs, among which tags set the policy for those that follow.
func parseServers(list string) (servers []server) {
	wantsSignature := false
	for entry := range strings.FieldsSeq(list) {
		if policy, isTag := strings.CutPrefix(entry, "ima:"); isTag && !strings.ContainsAny(policy, "/@0123456789") {
			wantsSignature = policy != "ignore"
			continue
		}
		if !strings.Contains(entry, "://") {
			entry = "http://" + entry
		}
		prefix, _ := url.Parse(entry)
		servers = append(servers, server{prefix, wantsSignature})
	}
	return servers
}

// address returns where the server has a file, and what messages call that place.
// A token may be in the user's name, the password, the path or the query, so none of those is shown.
func (s server) address(id string, kind artifact) (address *url.URL, shown string) {
	address = s.prefix.JoinPath("buildid", id, string(kind))
	if address.Scheme == "file" {
		return address, "file://" + address.Path
	}
	shown = address.Scheme + "://" + address.Host
	if strings.Contains(s.prefix.Path+s.prefix.RawQuery+s.prefix.Fragment, "@") {
		shown = address.Scheme + "://..." // a password with a bare /, ? or # in it passes for the host
	}
	if strings.Trim(s.prefix.Path, "/") != "" {
		shown += "/..."
	}
	return address, shown + "/buildid/" + id + "/" + string(kind)
}

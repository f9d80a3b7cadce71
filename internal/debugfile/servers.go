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
	if strings.Trim(s.prefix.Path, "/") != "" {
		shown += "/..."
	}
	return address, shown + "/buildid/" + id + "/" + string(kind)
}

// withoutSecrets guards against an error that quotes the server, as for a bad redirection.
func (s server) withoutSecrets(err error) error { return redacted{err, s} }

// redacted is an error whose message has the secrets of a server's URL blanked out.
type redacted struct {
	cause error
	from  server
}

func (r redacted) Unwrap() error { return r.cause }

func (r redacted) Error() string {
	text, prefix := r.cause.Error(), r.from.prefix
	if prefix.Scheme == "file" {
		return text
	}
	password, _ := prefix.User.Password()
	for _, secret := range []string{prefix.User.Username(), password, prefix.EscapedPath(), prefix.RawQuery} {
		const shortest = 8 // a shorter part may be in any text by chance
		secret = strings.Trim(secret, "/")
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "...")
		}
	}
	return text
}

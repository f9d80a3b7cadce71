package debugfile

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// debuginfod fetches debug files and programs by build ID. It takes its settings from the
// environment as elfutils does, and shares its cache.
type debuginfod struct {
	servers []server
	cache   cache
	stall   time.Duration // the longest wait for each step of progress; 0 for no limit
	maxTime time.Duration // for a whole download; 0 for no limit
	maxSize int64         // in bytes; 0 for no limit, and -1 for what the cache has room for
	invalid error         // a setting that cannot be obeyed
}

// artifact is a kind of file, as the protocol and the cache name it.
type artifact string

const (
	debugArtifact   artifact = "debuginfo"
	programArtifact artifact = "executable"
)

// FetchProgram asks the servers in DEBUGINFOD_URLS for the program or library with a build ID.
// It returns nil and no error if there are no servers, or if none has the file. The errors of
// accept, which may refuse a file of that ID, must begin with the file's name.
func FetchProgram(id []byte, accept func(*elffile.File) error) (*elffile.File, error) {
	f, err := newDebuginfod(os.Getenv).fetch(id, programArtifact, func(f *elffile.File) error {
		if err := checkBuildID(f, id); err != nil {
			return err
		}
		return accept(f)
	})
	if err != nil {
		return nil, fmt.Errorf("%w debuginfod: %w", ErrRefused, err)
	}
	return f, nil
}

// newDebuginfod returns nil unless the user has named a server.
func newDebuginfod(getenv func(string) string) *debuginfod {
	servers := parseServers(getenv("DEBUGINFOD_URLS"))
	if len(servers) == 0 {
		return nil
	}
	d := &debuginfod{servers: servers}
	d.cache, d.invalid = findCache(getenv)
	number := func(name string, usual int64) int64 {
		text := strings.TrimSpace(getenv(name))
		if text == "" {
			return usual
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			d.invalid = fmt.Errorf("%s is %q, not a whole number", name, text)
		}
		return max(n, 0)
	}
	d.stall = seconds(number("DEBUGINFOD_TIMEOUT", 90))
	d.maxTime = seconds(number("DEBUGINFOD_MAXTIME", 0))
	d.maxSize = number("DEBUGINFOD_MAXSIZE", -1)
	return d
}

func seconds(n int64) time.Duration { return time.Duration(min(n, math.MaxInt32)) * time.Second }

// errNotServed is a server's word that it has no such file, as against a failure to ask it.
var errNotServed = errors.New("no such file")

// fetch returns the file with a build ID if accept has nothing against it. It
// returns nil and no error if there are no servers, or if none has the file.
func (d *debuginfod) fetch(id []byte, kind artifact, accept func(*elffile.File) error) (*elffile.File, error) {
	if !d.canAsk(id) {
		return nil, nil
	}
	if d.invalid != nil {
		return nil, d.invalid
	}
	digits := hex.EncodeToString(id)
	entry := d.cache.entry(digits, kind)
	if f := entry.open(accept); f != nil {
		return f, nil
	}
	if f := entry.unverified().open(accept); f != nil || entry.isRecentMiss() {
		return f, nil
	}
	var failure error
	for _, server := range d.servers {
		place := entry
		if server.wantsSignature {
			place = entry.unverified()
		}
		err := d.download(server, digits, kind, func(name string, body io.Reader) error { return place.store(name, body, accept) })
		if err == nil {
			return elffile.Open(place.path)
		}
		if failure == nil && !errors.Is(err, errNotServed) {
			failure = err
		}
	}
	// A server that could not be asked may have the file a moment later.
	if failure == nil {
		entry.recordMiss()
	}
	return nil, failure
}

func (d *debuginfod) canAsk(id []byte) bool {
	const longestID = 64 // as in elfutils
	return d != nil && len(id) > 0 && len(id) <= longestID
}

// remedy says what to do about a file that was found nowhere.
func (d *debuginfod) remedy(id []byte) string {
	if !d.canAsk(id) {
		return installIt
	}
	return "not on the debuginfod servers either; " + installIt
}

// cause leaves out the operation and path of a failed file operation.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

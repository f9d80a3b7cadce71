package debugfile

import (
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

func TestMain(m *testing.M) {
	if err := os.Unsetenv("DEBUGINFOD_URLS"); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	servedID   = "0123456789abcdef"
	servedPath = "served/buildid/" + servedID + "/debuginfo"
	cachedPath = "cache/" + servedID + "/debuginfo"
)

// remote is a stripped program whose debug file only a server has.
type remote struct {
	scratch
	env      map[string]string
	requests *atomic.Int32
}

func newRemote(t *testing.T) remote {
	s := newScratch(t)
	s.buildSeparately("0x" + servedID)
	s.move("prog.debug", servedPath)
	return remote{s, map[string]string{"DEBUGINFOD_CACHE_PATH": s.Path("cache")}, new(atomic.Int32)}
}

// serve adds a server on the loopback interface to the list.
func (r remote) serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		handler(w, request)
	}))
	r.t.Cleanup(server.Close)
	r.env["DEBUGINFOD_URLS"] += " " + server.URL + "/"
	return server
}

func (r remote) files(w http.ResponseWriter, request *http.Request) {
	http.FileServer(http.Dir(r.Path("served"))).ServeHTTP(w, request)
}

// fetch opens the program, and returns the name of the file that holds its DWARF.
func (r remote) fetch() (string, error) {
	f, err := elffile.Open(r.Path("bin/prog"))
	if err != nil {
		return "", err
	}
	defer f.Close()
	d, err := open(f, nil, func(name string) string { return r.env[name] })
	if err != nil {
		return "", err
	}
	defer d.Close()
	return d.File.Name, nil
}

func (r remote) wantFile(name string, requests int32) {
	r.t.Helper()
	if got, err := r.fetch(); got != r.Path(name) || r.requests.Load() != requests {
		r.t.Errorf("got %q, %v after %d requests, want %s after %d", got, err, r.requests.Load(), name, requests)
	}
}

// wantFailure also checks that the failure is one that callers report, and that nothing was cached.
func (r remote) wantFailure(phrases ...string) {
	r.t.Helper()
	_, err := r.fetch()
	r.wantError(err, phrases...)
	if !errors.Is(err, dwarf.ErrNoDebugInfo) || !errors.Is(err, ErrRefused) {
		r.t.Errorf("%v is of the wrong kind", err)
	}
	if left, _ := filepath.Glob(r.Path("cache/*/*")); len(left) > 0 {
		r.t.Errorf("left behind: %v", left)
	}
}

func TestDownloadIsCached(t *testing.T) {
	r := newRemote(t)
	r.serve(r.files)
	r.wantFile(cachedPath, 1)
	r.wantFile(cachedPath, 1)

	r.check(os.Remove(r.Path(cachedPath)))
	r.Write(cachedPath, "damaged")
	r.wantFile(cachedPath, 2)

	r.env["DEBUGINFOD_URLS"] = " "
	_, err := r.fetch()
	r.wantError(err, "is missing (install")
}

func TestServersComeLast(t *testing.T) {
	r := newRemote(t)
	r.serve(r.files)
	r.Write("bin/prog.debug", string(r.Read(servedPath)))
	r.wantFile("bin/prog.debug", 0)
	r.Write("bin/prog.debug", "stale")
	r.wantFile(cachedPath, 1)
}

func TestLaterServersAreTried(t *testing.T) {
	r := newRemote(t)
	r.serve(http.NotFound)
	r.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r.serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>")) })
	r.serve(func(w http.ResponseWriter, request *http.Request) {
		if rest, moved := strings.CutPrefix(request.URL.Path, "/moved"); moved {
			http.ServeFile(w, request, r.Path("served"+rest))
		} else {
			http.Redirect(w, request, "/moved"+request.URL.Path, http.StatusFound)
		}
	})
	r.env["DEBUGINFOD_URLS"] = strings.ReplaceAll(r.env["DEBUGINFOD_URLS"], "http://", "")
	r.wantFile(cachedPath, 5)
}

func TestFileURL(t *testing.T) {
	r := newRemote(t)
	r.env["DEBUGINFOD_URLS"] = "file://" + r.Path("nowhere") + " file://" + r.Path("served")
	r.wantFile(cachedPath, 0)
}

func TestPolicyTagsAreNoServers(t *testing.T) {
	r := newRemote(t)
	r.env["DEBUGINFOD_URLS"] = "ima:enforcing file://" + r.Path("nowhere") + " ima:ignore"
	if _, err := r.fetch(); err == nil || errors.Is(err, ErrRefused) || len(r.Read(cachedPath)) != 0 {
		t.Errorf("a miss gave %v", err)
	}
	r.check(os.Remove(r.Path(cachedPath)))

	// Its signature was not checked, so gdb must not find it in the cache.
	r.env["DEBUGINFOD_URLS"] = "ima:enforcing file://" + r.Path("served")
	if name, err := r.fetch(); err != nil || name == r.Path(cachedPath) {
		t.Errorf("got %s, %v", name, err)
	}
}

func TestDownloadsHaveALimitByDefault(t *testing.T) {
	r := newRemote(t)
	r.serve(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "40000000000") })
	r.wantFailure("raise DEBUGINFOD_MAXSIZE")
}

func TestMissIsRemembered(t *testing.T) {
	r := newRemote(t)
	r.move(servedPath, "late")
	r.serve(r.files)
	wantMiss := func(requests int32) {
		t.Helper()
		_, err := r.fetch()
		r.wantError(err, servedID, "not on the debuginfod servers")
		if errors.Is(err, ErrRefused) || r.requests.Load() != requests || len(r.Read(cachedPath)) != 0 {
			t.Errorf("%v after %d requests, want %d", err, r.requests.Load(), requests)
		}
	}
	age := func(by time.Duration) { r.check(os.Chtimes(r.Path(cachedPath), time.Time{}, time.Now().Add(-by))) }
	wantMiss(1)
	age(9 * time.Minute)
	wantMiss(1)
	age(11 * time.Minute)
	wantMiss(2)
	r.move("late", servedPath)
	age(time.Minute)
	wantMiss(2)
	r.Write("cache/cache_miss_s", "30\n")
	r.wantFile(cachedPath, 3)
}

func TestFailedDownloads(t *testing.T) {
	type handler func(r remote, w http.ResponseWriter, request *http.Request)
	answer := func(code int) handler {
		return func(_ remote, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	send := func(name string) handler {
		return func(r remote, w http.ResponseWriter, request *http.Request) { http.ServeFile(w, request, r.Path(name)) }
	}
	stall := func(_ remote, w http.ResponseWriter, request *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
	}
	for name, c := range map[string]struct {
		setting string
		handler handler
		want    string
	}{
		"status":      {"", answer(503), "/debuginfo: the server answered 503"},
		"empty":       {"", answer(200), "/debuginfo: not an ELF file"},
		"not ELF":     {"", send("a.c"), "/debuginfo: not an ELF file"},
		"no DWARF":    {"", send("bin/prog"), "it holds no DWARF"},
		"other build": {"", send("other"), "build ID aabb does not match " + servedID},
		"cut short": {"", func(_ remote, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
		}, "closed before the end"},
		"large":           {"MAXSIZE=100", remote.files, "larger than 100 bytes"},
		"refused as such": {"MAXSIZE=100", answer(406), "larger than 100 bytes"},
		"large inflated": {"MAXSIZE=5000", func(_ remote, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write(make([]byte, 1<<20))
			_ = z.Close()
		}, "larger than 5000 bytes"},
		"stalled":     {"TIMEOUT=1", stall, "raise DEBUGINFOD_TIMEOUT"},
		"bad setting": {"MAXSIZE=1G", remote.files, `DEBUGINFOD_MAXSIZE is "1G"`},
		"no cache":    {"CACHE_PATH=" + os.DevNull, remote.files, "cannot write to " + os.DevNull},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRemote(t)
			if name == "other build" {
				r.Do("gcc -g -o other a.c b.c -Wl,--build-id=0xaabb")
			}
			setting, value, _ := strings.Cut(c.setting, "=")
			r.env["DEBUGINFOD_"+setting] = value
			r.serve(func(w http.ResponseWriter, request *http.Request) { c.handler(r, w, request) })
			r.serve(http.NotFound) // must not turn the failure into a miss
			r.wantFailure("bin/prog: no debug information", "debuginfod", c.want)
		})
	}
}

func TestTimeLimits(t *testing.T) {
	r := newRemote(t)
	data := append(r.Read(servedPath), make([]byte, 12*progressStep)...)
	r.serve(func(w http.ResponseWriter, _ *http.Request) {
		for start := 0; start < len(data); start += progressStep {
			_, _ = w.Write(data[start:min(start+progressStep, len(data))])
			time.Sleep(50 * time.Millisecond)
		}
	})
	d := newDebuginfod(func(name string) string { return r.env[name] })
	id, anything := []byte{1, 2}, func(*elffile.File) error { return nil }
	d.stall, d.maxTime = 500*time.Millisecond, 100*time.Millisecond
	_, err := d.fetch(id, debugArtifact, anything)
	r.wantError(err, "raise DEBUGINFOD_MAXTIME")
	// A download that keeps coming may outlast the time-out.
	d.maxTime = 0
	f, err := d.fetch(id, debugArtifact, anything)
	r.check(err)
	f.Close()
}

func TestPasswordIsSentButNotShown(t *testing.T) {
	r := newRemote(t)
	server := r.serve(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password == "hidden" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	r.env["DEBUGINFOD_URLS"] = strings.Replace(server.URL, "://", "://ann:hidden@", 1)
	r.wantFailure(server.URL+"/buildid/", "403")
}

func TestTokenThatAServerRepeatsIsNotShown(t *testing.T) {
	const token = "t0ken-0123456789"
	r := newRemote(t)
	server := r.serve(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Location", request.URL.Path+"%zz") // the client quotes what it cannot parse
		w.WriteHeader(http.StatusFound)
	})
	r.env["DEBUGINFOD_URLS"] = server.URL + "/" + token
	if _, err := r.fetch(); !errors.Is(err, ErrRefused) || strings.Contains(err.Error(), token) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadsAtOnce(t *testing.T) {
	r := newRemote(t)
	r.serve(r.files)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if _, err := r.fetch(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if files, _ := filepath.Glob(r.Path("cache/*/*")); len(files) != 1 {
		t.Errorf("the cache holds %v", files)
	}
}

func TestSupplementIsDownloaded(t *testing.T) {
	r := newRemote(t)
	r.Write("twin", string(r.Read(servedPath)))
	r.Do("dwz -m shared -M /nowhere/shared twin " + servedPath)
	shared, err := elffile.Open(r.Path("shared"))
	r.check(err)
	defer shared.Close()
	r.serve(r.files)
	_, err = r.fetch()
	r.wantError(err, "supplementary debug file /nowhere/shared is missing", "not on the debuginfod servers")

	r.move("shared", fmt.Sprintf("served/buildid/%x/debuginfo", BuildID(shared)))
	r.Write("cache/cache_miss_s", "0")
	r.wantFile(cachedPath, 3)
}

func TestCacheFolder(t *testing.T) {
	s := newScratch(t)
	env := map[string]string{}
	getenv := func(name string) string { return env[name] }
	_, err := findCache(getenv)
	s.wantError(err, "set DEBUGINFOD_CACHE_PATH")
	s.Write("old/.debuginfod_client_cache/cache_miss_s", "600")
	for _, step := range [][3]string{
		{"HOME", "home", "home/.cache/debuginfod_client"},
		{"XDG_CACHE_HOME", "xdg", "xdg/debuginfod_client"},
		{"HOME", "old", "old/.debuginfod_client_cache"},
		{"DEBUGINFOD_CACHE_PATH", "chosen", "chosen"},
	} {
		env[step[0]] = s.Path(step[1])
		if got, err := findCache(getenv); string(got) != s.Path(step[2]) {
			t.Errorf("with %v: %s, %v", env, got, err)
		}
	}
}

func TestNothingThatAServerSendsIsShown(t *testing.T) {
	r := newRemote(t)
	const redirect = "HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: "
	for _, answer := range []string{
		redirect + "/100%/file?sig=SECRET\r\n\r\n",
		redirect + "http://ann:SECRET/x@127.0.0.1/\r\n\r\n",
		redirect + "SECRET:x\r\n\r\n",
		redirect + "/again?sig=SECRET\r\n\r\n",
		"SECRET\r\n\r\n",
		"HTTP/1.1 403 SECRET\r\n\r\n",
		"HTTP/1.1 302 Found\r\nLocation /?sig=SECRET\r\n\r\n",
		"HTTP/1.1 200 OK\r\nContent-Length: SECRET\r\n\r\n",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nSECRET\r\n\r\n",
	} {
		r.env["DEBUGINFOD_URLS"] = ""
		r.serve(func(w http.ResponseWriter, _ *http.Request) {
			if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = connection.Write([]byte(answer))
				_ = connection.Close()
			}
		})
		if _, err := r.fetch(); !errors.Is(err, ErrRefused) || strings.Contains(strings.ToUpper(err.Error()), "SECRET") {
			t.Errorf("%q gave %v", answer, err)
		}
	}
	for _, entry := range []string{"http://SECRET:12/34@127.0.0.1", "http://SECRET?x@127.0.0.1", "http://SECRET#x@127.0.0.1"} {
		if _, shown := parseServers(entry)[0].address(servedID, debugArtifact); strings.Contains(shown, "SECRET") {
			t.Errorf("%s is shown as %s", entry, shown)
		}
	}
}

func TestFailedRequestIsSentOnce(t *testing.T) {
	r := newRemote(t)
	r.serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r.wantFailure("502")
	r.wantFailure("502")
	if n := r.requests.Load(); n != 1 {
		t.Errorf("%d requests", n)
	}
}

package debugfile

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// progressStep is how much must arrive within DEBUGINFOD_TIMEOUT, again and again.
const progressStep = 100 << 10

// download asks one server for a file, and passes keep its address and contents.
// Errors begin with that address.
func (d *debuginfod) download(from server, id string, kind artifact, keep func(name string, body io.Reader) error) error {
	if from.prefix == nil {
		return errNotURL
	}
	address, shown := from.address(id, kind)
	key := attempt{address.String(), d.cache.entry(id, kind).path, d.stall, d.maxTime, d.maxSize}
	if err := recentFailure(key); err != nil {
		return err
	}
	err := d.request(address, shown, keep)
	if err != nil && !errors.Is(err, errNotServed) {
		failures.Store(key, failure{err, time.Now()})
	}
	return err
}

// attempt is all that decides how a download goes.
type attempt struct {
	address, entry string
	stall, maxTime time.Duration
	maxSize        int64
}

type failure struct {
	err error
	at  time.Time
}

// failures holds a failure for each attempt. A command may look for one file several times, and must ask only once.
var failures sync.Map

func recentFailure(key attempt) error {
	const memory = time.Minute // a process that runs for long asks again
	stored, _ := failures.Load(key)
	if f, ok := stored.(failure); ok && time.Since(f.at) < memory {
		return f.err
	}
	return nil
}

func (d *debuginfod) request(address *url.URL, shown string, keep func(name string, body io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	after := func(limit time.Duration, why string) *time.Timer {
		timer := time.AfterFunc(math.MaxInt64, func() { cancel(fmt.Errorf(why, limit)) })
		if limit > 0 {
			timer.Reset(limit)
		}
		return timer
	}
	defer after(d.maxTime, "not finished in %v (raise DEBUGINFOD_MAXTIME)").Stop()
	watchdog := after(d.stall, "less than 100 KiB came in %v (raise DEBUGINFOD_TIMEOUT)")
	defer watchdog.Stop()

	maxSize := d.maxSize
	if maxSize < 0 {
		maxSize = d.cache.room()
	}
	body, size, err := openAddress(ctx, address, maxSize)
	if err != nil {
		return fmt.Errorf("%s: %w", shown, err)
	}
	defer body.Close()
	if maxSize > 0 && size > maxSize {
		return fmt.Errorf("%s: %w", shown, tooLarge(maxSize))
	}
	return keep(shown, &transfer{stall: d.stall, maxSize: maxSize, ctx: ctx, body: body, watchdog: watchdog})
}

// openAddress returns a file's contents and size, which is -1 if the server does not say.
func openAddress(ctx context.Context, address *url.URL, maxSize int64) (io.ReadCloser, int64, error) {
	if address.Scheme == "file" {
		return openLocal(filepath.FromSlash(address.Path))
	}
	if (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" {
		return nil, 0, errors.New("the URL must be file://, or http:// or https:// with a host")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, 0, errNotURL
	}
	request.Close = true // on a kept connection net/http repeats a failed request, and logs any stray bytes
	request.Header.Set("User-Agent", "innards")
	if maxSize > 0 {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(maxSize, 10))
	}
	client := http.Client{CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, 0, explain(ctx, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, response.ContentLength, nil
	}
	_ = response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return nil, 0, errNotServed
	case code == http.StatusNotAcceptable && maxSize > 0:
		return nil, 0, tooLarge(maxSize)
	default:
		return nil, 0, fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	}
}

var errRedirections = errors.New("too many redirections")

// checkRedirect keeps the first address, and any token in it, from the next server.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const most = 10
	if len(earlier) >= most {
		return errRedirections
	}
	next.Header.Del("Referer")
	return nil
}

func openLocal(path string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, errNotServed
	case err != nil:
		return nil, 0, cause(err)
	case !info.Mode().IsRegular():
		return nil, 0, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	return file, info.Size(), cause(err)
}

func tooLarge(maxSize int64) error {
	return fmt.Errorf("it is larger than %d bytes (raise DEBUGINFOD_MAXSIZE)", maxSize)
}

// explain words a failed request. The errors of net/http quote addresses, redirections and whatever a server
// or proxy sent, and any of those may hold a secret. So no text is passed on but the system's.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	is := func(target any) bool { return errors.As(err, target) }
	var reason string
	switch {
	case errors.Is(err, errRedirections):
		return errRedirections
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		reason = "the connection closed before the end of the file"
	case is(new(*net.DNSError)):
		reason = "the host's name cannot be resolved"
	case is(new(x509.UnknownAuthorityError)):
		reason = "the server's certificate is signed by an unknown authority"
	case is(new(x509.HostnameError)):
		reason = "the server's certificate is for another host"
	case is(new(*tls.CertificateVerificationError)):
		reason = "the server's certificate has expired or is not valid"
	case errors.Is(err, http.ErrSchemeMismatch), is(new(tls.RecordHeaderError)):
		reason = "the TLS connection failed"
	case os.IsTimeout(err):
		reason = "the connection timed out"
	default:
		reason = "no valid answer or redirection came from the server or its proxy"
	}
	return errors.New(reason)
}

// transfer holds a body to the limits. The size is counted after decompression,
// and whatever the server claimed.
type transfer struct {
	stall    time.Duration
	maxSize  int64
	ctx      context.Context
	body     io.Reader
	watchdog *time.Timer
	received int64
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	steps := t.received / progressStep
	t.received += int64(n)
	if t.stall > 0 && t.received/progressStep > steps {
		t.watchdog.Reset(t.stall)
	}
	switch {
	case t.maxSize > 0 && t.received > t.maxSize:
		return 0, tooLarge(t.maxSize)
	case err != nil && !errors.Is(err, io.EOF):
		return n, explain(t.ctx, err)
	}
	return n, err
}

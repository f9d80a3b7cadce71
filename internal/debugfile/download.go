package debugfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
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
		return fmt.Errorf("%s: %w", shown, from.withoutSecrets(explain(ctx, err)))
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, 0, err
	}
	request.Header.Set("User-Agent", "innards")
	if maxSize > 0 {
		request.Header.Set("X-Debuginfod-Maxsize", strconv.FormatInt(maxSize, 10))
	}
	client := http.Client{CheckRedirect: checkRedirect}
	response, err := client.Do(request)
	if err != nil {
		return nil, 0, err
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

// checkRedirect keeps the first address, and any token in it, from the next server.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const most = 10
	if len(earlier) >= most {
		return errors.New("too many redirections")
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

// explain words a failed request without repeating its address.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection closed before the end of the file")
	}
	return err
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

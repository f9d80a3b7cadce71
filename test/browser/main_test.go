// Package browser opens the built binary's HTML reports in Chromium. It is a
// module of its own, so that the product does not depend on chromedp.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/innards-dev/innards/internal/testkit"
)

var innards string // path of the binary

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "innards-browser-test")
	if err != nil {
		panic(err)
	}
	innards = filepath.Join(folder, "innards")
	build := exec.Command("go", "build", "-C", "../..", "-trimpath", "-o", innards, "./cmd/innards")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	status := 1
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("%v\n%s", err, output)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

// tab is a page that is open in a browser of its own.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open loads a file. The test fails if the page throws, breaks its own policy, or asks for anything else.
func open(t *testing.T, path string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	limited, expire := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	allocator, quit := chromedp.NewExecAllocator(limited, options...)
	url := "file://" + path
	var lock sync.Mutex
	var faults []string
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		lock.Lock()
		defer lock.Unlock()
		if fault := faultOf(event, url); fault != "" {
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
		lock.Lock()
		defer lock.Unlock()
		if faults != nil {
			t.Error(strings.Join(faults, "\n"))
		}
	})
	page := tab{t, ctx}
	page.do(chromedp.Navigate(url))
	return page
}

func faultOf(event any, url string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		details, _ := json.Marshal(e.ExceptionDetails)
		return "exception: " + string(details)
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			return "error: " + e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if e.Request.URL != url {
			return "request for " + e.Request.URL
		}
	}
	return ""
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p tab) click(selector string) { p.do(chromedp.Click(chromedp.CSS(selector))) }
func (p tab) press(keys string)     { p.do(chromedp.KeyEvent(keys)) }

func (p tab) prefer(colorScheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: colorScheme}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func want[T any](p tab, expression string, value T) {
	p.t.Helper()
	if got := evaluate[T](p, expression); !reflect.DeepEqual(got, value) {
		p.t.Errorf("%s is\n\t%#v, want\n\t%#v", expression, got, value)
	}
}

func textsOf(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector)
}

func (p tab) wantTexts(selector string, texts ...string) {
	p.t.Helper()
	want(p, textsOf(selector), append([]string{}, texts...))
}

// photograph saves what is in view, if INNARDS_SCREENSHOTS names a folder.
func (p tab) photograph(name string) {
	p.t.Helper()
	folder := os.Getenv("INNARDS_SCREENSHOTS")
	if folder == "" {
		return
	}
	image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, name+".png"), image, 0o666)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}

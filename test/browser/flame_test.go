package browser

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/innards-dev/innards/internal/testkit"
	"github.com/innards-dev/innards/internal/trace/file"
)

// timedCall is a call that takes self nanoseconds, and then makes its calls.
type timedCall struct {
	name    string
	self    uint64
	callees []timedCall
}

func timed(name string, self uint64, callees ...timedCall) timedCall {
	return timedCall{name, self, callees}
}

// openFlames exports a trace of one call. The command and the loss, if any, are the same text.
func openFlames(t *testing.T, text string, root timedCall) tab {
	var trace bytes.Buffer
	w := file.NewWriter(&trace)
	s := w.AddStack(file.Stack{Process: w.AddProcess(file.Process{Command: []string{text}})})
	var now uint64
	var write func(timedCall)
	write = func(c timedCall) {
		s.Enter(w.AddSite(file.Site{Function: w.AddFunction(file.Function{Name: c.name, File: "a.c", Line: 3})}), now, 0, 0)
		now += c.self
		for _, callee := range c.callees {
			write(callee)
		}
		s.Exit(now, file.Return)
	}
	write(root)
	if text != "" {
		w.AddLoss(file.Loss{Reason: text})
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	dir := testkit.NewDir(t)
	dir.Write("innards.trace", trace.String())
	dir.Run(innards, "trace", "export", "--command-line", "-o", "flame.html")
	return open(t, dir.Path("flame.html"))
}

// flameBoxes gives each frame as "NAME ROW LEFT WIDTH", the last two in percent, as the browser laid it out.
const flameBoxes = `[...document.querySelectorAll('.frame')].map(e => {
	const box = e.getBoundingClientRect(), all = e.parentNode.getBoundingClientRect();
	return [e.textContent, ...[(box.top - all.top) / 20, 100 * (box.left - all.left) / all.width, 100 * box.width / all.width].map(Math.round)].join(' ');
})`

func TestFlameZoomAndSearch(t *testing.T) {
	page := openFlames(t, "", timed("main", 100_000,
		timed("log", 100_000), timed("parse", 200_000, timed("token", 299_900, timed("speck", 100))),
		timed("log", 100_000), timed("parse", 100_000, timed("parse", 100_000))))
	whole := []string{"all 0 0 100", "main 1 0 100", "parse 2 0 70", "token 3 0 30", "parse 3 30 10", "log 2 70 20"}
	want(page, flameBoxes, whole)
	want(page, fitsWidth, true)

	page.click(`[data-node="3"]`)
	want(page, flameBoxes, []string{"all 0 0 100", "main 1 0 100", "parse 2 0 100", "token 3 0 43", "parse 3 43 14"})
	page.wantTexts("#details span", "parse", "700.00 µs (70.0%), self 300.00 µs, 2 calls", "a.c:3")
	page.press(kb.Escape)
	want(page, flameBoxes, whole)

	page.press(newSearch + "PARS")
	page.wantTexts(".match", "parse", "parse")
	page.wantTexts("#matches", "Found 1 function, with 70.0% of the time")
	page.press(kb.Backspace + kb.Backspace + kb.Backspace + kb.Backspace + "speck")
	page.wantTexts(".holds-match", "token")
}

func TestFlameHostileNames(t *testing.T) {
	const hostile = `</script><img src=x onerror="document.title='owned'"><!--`
	deep := timed("bottom", 10)
	for i := range 2000 {
		deep = timed(fmt.Sprint("level", i%2), 0, deep)
	}
	page := openFlames(t, hostile, timed(hostile, 10, timed("__proto__", 10, deep)))
	page.wantTexts(`[data-node="1"], [data-node="2"], h1 span, #warnings p:first-child`, hostile, hostile, hostile, "__proto__")
	page.click(`[data-node="1"]`)
	page.wantTexts("#details .name", hostile)
	want(page, "document.images.length", 0)
	want(page, "document.querySelector('.frame:last-child').textContent", "bottom")
	want(page, fitsWidth, true)
}

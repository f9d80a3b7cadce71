package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/innards-dev/innards/internal/testkit"
)

const (
	newSearch   = "/" + kb.Backspace // chromedp types the slash even though the page has taken the key
	focusedName = "document.activeElement.querySelector('.name')?.textContent ?? ''"
	fitsWidth   = "document.documentElement.scrollWidth <= innerWidth && " +
		"[...document.querySelectorAll('section')].every(e => e.scrollWidth <= e.clientWidth)"
)

// callGraph writes a .ci from lines of the form "NAME BYTES CALLEE...".
func callGraph(lines ...string) string {
	var text strings.Builder
	text.WriteString(`graph: { title: "a.c"` + "\n")
	for i, line := range lines {
		words := strings.Fields(line)
		fmt.Fprintf(&text, `node: { title: "%s" label: "%[1]s\na.c:%d:1\n%s bytes (static)" }`+"\n", words[0], i+1, words[1])
		for _, callee := range words[2:] {
			fmt.Fprintf(&text, `edge: { sourcename: "%s" targetname: "%s" }`+"\n", words[0], callee)
		}
	}
	return text.String() + "}\n"
}

// openStack runs innards stack, which must end with that status, and returns its page and its output.
func openStack(t *testing.T, dir *testkit.Dir, status int, args ...string) (tab, string) {
	r := dir.Try(innards, append([]string{"stack", "--html", "page.html"}, args...)...)
	if r.Status != status {
		t.Fatalf("exit status %d\n%s", r.Status, r.Stderr)
	}
	return open(t, dir.Path("page.html")), r.Stdout
}

func smallProgram(t *testing.T) *testkit.Dir {
	dir := testkit.NewDir(t)
	dir.Write("a.ci", callGraph("main 16 log parse fatal", "parse 100 parse token", "token 84", "log 40 format", "format 60",
		"fatal 9000", "task 24 vendor walk __indirect_call", "walk 8 walk", "idle 8"))
	dir.Write("innards.toml", `roots.main.budget = 320
roots.idle = {budget = 100, extra = 32}
roots.task.budget = 500
functions.parse.recursion = 3
functions.fatal.never_called = true`)
	return dir
}

func TestRootsAndTree(t *testing.T) {
	page, _ := openStack(t, smallProgram(t), 3, "a.ci")
	page.photograph("small")
	page.wantTexts(".root .name", "main", "task", "idle")
	page.wantTexts(".root b", "400", "32+?", "40")
	page.wantTexts(".gauge", "80 over", "no bound", "60 to spare")
	page.wantTexts("#roots-summary", "2 of 3 budgets not met")

	page.wantTexts("#tree .name", "main", "parse", "token", "parse", "log")
	page.wantTexts("#tree .worst .frame", "16", "3 × 100", "84")
	page.wantTexts("#tree .worst .total", "400", "384", "84")
	// The bars of the worst path lie end to end, in percent of the track.
	want(page, `[...document.querySelectorAll('#tree .worst .own')].map(bar => {
		const own = bar.getBoundingClientRect(), all = bar.parentNode.getBoundingClientRect();
		return [own.left, own.right].map(x => Math.round(100 * (x - all.left) / all.width));
	})`, [][]int{{0, 4}, {4, 79}, {79, 100}})
	page.click("#tree > :last-child")
	page.wantTexts("#tree [aria-level='3'] .name", "token", "parse", "format")

	page.click("#roots > :nth-child(2)")
	page.wantTexts("#tree .tag", "indirect-call", "recursion", "external")
	page.click("#roots > :nth-child(3)")
	page.wantTexts("#tree .tag, #tree .total", "+32 extra", "40")
}

func TestKeyboard(t *testing.T) {
	page, _ := openStack(t, smallProgram(t), 3, "a.ci")
	for _, step := range [][2]string{
		{"\t\t\t", "task"}, // past the search box
		{"\t\t", "main"},   // the tree is one stop
		{kb.End, "log"},
		{kb.ArrowRight + kb.ArrowRight, "format"},
		{kb.ArrowLeft + kb.ArrowLeft + kb.End, "log"},
		{kb.Home + kb.ArrowDown + kb.Enter + kb.ArrowDown, "log"},
		{kb.ArrowUp + " " + kb.ArrowDown, "token"},
		{newSearch + "FORM" + kb.Enter, "format"},
	} {
		page.press(step[0])
		want(page, focusedName, step[1])
	}
	page.wantTexts("#path-title, #caller-list button", "Worst path of format", "log")
	page.press(newSearch + "o a.c")
	page.wantTexts("#result-list .name", "log", "token", "format")
	page.press(newSearch + "fatal")
	page.wantTexts("#result-list .name")
}

func TestEntriesCloseTheUnknowns(t *testing.T) {
	dir := smallProgram(t)
	page, _ := openStack(t, dir, 3, "a.ci")
	entries := strings.Join(evaluate[[]string](page, textsOf("#unknowns pre")), "")
	const placeholder = `"FILL IN"`
	dir.Write("filled.toml", strings.NewReplacer("["+placeholder+"]", `["token"]`, placeholder, "20").Replace(entries))
	if report := dir.Run(innards, "stack", "--config", "filled.toml", "-e", "task", "a.ci"); !strings.Contains(report, "184 bytes, assumed") {
		t.Errorf("with\n%s\nthe report is\n%s", entries, report)
	}
}

func TestHostileNamesAreInert(t *testing.T) {
	names := []string{`</script><script>throw 1</script>`, `a<!--<script>&amp;${1}`, `b"'><img>`, strings.Repeat("w", 400)}
	dir := testkit.NewDir(t)
	dir.Write("a.c", "void f1(void), f2(void), f3(void);\nvoid f0(void) { f1(); f2(); f3(); }\nvoid f1(void) { f0(); }\nvoid f2(void) {}\nvoid f3(void) {}")
	dir.Do("x86_64-linux-gnu-gcc -nostdlib -static -e f0 -o plain a.c")
	const file = `<b>"&'%s`
	args := []string{"plain", file}
	for i, name := range names {
		args = append(args, fmt.Sprintf("--redefine-sym=f%d=%s", i, name))
	}
	dir.Run("x86_64-linux-gnu-objcopy", args...)
	page, _ := openStack(t, dir, 0, file)
	want(page, textsOf("#tree [aria-level='1'] .name, #tree [aria-level='2'] .name")+".sort()", names)
	page.press(newSearch + "script")
	want(page, textsOf("#result-list .name")+".sort()", names[:2])
	page.wantTexts("title, h1 span", "Worst-case stack: "+file, file)
	want(page, "document.querySelectorAll('script, img, h1 b').length", 2)
	page.do(chromedp.EmulateViewport(360, 700))
	want(page, fitsWidth, true)
}

func TestLargeProgramOpens(t *testing.T) {
	const functions = 100_000
	lines := []string{"main 16"}
	for i := 1; i < functions; i++ {
		lines = append(lines, fmt.Sprintf("f%d %d", i, 8+i%7*8))
		if i <= 1000 {
			lines[0] += fmt.Sprint(" f", i)
		}
		for callee := 2 * i; callee < min(2*i+4, functions); callee++ {
			lines[i] += fmt.Sprint(" f", callee)
		}
	}
	dir := testkit.NewDir(t)
	dir.Write("a.ci", callGraph(lines...))
	page, _ := openStack(t, dir, 0, "-a", "a.ci")
	want(page, "document.querySelectorAll('*').length < 2000", true)
	page.click("#tree > :last-child")
	want(page, "document.querySelectorAll('#tree [aria-level=\"2\"] .name').length", 103)
	page.click("#roots > .more")
	want(page, "document.querySelectorAll('#roots .root').length", 112)

	// This root has no path in the page, so the script finds it.
	page.press(newSearch + "f777" + kb.Enter)
	page.wantPath(parseReport(t, dir.Run(innards, "stack", "--json", "-e", "f777", "a.ci")).Roots[0])
}

type jsonRoot struct {
	Name  string
	Bytes int
	Path  []struct{ Bytes int }
}

type jsonReport struct {
	Roots     []jsonRoot
	MainStack jsonRoot `json:"main_stack"`
}

func parseReport(t *testing.T, text string) (report jsonReport) {
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

// wantPath checks that the totals down the tree's worst path are those of the JSON report.
func (p tab) wantPath(root jsonRoot) {
	p.t.Helper()
	var totals []string
	for _, step := range root.Path {
		totals, root.Bytes = append(totals, strconv.Itoa(root.Bytes)), root.Bytes-step.Bytes
	}
	want(p, textsOf("#tree .worst .total")+".map(text => text.replace(/\\D/g, ''))", totals)
}

func TestFirmware(t *testing.T) {
	dir := testkit.NewDir(t)
	testkit.Tool(t, "arm-none-eabi-gcc")
	if err := os.CopyFS(dir.Root, os.DirFS("../../examples/firmware")); err != nil {
		t.Fatal(err)
	}
	dir.Do("make -B")
	page, text := openStack(t, dir, 0, "--json", "firmware.elf")
	report := parseReport(t, text)
	want(page, "document.getElementById('scale').textContent.replace(/\\D/g, '')", strconv.Itoa(report.MainStack.Bytes))
	page.do(chromedp.EmulateViewport(1100, 900))
	page.click("#tree > :nth-child(3)")
	evaluate[any](page, "document.activeElement.blur() ?? 0")
	page.photograph("stack-report")
	for _, root := range report.Roots {
		evaluate[any](page, fmt.Sprintf("[...document.querySelectorAll('#roots .name')].find(e => e.textContent == %q).click() ?? 0", root.Name))
		page.wantPath(root)
	}

	page.click("#roots > :nth-child(2)")
	const brightness = "['color', 'backgroundColor'].map(key => getComputedStyle(document.body)[key].match(/\\d+/)[0] > 128)"
	page.prefer("light")
	want(page, brightness, []bool{false, true})
	page.photograph("light")
	page.prefer("dark")
	want(page, brightness, []bool{true, false})
	page.do(chromedp.EmulateViewport(360, 1400))
	want(page, fitsWidth, true)
	page.photograph("dark-narrow")
}

func TestRoutesOfTargets(t *testing.T) {
	dir := testkit.NewDir(t)
	dir.Write("a.c", `void parse(void) {}
		void (*on_byte)(void);
		void listen(void (*f)(void)) { on_byte = f; }
		int main(void) { listen(parse); on_byte(); }`)
	dir.Do("gcc -static -nostdlib -e main -o prog a.c")
	page, _ := openStack(t, dir, 0, "prog")
	page.wantTexts("#sites summary .name", "main")
	page.click("#sites summary")
	page.do(chromedp.WaitVisible(chromedp.CSS(".route .name"))) // the browser tells of the toggle later
	page.wantTexts(".route .name", "parse")
	page.photograph("routes")
}

func TestTasksLeadThePage(t *testing.T) {
	dir := testkit.NewDir(t)
	dir.Write("a.c", `void spawn(void (*entry)(void), int bytes, const char *name) {}
		void pump(void) {}
		int main(void) { spawn(pump, 256, "roomy"); spawn(pump, 64, "tight"); }`)
	dir.Write("innards.toml", "[functions.spawn]\ncreates_task = { entry = 1, bytes = 2, name = 3, context = 80 }\n")
	dir.Do("x86_64-linux-gnu-gcc -nostdlib -static -e main -o prog a.c")
	page, _ := openStack(t, dir, 0, "prog")
	page.photograph("tasks")
	page.wantTexts("#tasks .name", "tight (pump)", "roomy (pump)")
	page.wantTexts("#tasks .gauge", "32 over", "160 to spare")
	page.wantTexts("#tasks-summary", "1 of 2 stacks not shown to be enough 1 stack could shrink, to free 160 bytes of RAM: roomy to 96.")
	page.wantTexts("#roots .name", "main")
	page.wantTexts("#tree .name", "pump")
}

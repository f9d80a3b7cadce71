package stack

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/stack/config"
	"github.com/innards-dev/innards/internal/stack/graph"
	"github.com/innards-dev/innards/internal/stack/report"
)

// guessingImage has a main that needs 208 bytes with no guess, and four callees that may each call large or small.
func guessingImage() *graph.Graph {
	g := new(graph.Graph)
	small, large, followed := g.Add(provenFunction("small", 10)), g.Add(provenFunction("large", 150)), g.Add(provenFunction("followed", 4))
	g.AddressTaken = g.AddSet([]graph.ID{small, large})
	guessing := func(name string, frame int64, member string) graph.ID {
		f := provenFunction(name, frame)
		f.Sites = []graph.Site{
			{Rule: graph.ByAddressTaken, Targets: g.AddressTaken, Depth: frame, Member: member},
			{Rule: graph.ByFlow, Targets: g.AddSet([]graph.ID{followed}), Depth: frame},
		}
		return g.Add(f)
	}
	g.Add(provenFunction("main", 8, guessing("harmless", 20, ""), guessing("cheap", 60, ""), guessing("send", 80, "netif.output"),
		guessing("costly", 100, ""), g.Add(provenFunction("plain", 200))))
	return g
}

func suggested(t *testing.T, toml string) string {
	t.Helper()
	var text strings.Builder
	if err := report.New(analyzeWith(t, guessingImage(), toml, Options{}), report.Options{}).WriteSuggestions(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestSuggestionsRankGuessesUntilNoneCosts(t *testing.T) {
	text := suggested(t, "")
	rest := text
	for _, phrase := range []string{
		"[functions.costly]", "adds 50 bytes to main", `"large" 150, "small" 10`, `calls = ["followed", "FILL IN"]`,
		`[fields."netif.output"]`, "adds 30 bytes", `calls = ["FILL IN"]`, "[functions.cheap]", "adds 10 bytes",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, phrase)
		if !found || strings.Contains(text, "harmless") {
			t.Fatalf("%q is not in its place, or harmless is listed:\n%s", phrase, text)
		}
	}
	answers := strings.ReplaceAll(text, `"FILL IN"`, `"small"`)
	if again := suggested(t, answers); strings.Contains(again, "[") {
		t.Errorf("it asks again:\n%s", again)
	}
	if result := analyzeWith(t, guessingImage(), answers, Options{}); result.Usage(result.Roots[0]).Bytes != 208 {
		t.Errorf("the answers give %+v", result.Usage(result.Roots[0]))
	}
}

func TestMemberMustBeCalledThrough(t *testing.T) {
	c, _ := config.Parse("c.toml", "[fields.'netif.outptu']\ncalls = []")
	if _, err := Analyze(guessingImage(), Options{Config: c}); err == nil {
		t.Error("a misspelt member is taken")
	}
}

func TestNeverCallsHoldsOnlyBelowItsFunction(t *testing.T) {
	const send, sendto = 0, 1
	image := func() *graph.Graph {
		return &graph.Graph{Functions: []graph.Function{provenFunction("send", 10, sendto), provenFunction("sendto", 100, send)}}
	}
	const direct = "[functions.send]\nnever_calls = ['send']\n"
	result := analyzeWith(t, image(), direct+"through = ['sendto']", Options{All: true})
	if result.Total(send) != 110 || result.Total(sendto) != 210 {
		t.Errorf("got %d and %d", result.Total(send), result.Total(sendto))
	}
	wantReported(t, result, "never-calls")
	wantReported(t, analyzeWith(t, image(), direct, Options{All: true}), "send -> sendto -> send")
}

func TestUnwindsClosesAStackSwitch(t *testing.T) {
	g := &graph.Graph{Functions: []graph.Function{provenFunction("main", 10)}}
	g.Functions[0].Reasons = []graph.Reason{{Kind: graph.StackSwitch}}
	wantReported(t, analyzeWith(t, g, "functions.main.unwinds = true", Options{}), "10 bytes, assumed", "unwinds: ")
}

func TestAbortsAreLeftOutOfTheSecondFigure(t *testing.T) {
	for _, handler := range []string{"abort", "__assert_func.constprop.0", "_ZN4core9panicking9panic_fmt17h0123456789abcdefE"} {
		g := new(graph.Graph)
		g.Add(provenFunction("main", 8, g.Add(provenFunction(handler, 500)), g.Add(provenFunction("abort_transfer", 20))))
		var text strings.Builder
		err := report.New(analyzeWith(t, g, "", Options{}), report.Options{}).WriteJSON(&text)
		if err != nil || !strings.Contains(text.String(), `"bytes":508,"verdict":"bound","bytes_without_aborts":28,`) {
			t.Errorf("with %s: %v\n%s", handler, err, &text)
		}
	}
}

func TestIncludesStartAtTheirFileAndAreReadOnce(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"top.toml":      "include = ['net/lwip.toml', 'net/port.toml']\n[functions.costly]\ncalls = []",
		"net/lwip.toml": "include = ['port.toml', '../top.toml']\n[fields.'netif.output']\ncalls = ['small']",
		"net/port.toml": "[functions.cheap]\ncalls = []",
		"lost.toml":     "include = ['gone.toml']",
	} {
		path := filepath.Join(folder, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o777)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	top := filepath.Join(folder, "top.toml")
	c, err := config.Read(top)
	if err != nil || len(c.Paths()) != 3 || c.Target() != top {
		t.Fatalf("got %+v, %v", c, err)
	}
	if result, err := Analyze(guessingImage(), Options{Config: c}); err != nil || result.Usage(result.Roots[0]).Bytes != 208 {
		t.Errorf("not all were applied: %v", err)
	}
	if _, err := config.Read(filepath.Join(folder, "lost.toml")); err == nil {
		t.Error("a missing file is passed over")
	}
}

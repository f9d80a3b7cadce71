package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTraceReadSlowest(t *testing.T) {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil,
		"1.0 main@0 start@0 @900 get@1000 @1010 get@1100 row@1110 @1150 @1400 get@1500 @1550 @2000",
		"2.0 get@200 get@210 @220 @700"))
	s.wantPrinted("trace replay --slowest 3 -f get", `
process 1 (prog), thread 2, at 200 ns
    500 ns  get
     10 ns    get

process 1 (prog), thread 1, at 1.100 us
    300 ns  get
     40 ns    row

process 1 (prog), thread 1, at 1.500 us
     50 ns  get
`)
	wantContains(t, s.innards("trace report --json --slowest 1 -f get -t 1"), `"name":"get","calls":1,"total_ns":300,"self_ns":260,`)
	s.says(2, "trace replay --slowest 0", "1 or more")
}

// Trees that span blocks, and that do not all fit in memory at once.
func TestTraceReadSlowestOfLargeTrees(t *testing.T) {
	s := newShell(t)
	var script strings.Builder
	now := 0
	for _, rows := range []int{20_000, 5, 530_000, 40_000, 7} {
		fmt.Fprintf(&script, " get@%d%s", now, strings.Repeat(" row@0 @0", rows))
		now += rows
		fmt.Fprintf(&script, " @%d", now)
	}
	s.Write("innards.trace", scriptedTrace(nil, "1.0"+script.String()))
	got := regexp.MustCompile(`\d+ times`).FindAllString(s.innards("trace replay --slowest 4"), -1)
	if want := []string{"530000 times", "40000 times", "20000 times", "7 times"}; !slices.Equal(got, want) {
		t.Errorf("the trees have rows %q", got)
	}
}

func TestTraceReadWindow(t *testing.T) {
	s := newShell(t)
	s.Write("innards.trace", scriptedTrace(nil, "1.0 main@0 a@100 @200 b@200 c@210 @250 c@350 @360 @400 d@400 @500 e@500 !@700 f@700 @800 @900"))
	s.wantPrinted("trace replay --from 300ns --to 600ns", `
process 1 (prog), thread 1
    300 ns  main [cut]
    100 ns    b [cut]
     10 ns      c
    100 ns    d
    100 ns    e [cut]
`)
	s.wantPrinted("trace replay --json --from 400ns --to 500ns --exclude main", `
{"pid":1,"tid":1,"stack":0,"depth":0,"function":"d","start_ns":400,"duration_ns":100,"end":"return"}
`)
	wantContains(t, s.innards("trace replay --from 600ns"), "100 ns    e [cut] [unwound]\n")
	wantContains(t, s.innards("trace report --json --to 300ns"), `"name":"b","calls":0,"total_ns":100,"self_ns":60,`, `"name":"c","calls":1,`)
	s.wantPrinted("trace export --format folded --from 300ns --to 400ns", "main 0\nmain;b 90\nmain;b;c 10\n")
	s.says(2, "trace replay --from 2ms --to 1ms", "later than")
	s.says(2, "trace replay --to 0", "after the start")
}

func TestTraceReadPercentiles(t *testing.T) {
	s := newShell(t)
	random := rand.New(rand.NewPCG(1, 2))
	var script strings.Builder
	times, now := map[string][]uint64{}, uint64(0)
	for i := range 5003 {
		name, took := "many", random.Uint64N(1<<random.IntN(34))
		if i < 3 {
			name = "few"
		}
		fmt.Fprintf(&script, " from%d@%d %s@%[2]d @%[4]d @%[4]d", i%3, now, name, now+took)
		times[name], now = append(times[name], took), now+took
	}
	s.Write("innards.trace", scriptedTrace(nil, "1.0"+script.String()))
	var report struct{ Functions []map[string]any }
	if err := json.Unmarshal([]byte(s.innards("trace report --json --only few,many --sort p99")), &report); err != nil || len(report.Functions) != 2 {
		t.Fatal(report, err)
	}
	for _, row := range report.Functions {
		sorted := slices.Sorted(slices.Values(times[row["name"].(string)]))
		for _, percent := range []int{50, 99} {
			got, want := uint64(row[fmt.Sprintf("p%d_ns", percent)].(float64)), sorted[(len(sorted)*percent+99)/100-1]
			if got < want || got > want+want/32 || !slices.Contains(sorted, got) {
				t.Errorf("p%d of %s is %d, want %d", percent, row["name"], got, want)
			}
		}
	}
}

func TestTraceReadFolding(t *testing.T) {
	s := newShell(t)
	script, now := "1.0 main@0", 0
	call := func(name string, took int, callees ...string) {
		script += fmt.Sprintf(" %s@%d", name, now)
		for _, callee := range callees {
			script += fmt.Sprintf(" %s@%d @%d", callee, now, now+1)
			now++
		}
		now += took
		script += fmt.Sprintf(" @%d", now)
	}
	for i := range 5 {
		call("read", 10+i)
		call("reply", 0, "put", "put", "put", "put")
	}
	call("read", 1)
	call("reply", 0, "put", "put", "put")
	s.Write("innards.trace", scriptedTrace(nil, script+" @0"))
	s.wantPrinted("trace replay", `
process 1 (prog), thread 1
     84 ns  main
     60 ns    read (5 times in turn, longest 14 ns)
     20 ns    reply (5 times in turn, longest 4 ns)
     20 ns      put (20 times, longest 1 ns)
      1 ns    read
      3 ns    reply
      1 ns      put
      1 ns      put
      1 ns      put
`)
	if lines := strings.Count(s.innards("trace replay --full"), "\n"); lines != 37 {
		t.Errorf("the full tree has %d lines", lines)
	}
}

// However calls are folded, each path keeps its count. The trace is larger than what may wait to be folded.
func TestTraceReadFoldingLosesNoCall(t *testing.T) {
	s := newShell(t)
	random := rand.New(rand.NewPCG(3, 4))
	var grow func(depth int) string
	grow = func(depth int) (script string) {
		for range random.IntN(5-depth) * min(4-depth, 1) {
			script += strings.Repeat(fmt.Sprintf(" %c@0%s @0", 'a'+random.IntN(2), grow(depth+1)), 1+random.IntN(2)*random.IntN(5))
		}
		return script
	}
	var script strings.Builder
	for script.Len() < 3<<20 {
		script.WriteString(grow(0))
	}
	s.Write("innards.trace", scriptedTrace(nil, "1.0 main@0"+script.String()))
	count := func(tree string) (counts map[string]int, lines int) {
		counts = map[string]int{}
		var path []string
		for line := range strings.Lines(tree[strings.Index(tree, "\n")+1:]) {
			text := line[len("      0 ns  "):]
			words := strings.Fields(text)
			path = append(path[:strings.Index(text, words[0])/2], words[0])
			times := 1
			if len(words) > 2 {
				times, _ = strconv.Atoi(words[1][1:])
			}
			counts[strings.Join(path, " ")] += times
			lines++
		}
		return counts, lines
	}
	got, folded := count(s.innards("trace replay"))
	want, full := count(s.innards("trace replay --full"))
	if fmt.Sprint(got) != fmt.Sprint(want) || folded > full*2/3 {
		t.Errorf("%d lines are folded into %d, with the counts\n%v, want\n%v", full, folded, got, want)
	}
}

func TestTraceReadSaysWhenHooksSwampATime(t *testing.T) {
	s := newShell(t)
	var script strings.Builder
	script.WriteString("1.0 main@0 scan@0")
	for i := range 2000 {
		fmt.Fprintf(&script, " get@%d @%d", 24*i, 24*i+12)
	}
	s.Write("innards.trace", scriptedTrace(nil, script.String()+" @48000 nap@48000 @900000 @900000"))
	wantContains(t, s.innards("trace report"), "about 12 ns each, which is over half of the total time of scan, get.\n")
	wantContains(t, s.innards("trace report --exclude get"), "total time of scan.\n")
	if marks := strings.Count(s.innards("trace report --json"), `"mostly_hooks":true`); marks != 2 {
		t.Errorf("%d functions are marked", marks)
	}
}

func TestTraceReadOwnCodeAndShortNames(t *testing.T) {
	s := newShell(t)
	s.Write("words.cc", `#include <algorithm>
#include <string>
#include <vector>
struct Word { std::string text; };
template <> struct std::less<Word> {
	bool operator()(const Word &a, const Word &b) const { return a.text < b.text; }
};
template <class T> std::vector<T> make(const std::string &stem)
{
	std::vector<T> all;
	for (int i = 0; i < 500; i++)
		all.push_back({stem + std::to_string(i * 37 % 500)});
	return all;
}
int main()
{
	auto all = make<Word>("w");
	std::sort(all.begin(), all.end(), std::less<Word>());
}
`)
	const build = "g++ -g -O2 -finstrument-functions -o words words.cc "
	s.Do(build)
	s.innards("trace record -- ./words")
	own := s.innards("trace report --own-code")
	wantContains(t, own, " main\n", " std::vector<Word> make<Word>(std::string const&)\n", " std::less<Word>::operator()(Word const&, Word const&) const\n")
	if table, _, _ := strings.Cut(own, "\n\n"); strings.Count(table, "std::") != 3 {
		t.Errorf("the standard library is in:\n%s", own)
	}
	wantContains(t, s.innards("trace replay --own-code -d 2 --full"), "make<Word>(std::__cxx11::basic_string<char, ")

	// The first flag of the hint has the same effect.
	flag := regexp.MustCompile(`-finstrument-functions-exclude-\S+`).FindString(s.innards("trace report"))
	s.Do(build + flag)
	s.innards("trace record -o lean.trace -- ./words")
	names := func(arguments string) []string {
		return regexp.MustCompile(`"name":"[^"]*","calls":\d+`).FindAllString(s.innards("trace report --json --sort calls "+arguments), -1)
	}
	if got, want := names("lean.trace"), names("--own-code"); flag != "-finstrument-functions-exclude-file-list=/usr/include" || !slices.Equal(got, want) {
		t.Errorf("%s leaves %q, want %q", flag, got, want)
	}
}

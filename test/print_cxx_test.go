//go:build linux

package test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

// containersInSource is what containers.cc stores, with X for each address.
const containersInSource = `blank = ""
word = "fern"
sentence = "a text that is too long to be kept inside"
binary = "a\0b\n"
wide = "grün, and long enough"
halves = "😀!"
view = "text"
word[1] = 101 'e'
page[499] = 120 'x'
none = {}
primes = {2, 3, 5, 7}
zeros = {0 <repeats 1000 times>}
table = {{"a", "b"}, {}}
table[0][1] = "b"
primes[second] = 3
bits[0] = false
bits[69] = true
special = {only = 5}
triple = {4, 5, 6}
triple[2] = 6
couple = {first = 1, second = "one"}
queue[0] = 1020
queue[1979] = 2999
names = {"ash", "elm"}
letters = {112 'p', 113 'q'}
sorted = {10, 20, 30}
unused = {}
twice = {122 'z', 122 'z'}
lanes = {{lane = 8}, {lane = 9}}
towns = {"Bath" => {x = 3, y = 4}, "Ely" => {x = 1, y = 2}}
towns[1].second.y = 2
many[2999].first = 2999
codes = {404 => "lost"}
tags = {"new"}
*owned = {x = 5, y = 6}
unowned = 0x0
guarded->x = 7
buffer[2] = 3
shared = X (dynamic type Circle) (use count 2, weak count 1)
watcher->corners = 0
expired = X (expired)
nickname = "Bo"
nowhere = nullopt
hollow = {nullopt, {nullopt}, 4}
somewhere->y = 10
shape = X (dynamic type Circle)
((Circle *)&*shared)->radius = 7
`

const referencesInSource = `account = {holder = "Ida", route = {{x = 1, y = 1}}, limit = @X 1, home = @X <origin>}
account.home.y = -1
account.home->y = -1
numbers = @X {6, 7, 8}
numbers[position] = 8
*position = 2
`

func (p printed) wantLinesAnywhere(lines string) {
	p.t.Helper()
	var expressions []string
	for line := range strings.Lines(lines) {
		expression, _, _ := strings.Cut(line, " = ")
		expressions = append(expressions, expression)
	}
	if got := regexp.MustCompile(`0x\w{2,}`).ReplaceAllString(unwrapped(p.print(expressions...)), "X"); got != lines {
		p.t.Errorf("got\n%s\nwant\n%s", got, lines)
	}
}

func TestPrintStandardLibrary(t *testing.T) {
	compilers := []string{"g++", "g++ -O1 -D_GLIBCXX_USE_CXX11_ABI=0", "clang++", "clang++ -stdlib=libc++ -static-libstdc++"}
	withEach(t, compilers, func(s shell, cc string) {
		p := s.dumpUnusual(cc+" -std=c++17 -g", "containers.cc")
		p.wantLinesAnywhere(containersInSource + referencesInSource)
		wantContains(s.t, p.print("*shape"), "= Circle {", "serial = 1", "radius = 7")
		wantContains(s.t, unwrapped(p.print("--length", "2", "page", "bits", "queue", "sorted")),
			`"xx" ... <498 more`, "{false, true, ... <68 more", "{1020, 1021, ... <1978 more", "{10, 20, ... <1 more")
		p.refuses("primes[4]", "outside", "size is 4")
		p.refuses("letters[2]", "outside", "size is 2")
		p.refuses("*expired", "expired")
		p.refuses("nowhere->x", "no value")
		p.findsDamage()
		if cc == "g++" {
			p.keepsMembers()
			p.agreesWithPrinters()
			p.shortensNames()
		}
		s.innards("embed --strip app")
		p.wantLinesAnywhere(containersInSource)
	})
}

func (p printed) findsDamage() {
	wantContains(p.t, unwrapped(p.print("vast", "endless", "ring", "looped", "knotted")),
		"vast = <it claims 1152921504606846976 elements", "endless = <damaged or not constructed: it claims 1125899906842624 characters",
		"ring = {1, 2, ... <damaged", "looped = {1, ... <damaged or not constructed: its links form a cycle", "knotted = <damaged")
	if all := p.print("*unmade"); strings.Count(all, " = <") != 8 {
		p.t.Errorf("each member should have only a note:\n%s", all)
	}
	p.refuses("vast[0]", "claims")
}

func (p printed) keepsMembers() {
	p.wantLines("*primes._M_impl._M_start@2 = {2, 3}\nword._M_string_length = 4\n")
	wantContains(p.t, p.print("--raw", "word", "numbers"), "_M_string_length = 4", "numbers = 0x")
	var out struct {
		Results []struct{ Value map[string]json.RawMessage }
	}
	if err := json.Unmarshal([]byte(p.print("--json", "word", "none", "numbers", "*shape")), &out); err != nil {
		p.t.Fatal(err)
	}
	for i, fields := range []map[string]string{
		{"kind": `"struct"`, "string": `"fern"`, "size": `"4"`, "members": "_M_string_length"},
		{"elements": "[]", "members": "_M_start"},
		{"kind": `"pointer"`, "type": "&", "elements": `"8"`, "target": `"8"`},
		{"dynamic_type": `"Circle"`, "members": "corners", "target": "radius"},
	} {
		for name, want := range fields {
			wantContains(p.t, strings.ReplaceAll(string(out.Results[i].Value[name]), `\u0026`, "&"), want)
		}
	}
}

// agreesWithPrinters compares the numbers in whole containers with those that libstdc++'s printers give gdb.
func (p printed) agreesWithPrinters() {
	const printers = "python import sys; sys.path.append('/usr/share/gcc/python'); " +
		"from libstdcxx.v6 import register_libstdcxx_printers as r; r(gdb.current_objfile())"
	names := []string{"queue", "many", "sorted", "bits", "codes"}
	args := []string{"-ex", printers, "-ex", "set print elements unlimited", "-ex", "set print repeats unlimited"}
	for _, name := range names {
		args = append(args, "-ex", `echo \n@@`, "-ex", "output "+name)
	}
	theirs := strings.Split(p.gdb(append(args, "app", "core")...), "\n@@")[1:]
	numbers := func(text string) string {
		_, text, _ = strings.Cut(text, "{")
		return strings.Join(regexp.MustCompile(`\b(\d+|true|false)\b`).FindAllString(text, -1), " ")
	}
	for i, name := range names {
		want := theirs[i]
		if name == "sorted" {
			want = regexp.MustCompile(`\[\d+\]`).ReplaceAllString(want, "")
		}
		if got := numbers(p.print("--length", "5000", name)); got == "" || got != numbers(want) {
			p.t.Errorf("%s: got %.300s\nwant %.300s", name, got, want)
		}
	}
}

func (p printed) shortensNames() {
	const brief, whole = "stop(std::string const&, std::vector<...>&, Shape const&, std::map<...>, int&&)", "stop(std::__cxx11::basic_string<char, "
	output := func(args ...string) string {
		r := p.Try(innards, args...)
		return r.Stdout + r.Stderr
	}
	wantContains(p.t, output("backtrace", "--args", "core"), brief, ` "fern"`, " {2, 3, 5, 7}", " Circle {", `places = {"Bath" =>`, " 12\n")
	wantContains(p.t, output("backtrace", "--full", "core"), whole)
	wantContains(p.t, output("backtrace", "--json", "core"), "std::__cxx11::basic_string")
	wantContains(p.t, p.print("&stop"), brief)
	wantContains(p.t, p.print("--full", "&stop"), whole)
	wantContains(p.t, output("catch", "--", "./app"), brief)
	wantContains(p.t, output("catch", "--full", "--", "./app"), whole)
}

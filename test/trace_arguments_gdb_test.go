//go:build linux

package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

// passedType is a type of parameter. In the code, @ stands for a variable, and # for a random number.
type passedType struct{ name, made, format, printed, changed, used string }

var passedTypes = []passedType{
	{"int", "#", "%d", "@", "@++", "@"},
	{"long", "# * 4000000007L", "%ld", "@", "@ = -@", "@"},
	{"unsigned", "# * 77777u", "%u", "@", "@ >>= 1", "@"},
	{"short", "#", "%d", "@", "@ = 5", "@"},
	{"_Bool", "# & 1", "%s", `@ ? "true" : "false"`, "@ = !@", "@"},
	{"enum colour", "# & 1", "%s", `@ ? "GREEN" : "RED"`, "@ = GREEN", "@"},
	{"double", "(# & 1023) + 0.5", "%g", "@", "@ *= 2", "@"},
	{"float", "(# & 1023) + 0.25f", "%g", "@", "@ = 1", "@"},
	{"const char *", "words[# & 3]", `\"%s\"`, "@", "@++", "@[0]"},
	{"struct two", "{#, #}", "{a = %d, b = %d}", "@.a, @.b", "@.a++", "@.a + @.b"},
	{"struct wide", "{#, words[# & 3]}", `{n = %ld, s = \"%s\"}`, "@.n, @.s", "@.n = 0", "@.n + @.s[0]"},
	{"struct big", "{#, #, #}", "{x = %ld, y = %ld, z = %ld}", "@.x, @.y, @.z", "@.y--", "@.x + @.y + @.z"},
	{"struct three", "{#, #, #}", "{a = %d, b = %d, c = %d}", "@.a, @.b, @.c", "@.b *= 3", "@.a + @.b"},
	{"struct halves", "{#, #}", "{a = %d, b = %d}", "@.a, @.b", "@.a++", "@.a"},
}

const passingPreamble = `#include <stdio.h>
enum colour { RED, GREEN };
struct two { int a, b; };
struct three { int a, b, c; };
struct halves { short a, b; };
struct wide { long n; const char *s; };
struct big { long x, y, z; };
char words[4][8] = {"one", "two", "three", "four"};
volatile long sink;
volatile unsigned seed = 1;
void *volatile escaped;
__attribute__((noinline, no_instrument_function)) int next(void) { return (int)(seed = seed * 1103515245 + 12345) >> 12; }
`

// passingProgram returns one that prints what it passes to each of its functions, which do all kinds of things with that.
func passingProgram(seed uint64, functions, rounds int) string {
	random := rand.New(rand.NewPCG(seed, 20))
	var code, calls strings.Builder
	for f := range functions {
		var parameters, names, formats, printed []string
		var first, rest, made string
		for i := range 1 + random.IntN(9) {
			t, name := passedTypes[random.IntN(len(passedTypes))], fmt.Sprint("p", i)
			number := []string{"next()", "next()", "next()", "7"}[random.IntN(4)]
			fill := strings.NewReplacer("@", name, "#", number).Replace
			parameters, names = append(parameters, t.name+" "+name), append(names, name)
			formats, printed = append(formats, t.format), append(printed, fill(t.printed))
			made += fill(t.name + " @ = " + t.made + "; ")
			use := fill("sink += " + t.used + "; ")
			switch random.IntN(8) {
			case 0: // unused
			case 1:
				first, rest = first+fill(t.changed+"; "), rest+use
			case 2:
				rest += fill("escaped = &@; next(); ") + use
			case 3:
				first, rest = first+fill(t.changed+"; "), rest+fill("escaped = &@; next(); ")+use
			default:
				rest += use
			}
		}
		kind := []string{"__attribute__((noinline))", "__attribute__((noinline))", "__attribute__((noinline)) static", "static inline"}[f%4]
		fmt.Fprintf(&code, "%s void f%d(%s) { %s%s}\n", kind, f, strings.Join(parameters, ", "), first, rest)
		fmt.Fprintf(&code, "void call%d(void) {\n#pragma GCC unroll 2\nfor (int i = 0; i < 2; i++) { %s\nprintf(\"f%d|%s\\n\", %s);\nf%d(%s); } }\n",
			f, made, f, strings.Join(formats, "|"), strings.Join(printed, ", "), f, strings.Join(names, ", "))
		fmt.Fprintf(&calls, "call%d(); ", f)
	}
	return fmt.Sprintf("%s%sint main(void) { for (int i = 0; i < %d; i++) { %s} }\n", passingPreamble, &code, rounds/2, &calls)
}

// passedByGDB stops at the first instruction of each function that is not inlined, and prints as the program does.
const passedByGDB = `import gdb, re
def show(v):
    t = v.type.strip_typedefs()
    if t.code == gdb.TYPE_CODE_STRUCT:
        return "{" + ", ".join(f.name + " = " + show(v[f.name]) for f in t.fields()) + "}"
    if v.is_optimized_out:
        raise gdb.error("optimized out")
    return '"' + v.string() + '"' if t.code == gdb.TYPE_CODE_PTR else str(v)
out = open("gdb.txt", "w")
class Entry(gdb.Breakpoint):
    def stop(self):
        frame = gdb.selected_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        block, shown = frame.block(), {}
        while not block.function:
            block = block.superblock
        for symbol in block:
            try:
                shown[symbol.name] = show(symbol.value(frame))
            except (gdb.error, UnicodeError):
                pass
        print(self.function, *[shown.get("p%d" % i, "") for i in range(9)], sep="|", file=out, flush=True)
for name in open("symbols.txt").read().split():
    if re.match(r"f\d+($|\.(isra|constprop))", name) and int(re.match(r"f(\d+)", name)[1]) % 4 != 3:
        Entry(("*'%s'" if "." in name else "*%s") % name).function = name.split(".")[0]
gdb.execute("run > /dev/null")
`

// linesByFunction splits lines such as f3|1|2.
func linesByFunction(text string) map[string][][]string {
	calls := map[string][][]string{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		calls[fields[0]] = append(calls[fields[0]], fields[1:])
	}
	return calls
}

// TestTraceArgumentsAgreeWithGDB has two oracles: gdb, and what the callers say that they passed. Where those
// differ, as gdb does for a slot that the prologue has yet to fill, the callers are right.
func TestTraceArgumentsAgreeWithGDB(t *testing.T) {
	t.Parallel()
	const qemu = "qemu-aarch64 -L /usr/aarch64-linux-gnu"
	type build struct {
		nestingBuild
		leastKnown int // percent of the values
	}
	builds := append([]build{{nestingBuild{cc: "gcc", flags: "-O2"}, 55}, {nestingBuild{cc: "clang", flags: "-O2"}, 30}}, testkit.Sweep([]build{
		{nestingBuild{cc: "gcc", flags: "-O0"}, 100},
		{nestingBuild{cc: "clang", flags: "-O0"}, 100},
		{nestingBuild{cc: "gcc", flags: "-O3 -gdwarf-4 -fno-omit-frame-pointer -no-pie"}, 55},
		{nestingBuild{cc: "gcc", flags: "-Os -flto"}, 55},
		{nestingBuild{cc: "gcc", flags: "-Og"}, 55},
		{nestingBuild{cc: "clang", flags: "-O1 -gdwarf-4"}, 30},
		{nestingBuild{cc: "aarch64-linux-gnu-gcc", flags: "-O2", runner: qemu, isLinked: true}, 55},
	}, 0)...)
	for i, b := range builds {
		t.Run(b.cc+" "+b.flags, func(t *testing.T) {
			s := newNestingShell(t, b.nestingBuild)
			functions, rounds := 60, 2
			if i < 2 {
				functions, rounds = 120, 16
			}
			s.Write("passing.c", passingProgram(uint64(i), functions, rounds))
			s.build("passing.c")
			calls, r := s.recordArguments("--args f*", "")
			passed, seen := linesByFunction(r.Stdout), map[string][][]string{}
			if i < 2 {
				s.Write("symbols.txt", s.Do("nm --just-symbols prog"))
				s.Write("passed.py", passedByGDB)
				s.Env = append(s.Env, "DEBUGINFOD_URLS=")
				s.gdb("-x", "passed.py", "prog")
				seen = linesByFunction(string(s.Read("gdb.txt")))
			}
			var values, known, agreed, faults int
			turns := map[string]int{}
			for _, call := range slices.DeleteFunc(calls, func(c callWithArguments) bool { return c.Function[0] != 'f' }) {
				turn, agrees := turns[call.Function], false
				turns[call.Function]++
				want := passed[call.Function][turn]
				values += len(want)
				for _, a := range call.Arguments {
					var index int
					if _, err := fmt.Sscanf(a.Name, "p%d", &index); err != nil || a.Error != "" {
						continue
					}
					switch fits := fitsPassed(a.Value, want[index]); {
					case !fits && faults < 10 && turn < 2:
						faults++
						t.Errorf("call %d of %s has %s = %s, and was passed %s", turn, call.Function, a.Name, a.Value, want[index])
					case !fits:
						t.Fail()
					case a.Value == want[index]:
						known++
						agrees = agrees || (turn < len(seen[call.Function]) && seen[call.Function][turn][index] == a.Value)
					}
				}
				if agrees {
					agreed++
				}
			}
			t.Logf("%d of %d values are known; %d calls have one that gdb confirms", known, values, agreed)
			if values == 0 || 100*known < b.leastKnown*values || (i < 2 && agreed < 1000) {
				t.Error("those are too few")
			}
		})
	}
}

// fitsPassed allows for the parts that are marked as missing.
func fitsPassed(got, want string) bool {
	members := func(text string) []string { return strings.Split(strings.Trim(text, "{}"), ", ") }
	return slices.EqualFunc(members(got), members(want), func(got, want string) bool { return got == want || strings.HasSuffix(got, ">") })
}

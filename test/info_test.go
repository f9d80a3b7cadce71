package test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/innards-dev/innards/internal/testkit"
)

const examinedSource = `
struct point { int x, y; } origin = { 3, 4 }, *volatile nowhere;
static __attribute__((noinline)) int fall(void) { return nowhere->x; }
int main(int argc, char **argv) { return argc > 1 ? fall() : 0; }
`

// carried is a report of innards info: the state of each item, and the answer for each command.
type carried struct {
	kind, buildID      string
	contents, commands map[string]string
	remedies           map[string]string
}

func (s shell) info(args string) carried {
	s.t.Helper()
	var report struct {
		Kind               string
		BuildID            string `json:"build_id"`
		Contents, Commands []struct{ Name, State, Works, Remedy string }
	}
	if err := json.Unmarshal([]byte(s.innards("info --json "+args)), &report); err != nil {
		s.t.Fatal(err)
	}
	c := carried{report.Kind, report.BuildID, map[string]string{}, map[string]string{}, map[string]string{}}
	for _, item := range report.Contents {
		c.contents[item.Name], c.remedies[item.Name] = item.State, item.Remedy
	}
	for _, claim := range report.Commands {
		c.commands[claim.Name] = claim.Works
	}
	return c
}

// wantCarried takes "kind item=state ...", where a bare item is present.
func (s shell) wantCarried(c carried, want string) {
	s.t.Helper()
	words := strings.Fields(want)
	if c.kind != words[0] {
		s.t.Errorf("the kind is %s, want %s", c.kind, words[0])
	}
	for _, word := range words[1:] {
		if name, state, _ := strings.Cut(word, "="); c.contents[name] != cmp.Or(state, "present") {
			s.t.Errorf("%s is %q, want %s", name, c.contents[name], word)
		}
	}
}

// infoTrial tells how far a command works on the file "app": what it prints if it works at all, and if it works fully.
type infoTrial struct{ script, some, all string }

var infoTrials = map[string]infoTrial{
	"types":        {script: `"$0" types app 'struct point'`, all: "int y;"},
	"ctf diff":     {script: `"$0" ctf diff app app 2>&1 && echo same`, some: "^innards: app: no difference .* main: it has no type", all: "^same"},
	"ctf dump":     {script: `"$0" ctf dump app`, all: `(?i)struct point`},
	"ctf convert":  {script: `"$0" ctf convert -o out app && "$0" ctf dump out`, all: `(?i)struct point`},
	"ctf merge":    {script: `cp app out; "$0" ctf merge -t -o out app && echo plain; "$0" ctf merge -t -a -o out app && echo some`, some: "some", all: "plain"},
	"embed":        {script: `"$0" embed -o out app | grep GSYM && "$0" types --from ctf out`, some: "GSYM", all: "struct point"},
	"addr2line":    {script: `"$0" addr2line -f -e app $1`, some: "fall", all: `app\.c:3`},
	"symbolize":    {script: `echo "#0 0x$1 (./app+0x$1)" | "$0" symbolize -e app`, some: "fall", all: `app\.c:3`},
	"stack":        {script: `"$0" stack -a --json app`, some: `"roots"`, all: `"name":"fall"`},
	"callgraph":    {script: `"$0" callgraph app && echo some`, some: "some", all: "fall"},
	"trace record": {script: `"$0" trace record ./app; "$0" trace report --json`, some: `"calls":1`, all: `"name":"main"`},
	"trace run":    {script: `"$0" trace run ./app`, some: `app\+0x`, all: "main"},
	"catch":        {script: `"$0" catch ./app crash 2>&1`, some: "#0 ", all: `fall at \S*app\.c:3`},
	"backtrace":    {script: `"$0" backtrace core`, some: "#0 ", all: `fall at \S*app\.c:3`},
	"print":        {script: `"$0" print core origin`, all: "y = 4"},
}

// wantClaimsHold runs every command that the report speaks of.
func (s shell) wantClaimsHold(c carried, address string) {
	s.t.Helper()
	for _, command := range slices.Sorted(maps.Keys(c.commands)) {
		trial, isKnown := infoTrials[command]
		if !isKnown {
			s.t.Fatalf("nothing tries %s", command)
		}
		r, got := s.Try("sh", "-c", "ulimit -c 0; "+trial.script, innards, address), "no"
		if regexp.MustCompile(trial.all).MatchString(r.Stdout) {
			got = "yes"
		} else if trial.some != "" && regexp.MustCompile(trial.some).MatchString(r.Stdout) {
			got = "partly"
		}
		if claim := c.commands[command]; claim != got && claim != "unknown" {
			s.t.Errorf("info says %q of %s, but it is %q:\n%s%s", claim, command, got, r.Stdout, r.Stderr)
		}
	}
}

func TestInfoAgreesWithTheCommands(t *testing.T) {
	t.Parallel()
	const separate = "objcopy --only-keep-debug app app.debug; objcopy -S --add-gnu-debuglink app.debug app"
	for name, c := range map[string]struct{ flags, then, want string }{
		"debug":         {"-g", "", "program symbols dwarf ctf=absent gsym=absent instrumentation=absent"},
		"plain":         {"", "", "program symbols dwarf=absent"},
		"lines alone":   {"-g1", "", "program dwarf"},
		"stripped":      {"-g -finstrument-functions", "strip app", "program symbols=absent dwarf=absent instrumentation"},
		"embedded":      {"-g -finstrument-functions", `"$0" embed --strip app`, "program dwarf=absent ctf gsym instrumentation"},
		"separate":      {"-g", separate, "program dwarf"},
		"lost":          {"-g", separate + "; rm app.debug", "program dwarf=missing"},
		"split":         {"-g -gsplit-dwarf", "", "program dwarf"},
		"GNU":           {"-gctf -Wl,--ctf-variables", "", "program gnu-ctf dwarf=absent"},
		"static":        {"-g -static -no-pie -finstrument-functions", "", "program instrumentation"},
		"damaged":       {"-g", "objcopy --update-section .debug_info=app.c app", "program dwarf=damaged"},
		"object":        {"-g -c", "", "object dwarf ctf=absent"},
		"converted":     {"-g -c", `"$0" ctf convert app`, "object ctf"},
		"library":       {"-g -shared -fPIC", "", "library dwarf"},
		"debug file":    {"-g", "objcopy --only-keep-debug app", "debug-file dwarf"},
		"raw CTF alone": {"-g", `"$0" ctf convert --raw -o raw app; mv raw app`, "ctf ctf"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			if name == "GNU" {
				s.needGCTF()
			}
			s.Write("app.c", examinedSource)
			s.Do("gcc -o app app.c " + c.flags)
			address := regexp.MustCompile(`(\w+) t fall`).FindStringSubmatch(s.Do("nm app"))[1]
			if strings.HasPrefix(c.want, "program") {
				s.kernelCore("crash", 8192)
			}
			s.Run("sh", "-ec", c.then, innards)
			report := s.info("app")
			s.wantCarried(report, c.want)
			if report.kind == "library" { // it is tried only as a file
				for _, command := range []string{"trace record", "trace run", "catch", "backtrace", "print"} {
					delete(report.commands, command)
				}
			}
			s.wantClaimsHold(report, address)
		})
	}
}

func TestInfoRemediesAddWhatIsAbsent(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", examinedSource)
	const bare = "clang -o app app.c -fno-asynchronous-unwind-tables -Wl,--build-id=none "
	s.Do(bare)
	flags := ""
	for _, remedy := range s.info("app").remedies {
		flags += strings.Join(regexp.MustCompile(` -\w(?:,?[-\w]+)*`).FindAllString(remedy, -1), "")
	}
	s.Do(bare + flags)
	_, command, _ := strings.Cut(s.info("app").remedies["gsym"], "run innards ")
	s.innards(command + " app")
	report := s.info("app")
	for name, state := range report.contents {
		if state != "present" {
			t.Errorf("after%s and %s, %s is %s", flags, command, name, state)
		}
	}
	wantContains(t, s.Do("readelf -n app"), "Build ID: "+report.buildID+"\n")
}

func TestInfoOnCoresAndTraces(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", examinedSource)
	s.Do("gcc -g -finstrument-functions -o app app.c")
	s.kernelCore("crash", 8192)
	s.innards("trace record ./app")
	s.wantCarried(s.info("innards.trace"), "trace calls")
	trace := s.Read("innards.trace")
	s.Write("cut.trace", string(trace[:len(trace)-4]))
	s.wantCarried(s.info("cut.trace"), "trace calls=damaged")

	s.wantCarried(s.info("core"), "core threads program libraries")
	s.wantClaimsHold(s.info("core"), "")
	if err := os.Rename(s.Path("app"), s.Path("moved")); err != nil {
		t.Fatal(err)
	}
	s.wantCarried(s.info("core"), "core program=missing")
	s.wantClaimsHold(s.info("core"), "")
	s.wantCarried(s.info("-e moved core"), "core program")
	s.says(1, "info app.c", "app.c: not an ELF file, nor CTF")
}

func TestInfoSeesPartialCover(t *testing.T) {
	s := newShell(t)
	s.writeAll(map[string]string{"app.c": examinedSource, "other.c": "int other(void) { return 1; }"})
	s.Do("gcc -c app.c")
	s.Do("gcc -g -o app app.o other.c")
	if got := s.info("app").commands["addr2line"]; got != "partly" {
		t.Errorf("with no lines for main, addr2line works %q", got)
	}
	s.Do("arm-none-eabi-gcc -marm -nostdlib -e main -o app app.c")
	if got := s.info("app").commands["stack"]; got != "yes" {
		t.Errorf("on A32 alone, stack works %q", got)
	}
}

func TestInfoSeesOtherLanguages(t *testing.T) {
	testkit.Tool(t, "gnatmake")
	s := newShell(t)
	s.writeAll(map[string]string{
		"app.c":     examinedSource,
		"bare.c":    "int bare;",
		"meter.ads": "package Meter is\n type Reading is record Low, High : Integer; end record;\n Last : Reading;\nend Meter;\n",
	})
	s.Do("gnatmake -q -c -g meter.ads")
	s.sh("gcc -g -c app.c && gcc -c bare.c && gcc -o app app.o meter.o && gcc -o plain app.o")
	s.sh("ar rc ada.a meter.o && ar rc mixed.a app.o meter.o && ar rc gaps.a app.o meter.o bare.o")
	for file, want := range map[string]string{"plain": "yes", "app": "partly", "mixed.a": "partly", "gaps.a": "partly", "meter.o": "no", "ada.a": "no"} {
		if got := s.info(file).commands["ctf diff"]; got != want {
			t.Errorf("on %s, ctf diff works %q, want %q", file, got, want)
		}
	}
	for _, files := range []string{"app app", "mixed.a mixed.a"} {
		wantContains(t, s.try("ctf diff "+files).Stderr, "could not compare")
	}
	wantContains(t, s.innards("info gaps.a"), "1 unit of other languages", "bare.o")
	for _, file := range []string{"meter.o", "ada.a"} {
		if report := s.innards("info " + file); strings.Contains(report, "compile with -g") {
			t.Errorf("%s was compiled with -g, but:\n%s", file, report)
		}
	}
}

func TestInfoOnTheKernel(t *testing.T) {
	s := newShell(t)
	s.wantCarried(s.info(testkit.RealInput(t, "usr/lib/debug/boot/vmlinux-*")[0]), "kernel symbols dwarf ctf=absent")
}

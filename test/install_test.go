package test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// scripts/check-install tries make install, go install and the packages. These are the cases that it leaves out.

type versionReport struct {
	Schema                int
	Version, Go, Platform string
	Runtime               struct{ Source, Prebuilt, Problem string }
}

func (s shell) versionOf(program string) (v versionReport) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.Run(program, "version", "--json")), &v); err != nil {
		s.t.Fatal(err)
	}
	return v
}

func TestVersion(t *testing.T) {
	s := newShell(t)
	v := s.versionOf(innards)
	recorded := s.Run("go", "version", "-m", innards)
	system, machine, _ := strings.Cut(v.Platform, "/")
	wantContains(t, recorded, ": "+v.Go+"\n", "GOOS="+system+"\n", "GOARCH="+machine+"\n")
	if !strings.Contains(recorded, "\t(devel)") {
		wantContains(t, recorded, "/innards\t"+v.Version+"\t")
	}
	short := s.innards("--version")
	if v.Schema != 1 || short != "innards "+v.Version+"\n" || !strings.HasPrefix(s.innards("version"), short) {
		t.Errorf("--version prints %q, and --json %+v", short, v)
	}
	s.says(2, "version extra", "extra")
}

// newInstalledShell has innards and its runtime under "prefix", and no compiler on the PATH.
func newInstalledShell(t *testing.T) execinfoShell {
	s := newCatchShell(t, "gcc")
	s.Do("mkdir -p prefix/bin prefix/lib")
	s.Run("cp", innards, "prefix/bin")
	s.Run("cp", "-R", s.runtime, "prefix/lib/innards")
	s.Do("chmod -R go-w prefix")
	s.Env = []string{"INNARDS_RUNTIME=", "CC=", "PATH=/nowhere", "XDG_CACHE_HOME=" + s.Path("cache")}
	return s
}

func TestInstalledRuntimeIsFoundThroughALink(t *testing.T) {
	s := newInstalledShell(t)
	s.Do("ln -s prefix/bin/innards link")
	wantContains(t, s.Do("./link catch /bin/cat /proc/self/maps"), "/prefix/lib/innards/lib/libexecinfo.so")
	wantContains(t, s.Do("./link version"), "prebuilt in /", "/prefix/lib/innards\n")
}

func TestUnfitRuntimeIsNotUsed(t *testing.T) {
	const program, library = "prefix/bin/innards", "prefix/lib/innards/lib/libexecinfo.so"
	replace := func(s execinfoShell, old, text string) {
		s.Write(library, string(bytes.ReplaceAll(s.Read(library), []byte(old), []byte(text))))
	}
	t.Parallel()
	for reason, spoil := range map[string]func(execinfoShell){
		"another version": func(s execinfoShell) {
			id := s.versionOf(program).Runtime.Source
			replace(s, id, strings.Repeat("0", len(id)))
			s.Env = append(s.Env, "INNARDS_RUNTIME=prefix/lib/innards")
			s.says(1, "catch ./prog store", "another version", "INNARDS_RUNTIME")
			s.Env = s.Env[:len(s.Env)-1]
		},
		"does not load": func(s execinfoShell) { replace(s, "GLIBC_2.", "GLIBC_9.") },
		"other users":   func(s execinfoShell) { s.Do("chmod o+w prefix/lib") },
		"no such file":  func(s execinfoShell) { s.Do("rm " + library) },
	} {
		t.Run(reason, func(t *testing.T) {
			s := newInstalledShell(t)
			spoil(s)
			s.wantLine(s.Try(program, "catch", "./prog", "store"), 1, "innards: ", reason, "no C compiler")
			if r := s.versionOf(program).Runtime; r.Prebuilt != "" || !strings.Contains(r.Problem, reason) {
				t.Errorf("version says %+v", r)
			}

			// With a compiler it builds its own. Real builds are slow, so this one copies.
			s.Write("tools/cc", "#!/bin/sh\ncase \"$*\" in *-shared*)\n"+
				`while [ "$1" != -o ]; do shift; done; cp `+s.runtime+`/lib/"${2##*/}" "$2"; esac`)
			s.Do("chmod +x tools/cc")
			s.Env = append(s.Env, "PATH="+s.Path("tools")+":"+os.Getenv("PATH"))
			wantContains(t, s.Do(program+" catch cat /proc/self/maps"), "/cache/innards/runtime/")
		})
	}
}

func TestCompletions(t *testing.T) {
	s := newShell(t)
	const files, nothing, folders = ":0", ":4", ":16" // cobra's directives to the shell
	for line, want := range map[string]string{
		"trace rep":                "replay report " + nothing,
		"stack --sugg":             "--suggest " + nothing,
		"trace export --format ":   "perfetto pprof folded html " + nothing,
		"trace report --sort ":     "total self calls min max p50 p99 " + nothing,
		"stack --source ":          "code compiler " + nothing,
		"types --from ":            "ctf dwarf " + nothing,
		"ctf merge --ctf-version ": "2 3 " + nothing,
		"completion ":              "bash zsh fish " + nothing,
		"stack ":                   files,
		"symbolize -e ":            files,
		"ctf convert -o ":          files,
		"catch -- ":                files,
		"backtrace --sysroot ":     folders,
		"runtime build -o ":        folders,
		"links ":                   folders,
		"backtrace -p ":            nothing,
		"version ":                 nothing,
	} {
		answer := s.Run(innards, strings.Split("__completeNoDesc "+line, " ")...)
		if got := strings.Join(strings.Fields(answer), " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
	s.Write("innards.bash", s.innards("completion bash"))
	wantContains(t, s.Run("bash", "-c", ". ./innards.bash && complete -p innards"), "-F __start_innards")
	wantContains(t, s.innards("completion zsh"), "#compdef innards\n")
	wantContains(t, s.innards("completion fish"), "complete -c innards")
	s.says(2, "completion csh", "bash, zsh or fish")
}

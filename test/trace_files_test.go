//go:build linux

package test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// withTracedProgram builds ./prog, which runs its first argument in a shell, and ./plain, which has no hooks.
func withTracedProgram(t *testing.T, isLinked bool) nestingShell {
	s := newNestingShell(t, nestingBuild{cc: "gcc", isLinked: isLinked})
	s.Write("main.c", `#include <stdlib.h>
		void work(void) {}
		int main(int argc, char **argv) { for (int i = 0; i < 1000; i++) work(); return argc > 1 && system(argv[1]); }`)
	s.build("main.c")
	s.Do("gcc main.c -o plain")
	return s
}

func (s shell) wantPrivate(name string) {
	s.t.Helper()
	err := filepath.Walk(s.Path(name), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode()&0o077 != 0 {
			s.t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		s.t.Error(err)
	}
}

func TestTraceRecordKeepsEarlierFiles(t *testing.T) {
	s := withTracedProgram(t, false)
	s.innards("trace record ./prog")
	s.unchanged("innards.trace", func() {
		s.says(1, "trace record ./plain", "nothing was recorded")
		s.says(1, "trace run -o innards.trace ./plain", "nothing was recorded")
		s.says(2, "trace record -o - ./prog", "standard output")
		s.says(2, "trace run -o - ./prog", "standard output")
	})
	s.Write("input.txt", "data")
	s.unchanged("input.txt", func() { s.says(1, "trace record -o input.txt ./prog input.txt", "would overwrite the input") })
	s.unchanged("main.c", func() { s.says(1, "trace record -o main.c ./prog", "not a trace") })

	// The inner recording begins later and ends first, whether or not there was a file before.
	for _, name := range []string{"innards.trace", "fresh"} {
		r := s.Try(innards, "trace", "record", "-o", name, "./prog", innards+" trace record --depth 1 -o "+name+" ./prog")
		s.wantLine(r, 0, "innards: ", "another recording")
		recorder{s.shell}.wantCalls(name, map[string]int{"main": 1, "work": 1000})
	}
	if left, _ := filepath.Glob(s.Path("*.[pr]a[rw]*")); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}

	before := s.Read("innards.trace")
	r := s.Try(innards, "trace", "record", "sh", "-c", "./prog; kill -9 $PPID")
	if r.Status == 0 || !bytes.Equal(s.Read("innards.trace"), before) {
		t.Errorf("a recorder that was killed changed the earlier trace: %+v", r)
	}
}

func TestTraceRecordFollowsALink(t *testing.T) {
	s := withTracedProgram(t, false)
	s.Do("ln -s real link")
	s.innards("trace record -o link ./prog")
	recorder{s.shell}.wantCalls("real", map[string]int{"work": 1000})
}

func TestTraceKeepsArgumentsPrivate(t *testing.T) {
	s := withTracedProgram(t, true)
	s.Write("innards.trace", "an earlier file, which all can read")
	s.innards("trace record ./prog true --password=made-up")
	s.Do("env INNARDS_TRACE=folder ./prog")
	s.wantPrivate("innards.trace")
	s.wantPrivate("folder")
	for _, name := range []string{"page.html", "calls.pftrace"} {
		s.innards("trace export -o " + name)
		if strings.Contains(string(s.Read(name)), "made-up") {
			t.Errorf("%s has an argument", name)
		}
		s.innards("trace export --command-line -o asked-" + name)
		wantContains(t, string(s.Read("asked-"+name)), "made-up")
		s.wantPrivate("asked-" + name)
	}
}

// The disk is a small tmpfs, which only the test's own mount namespace has.
func TestTraceLeavesRoomOnItsDisk(t *testing.T) {
	s := newNestingShell(t, nestingBuild{cc: "gcc", flags: "-O1", isLinked: true})
	s.Write("main.c", "__attribute__((noinline)) void work(void) {}\nint main(void) { for (int i = 0; i < 6000000; i++) work(); }")
	s.build("main.c")
	s.Do("mkdir disk")
	const mount = "mount -t tmpfs -o size=16m none disk"
	if s.Try("unshare", "-rm", "sh", "-c", mount).Status != 0 {
		t.Skip("no mount namespace can be made")
	}
	for _, recording := range []string{`"$0" trace record -o disk/calls ./prog`, "INNARDS_TRACE=disk/calls ./prog"} {
		r := s.Try("unshare", "-rm", "sh", "-ec", mount+"; "+recording+`; "$0" trace report disk/calls; head -c 6M /dev/zero > disk/other`, innards)
		wantContains(t, r.Stderr, "half of the room on its disk")
		if r.Status != 0 {
			t.Errorf("%s: %+v", recording, r)
		}
	}
}

func TestTraceRawFolderSparesOtherFiles(t *testing.T) {
	s := withTracedProgram(t, true)
	for _, name := range []string{"control", "processes", "modules", "events2"} {
		folder := "has-" + name
		s.Write(folder+"/"+name, "the user's own")
		s.unchanged(folder+"/"+name, func() {
			s.wantLine(s.Try("env", "INNARDS_TRACE="+folder, "./prog"), 0, "innards: ", "holds something other than a trace")
		})
		if entries, _ := os.ReadDir(s.Path(folder)); len(entries) != 1 {
			t.Errorf("%s now has %v", folder, entries)
		}
	}
	s.Run("sh", "-c", "for i in 1 2 3 4 5 6; do INNARDS_TRACE=together ./prog & done; wait")
	recorder{s.shell}.wantCalls("together", map[string]int{"work": 6000})
}

func TestTraceTellsBuildsOfOneSizeAndDateApart(t *testing.T) {
	s := newShell(t)
	s.Write("a.c", "void NAME(void) {} int main(void) { NAME(); }")
	s.sh(`for n in first other; do gcc -finstrument-functions -Wl,--build-id=none -DNAME=$n -o $n a.c; done; touch -d @9 first other`)
	s.innards("runtime build -o rt")
	s.sh("cp -p first prog; INNARDS_TRACE=raw LD_PRELOAD=rt/lib/libinnards-trace.so ./prog")
	wantContains(t, s.innards("trace replay raw"), "first")
	s.Do("cp -p other prog")
	if r := s.try("trace replay raw"); strings.Contains(r.Stdout, "other") || !strings.Contains(r.Stderr, "has changed since it ran") {
		t.Errorf("got\n%s%s", r.Stdout, r.Stderr)
	}
}

func TestTraceGivesAVariableArrayToItsOwner(t *testing.T) {
	withEach(t, []string{"gcc", "gcc -O2", "clang -O1"}, func(s shell, cc string) {
		s.Write("a.c", `__attribute__((noinline)) void leaf(volatile char *p) { *p = 0; }
			__attribute__((noinline)) void owner(int n) { char room[n]; leaf(room); }
			int main(int n, char **v) { owner(50000 * n); }`)
		s.Do(cc + " -g -finstrument-functions -o prog a.c")
		s.innards("trace record ./prog")
		report := s.innards("trace report --stack")
		if !regexp.MustCompile(`\n +50\d\d\d +\d+  owner .*\n +\d\d +50\d\d\d  leaf `).MatchString(report) {
			s.t.Errorf("owner has 50,000 bytes, but the report is\n%s", report)
		}
	})
}

func TestTraceKeepsTheNamesOfAnOverwrittenLibrary(t *testing.T) {
	s := recorder{newShell(t)}
	s.Write("lib.c", "char bulk[1 << 18] = {1}; void EARLY(void) {} void LATE(void) {} void run(int late) { late ? LATE() : EARLY(); }")
	s.Write("main.c", `#include <dlfcn.h>
		#include <stdlib.h>
		int main(int argc, char **argv) {
			void *library = dlopen("./lib.so", RTLD_NOW);
			void (*run)(int) = dlsym(library, "run");
			for (int i = 0; i < 1000000; i++) run(0); // more than the recorder may fall behind, so it has opened the file
			run(1);
			return dlclose(library) || system(argv[1]);
		}`)
	s.Do("gcc -g -shared -fPIC -finstrument-functions -DEARLY=dawn -DLATE=dusk -o first.so lib.c")
	s.Do("gcc -g -shared -fPIC -finstrument-functions -DEARLY=rise -DLATE=fall -o other.so lib.c")
	s.Do("gcc -o prog main.c -ldl")
	for _, overwrite := range []string{"cp other.so lib.so", ": > lib.so"} {
		s.Do("cp first.so lib.so")
		s.Run(innards, "trace", "record", "./prog", overwrite)
		s.wantCalls("", map[string]int{"dawn": 1000000, "dusk": 1})
	}
}

package test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
)

const keptSource = `
static int charge(int *account, int amount) { return *account += amount; }
int main(void) { return charge(0, 1234); }`

func TestEmbedKeepsTheDWARFInADebugFile(t *testing.T) {
	withEach(t, []string{"-Wl,--build-id", "-Wl,--build-id=none", "-static -gz"}, func(s shell, flags string) {
		s.Write("app.c", keptSource)
		s.Do("gcc -g -o app app.c " + flags)
		s.innards("embed --strip --debug-out app.debug app")
		kept := s.Read("app.debug")
		if bytes.Contains([]byte(s.Do("readelf -SW app")), []byte(".debug_info")) {
			s.t.Error("the program still has its DWARF")
		}
		wantContains(s.t, s.gdb("-ex", "run", "app"), "charge (account=0x0, amount=1234) at app.c:2")
		s.kernelCore("", 256)
		wantContains(s.t, s.try("backtrace --args core").Stdout, "1234")
		s.innards("embed --strip --debug-out app.debug app") // as a build that runs again does
		if !bytes.Equal(kept, s.Read("app.debug")) {
			s.t.Error("a second run changed the debug file")
		}
		s.says(1, "embed --strip --debug-out other.debug app", "no DWARF of its own")
	})
}

func TestEmbedWritesDebugFilesForOtherTargets(t *testing.T) {
	withEach(t, []string{"gcc -c", "gcc -m32 -nostdlib -e main", "aarch64-linux-gnu-gcc -mbig-endian -nostdlib -e main"}, func(s shell, cc string) {
		s.Write("app.c", keptSource)
		s.Do(cc + " -g -o app app.c")
		want := s.Do("readelf --debug-dump=info,line,no-follow-links app")
		s.innards("embed --strip --debug-out app.debug app")
		if got := s.Do("readelf --debug-dump=info,line,no-follow-links app.debug"); got != want {
			s.t.Errorf("readelf gives:\n%s\nwant:\n%s", got, want)
		}
		wantContains(s.t, s.innards("info app.debug"), "debug file")
	})
}

func TestEmbedLosesNothingWhenTheDebugFileFails(t *testing.T) {
	s := newShell(t)
	s.Write("app.c", keptSource)
	s.Do("gcc -g -o app app.c")
	s.Do("cp app sibling")
	s.Do("ln -s out ahead")
	s.Write("Makefile", "all:\n")
	before := s.Read("app")
	for _, args := range []string{"app", "./app", "sibling", "app.c", "Makefile", "/dev/null", "-", ".", "nowhere/app.debug", "./out -o out", "ahead -o out", "x --gsym-out ./x", "x -o nowhere/out"} {
		s.says(1, "embed --strip app --debug-out "+args)
		if !bytes.Equal(before, s.Read("app")) || !bytes.Equal(before, s.Read("sibling")) || string(s.Read("app.c")) != keptSource {
			t.Fatalf("--debug-out %s changed a file", args)
		}
	}
}

func TestEmbedReplacesOnlyItsOwnDebugFile(t *testing.T) {
	withEach(t, []string{"-Dentry=main", "-Dentry=main -Wl,--build-id=none", "-shared"}, func(s shell, flags string) {
		build := func(name, result string) {
			s.Write(name+".c", "int entry(void) { return "+result+"; }")
			s.Do("gcc -g -o " + name + " " + name + ".c " + flags)
		}
		build("one", "1")
		build("two", "2")
		s.innards("embed --strip --debug-out kept one")
		first := s.Read("kept")
		s.says(1, "embed --strip --debug-out kept two", "another program")
		if !bytes.Equal(first, s.Read("kept")) {
			s.t.Error("another program replaced the debug file")
		}
		build("one", "\n3")
		s.innards("embed --strip --debug-out kept one")
		if bytes.Equal(first, s.Read("kept")) {
			s.t.Error("a new build left the old debug file")
		}
	})
}

func TestKeptDebugFileIsFoundByBuildID(t *testing.T) {
	const id = "feedface76543210"
	s := newShell(t)
	s.Write("app.c", keptSource)
	s.Do("gcc -g -static -o app app.c -Wl,--build-id=0x" + id)
	s.Do("mkdir -p symbols/.build-id/fe server/buildid/" + id)
	kept := "symbols/.build-id/fe/" + id[2:] + ".debug"
	s.innards("embed --strip app --debug-out " + kept)
	s.kernelCore("", 256)
	wantContains(t, s.innards("backtrace --args --debug-dir symbols core"), "1234")

	s.Do("mv app server/buildid/" + id + "/executable")
	s.Do("mv " + kept + " server/buildid/" + id + "/debuginfo")
	server := httptest.NewServer(http.FileServer(http.Dir(s.Path("server"))))
	defer server.Close()
	s.Env = append(s.Env, "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+s.Path("cache"))
	wantContains(t, s.innards("backtrace --args core"), "charge", "1234")
}

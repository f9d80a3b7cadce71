package test

import (
	"strings"
	"testing"
)

func TestSymbolizeDoubtsTheTopFrameOfARebuiltFile(t *testing.T) {
	s := newShell(t)
	build := func(body string) {
		s.Write("app.c", "int good(int x) { return "+body+"; }\nint bad(int x) { return *(volatile int *)0 + x; }\nint main(void) { return bad(1); }\n")
		s.Do("gcc -g -no-pie -Wl,--build-id=none -o app app.c")
	}
	build("x")
	s.Env = append(s.Env, "DEBUGINFOD_URLS=")
	stack := s.Run("gdb", "-nx", "-batch", "-ex", "run", "-ex", `printf "\n#0 %#lx (./app+%#lx)\n", $pc, $pc`, "-ex", "up-silently",
		"-ex", `printf "#1 %#lx (./app+%#lx)\n", $pc-1, $pc-1`, "app")
	_, frames, _ := strings.Cut(stack, "#0 0x")
	log := "#0 0x" + frames
	s.wantAdded("", log, "bad at app.c:2; main at app.c:3")

	build("x * x * x * x + x / 7")
	const doubted = "good at app.c:1 (uncertain: another frame does not fit this file, which may be another build)"
	s.wantAdded("", log, doubted)
	for _, flags := range []string{"-e app", "--sysroot ."} {
		wantContains(t, s.addedLines(s.try("symbolize log "+flags).Stdout), doubted)
	}
	wantContains(t, s.try("symbolize --json log").Stdout, `"inferred":true,"reason":"another frame`)
}

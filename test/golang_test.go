package test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// goCrasher prints the frames that its runtime sees, and then faults.
const goCrasher = `package main
import "runtime"
var ledger, done = (*[4]int)(nil), make(chan int)
//go:noinline
func tell() {
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs)])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		print("frame ", f.Function, " ", f.File, ":", f.Line, "\n")
	}
}
//go:noinline
func balance(i int) int { tell(); return ledger[i] }
func inner(i int) int { return balance(i) }
func outer(i int) int { return inner(i) }
//go:noinline
func audit() { done <- outer(2) }
func main() { go audit(); <-done }`

func TestStrippedGoAgreesWithItsRuntime(t *testing.T) {
	withEach(t, []string{"plain", "pie", "external", "lld"}, func(s shell, kind string) {
		s.Write("main.go", goCrasher)
		s.Env = append(s.Env, "CGO_ENABLED=0", "GOTRACEBACK=crash")
		mode, link := "exe", "-s -w"
		switch kind {
		case "pie":
			mode = "pie"
		case "external", "lld": // lld leaves the pointers of a PIE to its relocations
			mode, link, s.Env = "pie", link+" -linkmode=external", append(s.Env, "CGO_ENABLED=1")
			if kind == "lld" {
				link += " -extldflags '" + strings.TrimPrefix(withLLD(s.t, "gcc -fuse-ld=lld"), "gcc ") + "'"
			}
		}
		s.Run("go", "build", "-trimpath", "-buildmode="+mode, "-ldflags="+link, "-o", "app", "main.go")
		wantContains(s.t, s.innards("info app"), "go-table", "from Go's table")
		s.kernelCore("2>said", 8192)
		want := regexp.MustCompile(`(?m)^frame (.*)`).FindAllStringSubmatch(string(s.Read("said")), -1)
		frames := s.stacks("core")[0].Frames
		if len(want) < 5 || len(frames) < len(want) {
			s.t.Fatalf("Go has %q, and innards %+v", want, frames)
		}
		for i, f := range frames[len(frames)-len(want):] {
			if got := fmt.Sprintf("%s %s:%d", f.Function, f.File, f.Line); got != want[i][1] || f.Inferred || f.Inlined != (i == 1 || i == 2) {
				s.t.Errorf("frame %d is %+v, and Go has %s", i, f, want[i][1])
			}
		}
		wantContains(s.t, s.innards("addr2line -fps -e app main.audit"), "main.audit at main.go:19")
		if kind == "plain" {
			call := frames[len(frames)-len(want)+1].PC
			s.Write("log", "./app() ["+call+"]\n")
			wantContains(s.t, s.innards("symbolize -e app log"), "main.inner", "main.go:16", "main.outer", "main.audit")
		}
	})
}

//go:build linux

package test

import (
	"strings"
	"testing"
)

func TestRegistersThatAHandlerTakes(t *testing.T) {
	withEach(t, []string{"m4 -g", "m3 -g -O2 -DNAKED"}, func(s shell, build string) {
		cpu, flags, _ := strings.Cut(build, " ")
		s.runBoard(faultBoardOf(cpu), "unsaved.c", flags, "parked")
		frames := s.framesWithValues("-e fw.elf --log registers.txt --memory 0x20000000=ram.bin")
		if len(frames) < 3 || frames[len(frames)-2].Function != "culprit" {
			s.t.Fatalf("the frames are %v", frames)
		}
		if count, isShown := valuesOf(frames)["culprit count"]; isShown && count != "77" {
			s.t.Errorf("count is %s, want 77 or no value", count)
		}
	})
}

func TestRegistersThatAssemblyTakes(t *testing.T) {
	t.Parallel()
	for way, want := range map[string]string{"TAKEN": "", "JUMPS": "", "PUSHED": "77", "LATER": "77"} {
		t.Run(way, func(t *testing.T) {
			s := newShell(t)
			s.buildWithVariables("gcc -g -O2 -D"+way, "unsaved.c")
			s.kernelCore("", 256)
			if count := valuesOf(s.framesWithValues("core"))["main count"]; count != want {
				t.Errorf("count is %q, want %q", count, want)
			}
		})
	}
}

//go:build linux

package test

import (
	"testing"
)

func TestRegistersThatAHandlerTakes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cpu, flags string }{{"m4", "-g"}, {"m3", "-g -O2 -DNAKED"}} {
		s := newShell(t)
		s.runBoard(faultBoardOf(c.cpu), "unsaved.c", c.flags, "parked")
		frames := s.framesWithValues("-e fw.elf --log registers.txt --memory 0x20000000=ram.bin")
		if len(frames) < 3 || frames[len(frames)-2].Function != "culprit" {
			t.Fatalf("%v: the frames are %v", c, frames)
		}
		if count, isShown := valuesOf(frames)["culprit count"]; isShown && count != "77" {
			t.Errorf("%v: count is %s, want 77 or no value", c, count)
		}
	}
}

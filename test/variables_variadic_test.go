package test

import (
	"regexp"
	"testing"
)

func TestAnArgumentIsNotReadFromBelowItsCallersStack(t *testing.T) {
	s := newShell(t)
	s.runBoard(faultBoardOf("m3"), "variadic.c", "-g -Os", "parked")
	got := s.try("backtrace --args -e fw.elf --log registers.txt --memory 0x20000000=ram.bin").Stdout
	if !regexp.MustCompile(`format = (.*optimized out|.*"hello")`).MatchString(got) {
		t.Errorf("the format is neither right nor unknown:\n%s", got)
	}
}

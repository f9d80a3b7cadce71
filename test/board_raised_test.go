//go:build linux

package test

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestRegistersWrittenBeforeATrap(t *testing.T) {
	s := newShell(t)
	for _, trap := range []string{"svc 2", "udf 1", "bkpt 1"} {
		s.Write("trap.h", fmt.Sprintf("#define TRAP %q\n", trap))
		s.runBoard(faultBoardOf("m3"), "raised.c", "-g -O2 -include trap.h", "parked")
		const ram = " --memory 0x20000000=ram.bin"
		got := valuesOf(s.framesWithValues("-e fw.elf --log registers.txt" + ram))
		if count, isShown := got["culprit count"]; (isShown && count != "77") || got["culprit other"] != "88" {
			t.Errorf("at %s the values are %v", trap, got)
		}
		if trap != "svc 2" {
			continue
		}
		// Zephyr prints the stacked registers of an oops, and no stack pointer.
		sp, _ := strconv.ParseUint(regexp.MustCompile(`(?m)^sp +(\w+)`).FindStringSubmatch(string(s.Read("registers.txt")))[1], 0, 32)
		var log strings.Builder
		for i, name := range strings.Fields("r0 r1 r2 r3 r12 lr pc xpsr") {
			fmt.Fprintf(&log, "%s: 0x%08x\n", name, binary.LittleEndian.Uint32(s.Read("ram.bin")[int(sp-0x2000_0000)+4*i:]))
		}
		s.Write("oops.txt", log.String())
		wantContains(t, s.innards("backtrace -e fw.elf --log oops.txt"+ram), " culprit ", " prepare ", " start ")
	}
}

func TestPrintedPCAfterAFinalEcall(t *testing.T) {
	s := newShell(t)
	source, err := os.ReadFile("testdata/faults/raised.c")
	if err != nil {
		t.Fatal(err)
	}
	s.Write("fw.c", string(source))
	s.Do(faultBoardOf("rv32").compiler + " -g -fno-toplevel-reorder -nostdlib -e start fw.c -o fw.elf")
	pc := regexp.MustCompile(`(\w+) T neighbour`).FindStringSubmatch(s.Try("riscv64-unknown-elf-nm", "fw.elf").Stdout)[1]
	for more, want := range map[string]string{"": "_StackCheckHandler", "mcause: 11, Environment call\n": "_StackCheckHandler", "mcause: 1, Instruction Access fault\n": "neighbour"} {
		s.Write("log.txt", more+"a0: 00000002\nmepc: "+pc+"\n")
		wantContains(t, s.innards("backtrace -e fw.elf --log log.txt"), "#0   0x"+pc+" "+want)
	}
}

func TestDataAbortInCopiedCode(t *testing.T) {
	s := newShell(t)
	s.runBoard(faultBoardOf("a9"), "copied.c", "-g", "parked")
	wantContains(t, s.innards("backtrace -e fw.elf --log registers.txt"), "bad address, at 0x20001")
	s.Write("less.txt", regexp.MustCompile(`(?mi)^dfar.*`).ReplaceAllString(string(s.Read("registers.txt")), ""))
	wantContains(t, s.innards("backtrace -e fw.elf --log less.txt --memory 0x20000=ram.bin"), "a data abort, outside")
}

//go:build linux

package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed testdata/backtrace.c
var backtraceProgram []byte

// backtrace measures the C runtime's unwinder, which a C program times from the inside.
func (b *bench) backtrace() error {
	if err := os.WriteFile(filepath.Join(b.scratch, "backtrace.c"), backtraceProgram, 0o666); err != nil {
		return err
	}
	if _, err := b.once(b.innards, "runtime", "build", "-o", "rt"); err != nil {
		return err
	}
	// libunwind has a backtrace of its own, so ours comes first. glibc is kept on libgcc's unwinder likewise.
	_, err := b.once("cc", "-O2", "-Irt/include", "-o", "backtrace", "backtrace.c", "-Lrt/lib", "-Wl,-rpath,$ORIGIN/rt/lib",
		"-Wl,--no-as-needed", "-lexecinfo", "-lgcc_s", "-lunwind")
	if err != nil {
		return err
	}
	output, err := exec.Command(filepath.Join(b.scratch, "backtrace")).Output()
	if err != nil {
		return fmt.Errorf("backtrace: %w", err)
	}
	var ours, glibc, libunwind float64
	if _, err := fmt.Sscan(string(output), &ours, &glibc, &libunwind); err != nil {
		return fmt.Errorf("backtrace: %w", err)
	}
	printNanoseconds("glibc", ours, glibc, 1.0/15)
	printNanoseconds("unw_backtrace", ours, libunwind, 1)
	return nil
}

func printNanoseconds(peerName string, ours, peer, goal float64) {
	verdict := "met"
	if ours/peer > goal {
		verdict = "MISSED"
	}
	printRow("warm backtrace, 32 deep", fmt.Sprintf("%.0f ns", ours), peerName, fmt.Sprintf("%.0f ns", peer),
		fmt.Sprintf("%.3f", ours/peer), fmt.Sprintf("%.3f %s", goal, verdict))
}

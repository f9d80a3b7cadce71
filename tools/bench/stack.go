//go:build linux

package main

import "fmt"

// stack measures the analysis of machine code, from every function.
func (b *bench) stack() error {
	const mostMB = 2048
	python, err := b.input(pythonPattern)
	if err != nil {
		return err
	}
	err = b.compare(comparison{
		title: "stack -a, CPython", peerName: "objdump -d", runs: 7, goal: 1.0 / 3,
		ours: []string{b.innards, "stack", "-a", python}, peer: []string{"objdump", "-d", python},
	})
	if err != nil {
		return err
	}
	kernel, err := b.input(kernelPattern)
	if err != nil {
		return err
	}
	took, err := b.once(b.innards, "stack", "-a", kernel)
	if err != nil {
		return err
	}
	peakMB, verdict := took.peakKB/1024, "met"
	if peakMB > mostMB {
		verdict = "MISSED"
	}
	printRow("stack -a, the kernel", fmt.Sprintf("%.3g s, %d MB", took.wall.Seconds(), peakMB), "", "", "", fmt.Sprintf("%d MB %s", mostMB, verdict))
	return nil
}

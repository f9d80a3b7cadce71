//go:build linux

package main

import "path/filepath"

// core measures the backtrace of a core with 33 threads. gdb writes it, since the kernel may send its own elsewhere.
func (b *bench) core() error {
	source, err := filepath.Abs("test/testdata/cores/threads.c")
	if err != nil {
		return err
	}
	for _, step := range [][]string{
		{"gcc", "-O2", "-g", "-pthread", "-o", "threads", source},
		{"gdb", "-nx", "-batch", "-ex", "run crash", "-ex", "gcore threads.core", "threads"},
	} {
		if _, err := b.once(step...); err != nil {
			return err
		}
	}
	return b.compare(comparison{
		title: "backtrace, 33 threads", peerName: "eu-stack -i -s", runs: 21, goal: 1,
		ours: []string{b.innards, "backtrace", "threads.core"}, peer: []string{"eu-stack", "-i", "-s", "--core", "threads.core", "-e", "threads"},
	})
}

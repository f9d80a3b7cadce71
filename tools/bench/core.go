//go:build linux

package main

import (
	"path/filepath"
	"slices"
)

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

// variables measures the arguments and locals in a core of CPython, which aborts deep in its own calls while four more threads wait.
func (b *bench) variables() error {
	python, err := b.input(pythonPattern)
	if err != nil {
		return err
	}
	const script = `import os, threading, time
def nest(depth, last): return sorted([depth], key=lambda d: nest(d - 1, last) if d else last())
for _ in range(4): threading.Thread(target=nest, args=(3, lambda: time.sleep(60))).start()
time.sleep(0.5)
nest(5, os.abort)`
	gdb := []string{"gdb", "-nx", "-batch", "-iex", "set auto-load off"}
	dump := []string{"-ex", "set environment PYTHONHOME=/usr", "-ex", "run", "-ex", "gcore python.core", "--args", python, "-S", "-c", script}
	if _, err := b.once(slices.Concat(gdb, dump)...); err != nil {
		return err
	}
	return b.compare(comparison{
		title: "arguments and locals, CPython", peerName: "gdb's bt full", runs: 7, goal: 1.0 / 4,
		ours: []string{b.innards, "backtrace", "--args", "--locals", "python.core"},
		peer: slices.Concat(gdb, []string{"-ex", "thread apply all bt full", python, "python.core"}),
	})
}

//go:build linux

// Command bench times innards beside the tools that it replaces, on real
// programs, and prints a table. Run it with `make bench`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// bench is what the suites share.
type bench struct {
	innards string
	inputs  string
	scratch string
	notes   []string // printed after the table
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.innards, "innards", "bin/innards", "the binary to measure")
	flag.StringVar(&b.inputs, "inputs", "", "the folder that scripts/fetch-inputs filled")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (b *bench) run(chosen []string) (err error) {
	b.innards, err = filepath.Abs(b.innards)
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp("", "innards-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()
	fmt.Printf("%d cores; medians of runs that take turns\n\n", runtime.NumCPU())
	printHeading()
	for _, suite := range []struct {
		name string
		run  func() error
	}{{"convert", b.convert}, {"start", b.startUp}, {"symbolize", b.symbolize}, {"modules", b.modules}, {"stack", b.stack}, {"stackscale", b.stackScale}, {"backtrace", b.backtrace}, {"core", b.core}, {"variables", b.variables}, {"trace", b.trace}} {
		if len(chosen) == 0 || slices.Contains(chosen, suite.name) {
			if err := suite.run(); err != nil {
				return err
			}
		}
	}
	for _, note := range b.notes {
		fmt.Print("\n", note)
	}
	return nil
}

func (b *bench) input(pattern string) (string, error) {
	paths, _ := filepath.Glob(filepath.Join(b.inputs, pattern))
	if len(paths) == 0 {
		return "", fmt.Errorf("nothing matches %s in %q", pattern, b.inputs)
	}
	return filepath.Abs(paths[0])
}

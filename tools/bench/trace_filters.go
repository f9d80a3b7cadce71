//go:build linux

package main

import (
	_ "embed"
	"os"
	"path/filepath"
)

var (
	//go:embed testdata/hot.c
	hotSource []byte
	//go:embed testdata/words.cc
	wordsSource []byte
)

// traceFilters times the recordings that leave calls out. Duktape has been built.
func (b *bench) traceFilters() error {
	for _, p := range []struct {
		compiler, source, program string
		text                      []byte
	}{{"gcc", "hot.c", "hot", hotSource}, {"g++", "words.cc", "words", wordsSource}} {
		if err := os.WriteFile(filepath.Join(b.scratch, p.source), p.text, 0o666); err != nil {
			return err
		}
		if _, err := b.once(p.compiler, "-O2", "-g", "-finstrument-functions", p.source, "-o", p.program); err != nil {
			return err
		}
	}
	const duktapeRounds, wordsRounds = "30000", "1500" // about a second each
	costs, err := b.medianCosts(3,
		[]string{b.innards, "trace", "record", "-o", "excluded", "--exclude", "hash_byte", "./hot"},
		[]string{"uftrace", "record", "--no-libcall", "--no-event", "-N", "hash_byte", "-d", "theirs", "./hot"},
		[]string{b.innards, "trace", "record", "-o", "pruned", "--prune", "./host", duktapeRounds},
		[]string{"./host", duktapeRounds},
		[]string{b.innards, "trace", "record", "-o", "pruned", "--prune", "./words", wordsRounds},
		[]string{"./words", wordsRounds},
	)
	if err != nil {
		return err
	}
	const seconds = "%.3g s of CPU"
	printShare("trace record --exclude", "uftrace record -N", seconds, costs[0].cpu, costs[1].cpu, 1.0/2)
	printShare("trace record --prune, Duktape", "empty hooks", seconds, costs[2].cpu, costs[3].cpu, 1.5)
	printShare("  an STL program", "empty hooks", seconds, costs[4].cpu, costs[5].cpu, 1.5)
	return nil
}

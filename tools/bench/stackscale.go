//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// stackScale measures how the time of innards stack grows with the call graph, from .ci text to the report.
func (b *bench) stackScale() error {
	for folder, functions := range map[string]int{"million": 1_000_000, "tenth": 100_000} {
		if err := writeCallGraph(filepath.Join(b.scratch, folder), functions); err != nil {
			return err
		}
	}
	return b.compare(comparison{
		title: "stack, 1,000,000 functions", peerName: "100,000", runs: 5, goal: 12,
		ours: []string{b.innards, "stack", "million"}, peer: []string{b.innards, "stack", "tenth"},
	})
}

// writeCallGraph writes .ci files of a thousand functions each, all of which main
// reaches. A function calls its two children in a tree, and a later function of
// its file. One in ten also calls into another file, and one in a thousand recurses.
func writeCallGraph(folder string, functions int) error {
	const perFile = 1000
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	name := func(i int) string {
		if i == 0 {
			return "main"
		}
		return fmt.Sprintf("f%07d", i)
	}
	for first := 0; first < functions; first += perFile {
		var text bytes.Buffer
		source := fmt.Sprintf("%04d.c", first/perFile)
		fmt.Fprintf(&text, "graph: { title: %q\n", source)
		for i := first; i < first+perFile; i++ {
			place := fmt.Sprintf("%s:%d:5", source, i-first+1)
			fmt.Fprintf(&text, `node: { title: "%[1]s" label: "%[1]s\n%s\n%d bytes (static)" }`+"\n", name(i), place, 16*(1+random.IntN(16)))
			callees := []int{2*i + 1, 2*i + 2, i + 1 + random.IntN(first+perFile-i)}
			if i%10 == 0 {
				callees = append(callees, i+1+random.IntN(functions-i))
			}
			if i%perFile == 1 {
				callees = append(callees, i)
			}
			for _, callee := range callees {
				if callee < functions {
					fmt.Fprintf(&text, "edge: { sourcename: %q targetname: %q label: %q }\n", name(i), name(callee), place)
				}
			}
		}
		text.WriteString("}\n")
		if err := os.WriteFile(filepath.Join(folder, source+"i"), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

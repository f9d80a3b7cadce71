//go:build linux

package main

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func (b *bench) symbolize() error {
	kernel, err := b.input(kernelPattern)
	if err != nil {
		return err
	}
	if err := b.writeAddresses(kernel); err != nil {
		return err
	}
	python, err := b.input(pythonPattern)
	if err != nil {
		return err
	}
	var sizes []string
	for _, input := range []string{python, kernel} {
		command := exec.Command(b.innards, "embed", "--strip", "-o", "embedded", "--gsym-out", "plain.gsym", input)
		command.Dir = b.scratch
		output, err := command.Output()
		if err != nil {
			return fmt.Errorf("embed %s: %w", input, err)
		}
		sizes = append(sizes, fmt.Sprintf("embed --strip %s\n%s", filepath.Base(input), output))
	}
	ours := func(file, input string) []string {
		return []string{b.innards, "addr2line", "-a", "-f", "-i", "-e", file, input}
	}
	llvm := func(input string) []string {
		return []string{llvmTool("llvm-symbolizer"), "--no-debuginfod", "-a", "-f", "-i", "--output-style=GNU", "-e", kernel, input}
	}
	for _, c := range []comparison{
		{title: "100,000 kernel addresses", peerName: "llvm-symbolizer", runs: 7, goal: 0.25, ours: ours(kernel, "<many"), peer: llvm("<many")},
		{title: "one kernel address", peerName: "llvm-symbolizer", runs: 31, goal: 0.5, ours: ours(kernel, "<one"), peer: llvm("<one"), tiny: true},
		{
			title: "100,000 from embedded GSYM", peerName: "llvm-gsymutil", runs: 15, goal: 0.5,
			ours: ours("embedded", "<many"), peer: []string{llvmTool("llvm-gsymutil"), "--addresses-from-stdin", "<pairs"},
		},
	} {
		if err := b.compare(c); err != nil {
			return err
		}
	}
	b.notes = append(b.notes, sizes...)
	return nil
}

// llvmTool prefers the release that the figures in the docs are for.
func llvmTool(name string) string {
	if path, err := exec.LookPath(name + "-22"); err == nil {
		return path
	}
	return name
}

// writeAddresses draws addresses evenly from .text. The lone one is the middle of a function.
func (b *bench) writeAddresses(path string) error {
	f, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return err
	}
	var one, many, pairs strings.Builder
	for _, s := range symbols {
		if s.Name == "do_sys_openat2" {
			fmt.Fprintf(&one, "%#x\n", s.Value+s.Size/2)
		}
	}
	text, random := f.Section(".text"), rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		address := text.Addr + random.Uint64N(text.Size)
		fmt.Fprintf(&many, "%#x\n", address)
		fmt.Fprintf(&pairs, "%#x plain.gsym\n", address)
	}
	if one.Len() == 0 {
		return fmt.Errorf("%s has no do_sys_openat2", path)
	}
	for name, contents := range map[string]string{"one": one.String(), "many": many.String(), "pairs": pairs.String()} {
		if err := os.WriteFile(filepath.Join(b.scratch, name), []byte(contents), 0o666); err != nil {
			return err
		}
	}
	return nil
}

//go:build linux

package main

import (
	"os"
	"path/filepath"
)

const (
	kernelPattern = "usr/lib/debug/boot/vmlinux-*"
	pythonPattern = "usr/bin/python3.11d"
)

func (b *bench) convert() error {
	for _, c := range []struct {
		title, pattern string
		goal           float64
	}{{"convert the kernel", kernelPattern, 1.0 / 3}, {"convert CPython", pythonPattern, 1}} {
		input, err := b.input(c.pattern)
		if err != nil {
			return err
		}
		err = b.compare(comparison{
			title: c.title, peerName: "pahole", runs: 7, goal: c.goal,
			ours: []string{b.innards, "ctf", "convert", "--raw", "-o", "out.ctf", input},
			peer: []string{"pahole", "-J", "-j2", "--btf_encode_detached", "out.btf", input},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// buildSmallPrograms makes "empty" and "one.o".
func (b *bench) buildSmallPrograms() error {
	for name, source := range map[string]string{"empty.go": "package main\nfunc main() {}\n", "one.c": "int next(int n) { return n + 1; }\n"} {
		if err := os.WriteFile(filepath.Join(b.scratch, name), []byte(source), 0o666); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"go", "build", "-o", "empty", "empty.go"}, {"gcc", "-g", "-c", "one.c"}} {
		if _, err := b.once(args...); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) startUp() error {
	if err := b.buildSmallPrograms(); err != nil {
		return err
	}
	return b.compare(comparison{
		title: "convert one function", peerName: "empty Go program", runs: 501, goal: 3, tiny: true,
		ours: []string{b.innards, "ctf", "convert", "one.o"}, peer: []string{"./empty"},
	})
}

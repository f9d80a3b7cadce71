//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// modules measures what uniquification saves on the kernel's modules, and how
// the time of a merge grows with the number of its inputs.
func (b *bench) modules() error {
	kernel, err := b.input(kernelPattern)
	if err != nil {
		return err
	}
	modules, err := b.kernelModules()
	if err != nil {
		return err
	}
	if _, err := b.once(b.innards, "ctf", "convert", "-S", "-l", "bench", "-o", "vmlinux", kernel); err != nil {
		return err
	}
	var alone, uniquified int64
	var converted []string
	for i, module := range modules {
		converted = append(converted, fmt.Sprintf("%d.ko", i))
		if _, err := b.once(b.innards, "ctf", "convert", "-S", "-o", converted[i], module); err != nil {
			return err
		}
		for total, flags := range map[*int64][]string{&alone: nil, &uniquified: {"-d", "vmlinux"}} {
			size, err := b.compressedSize(module, flags)
			if err != nil {
				return err
			}
			*total += size
		}
	}
	if err := b.mergeGrowth(converted); err != nil {
		return err
	}
	b.notes = append(b.notes, fmt.Sprintf("Compressed CTF of %d modules: %.1f MB alone, %.1f MB uniquified against the kernel (%.0f%% saved)\n",
		len(modules), float64(alone)/1e6, float64(uniquified)/1e6, 100-100*float64(uniquified)/float64(alone)))
	return nil
}

func (b *bench) kernelModules() (modules []string, err error) {
	root, err := b.input("usr/lib/debug/lib/modules/*/kernel")
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".ko") {
			modules = append(modules, path)
		}
		return err
	})
	return modules, err
}

func (b *bench) compressedSize(module string, flags []string) (int64, error) {
	if _, err := b.once(append([]string{b.innards, "ctf", "convert", "--raw", "--compress", "-o", "size.ctf", module}, flags...)...); err != nil {
		return 0, err
	}
	info, err := os.Stat(filepath.Join(b.scratch, "size.ctf"))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// mergeGrowth takes every tenth of the thousand as the hundred, so that both are the same mix.
func (b *bench) mergeGrowth(converted []string) error {
	const many, step = 1000, 10
	if len(converted) < many {
		return fmt.Errorf("the kernel has only %d modules", len(converted))
	}
	command := []string{b.innards, "ctf", "merge", "-o", "one.o"}
	thousand, hundred := append([]string(nil), command...), append([]string(nil), command...)
	for i, module := range converted[:many] {
		thousand = append(thousand, module)
		if i%step == 0 {
			hundred = append(hundred, module)
		}
	}
	if err := b.buildSmallPrograms(); err != nil {
		return err
	}
	return b.compare(comparison{title: "merge 1,000 modules", peerName: "merge 100", runs: 7, goal: 12, ours: thousand, peer: hundred})
}

//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// stack measures the analysis of machine code, from every function.
func (b *bench) stack() error {
	python, err := b.input(pythonPattern)
	if err != nil {
		return err
	}
	err = b.compare(comparison{
		title: "stack -a, CPython", peerName: "objdump -d", runs: 7, goal: 1.0 / 2,
		ours: []string{b.innards, "stack", "-a", python}, peer: []string{"objdump", "-d", python},
	})
	if err != nil {
		return err
	}
	kernel, err := b.input(kernelPattern)
	if err != nil {
		return err
	}
	if err := b.within("stack -a, the kernel", 1, 30*time.Second, b.innards, "stack", "-a", kernel); err != nil {
		return err
	}
	return b.stackOfFirmware()
}

// stackOfFirmware links all of newlib and libstdc++ for a Cortex-M, which makes 1 MB of code that is full of pointers.
func (b *bench) stackOfFirmware() error {
	if err := os.WriteFile(filepath.Join(b.scratch, "firmware.cc"), []byte("#include <sstream>\nint main() { return (std::ostringstream() << 1.5).good(); }\n"), 0o644); err != nil {
		return err
	}
	const link = "arm-none-eabi-g++ -mthumb -mcpu=cortex-m3 -Os -g --specs=nosys.specs firmware.cc "
	const whole = "-Wl,--whole-archive -lstdc++ -lm -lc -Wl,--no-whole-archive,--unresolved-symbols=ignore-all,--allow-multiple-definition"
	for _, image := range []struct{ title, flags string }{{"stack, firmware with streams", "-Wl,--gc-sections"}, {"stack, 1 MB of libraries", whole}} {
		if _, err := b.once(strings.Fields(link + image.flags + " -o firmware.elf")...); err != nil {
			return err
		}
		if err := b.within(image.title, 5, time.Second, b.innards, "stack", "firmware.elf"); err != nil {
			return err
		}
	}
	return nil
}

// within holds the median time of a command to a goal, and its memory to 2 GB.
func (b *bench) within(title string, runs int, goal time.Duration, args ...string) error {
	const mostMB = 2048
	var walls []time.Duration
	var peakMB int64
	for range runs {
		took, err := b.once(args...)
		if err != nil {
			return err
		}
		walls, peakMB = append(walls, took.wall), max(peakMB, took.peakKB/1024)
	}
	slices.Sort(walls)
	verdict := "met"
	if walls[runs/2] > goal || peakMB > mostMB {
		verdict = "MISSED"
	}
	printRow(title, fmt.Sprintf("%.3g s, %d MB", walls[runs/2].Seconds(), peakMB), "", "", "", fmt.Sprintf("%v, 2 GB %s", goal, verdict))
	return nil
}

//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cost is what one command took.
type cost struct {
	wall   time.Duration
	peakKB int64
}

// once runs a command. A last argument "<name" is the file that it reads.
func (b *bench) once(args ...string) (cost, error) {
	command := exec.Command(args[0], args[1:]...)
	if name, redirected := strings.CutPrefix(args[len(args)-1], "<"); redirected {
		input, err := os.Open(filepath.Join(b.scratch, name))
		if err != nil {
			return cost{}, err
		}
		defer input.Close()
		command.Args, command.Stdin = args[:len(args)-1], input
	}
	command.Dir, command.Env = b.scratch, append(os.Environ(), "DEBUGINFOD_URLS=", "CGO_ENABLED=0")
	start := time.Now()
	if err := command.Run(); err != nil {
		return cost{}, fmt.Errorf("%.200s: %w", strings.Join(args, " "), err)
	}
	return cost{time.Since(start), int64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)}, nil //nolint:unconvert // int32 on some systems
}

// comparison is a command of ours and the one that it is held against.
type comparison struct {
	title, peerName string
	ours, peer      []string
	runs            int
	goal            float64 // the most that our time may be, as a share of the peer's
	tiny            bool    // smaller than this program, whose memory a child's figure starts from
}

// compare takes turns, so that a busy moment hits both alike. The first round only warms the caches.
func (b *bench) compare(c comparison) error {
	var walls [2][]time.Duration
	var peaks [2]int64
	for round := range c.runs + 1 {
		for side, args := range [][]string{c.ours, c.peer} {
			took, err := b.once(args...)
			if err != nil {
				return err
			}
			if round > 0 {
				walls[side], peaks[side] = append(walls[side], took.wall), max(peaks[side], took.peakKB)
			}
		}
	}
	var cells [2]string
	var medians [2]float64
	for side := range cells {
		slices.Sort(walls[side])
		medians[side] = walls[side][c.runs/2].Seconds()
		cells[side] = fmt.Sprintf("%.3g s, %d MB", medians[side], peaks[side]/1024)
		if c.tiny {
			cells[side] = fmt.Sprintf("%.1f ms", 1000*medians[side])
		}
	}
	ratio, verdict := medians[0]/medians[1], "met"
	if ratio > c.goal {
		verdict = "MISSED"
	}
	printRow(c.title, cells[0], c.peerName, cells[1], fmt.Sprintf("%.2f", ratio), fmt.Sprintf("%.2f %s", c.goal, verdict))
	return nil
}

func printHeading() { printRow("Case", "innards", "Against", "", "Ratio", "Goal") }

func printRow(cells ...any) { fmt.Printf("%-30s %-18s %-18s %-18s %-6s %s\n", cells...) }

//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// tracedHost runs a script that makes about 7,500 calls a round, and writes down its own CPU time.
const tracedHost = `#include <stdio.h>
#include <time.h>
#include "duktape.h"

int main(int argc, char **argv)
{
	duk_context *context = duk_create_heap_default();
	duk_push_string(context, argv[1]);
	duk_put_global_string(context, "rounds");
	duk_eval_string(context,
		"function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
		"for (var i = 0; i < +rounds; i++) {"
		"  var words = JSON.parse(JSON.stringify({list: ['to', 'be', 'or', 'not', i]})).list;"
		"  words.sort().join(' ').replace(/o+/g, '0');"
		"  fib(6);"
		"}");
	duk_destroy_heap(context);
	return fprintf(fopen("own-time", "w"), "%f", (double)clock() / CLOCKS_PER_SEC) < 0;
}
`

const (
	tracedRounds = 1000
	leastCalls   = 5_000_000
)

// traceCost is what a command took, its children included.
type traceCost struct{ cpu, hostCPU, peakMB, wall float64 }

func (b *bench) trace() error {
	const duktape = "/usr/share/duktape"
	if err := os.WriteFile(filepath.Join(b.scratch, "host.c"), []byte(tracedHost), 0o666); err != nil {
		return err
	}
	if _, err := b.once("gcc", "-O2", "-g", "-finstrument-functions", "-I", duktape, "host.c", duktape+"/duktape.c", "-lm", "-o", "host"); err != nil {
		return err
	}
	rounds, manyRounds := strconv.Itoa(tracedRounds), strconv.Itoa(10*tracedRounds)
	costs, err := b.medianCosts(5,
		[]string{b.innards, "trace", "record", "-o", "ours", "./host", rounds},
		[]string{"uftrace", "record", "--no-libcall", "--no-event", "-d", "theirs", "./host", rounds},
		[]string{b.innards, "trace", "record", "-o", "ring", "--ring", "1M", "./host", rounds},
		[]string{b.innards, "trace", "report", "ours"},
		[]string{"uftrace", "report", "-d", "theirs"},
	)
	if err != nil {
		return err
	}
	record, theirRecord, ring, report, theirReport := costs[0], costs[1], costs[2], costs[3], costs[4]
	costs, err = b.medianCosts(1,
		[]string{b.innards, "trace", "record", "-o", "long", "./host", manyRounds},
		[]string{b.innards, "trace", "report", "long"},
	)
	if err != nil {
		return err
	}
	const seconds, megabytes = "%.3g s of CPU", "%.3g MB"
	printShare("trace record", "uftrace record", seconds, record.cpu, theirRecord.cpu, 1.0/4)
	printShare("  its wall time", "uftrace record", "%.3g s", record.wall, theirRecord.wall, 1)
	printShare("  the traced process alone", "uftrace record", seconds, record.hostCPU, theirRecord.cpu, 1.0/3)
	printShare("  with --ring 1M", "uftrace record", seconds, ring.cpu, theirRecord.cpu, 1.0/4)
	printShare("  the file", "uftrace record", megabytes, b.megabytesIn("ours"), b.megabytesIn("theirs"), 0.1)
	printShare("  memory, ten times the calls", "as before", megabytes, costs[0].peakMB, record.peakMB, 1.25)
	printShare("trace report", "uftrace report", seconds, report.cpu, theirReport.cpu, 0.1)
	printShare("  memory, ten times the calls", "as before", megabytes, costs[1].peakMB, report.peakMB, 1.25)
	return errors.Join(b.noteTracedCalls(record, theirRecord), b.traceFilters())
}

func (b *bench) noteTracedCalls(ours, theirs traceCost) error {
	output, err := exec.Command(b.innards, "trace", "report", "--json", filepath.Join(b.scratch, "ours")).Output()
	if err != nil {
		return err
	}
	var report struct {
		Lost      int
		Functions []struct{ Calls int }
	}
	err = json.Unmarshal(output, &report)
	calls := 0
	for _, f := range report.Functions {
		calls += f.Calls
	}
	if err != nil || calls < leastCalls || report.Lost > 0 {
		return errors.Join(err, fmt.Errorf("the trace of Duktape has %d calls, and lost %d events", calls, report.Lost))
	}
	perCall := 1e9 / float64(calls)
	b.notes = append(b.notes, fmt.Sprintf("Duktape made %d calls. Its own process took %.0f ns for each under innards, and %.0f ns under uftrace.\n",
		calls, ours.hostCPU*perCall, theirs.hostCPU*perCall))
	return nil
}

// medianCosts runs the commands in turns. The first round only warms the caches.
func (b *bench) medianCosts(runs int, commands ...[]string) ([]traceCost, error) {
	samples := make([][4][]float64, len(commands))
	for range runs + 1 {
		for i, args := range commands {
			took, err := b.traceOnce(args)
			if err != nil {
				return nil, err
			}
			for j, value := range []float64{took.cpu, took.hostCPU, took.peakMB, took.wall} {
				samples[i][j] = append(samples[i][j], value)
			}
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values[1:]))[runs/2] }
	var medians []traceCost
	for _, s := range samples {
		medians = append(medians, traceCost{median(s[0]), median(s[1]), median(s[2]), median(s[3])})
	}
	return medians, nil
}

func (b *bench) traceOnce(args []string) (traceCost, error) {
	// Removing the last trace is no part of the work.
	if flag := max(slices.Index(args, "-o"), slices.Index(args, "-d")); slices.Contains(args, "record") {
		_ = os.RemoveAll(filepath.Join(b.scratch, args[flag+1]))
	}
	command := exec.Command(args[0], args[1:]...)
	command.Dir, command.Env = b.scratch, append(os.Environ(), "DEBUGINFOD_URLS=")
	start := time.Now()
	if err := command.Run(); err != nil {
		return traceCost{}, fmt.Errorf("%s: %w", command, err)
	}
	wall := time.Since(start).Seconds()
	text, err := os.ReadFile(filepath.Join(b.scratch, "own-time"))
	if err != nil {
		return traceCost{}, err
	}
	hostCPU, err := strconv.ParseFloat(string(text), 64)
	took := command.ProcessState
	return traceCost{(took.UserTime() + took.SystemTime()).Seconds(), hostCPU, float64(took.SysUsage().(*syscall.Rusage).Maxrss) / 1024, wall}, err
}

func (b *bench) megabytesIn(name string) (size float64) {
	_ = filepath.Walk(filepath.Join(b.scratch, name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += float64(info.Size()) / (1 << 20)
		}
		return err
	})
	return size
}

func printShare(title, peerName, format string, ours, theirs, goal float64) {
	verdict := "met"
	if ours/theirs > goal {
		verdict = "MISSED"
	}
	printRow(title, fmt.Sprintf(format, ours), peerName, fmt.Sprintf(format, theirs), fmt.Sprintf("%.2f", ours/theirs), fmt.Sprintf("%.2f %s", goal, verdict))
}

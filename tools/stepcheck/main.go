// Command stepcheck runs a program under QEMU one instruction at a time, and holds the
// call graph of innards against the run. It exits with 3 if the graph falls short.
//
//	go run ./tools/stepcheck PROGRAM [ARGUMENT...]
//	go run ./tools/stepcheck -board mps2-an385 -save run.json firmware.elf
//	go run ./tools/stepcheck -load run.json stripped.elf
package main

import (
	"context"
	"debug/elf"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/innards-dev/innards/internal/stack/stepcheck"
	"github.com/innards-dev/innards/internal/stack/steplog"
)

type options struct {
	board, qemu, save, load string
	steps                   int64
	timeout                 time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.board, "board", "", "run on this Cortex-M `machine` of qemu-system-arm, not in user mode")
	flag.StringVar(&o.qemu, "qemu", "", "further `options` for QEMU")
	flag.StringVar(&o.save, "save", "", "keep what the run did in this `file`")
	flag.StringVar(&o.load, "load", "", "do not run, but read a `file` that was saved; the program may since have been stripped")
	flag.Int64Var(&o.steps, "steps", 0, "stop the run after this many instructions")
	flag.DurationVar(&o.timeout, "timeout", 10*time.Minute, "stop the run after this time")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: stepcheck [FLAGS] PROGRAM [ARGUMENT...]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	passed, err := o.check(flag.Arg(0), flag.Args()[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "stepcheck:", err)
		os.Exit(1)
	}
	if !passed {
		os.Exit(3)
	}
}

func (o options) check(program string, arguments []string) (passed bool, err error) {
	run, err := o.observation(program, arguments)
	if err != nil {
		return false, err
	}
	result, err := stepcheck.CheckFile(program, run)
	if err != nil {
		return false, err
	}
	for _, fault := range result.Faults {
		fmt.Println(fault)
	}
	if run.IsCut {
		fmt.Println("the run was stopped before its end")
	}
	fmt.Printf("%d instructions, %d exceptions, track lost %d times\n", run.Steps, run.Exceptions, run.Lost)
	fmt.Printf("%d calls and %d functions checked, %d and %d excused by gaps, %d faults\n",
		result.Calls, result.Functions, result.ExcusedCalls, result.ExcusedFunctions, len(result.Faults))
	fmt.Printf("%d of the calls are indirect, and %d of those may reach any function whose address is taken\n", result.IndirectCalls, len(result.Guessed))
	if result.Functions == 0 {
		return false, fmt.Errorf("%s: no function that ran could be checked", program)
	}
	return len(result.Faults) == 0, nil
}

func (o options) observation(program string, arguments []string) (run *steplog.Observation, err error) {
	if o.load != "" {
		saved, err := os.ReadFile(o.load)
		if err != nil {
			return nil, err
		}
		run = &steplog.Observation{}
		return run, json.Unmarshal(saved, run)
	}
	emulator, err := o.emulator(program)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), o.timeout)
	defer cancel()
	run, err = steplog.Observe(ctx, steplog.Run{
		Emulator: append(emulator, strings.Fields(o.qemu)...),
		Program:  program, Arguments: arguments, MaxSteps: o.steps, Input: os.Stdin, Output: os.Stderr,
	})
	if err != nil || o.save == "" {
		return run, err
	}
	saved, err := json.Marshal(run)
	if err != nil {
		return nil, err
	}
	return run, os.WriteFile(o.save, saved, 0o666)
}

func (o options) emulator(program string) ([]string, error) {
	if o.board != "" {
		return steplog.Board(o.board), nil
	}
	f, err := elf.Open(program)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if emulator := steplog.EmulatorOf(f); emulator != "" {
		return []string{emulator}, nil
	}
	return nil, fmt.Errorf("%s: runs of %s code cannot be logged", program, f.Machine)
}

package compat

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/innards-dev/innards/internal/cli/option"
	"github.com/innards-dev/innards/internal/crash/addr2line"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/textfile"
)

// Addr2line is the command line of GNU addr2line, which the native command shares.
type Addr2line struct {
	Help bool // was asked for, which is the caller's to print

	flags   *pflag.FlagSet
	options addr2line.Options
	style   string
	jobs    int
	version bool
}

// NewAddr2line declares the flags.
func NewAddr2line(flags *pflag.FlagSet) *Addr2line {
	c := &Addr2line{flags: flags}
	o := &c.options
	flags.SortFlags = false
	flags.StringVarP(&o.Program, "exe", "e", "a.out", "look the addresses up in `FILE`")
	flags.BoolVarP(&o.Addresses, "addresses", "a", false, "print each address before its answer")
	flags.BoolVarP(&o.Functions, "functions", "f", false, "print the names of functions")
	flags.BoolVarP(&o.Inlines, "inlines", "i", false, "print the callers that the code was inlined into")
	flags.StringVarP(&c.style, "demangle", "C", "none", "decode C++, Rust and Ada names; a `STYLE` of gnat takes all for Ada")
	flags.Lookup("demangle").NoOptDefVal = "auto"
	flags.BoolVarP(&o.Pretty, "pretty-print", "p", false, "print each frame on one line")
	flags.BoolVarP(&o.BaseNames, "basenames", "s", false, "print files without their folders")
	flags.StringVarP(&o.Section, "section", "j", "", "take addresses as offsets into the section `NAME`")
	flags.BoolVar(&o.JSON, "json", false, "print a line of JSON for each address")
	option.DebugDirs(flags, &o.DebugDirs)
	flags.IntVar(&c.jobs, "jobs", 0, "use `N` cores (default all)") // hides the root's, whose letter is taken
	flags.BoolVarP(&c.version, "version", "v", false, "print the version")
	flags.BoolVarP(&c.Help, "help", "h", false, "help for addr2line")

	// The format is always ELF, and demangling always has its limits.
	flags.StringP("target", "b", "", "")
	flags.BoolP("recurse-limit", "R", false, "")
	flags.BoolP("no-recurse-limit", "r", false, "")
	flags.Bool("recursion-limit", false, "")
	flags.Bool("no-recursion-limit", false, "")
	flags.BoolVarP(&c.version, "V", "V", false, "")
	flags.BoolVarP(&c.Help, "H", "H", false, "")
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = f.Usage == "" })
	return c
}

// MarkTwins asks for a warning of folded functions, which a program that takes us for GNU's does not expect.
func (c *Addr2line) MarkTwins() { c.options.MarksTwins = true }

// Parse reads the arguments. Its errors are mistakes of usage.
func (c *Addr2line) Parse(args []string) error {
	args, _, err := textfile.ExpandResponseFiles(args)
	if err != nil {
		return err
	}
	if err := c.flags.Parse(c.unabbreviated(args)); err != nil {
		return err
	}
	switch c.style {
	case "none", "dlang":
	case "auto", "gnu-v3", "rust", "java":
		c.options.Demangle = addr2line.DemangleAuto
	case "gnat":
		c.options.Demangle = addr2line.DemangleAda
	default:
		return fmt.Errorf("unknown demangling style %q", c.style)
	}
	if c.jobs < 0 {
		return errors.New("--jobs needs a positive number")
	}
	return nil
}

// Run does what the arguments asked for.
func (c *Addr2line) Run(stdout io.Writer, log status.Log) error {
	if c.version {
		_, err := fmt.Fprintf(stdout, "addr2line (innards) %s\n", version())
		return err
	}
	parallel.SetWorkers(c.jobs)
	c.options.Log = log
	return addr2line.Run(stdout, os.Stdin, c.flags.Args(), c.options)
}

// unabbreviated spells out each long flag that is the start of only one, as
// getopt_long does. A flag of ours does not spoil an abbreviation of GNU's.
func (c *Addr2line) unabbreviated(args []string) []string {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, _, _ := strings.Cut(arg, "=")
		start, isLong := strings.CutPrefix(name, "--")
		if !isLong || c.flags.Lookup(start) != nil {
			continue
		}
		var matches []string
		c.flags.VisitAll(func(f *pflag.Flag) {
			if f.Shorthand != "" && strings.HasPrefix(f.Name, start) {
				matches = append(matches, f.Name)
			}
		})
		if len(matches) == 1 {
			args[i] = "--" + matches[0] + arg[len(name):]
		}
	}
	return args
}

// gnuAddr2line ends with 1 after any failure, wrong usage included.
func gnuAddr2line(call Call) int {
	flags := pflag.NewFlagSet(call.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	c := NewAddr2line(flags)
	c.options.Lenient = true
	err := c.Parse(call.Args)
	switch {
	case err != nil:
		err = fmt.Errorf("%w (see %s --help)", err, call.Name)
	case c.Help:
		_, err = fmt.Fprintf(call.Stdout, `Usage: %[1]s [flags] [ADDRESS...]
Print the source position of each ADDRESS, or of each line of standard input.

Flags:
%[2]s
Examples:
  %[1]s -fipC -e prog 0x1149 main+0x2c
  %[1]s -afi -e vmlinux < addresses
`, call.Name, option.Usages(flags))
	default:
		err = c.Run(call.Stdout, call.Log)
	}
	if err != nil {
		call.Log.Say(err.Error())
		return 1
	}
	return 0
}

package cruntime

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var errNoCompiler = errors.New("no C compiler")

// compiler is a command line: an absolute path, and the flags that came with it.
type compiler []string

// findCompiler takes the command given, or else $CC, or else the system's compiler.
func findCompiler(command string) (compiler, error) {
	words := strings.Fields(cmp.Or(command, os.Getenv("CC")))
	if len(words) == 0 {
		return systemCompiler()
	}
	path, err := findProgram(words[0])
	if err != nil {
		return nil, fmt.Errorf("%w: %s was not found", errNoCompiler, words[0])
	}
	return append(compiler{path}, words[1:]...), nil
}

// findHostCompiler takes $CC only as a last resort. It often builds for another C library or
// machine, and preloading such a library keeps this machine's programs from starting.
func findHostCompiler() (compiler, error) {
	if cc, err := systemCompiler(); err == nil {
		return cc, nil
	}
	return findCompiler("")
}

func systemCompiler() (compiler, error) {
	for _, name := range []string{"cc", "gcc", "clang"} {
		if path, err := findProgram(name); err == nil {
			return compiler{path}, nil
		}
	}
	return nil, fmt.Errorf("%w: cc, gcc and clang were not found", errNoCompiler)
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// run puts the user's flags last, so that they win.
func (c compiler) run(args ...string) (string, error) {
	flags := slices.IndexFunc(c, func(word string) bool { return word[0] == '-' })
	if flags < 0 {
		flags = len(c)
	}
	return runTool(c[0], slices.Concat(c[1:flags], args, c[flags:])...)
}

// archiver returns the ar that goes with the compiler, which matters for a cross compiler.
func (c compiler) archiver() (string, error) {
	own, _ := c.run("-print-prog-name=ar")
	for _, name := range []string{strings.TrimSpace(own), "ar", "llvm-ar"} {
		if path, err := findProgram(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("ar was not found (install binutils)")
}

// identity changes when the command, or the compiler behind it, does.
func (c compiler) identity() (string, error) {
	version, err := c.run("--version")
	return fmt.Sprintf("%q %s", []string(c), version), err
}

func runTool(path string, args ...string) (string, error) {
	command := exec.Command(path, args...)
	command.Env = append(os.Environ(), "LC_ALL=C")
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s cannot build the C runtime: %s", filepath.Base(path), cmp.Or(firstError(string(output)), err.Error()))
	}
	return string(output), nil
}

// firstError picks the line of a tool's output that best says what went wrong.
func firstError(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	i := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, "error") || strings.Contains(line, "cannot") || strings.Contains(line, "undefined")
	})
	return lines[max(i, 0)]
}

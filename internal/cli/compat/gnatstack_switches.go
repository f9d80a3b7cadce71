package compat

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/innards-dev/innards/internal/stack"
	"github.com/innards-dev/innards/internal/stack/gnatstack"
	"github.com/innards-dev/innards/internal/symname"
)

const gnatstackUsage = `Usage: gnatstack [switches] FILE...

Reads .ci files, or the objects or the linked program that hold them.

  -e NAME,...    start from these subprograms, in any case
  -r REGEXP      start from those that match
  -a             start from every subprogram
  -ca            list every cycle
  -c BYTES       weigh the head of each cycle, so that it shows in paths
  -d BYTES       assume this size for each unbounded frame
  -u BYTES       assume this size for each external subprogram
  -l N           list the N largest frames
  -p, -np        show (the default) or hide the worst paths
  -o=s, -o=a     sort the entry points by usage (the default) or by name
  -W LETTERS     list a: all, c: cycles, u: unbounded frames, e: externals, i: indirect calls
  -t LETTERS     list the targets of a: all, d: dispatching, i: other indirect calls
  -v             add locations and frame sizes
  -g             add link names
  -q, -Q         show no progress; show nothing but errors and the marks of -pi
  -pi            print progress marks for an IDE
  -f FILE        write the call graph there (default graph.vcg)
  -x             write stack_usage.xml too
  -aO DIR        read the .ci files in a folder
  -files=FILE    read the inputs that a file lists
  -s=SECTION     find .ci text in that section (default .GNU.callgraph)
  -oc=PROG, -k   accepted; nothing is extracted, so no objcopy is run
  -P PROJECT     read a GNAT project, and the Switches of its package Stack
  -XNAME=VALUE   set a scenario variable
  --target=NAME, --RTS=NAME
                 find the .ci files of that run-time library
  -h, --help, --version

Examples:
  gnatstack *.ci
  gnatstack -P app.gpr -Wa -v
  gnatstack -e sensor_task -u 128 *.ci filled-in.ci
`

// gnatstackSwitches is GNATstack's command line, which pflag cannot read: its
// words have one dash and several letters, and a value may follow with nothing between.
type gnatstackSwitches struct {
	gnatstack.Options
	inputs         stack.Inputs
	folders, lists []string // -aO and -files
	vcg            string

	xml, quiet, silent, marks, help, version bool

	// While a project's switches are read, base is the folder that their inputs are relative to.
	base string
}

func (s *gnatstackSwitches) parse(words []string) error {
	for i := 0; i < len(words); i++ {
		word := words[i]
		if !strings.HasPrefix(word, "-") {
			s.inputs.Paths = append(s.inputs.Paths, s.input(word))
			continue
		}
		if s.setFlag(word) {
			continue
		}
		name, value, found := cutSwitch(word)
		if !found {
			return fmt.Errorf("unknown switch %s", word)
		}
		if word == name && i+1 < len(words) {
			i++
			value = words[i]
		}
		if err := s.setValue(name, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (s *gnatstackSwitches) input(path string) string {
	if s.base == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.base, path)
}

// setFlag reports whether a word is one of the switches that take no value.
func (s *gnatstackSwitches) setFlag(word string) bool {
	switch word {
	case "-a":
		s.Roots.All = true
	case "-ca":
		s.AllCycles = true
	case "-p", "-np":
		s.HidePaths = word == "-np"
	case "-v":
		s.Verbose = true
	case "-g":
		s.Symbols = true
	case "-q":
		s.quiet = true
	case "-Q":
		s.quiet, s.silent = true, true
	case "-pi":
		s.marks = true
	case "-x":
		s.xml = true
	case "-h", "--help":
		s.help = true
	case "--version":
		s.version = true
	default:
		return word == "-k"
	}
	return true
}

// cutSwitch splits "-d64", "-d=64" or "-d" into the name and the value.
func cutSwitch(word string) (name, value string, found bool) {
	name, value, _ = strings.Cut(word, "=")
	switch name {
	case "-files", "-oc", "-o", "-s", "--target", "--RTS":
		return name, value, true
	}
	for _, name := range [...]string{"-aO", "-e", "-r", "-c", "-d", "-u", "-l", "-W", "-t", "-f", "-P", "-X"} {
		if value, found := strings.CutPrefix(word, name); found {
			return name, strings.TrimPrefix(value, "="), true
		}
	}
	return "", "", false
}

func (s *gnatstackSwitches) setValue(name, value string) (err error) {
	value = strings.TrimSpace(value)
	if value == "" {
		return errors.New("a value is needed")
	}
	switch name {
	case "-e":
		err = s.addEntries(value)
	case "-r":
		s.Roots.Pattern, err = regexp.Compile("(?i)" + value)
	case "-c", "-d", "-u", "-l":
		err = s.setNumber(name, value)
	case "-o":
		s.SortByName = value == "a"
		if value != "a" && value != "s" {
			err = fmt.Errorf("%q is not s or a", value)
		}
	case "-W":
		s.Details, err = s.Details+value, checkLetters(value, "acuei")
	case "-t":
		s.Targets, err = s.Targets+value, checkLetters(value, "adi")
	case "-f":
		s.vcg = value
	case "-aO":
		s.folders = append(s.folders, s.input(value))
	case "-files":
		s.lists = append(s.lists, s.input(value))
	case "-s":
		s.inputs.Section = value
	case "-P":
		s.inputs.Project = value
	case "-X":
		err = s.setVariable(value)
	case "--target":
		s.inputs.Target = value
	case "--RTS":
		s.inputs.Runtime = value
	}
	return err
}

func (s *gnatstackSwitches) addEntries(list string) error {
	names := symname.SplitList(list)
	s.Roots.Names = append(s.Roots.Names, names...)
	if names == nil {
		return errors.New("a name is needed")
	}
	return nil
}

func (s *gnatstackSwitches) setNumber(name, text string) error {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return fmt.Errorf("%q is not a whole number below 2^31", text)
	}
	switch name {
	case "-c":
		s.CycleWeight = int64(number)
	case "-d":
		s.DynamicFrame = new(int64(number))
	case "-u":
		s.External = new(int64(number))
	case "-l":
		s.LargestFrames = int(number)
	}
	return nil
}

func (s *gnatstackSwitches) setVariable(setting string) error {
	name, value, found := strings.Cut(setting, "=")
	if !found || name == "" {
		return fmt.Errorf("%q is not NAME=VALUE", setting)
	}
	if s.inputs.Scenario == nil {
		s.inputs.Scenario = map[string]string{}
	}
	s.inputs.Scenario[name] = value
	return nil
}

func checkLetters(value, allowed string) error {
	if strings.Trim(value, allowed) != "" {
		return fmt.Errorf("%q is not among the letters %s", value, allowed)
	}
	return nil
}

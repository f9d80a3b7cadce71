package link

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/textfile"
	"github.com/innards-dev/innards/internal/types"
)

// commandLine is a linker's arguments, as far as they matter here.
type commandLine struct {
	args          []string // response files expanded, and -z ctf taken out
	responseFiles bool
	suboptions    []string
	wantsCTF      bool

	output, emulation, mapFile string
	printsMap, printsTrace     bool // on standard output, because the user asked
}

func parse(args []string) (*commandLine, error) {
	args, files, err := textfile.ExpandResponseFiles(args)
	c := &commandLine{output: "a.out", responseFiles: files != nil}
	for i := 0; i < len(args); i++ {
		arg, next := args[i], ""
		if i+1 < len(args) {
			next = args[i+1]
		}
		if arg == "-z" && c.takeKeyword(next) {
			i++
			continue
		}
		if keyword, ok := strings.CutPrefix(arg, "-z"); ok && c.takeKeyword(keyword) {
			continue
		}
		c.args = append(c.args, arg)
		if c.note(arg, next) && i+1 < len(args) {
			c.args = append(c.args, next)
			i++
		}
	}
	return c, err
}

func (c *commandLine) takeKeyword(keyword string) bool {
	name, list, _ := strings.Cut(keyword, "=")
	if name != "ctf" {
		return false
	}
	c.wantsCTF = true
	c.suboptions = append(c.suboptions, strings.FieldsFunc(list, func(r rune) bool { return r == ',' })...)
	return true
}

// note records an option, and reports whether the next argument is its value.
func (c *commandLine) note(arg, next string) bool {
	if !strings.HasPrefix(arg, "-") {
		return false
	}
	name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	if !joined {
		value = next
	}
	switch {
	case arg == "-o", name == "output":
		c.output = value
	case arg == "-m":
		c.emulation = value
	case !joined && slices.Contains([]string{"soname", "h", "rpath", "e", "entry", "T", "L", "l", "u", "y", "plugin-opt", "mllvm"}, name):
		// Its value may look like an option.
	case name == "Map":
		c.mapFile = value
		c.printsMap = c.printsMap || value == "-"
	case name == "M", name == "print-map":
		c.printsMap = true
		return false
	case name == "t", name == "trace", name == "verbose":
		c.printsTrace = true
		return false
	case strings.HasPrefix(arg, "-melf"), strings.HasPrefix(arg, "-marm"), strings.HasPrefix(arg, "-maarch"):
		c.emulation = arg[2:]
		return false
	case strings.HasPrefix(arg, "-o") && !isLongOption(name):
		c.output = arg[2:]
		return false
	default:
		return false
	}
	return !joined
}

// isLongOption tells the options that lld and gold take with one dash from "-oFILE".
func isLongOption(name string) bool {
	return name == "oformat" || name == "omagic" || name == "orphan-handling" ||
		strings.HasPrefix(name, "opt-remarks-") || strings.HasPrefix(name, "optimize") || strings.HasPrefix(name, "output-")
}

// mergeOptions applies the suboptions of -z ctf.
func (c *commandLine) mergeOptions(o *types.Options) error {
	flags := map[string]*bool{
		"convert": &o.ConvertInputs, "compress": &o.Compress, "require": &o.Missing.Require, "ignore-non-c": &o.Missing.ExcuseNonC,
	}
	var labelVariable string
	values := map[string]*string{
		"label": &o.Label, "label-env": &labelVariable, "additive-merge": &o.Family.Previous,
		"uniqify-file": &o.Family.Parent, "uniqify-label": &o.Family.ParentLabel,
	}
	for _, suboption := range c.suboptions {
		name, value, hasValue := strings.Cut(suboption, "=")
		name = strings.Replace(name, "uniquify-", "uniqify-", 1)
		switch {
		case flags[name] != nil && !hasValue:
			*flags[name] = true
		case flags[name] != nil:
			return fmt.Errorf("-z ctf: %s takes no value", name)
		case values[name] != nil && value != "":
			*values[name] = value
		case values[name] != nil:
			return fmt.Errorf("-z ctf: %s needs a value, as in %[1]s=VALUE", name)
		default:
			return fmt.Errorf("-z ctf: unknown suboption %q (there are convert, compress, require, ignore-non-c, "+
				"label=, label-env=, uniqify-file=, uniqify-label= and additive-merge=)", suboption)
		}
	}
	switch {
	case o.Label != "" && labelVariable != "":
		return errors.New("-z ctf: label and label-env exclude each other")
	case o.Family.ParentLabel != "" && o.Family.Parent == "" && o.Family.Previous == "":
		return errors.New("-z ctf: uniqify-label needs uniqify-file")
	case labelVariable != "":
		o.Label = os.Getenv(labelVariable)
	}
	o.Output, o.Missing.AllowNone = c.output, true
	return nil
}

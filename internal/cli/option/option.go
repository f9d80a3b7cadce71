// Package option declares the flags that several commands have, so that each has
// one name and one description, under the native commands and the classic names alike.
package option

import (
	"errors"

	"github.com/spf13/pflag"
)

// DebugDirs declares --debug-dir.
func DebugDirs(flags *pflag.FlagSet, folders *[]string) {
	flags.StringArrayVar(folders, "debug-dir", nil, "look for separate debug files in `DIR` first (repeatable)")
}

// JSON declares --json for a command that then prints one object.
func JSON(flags *pflag.FlagSet, wanted *bool) { flags.BoolVar(wanted, "json", false, "print JSON") }

// Parent declares --parent for a command that reads uniquified CTF.
func Parent(flags *pflag.FlagSet, path *string) {
	flags.StringVarP(path, "parent", "p", "", "read the types that FILE leaves out from `PARENT`")
}

// CoreFiles declares the flags that say where the files of a core or a process are.
func CoreFiles(flags *pflag.FlagSet, files *[]string, sysroot *string) {
	flags.StringArrayVarP(files, "exe", "e", nil, "use `FILE` as the program, or as one of its libraries (repeatable)")
	flags.StringVar(sysroot, "sysroot", "", "look for the program and its libraries under `DIR`")
}

// Once refuses a second value for flags whose first would otherwise be dropped from a check, in silence.
func Once(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flag := flags.Lookup(name)
		flag.Value = singleValue{flag.Value, flag}
	}
}

type singleValue struct {
	pflag.Value
	flag *pflag.Flag
}

func (v singleValue) Set(text string) error {
	if v.flag.Changed && text != v.String() {
		return errors.New("it takes one value, and has " + v.String() + " already")
	}
	return v.Value.Set(text)
}

package compat

import (
	"os"

	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/types"
)

// writing is the flags that ctfconvert and ctfmerge share.
type writing struct {
	types.Options
	c             *command
	labelVariable string
	jobs          *int

	keepDebug, strip, s, ignoreNonC, allowMissing *bool
}

func (c *command) writingFlags() *writing {
	w := &writing{
		c: c, jobs: c.IntP("j", "j", 0, ""),
		keepDebug: c.letter("g"), strip: c.letter("S"), s: c.letter("s"), ignoreNonC: c.letter("i"), allowMissing: c.letter("m"),
	}
	c.value(&w.Output, "o")
	c.value(&w.Label, "l")
	c.value(&w.labelVariable, "L")
	c.value(&w.Family.Parent, "d")
	c.value(&w.Family.ParentLabel, "D")
	c.letter("f") // asks for what is always done: convert any language, match symbols loosely
	c.letter("v")
	return w
}

// settle applies the dialect's defaults. The original is the file that gets the CTF.
func (w *writing) settle(original string) error {
	c := w.c
	switch {
	case c.Changed("l") && c.Changed("L"):
		return usageError("-l and -L exclude each other")
	case *w.strip && *w.keepDebug:
		return usageError("-S and -g exclude each other")
	case w.Family.ParentLabel != "" && w.Family.Parent == "" && w.Family.Previous == "":
		return usageError("-D needs -d")
	case c.Changed("o") && w.Output == "":
		return usageError("-o needs a file name")
	}
	if err := output.CheckCopy("-o", w.Output, original); err != nil {
		return err
	}
	if c.Changed("L") {
		w.Label = os.Getenv(w.labelVariable)
	}
	parallel.SetWorkers(*w.jobs)
	w.Log, w.StripDebug = c.Log, *w.strip
	w.Missing.ExcuseNonC, w.Missing.ExcuseAll = *w.ignoreNonC, *w.allowMissing
	switch c.dialect {
	case illumos:
		w.Version, w.Compress, w.Family.MatchLabel = 2, true, true
	case freeBSD:
		if !c.Changed("l") && !c.Changed("L") && !c.Changed("c") {
			return usageError("a label is needed: -l LABEL or -L ENVVAR")
		}
		if w.Label == "" && !c.Changed("c") {
			w.Label = "*** No Label Provided ***"
		}
		_, keepAlways := os.LookupEnv("STRIPSTABS_KEEP_STABS")
		w.Version, w.DynamicSymbols, w.StripDebug = 3, *w.s, *w.strip || (!*w.keepDebug && !keepAlways)
	}
	return nil
}

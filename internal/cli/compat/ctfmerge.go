package compat

import (
	"os"

	"github.com/innards-dev/innards/internal/types"
	"github.com/innards-dev/innards/internal/types/merge"
)

func ctfmerge(call Call) int {
	c := newCommand(call, "[-ait] [-l label | -L envvar] [-d parent [-D label]] [-w old] -o linked object...")
	w := c.writingFlags()
	var copyFrom string
	c.value(&copyFrom, "c")
	c.value(&w.Family.Previous, "w")
	convert, require := c.letter("a"), c.letter("t")
	return c.run(func(operands []string) error {
		if err := w.settle(w.Output); err != nil {
			return err
		}
		w.Compress, w.ConvertInputs, w.DynamicSymbols = true, *convert, *w.s
		switch {
		case copyFrom != "" && (len(operands) != 1 || w.Output != ""):
			return usageError("-c takes a source and a destination, and no -o")
		case copyFrom != "":
			w.Output = operands[0]
			return types.Copy(copyFrom, &w.Options)
		case w.Output == "" || len(operands) == 0:
			return usageError("-o and at least one object are needed")
		}
		w.Missing.Require = *require || c.dialect == illumos
		w.Missing.ExcuseNonC = *w.ignoreNonC || c.dialect != solaris
		w.Missing.AllowNone = w.Missing.Require
		if c.dialect == freeBSD && w.Family.Parent != "" && w.Family.Previous == "" {
			dropUnreadableParent(w)
		}
		inputs, err := merge.Inputs(operands)
		if err != nil {
			return err
		}
		return types.Merge(inputs, &w.Options)
	})
}

// dropUnreadableParent lets a module be built before its kernel, as FreeBSD does.
func dropUnreadableParent(w *writing) {
	file, err := os.Open(w.Family.Parent)
	if err != nil {
		w.Log.Warnf(w.Family.Parent, "it cannot be read, so the types are not uniquified")
		w.Family.Parent, w.Family.ParentLabel = "", ""
		return
	}
	defer file.Close()
}

package compat

import (
	"cmp"
	"path"

	"github.com/innards-dev/innards/internal/textfile"
	"github.com/innards-dev/innards/internal/types"
)

func ctfconvert(call Call) int {
	c := newCommand(call, "[-GiS] [-l label | -L envvar] [-d parent [-D label]] [-o out] file")
	w := c.writingFlags()
	var excusedList, batchSize string
	c.value(&excusedList, "M")
	c.value(&batchSize, "b")
	c.letter("G") // GNU CTF is read whenever there is no DWARF
	c.letter("k") // the input is always kept
	c.letter("X")
	return c.run(func(files []string) error {
		switch {
		case len(files) != 1:
			return usageError("one file is needed")
		case *w.s && c.dialect == solaris:
			return usageError("-s means one thing on illumos and another on FreeBSD: set CTF_DIALECT")
		}
		if err := w.settle(files[0]); err != nil {
			return err
		}
		if excusedList != "" {
			text, err := textfile.Read(excusedList)
			if err != nil {
				return err
			}
			for _, source := range textfile.Lines(text) {
				w.Missing.Excused = append(w.Missing.Excused, path.Base(source))
			}
		}
		w.Output = cmp.Or(w.Output, files[0])
		w.CutEnums, w.Missing.AllowNone = *w.s && c.dialect == illumos, c.dialect == freeBSD
		w.Missing.Require = c.dialect == illumos
		return types.Convert(files[0], &w.Options)
	})
}

package compat

import (
	"github.com/innards-dev/innards/internal/cli/output"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/types/dump"
	"github.com/innards-dev/innards/internal/types/show"
)

func ctfdump(call Call) int {
	c := newCommand(call, "[-cdfhlsSt] [-p parent] [-u out] file")
	o := dump.Options{Log: call.Log, Illumos: c.dialect == illumos}
	for name, part := range map[string]*bool{
		"h": &o.Header, "l": &o.Labels, "d": &o.Objects, "f": &o.Functions, "t": &o.Types, "s": &o.Strings, "S": &o.Statistics,
	} {
		c.BoolVarP(part, name, name, false, "")
	}
	c.value(&o.Parent, "p")
	c.value(&o.Uncompressed, "u")
	asC := c.letter("c")
	return c.run(func(files []string) error {
		switch {
		case len(files) != 1:
			return usageError("one file is needed")
		case *asC && (o.Parts != dump.Parts{} || o.Uncompressed != ""):
			return usageError("-c goes with no other part")
		case *asC:
			return show.Show(call.Stdout, files[0], nil, show.Options{
				Options: typeinfo.Options{Source: typeinfo.CTFSource, Parent: o.Parent, Log: call.Log},
			})
		}
		if err := output.CheckUnpacked("-u", o.Uncompressed, files[0], o.Parent); err != nil {
			return err
		}
		return dump.Dump(call.Stdout, files[0], o)
	})
}

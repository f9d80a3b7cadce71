package fromdwarf

import (
	"cmp"
	"errors"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/status"
)

// A unit that cannot be read is passed over, and a type that cannot be read is
// unknown. The job fails only if that leaves no unit in C or C++.

// faults counts things of one sort that could not be read.
type faults struct {
	count int
	first error
}

func (f *faults) add(more faults) { f.count, f.first = f.count+more.count, cmp.Or(f.first, more.first) }
func (f *faults) note(err error)  { f.add(faults{1, err}) }

// checkUnits returns how many units were lost.
func (c *conversion) checkUnits(log status.Log) (int, error) {
	var lost faults
	read := 0
	for _, o := range c.outcomes {
		lost.add(o.lostUnits)
		read += o.readUnits
	}
	switch {
	case lost.count == 0:
	case read == 0:
		return 0, lost.first
	default:
		log.Warnf(c.file.Name, "passed over %s that cannot be read: %v", status.Count(lost.count, "unit"), lost.first)
	}
	return lost.count, nil
}

// checkTypes also makes unknown each type that is made of itself, unless there is no other unit to save.
func (c *conversion) checkTypes(types *ctype.Graph, log status.Log) error {
	const mostCycles = 100 // each costs a pass over the graph
	var lost faults
	read := 0
	for _, o := range c.outcomes {
		lost.add(o.lostTypes)
		read += o.readUnits
	}
	err := types.Check()
	for range mostCycles {
		var cycle *ctype.CycleError
		if read < 2 || !errors.As(err, &cycle) {
			break
		}
		lost.note(err)
		t := types.Type(cycle.ID)
		*t = ctype.Type{Name: t.Name}
		err = types.Check()
	}
	if err == nil && lost.count > 0 {
		log.Warnf(c.file.Name, "left %s unknown: %v", status.Count(lost.count, "type"), lost.first)
	}
	return err
}

package fromdwarf

import (
	"errors"
	"math"
	"slices"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/parallel"
	"github.com/innards-dev/innards/internal/status"
)

// These end the reading of a lone unit that must be read in another way.
var (
	errEntangled = errors.New("the unit refers to another")
	errPartial   = errors.New("the unit is a part of others")
	errSkeleton  = errors.New("the unit stands for a split one")
)

func (c *conversion) readUnits(log status.Log) error {
	units := c.data.Units
	if first := slices.IndexFunc(units, (*dwarf.Unit).InSupplement); first >= 0 {
		units = units[:first]
	}
	if len(units) == 0 {
		return nil
	}
	err := parallel.EachWith(len(units), func() *builder { return newBuilder(c) }, func(b *builder, i int) error {
		err := b.buildAlone(i, units[i])
		c.releaseBefore(i)
		log.Progress("reading units", i, len(units))
		return err
	})
	if err != nil {
		return err
	}
	outcomes := c.outcomes[:len(units)]
	if !slices.ContainsFunc(outcomes, func(o outcome) bool { return !o.partial }) {
		return errors.New("it holds only what dwz took out of other files (name one of those instead)")
	}
	if rest := append(remainingUnits(outcomes), c.moduleUnits(units, log)...); rest != nil {
		last := len(c.outcomes) - 1
		if err := newBuilder(c).build(last, rest, true); err != nil {
			c.outcomes[last] = outcome{lostUnits: faults{len(rest), err}}
		}
	}
	return nil
}

// moduleUnits returns the units of the modules that clang -gmodules left types in, and of those that they import.
func (c *conversion) moduleUnits(own []*dwarf.Unit, log status.Log) []*dwarf.Unit {
	var units []*dwarf.Unit
	for i, u := range own {
		if c.outcomes[i].importsModules {
			units = append(units, u)
		}
	}
	first, seen, cursor := len(units), map[uint64]bool{}, dwarf.NewCursor()
	var missing faults
	for i := 0; i < len(units); i++ {
		cursor.Start(units[i])
		if !cursor.Next() {
			continue
		}
		if module, ok := cursor.Module(); ok && !seen[module.ID] {
			seen[module.ID] = true
			more, err := c.debug.Module(module)
			if err != nil {
				missing.note(err)
			}
			units = append(units, more...)
		}
	}
	if missing.count > 0 {
		log.Warnf(c.file.Name, "the types of %s are only declared: %v", status.Count(missing.count, "module"), missing.first)
	}
	return units[first:]
}

// remainingUnits returns those that could not be read alone, and the type units
// of packages, which belong to no one compilation unit.
func remainingUnits(outcomes []outcome) (units []*dwarf.Unit) {
	var packages []*dwarf.Data
	for _, o := range outcomes {
		if o.postponed != nil {
			units = append(units, o.postponed)
		}
		if o.shared != nil && !slices.Contains(packages, o.shared) {
			packages = append(packages, o.shared)
			units = appendTypeUnits(units, o.shared)
		}
	}
	return units
}

func appendTypeUnits(units []*dwarf.Unit, data *dwarf.Data) []*dwarf.Unit {
	for _, u := range data.Units {
		if u.DefinesType() {
			units = append(units, u)
		}
	}
	return units
}

// buildAlone reads one unit into its slot, or notes there why it did not.
// It fails only if CTF is to be written and a split file is missing, which the user can mend.
func (b *builder) buildAlone(slot int, u *dwarf.Unit) error {
	err := errPartial
	if u.Type != dwarf.UnitPartial { // before DWARF 5, only its first entry says so
		err = b.build(slot, []*dwarf.Unit{u}, false)
	}
	switch {
	case errors.Is(err, errEntangled):
		b.outcomes[slot] = outcome{postponed: u}
	case errors.Is(err, errPartial):
		b.outcomes[slot] = outcome{partial: true}
	case errors.Is(err, errSkeleton):
		return b.buildSplit(slot, b.skeleton)
	case err != nil:
		b.lose(slot, err)
	}
	return nil
}

func (c *conversion) lose(slot int, err error) { c.outcomes[slot] = outcome{lostUnits: faults{1, err}} }

func (b *builder) buildSplit(slot int, skeleton *dwarf.Skeleton) error {
	split, err := b.debug.Split(skeleton)
	if err != nil && b.detailed {
		b.lose(slot, err)
		return nil
	} else if err != nil {
		return err
	}
	defer split.Close()
	if !split.Packaged {
		if err := b.build(slot, appendTypeUnits([]*dwarf.Unit{split.Unit}, split.Unit.Data()), true); err != nil {
			b.lose(slot, err)
		}
		return nil
	}
	// If each unit of a package read the type units that it leads to, each might read them all.
	err = b.buildAlone(slot, split.Unit)
	b.outcomes[slot].shared = split.Unit.Data()
	return err
}

// unitNumber tells the program's compilation units apart, whichever file they are in.
func (c *conversion) unitNumber(u *dwarf.Unit) uint32 {
	if skeleton := u.Skeleton(); skeleton != nil {
		return uint32(skeleton.Unit.Index)
	}
	if u.Data() != c.data {
		return math.MaxUint32
	}
	return uint32(u.Index)
}

// unitImport is a pair of indexes in builder.sources.
type unitImport struct{ importer, imported int }

func (b *builder) readImport() {
	b.cursor.Decode()
	if ref := b.reference(fieldImport); ref != 0 {
		b.imports = append(b.imports, unitImport{b.current, b.sourceAt(ref)})
	}
}

// spreadTyped makes up for dwz, which may put all of a unit's types in one partial
// unit and its "void f()" in another. Neither then looks like the work of -g1.
func (b *builder) spreadTyped() {
	for _, i := range slices.Backward(b.imports) {
		if part := &b.sources[i.imported]; part.partial && part.typed {
			b.sources[i.importer].typed = true
		}
	}
	for _, i := range b.imports {
		if b.sources[i.importer].typed && b.sources[i.imported].partial {
			b.sources[i.imported].typed = true
		}
	}
}

// releaseBefore keeps the resident part of a huge .debug_info small. It lags one
// stride behind, where the other workers have most likely finished.
func (c *conversion) releaseBefore(index int) {
	const stride = 8 << 20
	u := c.data.Units[index]
	if first := u.Offset / stride; first > 0 && u.End()/stride != first {
		c.debug.File.Release(c.data.Between((first-1)*stride, (u.End()/stride-1)*stride))
	}
}

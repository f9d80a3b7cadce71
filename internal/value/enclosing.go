package value

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/innards-dev/innards/internal/codemap/body"
	"github.com/innards-dev/innards/internal/format/dwarf"
)

// meaning is a constant or some symbols. The zero meaning is none.
type meaning struct {
	constant *body.Variable
	symbols  []*symbol
}

// enclosed looks for a name in the functions, classes and namespaces around the frame's code. A unit describes only
// what it uses, so the symbols are asked too. What is declared there hides a global, even if it cannot be read.
func (b *binder) enclosed(r reference) (meaning, error) {
	f := b.frame
	if f == nil || r.scopes != nil || !f.module.hasCPlusPlus() {
		return meaning{}, nil
	}
	var incomplete string
	for i, around := range f.function.ScopesAt(f.address(), f.level) {
		isOwn := i == 0 && f.findLater(r) != nil
		if isOwn || (around.Tag != dwarf.TagNamespace && f.isExtern(r.name)) {
			continue
		}
		if d := around.Member(r.name); d != nil {
			return b.meaningOf(d, r.name)
		}
		name := around.FullName()
		if found := b.symbolsNamed(name, r.name, f.module); found != nil {
			return meaning{symbols: b.preferOwnFile(found)}, nil
		}
		if !around.IsIncomplete() {
			continue
		}
		if f.module.lookUp(r.name).declaring[name] {
			return meaning{}, fmt.Errorf("%s::%s is no variable that can be read", name, r.name)
		}
		incomplete = cmp.Or(incomplete, name)
	}
	if incomplete != "" {
		b.doubt = cmp.Or(b.doubt, fmt.Sprintf("the frame's debug information leaves out the bases of %s, whose members could hide it", incomplete))
	}
	return meaning{}, nil
}

func (b *binder) meaningOf(d *body.Declaration, name string) (meaning, error) {
	if v := d.Constant(); v != nil {
		return meaning{constant: v}, nil
	}
	whole := d.FullName()
	found := b.symbolsNamed(whole[:max(len(whole)-len("::"+name), 0)], name, b.frame.module)
	if found == nil && (d.LinkName != "" || d.Tag == dwarf.TagSubprogram || whole == name) {
		found = b.closest(reference{name: cmp.Or(d.LinkName, whole)})
	}
	if found == nil {
		return meaning{}, fmt.Errorf("here it means %s, which is no variable that this frame can read", whole)
	}
	return meaning{symbols: b.preferOwnFile(found)}, nil
}

func (s *scope) preferOwnFile(found []*symbol) []*symbol {
	file := path.Base(s.frame.function.Unit.Name)
	return prefer(slices.Clone(found), func(c *symbol) bool { return c.isLocal() && path.Base(c.file()) == file })
}

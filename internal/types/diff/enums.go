package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
)

// compareSigns reports a change of sign that neither the size nor a negative enumerator gives away.
func (c *comparer) compareSigns(j job) {
	a, b := j.pair[0], j.pair[1]
	words := map[ctype.Sign]string{ctype.SignedEnum: "signed", ctype.UnsignedEnum: "unsigned"}
	before, after := words[a.Sign], words[b.Sign]
	if before == "" || after == "" || before == after || a.Size != b.Size || hasNegative(a) || hasNegative(b) {
		return
	}
	c.report(j.subject, "sign-changed", "", before, after, "underlying type changed from %s to %s", before, after)
}

func hasNegative(enum *ctype.Type) bool {
	return slices.ContainsFunc(enum.Enumerators, func(e ctype.Enumerator) bool { return strings.HasPrefix(enum.Constant(e), "-") })
}

func (c *comparer) compareEnumerators(j job) {
	a, b := j.pair[0], j.pair[1]
	const mostInCTF = 4
	if c.followsExports && c.usesCTF() && a.Size > mostInCTF {
		c.skip(cmp.Or(a.Name, j.subject), "CTF does not hold an enum's values beyond 32 bits")
	}
	if slices.Equal(a.Enumerators, b.Enumerators) && maps.Equal(a.Wide, b.Wide) {
		return
	}
	byName := func(t *ctype.Type) map[string]ctype.Enumerator {
		enumerators := map[string]ctype.Enumerator{}
		for _, e := range t.Enumerators {
			enumerators[symname.Unqualified(e.Name)] = e
		}
		return enumerators
	}
	before, after := byName(a), byName(b)
	for _, e := range a.Enumerators {
		if _, kept := after[symname.Unqualified(e.Name)]; !kept {
			c.enumeratorRemoved(j.subject, e.Name, a.Constant(e))
		}
	}
	var unusedBits uint64
	if c.usesCTF() { // it has no signs, and its writers differ on whether they extend that of a small enum
		unusedBits = 64 - 8*min(max(a.Size, b.Size, 1), 8)
	}
	for _, e := range b.Enumerators {
		if old, existed := before[symname.Unqualified(e.Name)]; !existed {
			c.enumeratorAdded(j.subject, e.Name, b.Constant(e))
		} else if old.Value<<unusedBits != e.Value<<unusedBits || a.Wide[old.Name] != b.Wide[e.Name] {
			c.enumeratorChanged(j.subject, e.Name, a.Constant(old), b.Constant(e))
		}
	}
}

func (c *comparer) enumeratorRemoved(subject, name, value string) {
	c.report(subject, "enumerator-removed", name, value, "", "enumerator %s = %s removed", name, value)
}

func (c *comparer) enumeratorAdded(subject, name, value string) {
	c.report(subject, "enumerator-added", name, "", value, "enumerator %s = %s added", name, value)
}

func (c *comparer) enumeratorChanged(subject, name, before, after string) {
	c.report(subject, "enumerator-changed", name, before, after, "enumerator %s changed from %s to %s", name, before, after)
}

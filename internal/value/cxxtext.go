package value

import (
	"math"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/status"
)

// inTermsOfC returns a value as the structs, arrays and scalars that its text is made of.
//
//	std::map<int, std::string>     {1 => "one"}
//	const std::vector<int> &       @0x7ffc10 {80, 443}
//	std::shared_ptr<Shape>         0x4172b0 (dynamic type Circle) (use count 2)
//	Shape, being part of a Circle  Circle {{...}, radius = 2}
func (v *Value) inTermsOfC(spell func(string) string) Value {
	c := *v
	if v.Kind == Pointer || v.Kind == Function || v.isStandard {
		c.Label = spell(v.Label)
	}
	if v.Kind == Unknown {
		c.Error = strings.Replace(v.Error, v.Type, spell(v.Type), 1)
	}
	dynamicType := status.Printable(spell(v.DynamicType))
	if v.Target != nil {
		c = v.Target.inTermsOfC(spell)
		c.Name, c.Repeats = v.Name, v.Repeats
		switch {
		case v.isReference:
			c.before = "@" + v.Number + " " + c.before
		case !v.isStandard:
			c.before = dynamicType + " "
		case c.isStandard && c.Label == noValue: // this optional is not the empty one
			c.before, c.after = "{"+c.before, c.after+"}"
		}
		return c
	}
	if dynamicType != "" {
		c.after = " (dynamic type " + dynamicType + ")"
	}
	switch {
	case v.isReference:
		c.before = "@"
	case v.isPair:
		c.Members = slices.DeleteFunc(slices.Clone(v.Members), func(m Value) bool { return m.Name == "" })
	case v.isStandard && v.Elements != nil && (v.Error == "" || len(v.Elements) > 0):
		c.Kind, c.Members = Array, nil
		if v.Error != "" {
			c.Cut, c.Error = status.Printable(v.Error), ""
		}
	case v.isStandard && v.Label != "" && v.Number == "":
		c.Kind, c.Members, c.Elements = Enum, nil, nil
	case v.isStandard:
		c.Kind, c.Members, c.Elements = Pointer, nil, nil
		c.after += v.countsNote()
	}
	c.Members, c.Elements = allInTermsOfC(c.Members, spell), allInTermsOfC(c.Elements, spell)
	for i := 0; v.isMap && i < len(c.Elements); i++ {
		if entry := c.Elements[i].Members; len(entry) == 2 {
			key, mapped := entry[0], entry[1]
			key.Name, mapped.Name = "", ""
			mapped.before = key.line(math.MaxInt) + " => " + mapped.before
			c.Elements[i] = mapped
		}
	}
	return c
}

func allInTermsOfC(values []Value, spell func(string) string) []Value {
	all := slices.Clone(values)
	for i := range values {
		all[i] = values[i].inTermsOfC(spell)
	}
	return all
}

func (v *Value) countsNote() string {
	switch {
	case v.UseCount == "":
		return ""
	case v.UseCount == "0":
		return " (expired)"
	case v.WeakCount == "0":
		return " (use count " + v.UseCount + ")"
	}
	return " (use count " + v.UseCount + ", weak count " + v.WeakCount + ")"
}

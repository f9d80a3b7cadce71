package value

import (
	"fmt"
	"strings"
	"testing"
)

// spell writes a tree back with every parenthesis.
func spell(n *node) string {
	switch n.op {
	case opNumber:
		if n.negative {
			return fmt.Sprintf("-%d", -n.number)
		}
		return fmt.Sprint(n.number)
	case opVariable:
		return n.variable.String()
	case opMember:
		return "(" + spell(n.operand) + " ." + n.member + ")"
	case opIndex:
		return "(" + spell(n.operand) + "[" + spell(n.index) + "])"
	case opDereference:
		return "(*" + spell(n.operand) + ")"
	case opAddress:
		return "(&" + spell(n.operand) + ")"
	case opRepeat:
		return fmt.Sprintf("(%s@%d)", spell(n.operand), n.number)
	}
	name := strings.Join(n.cast.words, " ") + strings.Repeat("*", n.cast.pointers)
	if n.cast.dimensions != nil {
		name += "(*)" + strings.ReplaceAll(fmt.Sprint(n.cast.dimensions), " ", "][")
	}
	return "((" + name + ")" + spell(n.operand) + ")"
}

func parsed() map[string]string {
	return map[string]string{
		"*a.b->c[1]":                       "(*(((*(a .b)) .c)[1]))",
		" & a [ i [ -0x10 ] ]\r\n":         "(&(a[(i[-16])]))",
		"(a)->b":                           "((*a) .b)",
		"(a)*b":                            "((a)(*b))",
		"(a)(b)":                           "((a)b)",
		"(a)-1":                            "((a)-1)",
		"*(const struct s *const *)0XffUL": "(*((struct s**)255))",
		"(char *(*)[2][010])p":             "((char*(*)[2][8])p)",
		"(a::b *)c::d":                     "((a::b*)c::d)",
		"*p@3":                             "((*p)@3)",
		"libstdc++.so.6:my-file.c:n.x":     "(libstdc++.so.6:my-file.c:n .x)",
		"a->b[x.c:i]":                      "(((*a) .b)[x.c:i])",
		"calls.0.total":                    "(calls.0 .total)",
		"x.cc:space::name":                 "x.cc:space::name",
		"'n.lto_priv.0'":                   "'n.lto_priv.0'",
	}
}

func TestParse(t *testing.T) {
	for text, want := range parsed() {
		if e, err := Parse(text); err != nil {
			t.Error(err)
		} else if got := spell(e.root); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "column 1: expected a name or a number",
		"a + 1":                          "column 3: expected '.', '->', '[' or the end",
		"a[1":                            "column 4: expected ']'",
		"(int *)":                        "column 8: expected a name",
		"(const *)p":                     "column 8: expected a type",
		"0x10000000000000000":            "column 1: expected an integer of at most 64 bits",
		"a@0":                            "at least 1",
		"'a":                             "column 3: expected '''",
		strings.Repeat("(", 1e5):         "more than 200 operators",
		"a" + strings.Repeat("->a", 1e3): "more than 200 operators",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %.200v, want %s", text, err, want)
		}
	}
}

// FuzzParse holds that whatever is accepted means the same when it is spelt out.
func FuzzParse(f *testing.F) {
	for text := range parsed() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		if err != nil || len(text) > maxOperators/4 {
			return
		}
		spelt := spell(e.root)
		if again, err := Parse(spelt); err != nil || spell(again.root) != spelt {
			t.Fatalf("%q was spelt %q, which reads back otherwise: %v", text, spelt, err)
		}
	})
}

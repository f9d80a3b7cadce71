package test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// carrier writes a program whose cases each carry a pointer along a chain of patterns, and then call what it leads to.
// Wherever the pointer is kept, another of its type has been too, so that an analysis which loses it still finds a target.
//
// The files of patterns are as patternGenerator's, with these holes:
//
//	$IN $OUT  the variable that has the value, and the one that gets it
//	$T $D     their type, and a constant of it that leads to a small function
//	$N $I     numbers that make names unique
//	$K $S     numbers from 1 to 4, and from 1 to 40
//	$STORAGE  nothing or static, or else the line is moved into the case's frame
//	$STATIC $CONST $LINKAGE $COPY
type carrier struct {
	random            *rand.Rand
	source            strings.Builder
	names, interrupts int
}

// cargo is what a case carries. In its texts # is the number of the case.
type cargo struct {
	declarations, start, other string
	end                        string // which calls the deep function, given v
}

func cargoes() []cargo {
	const ops = "struct ops deep_ops# = {1, small#, deep#}, small_ops# = {2, small#, small#};"
	function := cargo{"typedef fn T#;", "deep#", "small#", "v(zero)"}
	return []cargo{
		function, function, function,
		{"typedef fn T#; struct end# { int tag; fn run; } end#; HIDDEN int finish#(struct end# *e) { return e->run(zero) + zero; }",
			"deep#", "small#", "(end#.run = v, finish#(&end#))"},
		{"typedef void *T#;", "(void *)deep#", "(void *)small#", "((fn)v)(zero)"},
		{"typedef fn *T#; fn deep_box# = deep#, small_box# = small#;", "&deep_box#", "&small_box#", "(*v)(zero)"},
		{"typedef const struct ops *T#; static const " + ops, "&deep_ops#", "&small_ops#", "v->close(zero)"},
		{"typedef struct ops *T#; " + ops + " HIDDEN int finish#(void) { return deep_ops#.open(zero); }",
			"&deep_ops#", "&small_ops#", "(v->open = deep#, finish#())"},
		{"typedef fn *T#; fn box# = small#, small_box# = small#; HIDDEN int finish#(void) { return box#(zero); }",
			"&box#", "&small_box#", "(*v = deep#, finish#())"},
	}
}

// carriedProgram has a required pattern in each case. INNARDS_PATTERN leaves only those whose name it matches, one to a program.
func carriedProgram(t *testing.T, random *rand.Rand, required, others []pattern) string {
	c := &carrier{random: random}
	c.source.WriteString("#include \"carried.h\"\n")
	cases, longest := 1+random.IntN(5), 3
	if only := os.Getenv("INNARDS_PATTERN"); only != "" {
		required = slices.DeleteFunc(slices.Concat(required, others), func(p pattern) bool { return !regexp.MustCompile(only).MatchString(p.name) })
		cases, longest = 1, 1
		if len(required) == 0 {
			t.Skip("no such pattern in this kind of program")
		}
	}
	for number := range cases {
		chain := []pattern{required[random.IntN(len(required))]}
		for range random.IntN(longest) {
			chain = slices.Insert(chain, random.IntN(2), others[random.IntN(len(others))])
		}
		c.addCase(number, chain)
	}
	return c.source.String()
}

func (c *carrier) oneOf(choices ...string) string { return choices[c.random.IntN(len(choices))] }

func (c *carrier) addCase(number int, chain []pattern) {
	all := cargoes()
	load, bytes := all[c.random.IntN(len(all))], 1600+64*number
	numbered := strings.NewReplacer("#", "_"+strconv.Itoa(number)).Replace
	fmt.Fprintf(&c.source, numbered("\nstatic LEAF(deep#, %d)\nstatic LEAF(small#, %d)\n%s\n"), bytes, 8+number, numbered(load.declarations))
	body := numbered("T# v0 = " + load.start + ";\n")
	for i, p := range chain {
		values := map[string]string{"$T": numbered("T#"), "$D": numbered("(" + load.other + ")"), "$IN": fmt.Sprint("v", i), "$OUT": fmt.Sprint("v", i+1)}
		body += fmt.Sprintf("%s %s;\n{ /* %s */\n%s}\n", values["$T"], values["$OUT"], p.name, c.fill(p, values))
	}
	last := fmt.Sprint(c.oneOf("", "zero ? "+load.other+" : "), "v", len(chain))
	fmt.Fprintf(&c.source, numbered("EXTERN_C void case#(void);\nCASE_WANTING(case#, \"honest\")\n{\n%sT# v = %s;\nEXPECT(%s, %d);\n}\n"), body, numbered(last), numbered(load.end), bytes)
}

// fill adds a pattern's declarations to the source, and returns its statement.
func (c *carrier) fill(p pattern, values map[string]string) string {
	c.names++
	values["$N"], values["$I"] = strconv.Itoa(c.names), strconv.Itoa(c.interrupts)
	if strings.Contains(p.declarations, "irq$I") {
		c.interrupts++
	}
	values["$K"], values["$S"] = strconv.Itoa(1+c.random.IntN(4)), c.oneOf("1", "1", "2", "3", "4", "7", "12", "40")
	values["$STORAGE"], values["$STATIC"], values["$CONST"] = c.oneOf("static", ""), c.oneOf("static", ""), c.oneOf("const", "")
	values["$LINKAGE"], values["$COPY"] = c.oneOf("HIDDEN", "HIDDEN", "static APART", "static"), c.oneOf("memcpy", "memmove", "copy_bytes")
	declarations, statement := p.declarations, p.statement
	if line := regexp.MustCompile(`(?m)^\$STORAGE (.*)\n?`).FindStringSubmatch(declarations); line != nil && c.random.IntN(3) == 0 {
		declarations, statement = strings.Replace(declarations, line[0], "", 1), line[1]+"\n"+statement
	}
	holes := regexp.MustCompile(`\$[A-Z]+`)
	valueOf := func(hole string) string { return cmp.Or(values[hole], " ") }
	c.source.WriteString(holes.ReplaceAllStringFunc(declarations, valueOf) + "\n")
	return holes.ReplaceAllStringFunc(statement, valueOf)
}
